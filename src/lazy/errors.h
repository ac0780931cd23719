#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// No kernel of ours does this NumPy call with these arguments, and `fallback` does not allow NumPy's own.
inline constexpr ErrorCode kUnsupportedCall{"WS-NUMPY-001"};

}  // namespace warpsmith::errors
