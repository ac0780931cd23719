// What `warpsmith exec` tells the library that it puts into a program. It goes by the environment, so that it reaches
// the program's own children too.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sass/emulator/emulator.h"

namespace warpsmith::exec {

inline constexpr const char* kSettingsVariable = "WARPSMITH_EXEC";

struct Settings {
  int sm = 0;  // With 0, what the program holds.
  std::uint64_t memory_mebibytes = 16 << 10;
  bool returns_errors = false;  // A misused call gives its CUDA error, and the run goes on.
  bool checks_copies = false;   // A copy of unwritten bytes to the host is a fault.

  // Programs size their grids by the multiprocessors, so few are quickest. Sixteen hold the largest cluster.
  emulator::Options options{.multiprocessors = 16};
};

std::string to_text(Settings settings);

// What the text lacks keeps its default.
Settings settings_from(std::string_view text);

}  // namespace warpsmith::exec
