#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The command line has an unknown, missing or malformed argument.
inline constexpr ErrorCode kUsage{"WS-CLI-001"};
// The process ran out of memory, or the system refused it some other resource.
inline constexpr ErrorCode kSystemRefused{"WS-CLI-002"};
// A device did not give the reference's bits in `selftest`.
inline constexpr ErrorCode kSelftestFailed{"WS-CLI-003", ErrorKind::kKernelFault};
// The output would replace a file that the command reads, and lose what is in it.
inline constexpr ErrorCode kWouldLoseInput{"WS-CLI-004"};
// `exec` cannot start the program, or cannot find the libraries that it puts into it.
inline constexpr ErrorCode kCannotExecute{"WS-CLI-005"};

}  // namespace warpsmith::errors
