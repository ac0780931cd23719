// The routines that make each value from its position, or from the operands at that position.
#include "cpu/simd/maps.h"
#include "cpu/simd/copies.h"
#include "cpu/simd/philox.h"
#include "cpu/simd/scores.h"

namespace warpsmith::cpu {

template <>
void add_maps<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.operation = simd::operation_routine;
  table.widen = simd::widening_routine;
  table.narrow = simd::narrowing_routine;
  table.scores = simd::score_routines;
  table.philox = simd::philox_routine;
  table.strided_copy = simd::strided_copy_routine;
  table.copy_rows = simd::copy_rows;
  table.transpose = simd::transpose_routine;
  table.ramp32 = simd::ramp<std::uint32_t>;
  table.ramp64 = simd::ramp<std::uint64_t>;
}

}  // namespace warpsmith::cpu
