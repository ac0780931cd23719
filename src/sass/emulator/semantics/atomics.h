// The arithmetic of atomics, which the asynchronous reductions share.
#pragma once

#include <cstdint>

#include "sass/isa/modifiers.h"

namespace warpsmith::emulator {

// What an atomic with these modifiers leaves in up to 64 bits of memory. Only a compare-and-swap has a replacement.
std::uint64_t updated(const sass::Modifiers& kind, std::uint64_t old, std::uint64_t operand, std::uint64_t replacement);

}  // namespace warpsmith::emulator
