// A loop over a roll or a padded tensor loads every piece of it at each index, and chooses among them. Away from the
// borders only one piece is ever chosen, so that part is better a loop of its own.
#pragma once

#include <span>
#include <vector>

#include "ops/plan/index.h"
#include "ops/plan/plan.h"

namespace warpsmith::ops {

// A piece of a concatenation takes over where the position reaches `start`.
struct Seam {
  Affine position;
  Length start;
};

struct Box {
  Lengths starts;
  Lengths extents;
};

// The largest box that no seam along an axis crosses, and the borders around it. None if that would gain too little.
std::vector<Box> boxes_between(std::span<const Seam> seams, const Lengths& domain, const LoopLimits& limits);

}  // namespace warpsmith::ops
