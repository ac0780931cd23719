#include "exec/device/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/rounding.h"
#include "exec/device/status.h"

namespace warpsmith::exec {
namespace {

// Repeated, it is a NaN of 16, 32 or 64 bits, and an index that is far out of bounds.
constexpr std::uint16_t kGarbageHalf = 0xFFFD;
constexpr std::size_t kGarbageFileBytes = 4 << 20;

constexpr std::size_t kLeastGap = 256 << 10;
constexpr std::size_t kMostGap = 16 << 20;
constexpr std::size_t kRememberedFrees = 1024;
constexpr int kUntouchedPages = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::span<std::byte> pages_of(std::span<const std::byte> bytes) {
  if (bytes.empty()) return {};
  const std::size_t before = number_of(bytes.data()) % page_bytes();
  return {const_cast<std::byte*>(bytes.data()) - before,
          static_cast<std::size_t>(round_up(before + bytes.size(), page_bytes()))};
}

// It takes fewer if the process's addresses are limited.
std::span<std::byte> reserve_addresses(std::size_t size) {
  for (; size > 4 * kMostGap; size /= 2) {
    void* start = mmap(nullptr, size, PROT_NONE, kUntouchedPages, -1, 0);
    if (start != MAP_FAILED) return {static_cast<std::byte*>(start), size};
  }
  throw std::bad_alloc{};
}

void write_garbage(std::span<std::byte> pages) {
  std::fill_n(reinterpret_cast<std::uint16_t*>(pages.data()), pages.size() / sizeof kGarbageHalf, kGarbageHalf);
}

// Negative if the system will not make one.
int open_garbage_file() {
  const int file = memfd_create("warpsmith-garbage", MFD_CLOEXEC);
  const std::vector garbage(kGarbageFileBytes / sizeof kGarbageHalf, kGarbageHalf);
  if (file < 0 || write(file, garbage.data(), kGarbageFileBytes) == kGarbageFileBytes) return file;
  close(file);
  return -1;
}

// Running past an end is the likelier mistake, so an address before the start counts as further.
std::size_t distance_to(const Allocation& allocation, const void* address) {
  const std::uintptr_t start = number_of(allocation.bytes.data());
  if (number_of(address) < start) return 2 * (start - number_of(address));
  const std::size_t offset = number_of(address) - start;
  return offset < allocation.bytes.size() ? 0 : offset - allocation.bytes.size() + 1;
}

std::string byte_of(const Allocation& allocation, const void* address) {
  return strf("byte {} of '{}'", static_cast<std::int64_t>(number_of(address) - number_of(allocation.bytes.data())),
              allocation.name);
}

}  // namespace

Unlocked::Unlocked(std::span<const std::byte> bytes) : pages_{pages_of(bytes)} {
  if (!pages_.empty() && mprotect(pages_.data(), pages_.size(), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc{};
}

Unlocked::~Unlocked() {
  if (!pages_.empty()) mprotect(pages_.data(), pages_.size(), PROT_NONE);
}

Memory::Memory(std::size_t capacity, bool tracks_writes)
    : capacity_{capacity},
      tracks_writes_{tracks_writes},
      reserved_{reserve_addresses(round_up(16 * capacity + 1, std::size_t{8} << 30))},
      device_{reserved_.first(reserved_.size() / 2)},
      shared_with_host_{reserved_.last(reserved_.size() / 2)} {}

Memory::~Memory() {
  munmap(reserved_.data(), reserved_.size());
  if (garbage_file_ >= 0) close(garbage_file_);
}

std::byte* Memory::place(Arena& arena, std::size_t size) {
  const std::size_t pages = round_up(size, page_bytes());
  const std::size_t room = pages + std::clamp(pages, kLeastGap, kMostGap);
  for (int laps = 0; laps < 2;) {
    arena.next = std::max(arena.next, kMostGap);
    if (arena.next + room > arena.addresses.size()) {
      arena.next = 0;
      ++laps;
    } else if (const Allocation* taken = find(&arena.addresses[arena.next], room)) {
      const std::span<std::byte> its = pages_of(taken->bytes);
      arena.next = its.data() + its.size() - arena.addresses.data() + kLeastGap;
    } else {
      return &arena.addresses[std::exchange(arena.next, arena.next + room)];
    }
  }
  refuse(Status::kOutOfMemory, "there are no {} free addresses in a row", size);
}

// A large allocation maps one file of garbage again and again, so that only the pages that are written cost memory.
void Memory::fill_with_garbage(std::span<std::byte> pages) {
  if (pages.size() >= kGarbageFileBytes && garbage_file_ < 0) garbage_file_ = open_garbage_file();
  for (std::size_t offset = 0; offset < pages.size(); offset += kGarbageFileBytes) {
    const std::span<std::byte> piece = pages.subspan(offset, std::min(kGarbageFileBytes, pages.size() - offset));
    const bool is_mapped = pages.size() >= kGarbageFileBytes && garbage_file_ >= 0 &&
                           mmap(piece.data(), piece.size(), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, garbage_file_, 0) != MAP_FAILED;
    if (!is_mapped) write_garbage(piece);
  }
}

Allocation& Memory::allocate(std::string name, MemoryKind kind, std::size_t size) {
  if (size == 0) refuse(Status::kInvalidValue, "the size is 0");
  const std::size_t available = kind == MemoryKind::kDevice ? capacity_ - std::min(used_, capacity_) : capacity_;
  if (size > available) refuse(Status::kOutOfMemory, "it asks for {} bytes, but {} are free", size, available);
  return add({std::move(name), kind, {place(kind == MemoryKind::kDevice ? device_ : shared_with_host_, size), size}});
}

Allocation& Memory::add(Allocation allocation) {
  const std::span<std::byte> bytes = allocation.bytes;
  if (const Allocation* other = find(bytes.data(), bytes.size())) {
    refuse(Status::kAlreadyRegistered, "the memory overlaps '{}'", other->name);
  }
  if (owns(bytes.data())) {
    const std::span<std::byte> pages = pages_of(bytes);
    if (mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) != 0) {
      refuse(Status::kOutOfMemory, "the system will not map {} more bytes", bytes.size());
    }
    fill_with_garbage(pages);
    if (allocation.kind == MemoryKind::kDevice) mprotect(pages.data(), pages.size(), PROT_NONE);
  }
  if (allocation.kind == MemoryKind::kDevice) {
    used_ += bytes.size();
    if (tracks_writes_) allocation.written = {static_cast<std::uint8_t*>(std::calloc(bytes.size(), 1)), &std::free};
  }
  return allocations_.emplace(bytes.data(), std::move(allocation)).first->second;
}

const Allocation& Memory::starting_at(const void* address) const {
  const auto found = allocations_.find(static_cast<const std::byte*>(address));
  if (found != allocations_.end()) return found->second;
  misuse(Status::kInvalidValue, "the pointer must be the start of an allocation, but it is to {}", describe(address));
}

void Memory::release(const void* address) {
  Allocation released = starting_at(address);
  allocations_.erase(released.bytes.data());
  if (released.kind == MemoryKind::kDevice) used_ -= released.bytes.size();
  if (!owns(address)) return;
  const std::span<std::byte> pages = pages_of(released.bytes);
  if (mmap(pages.data(), pages.size(), PROT_NONE, kUntouchedPages | MAP_FIXED, -1, 0) == MAP_FAILED) {
    throw std::bad_alloc{};
  }
  released.written = nullptr;
  freed_.push_front(std::move(released));
  if (freed_.size() > kRememberedFrees) freed_.pop_back();
}

const Allocation* Memory::find(const void* address, std::size_t size) const {
  const auto after = allocations_.upper_bound(static_cast<const std::byte*>(address));
  if (after != allocations_.begin() && distance_to(std::prev(after)->second, address) == 0) {
    return &std::prev(after)->second;
  }
  return after != allocations_.end() && number_of(after->first) - number_of(address) < size ? &after->second : nullptr;
}

bool Memory::owns(const void* address) const {
  return number_of(address) - number_of(reserved_.data()) < reserved_.size();
}

const Allocation* Memory::nearest(const void* address) const {
  const Allocation* best = nullptr;
  for (const auto& [start, allocation] : allocations_) {
    if (best == nullptr || distance_to(allocation, address) < distance_to(*best, address)) best = &allocation;
  }
  return best;
}

std::string Memory::describe_stray(const void* address) const {
  if (number_of(address) < kMostGap) return strf("address {:#x}, from a null pointer", number_of(address));
  const Allocation* live = nearest(address);
  const std::size_t distance = live != nullptr ? distance_to(*live, address) : SIZE_MAX;
  if (!owns(address)) {
    unsigned char is_resident = 0;
    const bool is_mapped = mincore(pages_of({static_cast<const std::byte*>(address), 1}).data(), 1, &is_resident) == 0;
    if (distance == 0 || (live != nullptr && !is_mapped)) return {};
    return strf("address {:#x}, which is {}", number_of(address),
                is_mapped ? "the host's own memory and not the device's" : "in no allocation");
  }
  const auto freed = std::ranges::min_element(freed_, {}, [&](const auto& one) { return distance_to(one, address); });
  if (freed != freed_.end() && distance_to(*freed, address) < std::min(distance, kLeastGap)) {
    return byte_of(*freed, address) + ", which has been freed";
  }
  return live != nullptr ? "" : strf("address {:#x}, which is in no allocation", number_of(address));
}

std::string Memory::describe(const void* address) const {
  std::string stray = describe_stray(address);
  if (!stray.empty()) return stray;
  const Allocation& allocation = *nearest(address);
  return strf("{}, which has {} bytes", byte_of(allocation, address), allocation.bytes.size());
}

std::span<const std::byte> Memory::device_span() const {
  const auto first = allocations_.lower_bound(device_.addresses.data());
  const auto end = allocations_.lower_bound(shared_with_host_.addresses.data());
  if (first == end) return {};
  const std::span<const std::byte> last = std::prev(end)->second.bytes;
  return {first->first, last.data() + last.size()};
}

std::vector<emulator::Region> Memory::regions() const {
  std::vector<emulator::Region> regions;
  regions.reserve(allocations_.size());
  for (const auto& [start, one] : allocations_) {
    regions.push_back({one.name, one.bytes, !one.is_constant, {one.written.get(), one.written ? one.bytes.size() : 0}});
  }
  return regions;
}

}  // namespace warpsmith::exec
