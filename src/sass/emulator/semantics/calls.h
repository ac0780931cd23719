// Calls and returns between functions that were compiled apart, and the stack that they share.
#pragma once

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {

// Moves the lanes to the instruction at `index`, by a call, a return or an indirect branch.
void go_to(const Issue& issue, Mask lanes, std::uint32_t index);

// CALL.ABS and RET.ABS, by these lanes. The address may be that of one of the driver's routines.
void jump_absolutely(const Issue& issue, Mask lanes, const Pairs& addresses);

// Faults if the lane's stack pointer has gone below its stack.
void require_room_on_stack(const Issue& issue, int lane);

}  // namespace warpsmith::emulator
