// The routines that a driver supplies to kernels: printf, a failed assert, malloc and free.
//
// By NVIDIA's calling convention the arguments start at R4, each pair at an even register, and so does the result.
#pragma once

#include "sass/emulator/code_space.h"
#include "sass/emulator/issue.h"

namespace warpsmith::emulator {

// Each of the issue's lanes makes the call, in ascending order.
void call_routine(const Issue& issue, Routine routine);

}  // namespace warpsmith::emulator
