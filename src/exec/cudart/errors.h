#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// Under `exec`, the program called a function of CUDA or of one of its libraries that the emulated GPU lacks.
inline constexpr ErrorCode kCallNotEmulated{"WS-EXEC-001"};
// Under `exec`, the program has a statically linked CUDA runtime; link it with `-cudart shared`.
inline constexpr ErrorCode kStaticRuntime{"WS-EXEC-002"};
// Under `exec`, the host had too little memory to run a kernel or a copy.
inline constexpr ErrorCode kHostOutOfMemory{"WS-EXEC-003"};

// The program misused a CUDA call: it freed a pointer twice, copied out of bounds, or used a destroyed handle.
inline constexpr ErrorCode kCallMisused{"WS-EXEC-010", ErrorKind::kKernelFault};
// The host read or wrote device memory, or memory that had been freed.
inline constexpr ErrorCode kHostTouchedDevice{"WS-EXEC-011", ErrorKind::kKernelFault};
// A `<<<...>>>` launch failed, and the program never checked for the error.
inline constexpr ErrorCode kLaunchIgnored{"WS-EXEC-012", ErrorKind::kKernelFault};
// Under `exec --check-copies`, the program copied uninitialised device memory to the host.
inline constexpr ErrorCode kUnwrittenCopied{"WS-EXEC-013", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
