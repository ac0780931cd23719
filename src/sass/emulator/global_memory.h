// The global memory of one launch: the caller's regions, and a shadow of the writable pages that have been touched.
// The threads that run blocks share it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sass/emulator/emulator.h"
#include "sass/emulator/shadow.h"

namespace warpsmith::emulator {

class GlobalMemory {
 public:
  struct Page {
    std::uint64_t base = 0;
    ShadowPage shadow;
    std::vector<std::byte> original;  // Kept before the first write, if the launch may have to be undone.
    bool had_unwritten = false;       // When the launch began.
    std::atomic_flag busy;

    void lock();
    void unlock() { busy.clear(std::memory_order_release); }
  };

  // The heap is a region too, once a kernel that `uses_heap` has been launched with it.
  GlobalMemory(std::vector<Region> regions, const Options& options, bool uses_heap);

  // Whether the bytes from `first` to `last`, inclusive, lie in one region, or in several that overlap.
  // In the heap, they must lie in one live block.
  bool is_writable(std::uint64_t first, std::uint64_t last) const { return allows(writable_, first, last); }
  bool is_readable(std::uint64_t first, std::uint64_t last) const { return allows(readable_, first, last); }
  bool any_writable(std::uint64_t first, std::uint64_t last) const;

  // A block of the heap starts its life, with garbage in it and no accesses behind it.
  void renew(std::uint64_t address, std::uint64_t size, bool is_reused);

  // Such as "byte 256 of 'x', which has 256 bytes", by the nearest region.
  std::string describe(std::uint64_t address) const;

  // The reference stays valid until `undo`.
  Page& page_of(std::uint64_t address);

  // Whether any region says which of its bytes are written; and whether none of these was when the launch began.
  bool tracks_writes() const { return !tracked_.empty(); }
  bool was_unwritten(std::uint64_t address, std::uint32_t size) const;

  // Tells those regions what the launch has written.
  void mark_written();

  void keep_original(Page& page) const;

  // Puts back the pages whose originals were kept, and forgets every access.
  void undo();

 private:
  static constexpr std::uint64_t kPagesInGroup = 16;  // They are made together, which saves allocations.

  struct Extent {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  static std::vector<Extent> merged(std::span<const Region> regions, bool only_writable);
  static const Extent* first_ending_after(const std::vector<Extent>& extents, std::uint64_t address);
  bool allows(const std::vector<Extent>& extents, std::uint64_t first, std::uint64_t last) const;

  template <typename Action>
  void for_writable_parts(const Page& page, const Action& action) const;

  template <typename Action>
  void for_marks(std::uint64_t address, std::uint64_t size, const Action& action) const;
  void mark_written(Page& page);

  const Options& options_;
  const Heap& heap_;
  const std::span<std::byte> arena_;
  std::vector<Region> regions_;
  std::vector<Extent> readable_;  // Sorted and disjoint.
  std::vector<Extent> writable_;
  std::vector<Region> tracked_;  // Sorted by address.
  std::mutex pages_mutex_;
  std::unordered_map<std::uint64_t, std::array<Page, kPagesInGroup>> pages_;
};

}  // namespace warpsmith::emulator
