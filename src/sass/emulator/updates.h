// Finds the loads whose value only some threads keep, so that the others are not taken to race.
//
// Where a tensor is smaller than a block, Triton has every warp load it, and one store it. In an update in place, the
// other warps then read what that one writes, but discard it. Such a load need not be watched if a thread can keep its
// value only by also storing to the same address, with no synchronisation between: any race is then that store's too.
#pragma once

#include <cstdint>
#include <span>

#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Sets each word's `starts_update` and `accumulates`.
void mark_updates(std::span<DecodedWord> code);

// Whether the store's data is arithmetic on the load's value, in the order of the code. Setting bits and taking a
// maximum do not count, since doing those twice is the same as doing them once. Nor does it count if the lanes meet in
// between, for then they mean to compute one value.
bool accumulates_into(std::span<const DecodedWord> code, std::uint32_t load, std::uint32_t store);

}  // namespace warpsmith::emulator
