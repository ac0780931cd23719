#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// No kernel of ours does this call of NumPy or the Array API, and `fuse(fallback=True)` does not allow NumPy's own.
inline constexpr ErrorCode kUnsupportedCall{"WS-NUMPY-001"};

}  // namespace warpsmith::errors
