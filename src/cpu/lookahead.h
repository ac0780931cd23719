// Fetches the next block of each large operand while this block is computed.
//
// A block's first step would otherwise wait for memory, which would then idle through the other steps. A processor
// has only a few fetches in flight, so they are dealt out a share at a time, between the steps.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/routines.h"

namespace warpsmith::cpu {

class Lookahead {
 public:
  // The range is fetched over the next `steps` shares.
  void add(const std::byte* first, std::int64_t bytes, std::int64_t steps) {
    if (count_ == kMostRanges) return;
    ranges_[count_++] = {first, first + bytes, round_up(divide_up(bytes, steps), kCacheLine)};
  }

  void fetch_share() {
    for (int i = count_; i-- > 0;) {
      Range& range = ranges_[i];
      const std::int64_t bytes = std::min(range.share, range.end - range.next);
      for (std::int64_t done = 0; done < bytes; done += kCacheLine) prefetch(range.next, done);
      range.next += bytes;
      if (range.next == range.end) range = ranges_[--count_];
    }
  }

 private:
  struct Range {
    const std::byte* next;
    const std::byte* end;
    std::int64_t share;
  };

  static constexpr int kMostRanges = 8;

  std::array<Range, kMostRanges> ranges_;
  int count_ = 0;
};

}  // namespace warpsmith::cpu
