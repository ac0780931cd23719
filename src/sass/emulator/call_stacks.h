// The calls that each lane of a warp is inside, so that a report can say how a thread came to a function.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

class Program;

class CallStacks {
 public:
  void reset() { depths_ = {}; }

  void call(Mask lanes, std::uint32_t index);
  void leave(Mask lanes);

  // For a lane at the instruction `index`, such as " in add+0x20, called from 0x0150 `CALL.ABS.NOINC 0x0` (a.cu:12)".
  // Empty in the kernel's own body.
  std::string describe(const Program& program, int lane, std::uint32_t index) const;

 private:
  Words depths_{};
  std::vector<Words> calls_;  // The index of each, outermost first. The very deepest are only counted.
};

}  // namespace warpsmith::emulator
