// A hash table of places in somebody else's list, for finding an equal item there. It holds no item, so adding one
// copies nothing and seldom allocates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace warpsmith {

class IdTable {
 public:
  static constexpr int kNone = -1;

  // A place that was added with this hash and for which `matches` holds, or kNone.
  template <typename Matches>
  int find(std::size_t hash, Matches matches) const {
    if (entries_.empty()) return kNone;
    const std::uint32_t tag = tag_of(hash);
    for (std::size_t at = tag;; ++at) {
      const Entry& entry = entries_[at & (entries_.size() - 1)];
      if (entry.place == kNone || (entry.tag == tag && matches(entry.place))) return entry.place;
    }
  }

  void add(std::size_t hash, int place) {
    if (2 * ++count_ > entries_.size()) grow();
    put({tag_of(hash), place});
  }

  void clear() { *this = {}; }

 private:
  static constexpr std::size_t kFirstCapacity = 64;

  struct Entry {
    std::uint32_t tag = 0;
    int place = kNone;
  };

  static std::uint32_t tag_of(std::uint64_t hash) {
    constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    return static_cast<std::uint32_t>((hash ^ hash >> 32) * kGoldenRatio >> 32);
  }

  void put(Entry entry) {
    std::size_t at = entry.tag;
    while (entries_[at & (entries_.size() - 1)].place != kNone) ++at;
    entries_[at & (entries_.size() - 1)] = entry;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t capacity = std::max(kFirstCapacity, 4 * entries_.size());
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(capacity))) {
      if (entry.place != kNone) put(entry);
    }
  }

  std::vector<Entry> entries_;  // A power of two, of which at most half are used.
  std::size_t count_ = 0;
};

}  // namespace warpsmith
