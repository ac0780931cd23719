// A pool of floats, over its core axes.
//
// Its meaning is its *written-out form*: the views, reductions and convolutions that ops/graph makes of it. In a graph
// the call has that value as a second operand, which is all that the reference and a GPU use. The CPU drops it, and
// computes the same bits from the first.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "numeric/sliding.h"

namespace warpsmith::numeric {

struct Pool {
  enum class Result : std::uint8_t {
    kMaximum,
    kPosition,      // Of the maximum, as an i64.
    kMean,          // Of the elements in a window.
    kPaddedMean,    // The padding counts too.
    kAdaptiveMean,  // The lengths of the operand and the result give the windows.
  };

  // Each list ends with the last axis. A window has at most kProductBlock taps, so its sum is one chain.
  using ByAxis = std::array<std::int32_t, kMostSlidingAxes>;

  Result result = Result::kMaximum;
  ByAxis taps{1, 1, 1};
  ByAxis stride{1, 1, 1};
  ByAxis dilation{1, 1, 1};
  ByAxis padding{};

  std::string_view name() const { return "pool"; }
  auto settings() const { return std::tuple_cat(std::tuple{result}, taps, stride, dilation, padding); }
  bool operator==(const Pool&) const = default;
};

}  // namespace warpsmith::numeric
