// Runs a pointwise loop in the order that lets its blocks be transposed.
//
// The planner's order follows the stores. If a load crosses its memory along the row, the axis along which it is
// contiguous becomes the last but one, so that the rows of a block share that load's cache lines.
#pragma once

#include <memory>

#include "cpu/compiled_loop.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

struct TransposedLoop : CompiledLoop {
  using CompiledLoop::CompiledLoop;

  // Null if the loop has no such load, or is in that order already.
  static std::unique_ptr<const TransposedLoop> make(const ops::Loop& planned, const CodeOptions& options);

  // Whether both axes are long enough to make up for storing rows that lie apart.
  bool suits(const ops::LoopArguments& arguments) const;
};

}  // namespace warpsmith::cpu
