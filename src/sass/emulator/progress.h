// How far a launch has got, for whoever waits on a long one.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace warpsmith::emulator {

// The counts start again if the launch has to be repeated on one thread.
struct LaunchProgress {
  std::string_view kernel;
  std::uint64_t blocks = 0;  // In the grid.
  std::uint64_t finished_blocks = 0;
  std::uint64_t warp_instructions = 0;
  bool is_over = false;  // This is the launch's last call, whether it has faulted or not.
};

// It is called as a launch starts, some tens of times a second while it runs, and as it ends. The calls of one launch
// come from any of its threads, but one at a time.
using ProgressCallback = std::function<void(const LaunchProgress&)>;

// Keeps a line up to date on standard error, once its launches have taken a second in all, and wipes it as each ends.
// It is empty unless standard error is a terminal.
ProgressCallback terminal_progress();

}  // namespace warpsmith::emulator
