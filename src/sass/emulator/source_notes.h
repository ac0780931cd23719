// The lines of source that follow a fault's message.
#pragma once

#include <string>
#include <string_view>

#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// A note on the source of each instruction that `message` names in the words of Program::describe, or else on how to
// get lines. Each note starts with a line break.
std::string source_notes(const Program& program, std::string_view message);

}  // namespace warpsmith::emulator
