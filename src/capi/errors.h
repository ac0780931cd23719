#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A C function was given a null pointer, a name twice, or a type that does not exist.
inline constexpr ErrorCode kBadCArgument{"WS-C-001"};
// A C function ran out of memory, or the system refused it something else.
inline constexpr ErrorCode kCCallFailed{"WS-C-002"};

}  // namespace warpsmith::errors
