// A control code as text, in the notation that CuAssembler made familiar: "[B0-2---:R-:W3:Y:S04]" waits on
// scoreboards 0 and 2, has no read barrier, takes scoreboard 3 until it has written, yields, and stalls 4 cycles.
#pragma once

#include <string>
#include <string_view>

#include "sass/isa/instruction.h"

namespace warpsmith::sass::listing {

void append_control(std::string& text, const Control& control);

// Takes a control code from the front of `text`. Reuse flags are not part of it.
Control take_control(std::string_view& text);

}  // namespace warpsmith::sass::listing
