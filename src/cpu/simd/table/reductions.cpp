// The routines that combine the values of a row or a column.
#include "cpu/simd/reductions.h"
#include "cpu/simd/argmax.h"
#include "cpu/simd/narrow.h"
#include "cpu/simd/scans.h"

namespace warpsmith::cpu {

template <>
void add_reductions<VectorWidth::WARPSMITH_WIDTH>(Routines& table) {
  namespace simd = HWY_NAMESPACE;
  table.reduction = simd::reduction_routine;
  table.narrow_fold = simd::narrow_fold_routine;
  table.argmax = simd::argmax_routines;
  table.scan = simd::scan_routines;
}

}  // namespace warpsmith::cpu
