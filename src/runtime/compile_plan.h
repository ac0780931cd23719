// Compiles every step of a plan and, apart from that, describes the launches.
#pragma once

#include <functional>
#include <utility>

#include "ops/plan/plan.h"
#include "runtime/image.h"
#include "sass/isa/ptx_target.h"

namespace warpsmith::runtime {

// One block reduces a row of up to this width, and the whole GPU works on a wider one. The budget keeps kernels quick
// to compile, and is halved for a loop that still does not fit.
inline constexpr ops::LoopLimits kGpuLimits{
    .widest_row = 32 * kSumTile, .few_products = 1 << 16, .budget = 1024, .runs_in_blocks = true};

// Hashing the code and writing out the formulas adds a tenth to a compilation, so it waits for a caller who wants them.
struct Compilation {
  Image image;                           // It may lack its hash, its kernels and its requirements,
  std::function<void(Image&)> describe;  // in which case this adds them.

  Image described() && {
    if (describe) describe(image);
    return std::move(image);
  }
};

// These may move from the plan, once they have accepted it.
Compilation compile_plan(ops::Plan& plan, const sass::Target& target);
Compilation compile_plan(ops::Plan& plan, const sass::PtxTarget& target);

}  // namespace warpsmith::runtime
