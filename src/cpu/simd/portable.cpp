// The routines on vectors of one value, for any processor.

#define HWY_BASELINE_TARGETS HWY_SCALAR
#include "cpu/simd/table.h"

constinit const warpsmith::cpu::Routines warpsmith::cpu::kPortableRoutines = HWY_NAMESPACE::kTable;
