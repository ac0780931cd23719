// Where the checks must allow for code that was built with `nvcc -G`.
#pragma once

#include "sass/emulator/program.h"
#include "sass/emulator/taint.h"

namespace warpsmith::emulator {

// A debug build waits on both of its scoreboards before an instruction, and stalls for as long as it can after.
inline bool is_from_debug_build(const DecodedWord& decoded) {
  return decoded.cycles == 15 && decoded.instruction.control.wait == 0b11;
}

// Whether it makes room for a bit field, in a word that a debug build keeps in memory and that may be unwritten so far.
// Undefined values are followed by whole words, so the word must then count as defined.
bool clears_bit_field(const DecodedWord& decoded);

// Whether it only masks, shifts or merges whole bytes, as a debug build does to pass a struct in registers.
bool repacks_bytes(const DecodedWord& decoded);

// Whether this use of an undefined value is one that a library makes on purpose, and an optimised build would not show.
bool is_harmless_in_debug_build(const Issue& issue, int lane, const Origin& origin);

}  // namespace warpsmith::emulator
