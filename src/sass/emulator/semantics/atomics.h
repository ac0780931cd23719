// What other instructions share with atomics.
#pragma once

#include <cstdint>

#include "sass/isa/modifiers.h"

namespace warpsmith::emulator {

class Issue;

// An atomic or a reduction, by each of the running lanes.
void atomic(const Issue& issue);

// What memory holds after the operation that `how` names with its type. The values are one integer, zero-extended, or
// as many floats as 64 bits hold.
std::uint64_t updated(const sass::Modifiers& how, std::uint64_t old, std::uint64_t operand);

}  // namespace warpsmith::emulator
