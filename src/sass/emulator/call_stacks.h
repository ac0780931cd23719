// The calls that each lane of a warp is inside, so that a report can say how a thread came to a function.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

class Program;

// Whether the instruction is a toolkit's, in a kernel that has source lines.
bool is_in_library(const Program& program, std::uint32_t index);

class CallStacks {
 public:
  void reset() { depths_ = {}; }

  void call(Mask lanes, std::uint32_t index);
  void leave(Mask lanes);

  // The two innermost calls that a lane is inside, or 0 for each that there is not. No code starts with a call.
  std::array<std::uint32_t, 2> innermost(int lane) const;

  // For a lane at the instruction `index`, such as " in add+0x20, called from 0x0150 `CALL.ABS.NOINC 0x0` (a.cu:12)".
  // Empty in the kernel's own body.
  std::string describe(const Program& program, int lane, std::uint32_t index) const;

 private:
  Words depths_{};
  std::vector<Words> calls_;  // The index of each, outermost first. The very deepest are only counted.
};

}  // namespace warpsmith::emulator
