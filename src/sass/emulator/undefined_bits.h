// Which bits of an instruction's result an undefined source decides.
//
// A word may be defined in part, as one with a bit field, three bytes of a pixel or a struct's padding is. Compilers
// take such words apart in too many ways to list, so the instruction is simply tried with other values in those bits.
#pragma once

#include "sass/emulator/program.h"
#include "sass/emulator/taint.h"

namespace warpsmith::emulator {

// For these lanes of the general register `number`, which `read` takes. A predicate counts as all the bits. It is
// `alone` if no other source is tainted. The warp is left as it was.
Words bits_decided(const Issue& issue, const sass::Access& read, int number, const Taint& source, Mask lanes,
                   bool alone);

}  // namespace warpsmith::emulator
