// The routines at 256 bits.
#if defined(__x86_64__)

#define HWY_BASELINE_TARGETS (HWY_AVX2 | HWY_SCALAR)
#include "cpu/simd/table.h"

constinit const warpsmith::cpu::Routines warpsmith::cpu::kAvx2Routines = HWY_NAMESPACE::kTable;

#endif
