#pragma once

namespace warpsmith::cli {

// Gives the exit status: 0 done, 1 a fault found in a kernel, 2 refused input or a missing device.
int run_command_line(int argc, char** argv);

}  // namespace warpsmith::cli
