#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A kernel has more live values than a thread has registers; split it into shorter ones.
inline constexpr ErrorCode kTooManyLiveValues{"WS-CODEGEN-001"};

// A kernel asks for more threads, shared memory or parameters than a block can have.
inline constexpr ErrorCode kKernelTooLarge{"WS-CODEGEN-002"};

// A kernel's name is not a valid PTX identifier, or is reserved in PTX.
inline constexpr ErrorCode kBadPtxName{"WS-CODEGEN-003"};

// PTX for a GPU older than sm_80 cannot use this kernel's tensor cores or asynchronous copies.
inline constexpr ErrorCode kNoTensorCores{"WS-CODEGEN-004"};

}  // namespace warpsmith::errors
