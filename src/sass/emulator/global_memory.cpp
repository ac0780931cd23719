#include "sass/emulator/global_memory.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <thread>

#include "core/format.h"
#include "sass/emulator/heap.h"

namespace warpsmith::emulator {
namespace {

// An address further than this from every region is not described by one.
constexpr std::uint64_t kNearby = std::uint64_t{1} << 36;

// One that is this close is surely an overrun.
constexpr std::uint64_t kAdjacent = 256;

std::uint64_t begin_of(const Region& region) { return reinterpret_cast<std::uintptr_t>(region.bytes.data()); }

}  // namespace

void GlobalMemory::Page::lock() {
  while (busy.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
}

GlobalMemory::GlobalMemory(std::vector<Region> regions, const Options& options, bool uses_heap)
    : options_(options),
      heap_(*options.heap),
      arena_(options.heap->arena(uses_heap).bytes),
      regions_(std::move(regions)) {
  if (!arena_.empty()) regions_.push_back(options.heap->arena(uses_heap));
  readable_ = merged(regions_, false);
  writable_ = merged(regions_, true);
  std::ranges::copy_if(regions_, std::back_inserter(tracked_),
                       [](const Region& each) { return !each.written.empty(); });
  std::ranges::sort(tracked_, {}, begin_of);
}

// Regions that merely touch stay apart, so that an access across their border is still out of bounds.
std::vector<GlobalMemory::Extent> GlobalMemory::merged(std::span<const Region> regions, bool only_writable) {
  std::vector<Extent> sorted;
  for (const Region& region : regions) {
    if (region.bytes.empty() || (only_writable && !region.writable)) continue;
    sorted.push_back({begin_of(region), begin_of(region) + region.bytes.size()});
  }
  std::ranges::sort(sorted, {}, &Extent::begin);
  std::vector<Extent> extents;
  for (const Extent& extent : sorted) {
    if (extents.empty() || extent.begin >= extents.back().end) extents.push_back(extent);
    extents.back().end = std::max(extents.back().end, extent.end);
  }
  return extents;
}

const GlobalMemory::Extent* GlobalMemory::first_ending_after(const std::vector<Extent>& extents,
                                                             std::uint64_t address) {
  const auto found = std::ranges::upper_bound(extents, address, {}, &Extent::end);
  return found == extents.end() ? nullptr : &*found;
}

bool GlobalMemory::allows(const std::vector<Extent>& extents, std::uint64_t first, std::uint64_t last) const {
  if (first - reinterpret_cast<std::uintptr_t>(arena_.data()) < arena_.size()) {
    return heap_.holds(first, last - first + 1);
  }
  const Extent* extent = first_ending_after(extents, first);
  return extent != nullptr && extent->begin <= first && last < extent->end;
}

// Calls `action` with the marks that each region has for a part of these bytes.
template <typename Action>
void GlobalMemory::for_marks(std::uint64_t address, std::uint64_t size, const Action& action) const {
  const auto end_of = [](const Region& region) { return begin_of(region) + region.bytes.size(); };
  for (auto region = std::ranges::upper_bound(tracked_, address, {}, end_of);
       region != tracked_.end() && begin_of(*region) < address + size; ++region) {
    const std::uint64_t begin = std::max(address, begin_of(*region));
    const std::uint64_t end = std::min(address + size, end_of(*region));
    if (begin < end) action(region->written.subspan(begin - begin_of(*region), end - begin));
  }
}

// Forgetting whole pages can hide a race in a neighbouring block, but never invents one.
void GlobalMemory::renew(std::uint64_t address, std::uint64_t size, bool is_reused) {
  std::fill_n(reinterpret_cast<std::byte*>(address), size, kGarbageByte);
  for (std::uint64_t base = address - address % ShadowPage::kBytes; base < address + size; base += ShadowPage::kBytes) {
    Page& page = page_of(base);
    page.had_unwritten = true;
    if (!is_reused) continue;
    mark_written(page);
    page.shadow.clear();
  }
  for_marks(address, size, [&](std::span<std::uint8_t> marks) { std::ranges::fill(marks, !options_.checks); });
}

bool GlobalMemory::any_writable(std::uint64_t first, std::uint64_t last) const {
  const Extent* extent = first_ending_after(writable_, first);
  return extent != nullptr && extent->begin <= last;
}

std::string GlobalMemory::describe(std::uint64_t address) const {
  if (std::optional<std::string> block = heap_.describe(address)) return std::move(*block);
  const auto distance = [&](const Region& region) {
    const std::uint64_t begin = begin_of(region);
    const std::uint64_t offset = address - begin;
    if (address < begin) return (begin - address) * 2;  // Running past an end is the likelier mistake.
    return offset < region.bytes.size() ? 0 : offset - region.bytes.size() + 1;
  };
  const auto nearest = std::ranges::min_element(regions_, {}, distance);
  if (options_.describe_stray && (nearest == regions_.end() || distance(*nearest) > kAdjacent)) {
    if (std::string stray = options_.describe_stray(address); !stray.empty()) return stray;
  }
  if (nearest == regions_.end() || distance(*nearest) > kNearby || address < ShadowPage::kBytes) {
    return strf("global address {:#x}", address);
  }
  return strf("byte {} of '{}', which has {} bytes", static_cast<std::int64_t>(address - begin_of(*nearest)),
              nearest->name, nearest->bytes.size());
}

bool GlobalMemory::was_unwritten(std::uint64_t address, std::uint32_t size) const {
  std::uint64_t unwritten = 0;
  for_marks(address, size, [&](std::span<std::uint8_t> marks) { unwritten += std::ranges::count(marks, 0); });
  return unwritten >= size;
}

void GlobalMemory::mark_written() {
  if (!tracks_writes()) return;
  for (auto& group : pages_) {
    for (Page& page : group.second) mark_written(page);
  }
}

void GlobalMemory::mark_written(Page& page) {
  page.shadow.for_written([&](std::uint32_t offset, std::uint32_t size, bool is_defined) {
    for_marks(page.base + offset, size, [&](std::span<std::uint8_t> marks) { std::ranges::fill(marks, is_defined); });
  });
}

[[gnu::noinline]] GlobalMemory::Page& GlobalMemory::page_of(std::uint64_t address) {
  const std::uint64_t number = address / ShadowPage::kBytes;
  const std::scoped_lock lock{pages_mutex_};
  Page& page = pages_[number / kPagesInGroup][number % kPagesInGroup];
  if (page.base != 0) return page;
  page.base = number * ShadowPage::kBytes;
  for_marks(page.base, ShadowPage::kBytes, [&](std::span<std::uint8_t> marks) {
    page.had_unwritten = page.had_unwritten || std::memchr(marks.data(), 0, marks.size()) != nullptr;
  });
  return page;
}

// The rest of a page is not the kernel's, and may not even be readable.
template <typename Action>
void GlobalMemory::for_writable_parts(const Page& page, const Action& action) const {
  const std::uint64_t page_end = page.base + ShadowPage::kBytes;
  for (std::uint64_t next = page.base; next < page_end;) {
    const Extent* extent = first_ending_after(writable_, next);
    if (extent == nullptr || extent->begin >= page_end) return;
    const std::uint64_t begin = std::max(next, extent->begin);
    next = std::min(page_end, extent->end);
    action(reinterpret_cast<std::byte*>(begin), begin - page.base, next - begin);
  }
}

void GlobalMemory::keep_original(Page& page) const {
  page.original.resize(ShadowPage::kBytes);
  for_writable_parts(page, [&](const std::byte* memory, std::size_t offset, std::size_t size) {
    std::memcpy(&page.original[offset], memory, size);
  });
}

void GlobalMemory::undo() {
  for (const auto& group : pages_) {
    for (const Page& page : group.second) {
      if (page.original.empty()) continue;
      for_writable_parts(page, [&](std::byte* memory, std::size_t offset, std::size_t size) {
        std::memcpy(memory, &page.original[offset], size);
      });
    }
  }
  pages_.clear();
}

}  // namespace warpsmith::emulator
