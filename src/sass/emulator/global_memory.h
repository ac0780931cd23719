// The global memory of one launch: the caller's regions, and a shadow of the writable pages that have been touched.
// The threads that run blocks share it.
#pragma once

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
    std::atomic_flag busy;

    void lock();
    void unlock() { busy.clear(std::memory_order_release); }
  };

  explicit GlobalMemory(std::vector<Region> regions);

  // Whether the bytes from `first` to `last`, inclusive, lie in one region, or in several that overlap.
  bool is_writable(std::uint64_t first, std::uint64_t last) const { return covers(writable_, first, last); }
  bool is_readable(std::uint64_t first, std::uint64_t last) const { return covers(readable_, first, last); }
  bool any_writable(std::uint64_t first, std::uint64_t last) const;

  // Such as "byte 256 of 'x', which has 256 bytes", by the nearest region.
  std::string describe(std::uint64_t address) const;

  // The reference stays valid until `undo`.
  Page& page_of(std::uint64_t address);

  void keep_original(Page& page) const;

  // Puts back the pages whose originals were kept, and forgets every access.
  void undo();

 private:
  struct Extent {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  static std::vector<Extent> merged(std::span<const Region> regions, bool only_writable);
  static const Extent* first_ending_after(const std::vector<Extent>& extents, std::uint64_t address);
  static bool covers(const std::vector<Extent>& extents, std::uint64_t first, std::uint64_t last);

  template <typename Action>
  void for_writable_parts(const Page& page, const Action& action) const;

  std::vector<Region> regions_;
  std::vector<Extent> readable_;  // Sorted and disjoint.
  std::vector<Extent> writable_;
  std::mutex pages_mutex_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace warpsmith::emulator
