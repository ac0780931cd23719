#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// Warpsmith does not support this NumPy or Array API call, and fallback to NumPy is not allowed.
inline constexpr ErrorCode kUnsupportedCall{"WS-NUMPY-001"};

}  // namespace warpsmith::errors
