// Finds the loads whose value only some threads keep, so that the others are not taken to race.
//
// Where a tensor is smaller than a block, Triton has every warp load it, and one store it. In an update in place, the
// other warps then read what that one writes, but discard it. Such a load need not be watched if a thread can keep its
// value only by also storing to the same address, with no synchronisation between: any race is then that store's too.
#pragma once

#include <span>

#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Sets each word's `starts_update`.
void mark_updates(std::span<DecodedWord> code);

}  // namespace warpsmith::emulator
