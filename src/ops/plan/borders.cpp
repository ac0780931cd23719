#include "ops/plan/borders.h"

#include <algorithm>
#include <optional>

namespace warpsmith::ops {
namespace {

// The first index past the seam, if the position moves by one element along this axis and along no other.
std::optional<Length> crossing(const Seam& seam, std::size_t axis) {
  const Lengths& steps = seam.position.steps;
  const auto moves = [](const Length& step) { return !step.is(0); };
  if (std::ranges::count_if(steps, moves) != 1) return std::nullopt;
  if (steps[axis].is(1)) return seam.start - seam.position.offset;
  return steps[axis].is(-1) ? std::optional{seam.position.offset - seam.start + 1} : std::nullopt;
}

// A border is mostly one element thick, and a loop can only drop an axis whose length is fixed.
Length thickness(const Length& length) { return length.equals(1) ? 1 : length; }

}  // namespace

std::vector<Box> boxes_between(std::span<const Seam> seams, const Lengths& domain, const LoopLimits& limits) {
  constexpr std::int64_t kBordersInAnAxis = 8;  // A seam that is farther in than this share of an axis stays.
  if (seams.empty() || !limits.is_large(domain)) return {};
  std::vector<Box> boxes;
  Box inside{Lengths(domain.size()), domain};
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    const Length& length = domain[axis];
    Length before = 0;
    Length after = 0;
    for (const Seam& seam : seams) {
      const std::optional<Length> at = crossing(seam, axis);
      if (!at) continue;
      const bool is_early = (*at * 2).is_at_most(length);
      const Length depth = is_early ? *at : length - *at;
      Length& border = is_early ? before : after;
      if ((depth * kBordersInAnAxis).is_at_most(length) && (border + 1).is_at_most(depth)) border = depth;
    }
    for (const auto& [start, depth] : {std::pair{Length{0}, before}, {length - after, after}}) {
      if (depth.is(0)) continue;
      Box& border = boxes.emplace_back(inside);
      border.starts[axis] = start;
      border.extents[axis] = thickness(depth);
    }
    inside.starts[axis] = before;
    inside.extents[axis] = length - before - after;
  }
  if (!boxes.empty()) boxes.push_back(std::move(inside));
  return boxes;
}

}  // namespace warpsmith::ops
