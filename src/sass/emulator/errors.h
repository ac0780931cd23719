#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A GPU would refuse the launch: its grid, block, registers or shared memory exceed a limit.
inline constexpr ErrorCode kLaunchRefused{"WS-EMU-001"};
// The arguments of a launch do not match the kernel's parameters in count or size.
inline constexpr ErrorCode kBadKernelArguments{"WS-EMU-002"};
// The kernel needs an instruction, modifier, driver constant or loader feature that the emulator lacks.
inline constexpr ErrorCode kNotEmulated{"WS-EMU-003"};
// `cuTensorMapEncodeTiled` would refuse this tensor map's shape, strides, box or address.
inline constexpr ErrorCode kBadTensorMap{"WS-EMU-004"};
// A check's name is unknown, the fault limit is below 1, or a region's `written` has the wrong size.
inline constexpr ErrorCode kBadCheckOption{"WS-EMU-005"};
// The thread to trace is not written as BLOCK:THREAD, or the launch does not have it.
inline constexpr ErrorCode kNoSuchThread{"WS-EMU-009"};

// A thread accessed global, shared, local or constant memory out of bounds, or wrote to read-only memory.
inline constexpr ErrorCode kAccessOutOfBounds{"WS-EMU-010", ErrorKind::kKernelFault};
// A thread made a misaligned memory access.
inline constexpr ErrorCode kAccessMisaligned{"WS-EMU-011", ErrorKind::kKernelFault};
// A thread read uninitialised shared memory.
inline constexpr ErrorCode kUnwrittenShared{"WS-EMU-012", ErrorKind::kKernelFault};
// Two threads raced on shared memory: at least one wrote, with no barrier between them.
inline constexpr ErrorCode kSharedRace{"WS-EMU-013", ErrorKind::kKernelFault};
// Two threads raced on global memory: at least one wrote, with no synchronisation between them.
inline constexpr ErrorCode kGlobalRace{"WS-EMU-014", ErrorKind::kKernelFault};
// Threads are deadlocked at a barrier or an mbarrier, or wait for registers that no warp releases.
inline constexpr ErrorCode kBarrierDeadlock{"WS-EMU-015", ErrorKind::kKernelFault};
// A block used up its instruction budget, most likely in a loop that never ends.
inline constexpr ErrorCode kRunawayLoop{"WS-EMU-016", ErrorKind::kKernelFault};
// A register was used without waiting on the scoreboard of an earlier instruction that still needs it.
inline constexpr ErrorCode kUnwaitedScoreboard{"WS-EMU-017", ErrorKind::kKernelFault};
// A stall count is too short for an operand's latency, or a reuse flag supplied a stale operand.
inline constexpr ErrorCode kStallTooShort{"WS-EMU-018", ErrorKind::kKernelFault};
// A thread ran outside its code, or ran an illegal instruction, such as one with an undeclared register.
inline constexpr ErrorCode kIllegalInstruction{"WS-EMU-019", ErrorKind::kKernelFault};
// A thread executed a trap, as `__trap()` does.
inline constexpr ErrorCode kKernelTrapped{"WS-EMU-020", ErrorKind::kKernelFault};
// An asynchronous operation read what a thread had written, with no proxy fence between them.
inline constexpr ErrorCode kMissingProxyFence{"WS-EMU-021", ErrorKind::kKernelFault};
// An mbarrier was not initialised, or an mbarrier or the cluster's barrier got more arrivals than its phase expects.
inline constexpr ErrorCode kBarrierMisused{"WS-EMU-022", ErrorKind::kKernelFault};
// A copy, or another block of the cluster, may access a block's shared memory outside that block's lifetime.
inline constexpr ErrorCode kSharedLifetime{"WS-EMU-023", ErrorKind::kKernelFault};
// A thread used a value from uninitialised global memory.
inline constexpr ErrorCode kUnwrittenGlobal{"WS-EMU-024", ErrorKind::kKernelFault};
// A thread used a value from uninitialised local memory.
inline constexpr ErrorCode kUnwrittenLocal{"WS-EMU-025", ErrorKind::kKernelFault};
// A thread used a value shuffled from an inactive lane, or left its own lane out of a mask.
inline constexpr ErrorCode kInactiveLane{"WS-EMU-026", ErrorKind::kKernelFault};
// The threads of a block did not all reach the same `__syncthreads`.
inline constexpr ErrorCode kDivergentBarrier{"WS-EMU-027", ErrorKind::kKernelFault};
// A register of a wgmma was used between its WARPGROUP.ARRIVE and its WARPGROUP.DEPBAR, or one of those is missing.
inline constexpr ErrorCode kUnorderedProduct{"WS-EMU-030", ErrorKind::kKernelFault};
// A thread's calls or `alloca` overflowed its stack.
inline constexpr ErrorCode kStackOverflow{"WS-EMU-040", ErrorKind::kKernelFault};
// An `assert` in a kernel failed, or Triton's `device_assert`.
inline constexpr ErrorCode kKernelAssertion{"WS-EMU-041", ErrorKind::kKernelFault};
// A kernel freed memory twice, or freed an address that did not come from `malloc` or `new`.
inline constexpr ErrorCode kBadFree{"WS-EMU-042", ErrorKind::kKernelFault};
// A kernel's `printf` has too few arguments for its format, or a format that cannot be printed.
inline constexpr ErrorCode kBadPrintf{"WS-EMU-043", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
