#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The command line has an unknown, missing or malformed argument.
inline constexpr ErrorCode kUsage{"WS-CLI-001"};
// The process ran out of memory or another system resource.
inline constexpr ErrorCode kSystemRefused{"WS-CLI-002"};
// In `selftest`, a device's results differed from the reference implementation's.
inline constexpr ErrorCode kSelftestFailed{"WS-CLI-003", ErrorKind::kKernelFault};
// The output would overwrite one of the command's input files.
inline constexpr ErrorCode kWouldLoseInput{"WS-CLI-004"};
// `exec` cannot start the program, or cannot find Warpsmith's replacement CUDA libraries.
inline constexpr ErrorCode kCannotExecute{"WS-CLI-005"};

}  // namespace warpsmith::errors
