#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A C function was given a null pointer, a duplicate name or an unknown type.
inline constexpr ErrorCode kBadCArgument{"WS-C-001"};
// A C function ran out of memory or another system resource.
inline constexpr ErrorCode kCCallFailed{"WS-C-002"};

}  // namespace warpsmith::errors
