// The routines at 512 bits.
#if defined(__x86_64__)

#define HWY_BASELINE_TARGETS (HWY_AVX3 | HWY_SCALAR)
#include "cpu/simd/table.h"

constinit const warpsmith::cpu::Routines warpsmith::cpu::kAvx512Routines = HWY_NAMESPACE::kTable;

#endif
