// Finds the loads that are meant to see the writes of other threads, and so do not race with them.
//
// Shared loads carry no mark of being volatile, and the load that starts an atomic's retry loop is an ordinary one.
#pragma once

#include <span>

#include "sass/emulator/code_space.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Sets DecodedWord::polls.
void mark_polling_loads(std::span<DecodedWord> code, const CodeSpace& space);

}  // namespace warpsmith::emulator
