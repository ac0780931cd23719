#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A GPU was asked for, but NVIDIA's driver library, libcuda.so.1, is not installed or cannot be loaded.
inline constexpr ErrorCode kNoDriver{"WS-GPU-001"};
// The libcuda.so.1 that was found is the CUDA toolkit's stub, or is too old.
inline constexpr ErrorCode kUnusableDriver{"WS-GPU-002"};
// NVIDIA's driver is installed, but sees no GPU, or none with the number that was asked for.
inline constexpr ErrorCode kNoGpu{"WS-GPU-003"};
// NVIDIA's driver library does not match its kernel module, or cannot start for another reason.
inline constexpr ErrorCode kDriverCannotStart{"WS-GPU-004"};
// The GPU has too little free memory.
inline constexpr ErrorCode kGpuOutOfMemory{"WS-GPU-005"};
// The driver refused a cubin, as damaged or as made for another architecture, or found no such kernel in it.
inline constexpr ErrorCode kDriverRefusedCode{"WS-GPU-006"};
// The driver refused a launch: its grid, block, registers, shared memory or arguments exceed a limit.
inline constexpr ErrorCode kDriverRefusedLaunch{"WS-GPU-007"};
// A kernel faulted on the GPU, after which the process cannot use that GPU again.
inline constexpr ErrorCode kGpuFault{"WS-GPU-008", ErrorKind::kKernelFault};
// Some other call to NVIDIA's driver failed.
inline constexpr ErrorCode kDriverCallFailed{"WS-GPU-009"};
// The calling thread's CUDA context was asked for, but it has none.
inline constexpr ErrorCode kNoCurrentContext{"WS-GPU-010"};
// The driver could not compile PTX: its compiler is missing, switched off or too old, or found an error.
inline constexpr ErrorCode kDriverRefusedPtx{"WS-GPU-011"};
// The operation cannot be captured into a CUDA graph. The stream's capture is still valid.
inline constexpr ErrorCode kNotCapturable{"WS-GPU-012"};
// The child process that tests Warpsmith's machine code on a GPU could not start, or could not use the GPU.
inline constexpr ErrorCode kCannotIsolate{"WS-GPU-013"};

}  // namespace warpsmith::errors
