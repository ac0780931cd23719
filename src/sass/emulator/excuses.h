// The few kernels of CUB, Thrust and CUTLASS that break a rule on purpose, and what each is let off.
#pragma once

#include <optional>
#include <string_view>

#include "sass/emulator/checks.h"

namespace warpsmith::emulator {

struct Excuse {
  // A check of shared memory, which in these kernels no code of the user's can reach.
  std::optional<Check> skipped;

  // A block may read global memory that another has written.
  bool reads_behind_blocks = false;
};

// By the kernel's mangled name. For any other, nothing is excused.
Excuse excuse_for(std::string_view kernel);

}  // namespace warpsmith::emulator
