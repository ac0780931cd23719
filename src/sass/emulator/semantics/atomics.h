// The arithmetic of atomics, which reductions in bulk share.
#pragma once

#include <cstdint>

#include "sass/isa/modifiers.h"

namespace warpsmith::emulator {

// What memory holds after the operation that `how` names with its type. The values are one integer, zero-extended, or
// as many floats as 64 bits hold.
std::uint64_t updated(const sass::Modifiers& how, std::uint64_t old, std::uint64_t operand);

}  // namespace warpsmith::emulator
