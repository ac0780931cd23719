// What the library does outside the program's calls.
#pragma once

#include "exec/cudart/session.h"

namespace warpsmith::exec {

// Reports a crash on device memory and a launch that was ignored, and prints the kept remarks if the program fails.
void watch_for_the_end(Session& session);

// Runs the work that no call waits for: on a thread of its own after a pause, since the program may be waiting for a
// host function or a flag in pinned memory, and at exit, so that no kernel's fault goes unseen.
void watch_the_queue(Session& session);

}  // namespace warpsmith::exec
