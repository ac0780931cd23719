// The routines that sort.
#include "cpu/simd/sort_keys.h"

namespace warpsmith::cpu {

template <>
void add_sorts<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.sorts = &simd::kSortRoutines;
}

}  // namespace warpsmith::cpu
