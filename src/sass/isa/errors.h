#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The target is not one of sm_80, sm_86, sm_89 and sm_90.
inline constexpr ErrorCode kUnknownTarget{"WS-ISA-001"};

}  // namespace warpsmith::errors
