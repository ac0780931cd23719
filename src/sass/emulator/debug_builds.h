// Where the checks must allow for code that was built with `nvcc -G`.
#pragma once

#include "sass/emulator/program.h"
#include "sass/emulator/taint.h"

namespace warpsmith::emulator {

// A debug build waits on both of its scoreboards before an instruction, and stalls for as long as it can after.
inline bool is_from_debug_build(const DecodedWord& decoded) {
  return decoded.cycles == 15 && decoded.instruction.control.wait == 0b11;
}

// A debug build has these where a thread exits. The source has none there, so they must not hide a race.
inline bool is_debuggers_fence(const sass::Instruction& fence) { return fence.has(sass::Mod::kVC); }

// Whether it only masks, shifts or merges whole bytes, as a debug build does to pass a struct in registers.
bool repacks_bytes(const DecodedWord& decoded);

// Whether this use of an undefined value is one that a library makes on purpose, and an optimised build would not show.
bool is_harmless_in_debug_build(const Issue& issue, int lane, const Origin& origin);

}  // namespace warpsmith::emulator
