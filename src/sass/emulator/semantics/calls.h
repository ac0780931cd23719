// Calls and returns between functions that were compiled apart, and the stack that they share.
#pragma once

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {

// CALL.ABS and RET.ABS, by these lanes. The address may be that of one of the driver's routines.
void jump_absolutely(const Issue& issue, Mask lanes, const Pairs& addresses);

// Faults if the lane's stack pointer has gone below its stack.
void require_room_on_stack(const Issue& issue, int lane);

}  // namespace warpsmith::emulator
