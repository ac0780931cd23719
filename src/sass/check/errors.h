#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The checker found a hazard, an illegal control code or a wrong declaration in a kernel; the message lists them.
inline constexpr ErrorCode kCheckFailed{"WS-CHECK-001", ErrorKind::kKernelFault};

// The checker found no fault, but met code that it cannot decode or follow, so the kernel is not proven.
inline constexpr ErrorCode kCheckIncomplete{"WS-CHECK-002", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
