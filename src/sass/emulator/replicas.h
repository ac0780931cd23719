// Finds the stores whose lanes hold copies of one float reduction, so that they are not taken for a race.
//
// A reduction by butterfly shuffles leaves its result in every lane that took part, and Triton lets all of them store
// it to one word of shared memory. The copies may differ in their last bits, as when each lane fuses its own product
// into the first sum. A reduction that lacks a step is still a race, since the lanes across that step are no copies.
#pragma once

#include <span>

#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Sets each word's `replica_bits`. Values are followed in the order of the code, not along its branches.
void mark_replicas(std::span<DecodedWord> code);

}  // namespace warpsmith::emulator
