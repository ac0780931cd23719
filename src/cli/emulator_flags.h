// The flags that every command which runs kernels on the emulator has.
#pragma once

#include <CLI/CLI.hpp>

#include "sass/emulator/emulator.h"

namespace warpsmith::cli {

// Parsing sets `options`, which must outlive the command.
void add_emulator_flags(CLI::App& command, emulator::Options& options);

}  // namespace warpsmith::cli
