#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A GPU would refuse the launch: its grid, block, registers or shared memory pass a limit.
inline constexpr ErrorCode kLaunchRefused{"WS-EMU-001"};
// The arguments of a launch do not match the kernel's parameters in count or size.
inline constexpr ErrorCode kBadKernelArguments{"WS-EMU-002"};
// The kernel needs an instruction, a modifier, a driver's constant or a loader's service that the emulator lacks.
inline constexpr ErrorCode kNotEmulated{"WS-EMU-003"};
// A tensor map's shape, strides, box or address is one that `cuTensorMapEncodeTiled` refuses.
inline constexpr ErrorCode kBadTensorMap{"WS-EMU-004"};
// No check has this name, the number of faults to gather is less than 1, or a region's `written` has another size.
inline constexpr ErrorCode kBadCheckOption{"WS-EMU-005"};
// The thread to trace is not written as BLOCK:THREAD, or the launch does not have it.
inline constexpr ErrorCode kNoSuchThread{"WS-EMU-009"};

// A thread reached outside global, shared, local or constant memory, or wrote to memory that is read-only.
inline constexpr ErrorCode kAccessOutOfBounds{"WS-EMU-010", ErrorKind::kKernelFault};
// A thread used an address that is not a multiple of the size of its access.
inline constexpr ErrorCode kAccessMisaligned{"WS-EMU-011", ErrorKind::kKernelFault};
// A thread read shared memory that its block had not written.
inline constexpr ErrorCode kUnwrittenShared{"WS-EMU-012", ErrorKind::kKernelFault};
// Two threads used the same shared memory, at least one writing, with no barrier between them.
inline constexpr ErrorCode kSharedRace{"WS-EMU-013", ErrorKind::kKernelFault};
// Two threads used the same global memory, at least one writing, with nothing to order them.
inline constexpr ErrorCode kGlobalRace{"WS-EMU-014", ErrorKind::kKernelFault};
// Threads wait at a barrier or an mbarrier that can never fill, or for registers that no warp gives up.
inline constexpr ErrorCode kBarrierDeadlock{"WS-EMU-015", ErrorKind::kKernelFault};
// A block used up its instruction budget, most likely in a loop that never ends.
inline constexpr ErrorCode kRunawayLoop{"WS-EMU-016", ErrorKind::kKernelFault};
// A register was used without a wait for the scoreboard of an earlier instruction that still needs it.
inline constexpr ErrorCode kUnwaitedScoreboard{"WS-EMU-017", ErrorKind::kKernelFault};
// An instruction issued before the stall counts had covered the latency of its operands, or reused a stale one.
inline constexpr ErrorCode kStallTooShort{"WS-EMU-018", ErrorKind::kKernelFault};
// A thread left the code, or ran an instruction that a GPU rejects, such as one with a register that is not declared.
inline constexpr ErrorCode kIllegalInstruction{"WS-EMU-019", ErrorKind::kKernelFault};
// A thread executed a trap, as `__trap()` does.
inline constexpr ErrorCode kKernelTrapped{"WS-EMU-020", ErrorKind::kKernelFault};
// An asynchronous operation read what a thread had written, with no proxy fence between them.
inline constexpr ErrorCode kMissingProxyFence{"WS-EMU-021", ErrorKind::kKernelFault};
// An mbarrier was not initialised, or an mbarrier or the cluster's barrier got more arrivals than its phase expects.
inline constexpr ErrorCode kBarrierMisused{"WS-EMU-022", ErrorKind::kKernelFault};
// A copy, or another block of the cluster, may use a block's shared memory before the block starts or after it exits.
inline constexpr ErrorCode kSharedLifetime{"WS-EMU-023", ErrorKind::kKernelFault};
// A thread used a value from global memory that was allocated and never written.
inline constexpr ErrorCode kUnwrittenGlobal{"WS-EMU-024", ErrorKind::kKernelFault};
// A thread used a value from its local memory that it had not written.
inline constexpr ErrorCode kUnwrittenLocal{"WS-EMU-025", ErrorKind::kKernelFault};
// A thread used what a shuffle took from a lane that had no part in it, or is missing from the mask that it gave.
inline constexpr ErrorCode kInactiveLane{"WS-EMU-026", ErrorKind::kKernelFault};
// Some threads skipped a `__syncthreads` at which others waited, or met it with a different one.
inline constexpr ErrorCode kDivergentBarrier{"WS-EMU-027", ErrorKind::kKernelFault};
// A register of a wgmma was used between its WARPGROUP.ARRIVE and its WARPGROUP.DEPBAR, or one of those is missing.
inline constexpr ErrorCode kUnorderedProduct{"WS-EMU-030", ErrorKind::kKernelFault};
// A thread's calls, or its `alloca`, needed more stack than the launch gives it.
inline constexpr ErrorCode kStackOverflow{"WS-EMU-040", ErrorKind::kKernelFault};
// An `assert` in a kernel failed, or Triton's `device_assert`.
inline constexpr ErrorCode kKernelAssertion{"WS-EMU-041", ErrorKind::kKernelFault};
// A kernel freed memory twice, or an address that its `malloc` or `new` did not give.
inline constexpr ErrorCode kBadFree{"WS-EMU-042", ErrorKind::kKernelFault};
// A kernel gave `printf` a format that it has no arguments for, or one that cannot be printed.
inline constexpr ErrorCode kBadPrintf{"WS-EMU-043", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
