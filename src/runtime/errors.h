#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A PyTorch tensor is being differentiated, and no gradient flows through a program.
inline constexpr ErrorCode kNeedsGradient{"WS-GRAD-001"};
// No kernel of ours computes this PyTorch operator for these types, and `fallback` does not allow PyTorch's own.
inline constexpr ErrorCode kUnsupportedOperator{"WS-TORCH-001"};
// `warpsmith.triton` cannot use Triton, which is missing, too old, or set to interpret its kernels.
inline constexpr ErrorCode kNoTriton{"WS-TRITON-001"};
// The `config` that was asked for is not one that Triton's autotuner could choose for these arguments.
inline constexpr ErrorCode kBadTritonConfig{"WS-TRITON-002"};

// The device, its vectors or WARPSMITH_JIT has no such choice, or the number of threads is negative.
inline constexpr ErrorCode kUnknownDevice{"WS-RUN-001"};
// The GPU is older than Turing, or cannot run the target that was asked for.
inline constexpr ErrorCode kUnsupportedGpu{"WS-RUN-002"};
// A tensor given to receive an output has the wrong name, type or shape, or overlaps itself, another or a constant.
inline constexpr ErrorCode kBadOutput{"WS-RUN-003"};
// A tensor or a stream is on the GPU, but the device is not.
inline constexpr ErrorCode kWrongPlace{"WS-RUN-004"};
// An input does not have the type or shape that its graph declares, or its lengths break one of the graph's
// requirements.
inline constexpr ErrorCode kNotAsDeclared{"WS-RUN-005"};
// In the proof on first use, our machine code did not give the CPU's results. It is why a GPU is given PTX.
inline constexpr ErrorCode kProofDiffers{"WS-RUN-010", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
