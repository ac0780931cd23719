// The routines that sort or select.
#include "cpu/simd/selections.h"
#include "cpu/simd/sort_keys.h"

namespace warpsmith::cpu {

template <>
void add_sorts<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.sorts = &simd::kSortRoutines;
  table.pick_rows = simd::pick_rows_routine<>;
  table.nonzero_bits = simd::nonzero_bits_routine;
}

}  // namespace warpsmith::cpu
