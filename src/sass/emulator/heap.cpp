#include "sass/emulator/heap.h"

#include <algorithm>
#include <iterator>
#include <memory>

#include "core/errors.h"
#include "core/fail.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t kHeapAlignment = 16;  // As CUDA's malloc promises.
constexpr std::uint64_t kHeapGap = 32;
constexpr std::uint64_t kArenaFactor = 4;
constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 40;

constexpr std::uint64_t aligned(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) & -unit; }

// What a block takes of the heap's size.
constexpr std::uint64_t charge_for(std::uint64_t size) {
  return aligned(std::max<std::uint64_t>(size, 1), kHeapAlignment);
}

}  // namespace

std::shared_ptr<Heap> make_heap(std::uint64_t bytes) {
  if (bytes > kLargestHeap) {
    fail(errors::kLaunchRefused, "the heap has {} bytes, but it must have at most {}", bytes, kLargestHeap);
  }
  return std::make_shared<Heap>(bytes);
}

Region Heap::arena(bool needed) {
  const std::scoped_lock lock{mutex_};
  if (needed && begin_ == 0) {
    // A large heap has less to spare, since the system may refuse addresses that it has no memory for.
    const std::uint64_t spare = std::min((kArenaFactor - 1) * capacity_, std::uint64_t{1} << 30);
    const std::uint64_t size = capacity_ + spare + 4 * kHeapGap;
    storage_.reset(std::calloc(size, 2));
    if (storage_ == nullptr) fail(errors::kOutOfMemory, "a heap of {} bytes is more than there is room for", capacity_);
    next_ = begin_ = reinterpret_cast<std::uintptr_t>(storage_.get());
    end_ = begin_ + size;
  }
  return {.name = "the heap",
          .bytes = {reinterpret_cast<std::byte*>(begin_), end_ - begin_},
          .written = {reinterpret_cast<std::uint8_t*>(end_), end_ - begin_}};
}

std::optional<std::uint64_t> Heap::first_fit(std::uint64_t from, std::uint64_t size, std::uint64_t alignment) const {
  for (auto block = live_.lower_bound(from);; ++block) {
    const std::uint64_t address = aligned(from + kHeapGap, alignment);
    if (address + size + kHeapGap <= (block == live_.end() ? end_ : block->first)) return address;
    if (block == live_.end()) return std::nullopt;
    from = block->first + block->second;
  }
}

Heap::Allocation Heap::allocate(std::uint64_t size, std::uint64_t alignment) {
  const std::scoped_lock lock{mutex_};
  if (size > capacity_ || alignment > capacity_ || used_ + charge_for(size) > capacity_) return {};
  alignment = std::max(alignment, kHeapAlignment);
  std::optional<std::uint64_t> address = first_fit(next_, size, alignment);
  if (!address) {
    has_wrapped_ = true;
    address = first_fit(begin_, size, alignment);
  }
  if (!address) return {};
  auto stale = freed_.lower_bound(*address);
  if (stale != freed_.begin() && std::prev(stale)->first + std::prev(stale)->second > *address) --stale;
  freed_.erase(stale, freed_.upper_bound(*address + size));
  live_[*address] = size;
  used_ += charge_for(size);
  next_ = *address + size;
  return {*address, has_wrapped_};
}

bool Heap::release(std::uint64_t address) {
  const std::scoped_lock lock{mutex_};
  auto block = live_.extract(address);
  if (!block) return false;
  used_ -= charge_for(block.mapped());
  freed_.insert(std::move(block));
  return true;
}

bool Heap::holds(std::uint64_t address, std::uint64_t size) const {
  const std::scoped_lock lock{mutex_};
  const auto after = live_.upper_bound(address);
  return after != live_.begin() && address + size <= std::prev(after)->first + std::prev(after)->second;
}

std::optional<std::string> Heap::describe(std::uint64_t address) const {
  const std::scoped_lock lock{mutex_};
  if (address < begin_ || address >= end_) return std::nullopt;
  std::string text = strf("byte {} of the heap", address - begin_);
  std::uint64_t nearest = end_;
  for (const Blocks* blocks : {&live_, &freed_}) {
    const auto consider = [&](std::uint64_t start, std::uint64_t size) {
      // Running past an end is the likelier mistake.
      const std::uint64_t distance =
          address < start ? (start - address) * 2 : std::max(address + 1 - start, size) - size;
      if (distance >= nearest) return;
      nearest = distance;
      text = strf("byte {} of a heap block of {} bytes{}", static_cast<std::int64_t>(address - start), size,
                  blocks == &freed_ ? ", which has been freed" : "");
    };
    const auto after = blocks->upper_bound(address);
    if (after != blocks->begin()) consider(std::prev(after)->first, std::prev(after)->second);
    if (after != blocks->end()) consider(after->first, after->second);
  }
  return text;
}

}  // namespace warpsmith::emulator
