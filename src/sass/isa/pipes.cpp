// Each interval is the least that ptxas 13.0 left between two instructions of a kind. None was confirmed on a GPU.
#include "sass/isa/pipes.h"

#include "core/fail.h"
#include "sass/isa/family_timing.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {

PipeUse pipe_use(const Target& target, const Instruction& instruction) {
  using enum table::Unit;
  if ((traits_of(instruction.opcode) & trait::kNoPipe) != 0) return {};
  const Intervals& intervals = timing_of(target).intervals;
  const table::Row& row = *table::match(target, instruction).row;
  if (row.unit == kAlu && row.is(trait::kEitherPipe) && timing_of(target).has_dual_alu) return {};
  switch (row.unit) {
    case kAlu:
    case kPairAlu:
    case kPairCompare:
    case kClock:
      return {Pipe::kAlu, 2};
    case kFloat:
      return intervals.floats;
    case kFma:
    case kPairFloat:
    case kHalf:
    case kHalfCompare:
    case kHalfToFloat:
    case kHalfMma:
      return {Pipe::kFma, 2};
    case kWideFma:
      return {Pipe::kFma, 4};
    case kDouble:
      return {Pipe::kDouble, intervals.doubles};
    case kTensor:
    case kDoubleTensor:
    case kWarpgroup:
      return {Pipe::kTensor, intervals.tensor};
    case kTranscendental:
    case kWideConversion:
      return {Pipe::kTranscendental, 8};
    case kShared:
      return {Pipe::kShared, 4};
    case kGlobal:
      return {Pipe::kGlobal, 4};
    case kConstant:
      return {Pipe::kConstant, 8};
    case kBarrierResult:
    case kWarpReduction:
    case kUniformSpecial:
    case kBulk:
    case kTensorMemory:
    case kTexture:
    case kSurface:
    case kSystem:
      return {Pipe::kSpecial, intervals.special};
    case kBarrier:
    case kBranch:
      return {Pipe::kControl, 1};
    case kUniformAlu:
    case kUniformMove:
    case kUniformVote:
    case kUniformConstant:
    case kToUniform:
      return {Pipe::kUniform, intervals.uniform};
  }
  WS_UNREACHABLE();
}

}  // namespace warpsmith::sass
