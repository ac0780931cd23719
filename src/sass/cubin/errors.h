#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The file is not a cubin, a fatbin, or a host object that holds a fatbin.
inline constexpr ErrorCode kNotCubin{"WS-CUBIN-001"};
// The cubin or fatbin is truncated or damaged.
inline constexpr ErrorCode kDamagedCubin{"WS-CUBIN-002"};
// The cubin is not yet linked, or has an unknown ABI version.
inline constexpr ErrorCode kUnreadableCubin{"WS-CUBIN-003"};
// The file has no machine code for the target: only PTX, or code for other GPUs.
inline constexpr ErrorCode kNoCodeForTarget{"WS-CUBIN-004"};
// The file has no kernel of that name, or a partial name matches several.
inline constexpr ErrorCode kNoSuchKernel{"WS-CUBIN-005"};
// The kernels cannot share one cubin: they conflict, or something is too large for the format.
inline constexpr ErrorCode kUnwritableCubin{"WS-CUBIN-006"};

}  // namespace warpsmith::errors
