// What the copies need of an mbarrier.
#pragma once

#include <cstdint>

#include "sass/emulator/mbarrier.h"
#include "sass/emulator/semantics/meaning.h"

namespace warpsmith::emulator {

// The mbarrier at an address in the cluster. Faults unless the thread can be sure that it has been initialised.
Mbarrier& mbarrier_at(const Issue& issue, int lane, std::uint32_t address);

// That of a copy to `destination`, which must be in the same block.
Mbarrier& mbarrier_beside(const Issue& issue, int lane, std::uint32_t address, std::uint32_t destination);

// Counts arrivals, and bytes that are expected or, if negative, delivered. This may end the phase.
void signal(const Issue& issue, int lane, Mbarrier& mbarrier, std::uint64_t arrivals, std::int64_t bytes);

}  // namespace warpsmith::emulator
