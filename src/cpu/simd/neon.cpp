// The routines at 128 bits.
#if defined(__aarch64__)

#define HWY_BASELINE_TARGETS (HWY_NEON | HWY_SCALAR)
#include "cpu/simd/table.h"

constinit const warpsmith::cpu::Routines warpsmith::cpu::kNeonRoutines = HWY_NAMESPACE::kTable;

#endif
