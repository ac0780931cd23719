// What is true of an instruction besides its encoding and its unit. Each row of the table states its own.
#pragma once

#include <cstdint>

#include "sass/isa/instruction.h"
#include "sass/isa/target.h"

namespace warpsmith::sass {

using Traits = std::uint32_t;

namespace trait {

// nvdisasm rejects a word that has a barrier which these deny it.
inline constexpr Traits kNoReadBarrier = 1 << 0;
inline constexpr Traits kNoWriteBarrier = 1 << 1;
inline constexpr Traits kNoBarriers = kNoReadBarrier | kNoWriteBarrier;

// ptxas always lets the warp keep issuing after it, or never does.
inline constexpr Traits kNeverYields = 1 << 2;
inline constexpr Traits kAlwaysYields = 1 << 3;

// It needs a stall whatever follows: a transfer of control's, the same only if it has no guard, or DEPBAR's.
inline constexpr Traits kTransfers = 1 << 4;
inline constexpr Traits kCalls = 1 << 5;
inline constexpr Traits kDrains = 1 << 6;

inline constexpr Traits kUniformGuard = 1 << 7;           // Though its unit is not on the uniform datapath.
inline constexpr Traits kNoPipe = 1 << 8;                 // Only the issue slot limits it.
inline constexpr Traits kSkipsAddressUnit = 1 << 9;       // So it reads its registers as late as MUFU does.
inline constexpr Traits kVotes = 1 << 10;                 // It reads its predicate as early as a guard is read.
inline constexpr Traits kPredicateFromAlu = 1 << 11;      // The predicate that it writes has the ALU's latency.
inline constexpr Traits kPredicateWithSources = 1 << 12;  // That predicate is written once the sources are read.
inline constexpr Traits kNoZeroAddend = 1 << 13;          // URZ cannot be a term of its address.
inline constexpr Traits kEitherPipe = 1 << 14;            // On a family that has a dual ALU, it goes there.
inline constexpr Traits kSlowPredicates = 1 << 15;        // Those that it writes are not forwarded within the ALU.

}  // namespace trait

// Those that every row of the opcode has.
Traits traits_of(Opcode opcode);

// Throws if the opcode's rows differ and the target has no such form.
Traits traits_of(const Target& target, const Instruction& instruction);

}  // namespace warpsmith::sass
