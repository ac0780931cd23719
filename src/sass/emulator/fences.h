// The fences that the clusters of a grid have made, numbered in the order that they ran. Used on one thread only.
//
// What a cluster did before one of its fences is behind any other cluster that has since made an atomic access.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sass/emulator/ordering.h"

namespace warpsmith::emulator {

class Fences {
 public:
  std::uint64_t count() const { return count_; }

  // While no other cluster looks, a cluster's last fence can stand for all of its earlier ones.
  void add(std::uint32_t cluster, Time time, bool keep_earlier) {
    std::vector<Fence>& own = by_cluster_[cluster];
    if (!keep_earlier) own.clear();
    own.push_back({time, count_++});
  }

  // Whether one of the first `seen` fences came after what the cluster did at this time.
  bool cover(std::uint32_t cluster, Time time, std::uint64_t seen) const {
    const auto own = by_cluster_.find(cluster);
    if (own == by_cluster_.end()) return false;
    const auto first = std::ranges::lower_bound(own->second, time, {}, &Fence::time);
    return first != own->second.end() && first->number < seen;
  }

 private:
  struct Fence {
    Time time = 0;
    std::uint64_t number = 0;
  };

  std::uint64_t count_ = 0;
  std::unordered_map<std::uint32_t, std::vector<Fence>> by_cluster_;
};

}  // namespace warpsmith::emulator
