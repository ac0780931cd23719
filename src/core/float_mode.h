// A host program may have set the processor to flush denormals, round another way or trap. Every entry point that
// computes with floats holds a StandardFloatMode, so that neither side sees the other's setting.
#pragma once

#include <cstdint>

namespace warpsmith {

// While it lives, this thread rounds to nearest even, keeps denormals and traps on nothing.
class StandardFloatMode {
 public:
  StandardFloatMode();
  ~StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace warpsmith
