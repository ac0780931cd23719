#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A PyTorch tensor requires a gradient, but a `Program` cannot be differentiated.
inline constexpr ErrorCode kNeedsGradient{"WS-GRAD-001"};
// Warpsmith does not support this PyTorch operator for these types, and `fallback` does not allow PyTorch's.
inline constexpr ErrorCode kUnsupportedOperator{"WS-TORCH-001"};
// The installed PyTorch is older than Warpsmith supports.
inline constexpr ErrorCode kOldTorch{"WS-TORCH-002"};
// `warpsmith.triton` cannot use Triton, which is missing, too old, or set to interpret its kernels.
inline constexpr ErrorCode kNoTriton{"WS-TRITON-001"};
// The `config` that was asked for is not one that Triton's autotuner could choose for these arguments.
inline constexpr ErrorCode kBadTritonConfig{"WS-TRITON-002"};

// The device, the vector instruction set or `WARPSMITH_JIT` is invalid, or the thread count is negative.
inline constexpr ErrorCode kUnknownDevice{"WS-RUN-001"};
// The GPU is older than Turing, or cannot run the target that was asked for.
inline constexpr ErrorCode kUnsupportedGpu{"WS-RUN-002"};
// An output buffer has the wrong name, type or shape, or overlaps itself, another buffer or a constant.
inline constexpr ErrorCode kBadOutput{"WS-RUN-003"};
// A tensor or a stream is on a GPU, but the chosen device is not a GPU.
inline constexpr ErrorCode kWrongPlace{"WS-RUN-004"};
// An input does not have its declared type or shape, or its lengths break a constraint of the graph.
inline constexpr ErrorCode kNotAsDeclared{"WS-RUN-005"};
// Warpsmith's machine code did not match the CPU when first tested on this GPU, so the GPU is given PTX.
inline constexpr ErrorCode kProofDiffers{"WS-RUN-010", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
