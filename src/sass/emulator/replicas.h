// Finds the stores whose lanes hold copies of one float reduction, so that they are not taken for a race.
//
// A reduction by butterfly shuffles leaves its result in every lane that took part, and Triton lets all of them store
// it to one word of shared memory. The copies may differ in their last bits, as when each lane fuses its own product
// into the first sum. A reduction that lacks a step is still a race, since the lanes across that step are no copies.
//
// Copies of the result itself may be far apart, since a sum can cancel. A value that is computed from it and from
// another register may be the lane's own, as `x / sum` is, so such values count as copies only if they nearly agree.
#pragma once

#include <span>

#include "sass/emulator/lanes.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Sets each word's `replicas`. Values are followed in the order of the code, not along its branches.
void mark_replicas(std::span<DecodedWord> code);

// The lanes of a store of `size` bytes that take effect. Of those that store copies to one place, a GPU takes any one.
// Here it is the last.
Mask without_replicas(const Issue& issue, const Pairs& addresses, std::uint32_t size);

}  // namespace warpsmith::emulator
