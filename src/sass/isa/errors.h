#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The target is unknown or, for PTX, is older than sm_75.
inline constexpr ErrorCode kUnknownTarget{"WS-ISA-001"};

// The target has no instruction with this mnemonic, these modifiers and these kinds of operand.
inline constexpr ErrorCode kNoSuchForm{"WS-ISA-002"};

// A register number, immediate, offset or control field does not fit in its instruction.
inline constexpr ErrorCode kFieldOverflow{"WS-ISA-003"};

// A 64-bit operand does not start at an even register, or a wider one at a multiple of four.
inline constexpr ErrorCode kMisalignedRegister{"WS-ISA-004"};

// The text is not an instruction in nvdisasm's syntax.
inline constexpr ErrorCode kInstructionSyntax{"WS-ISA-005"};

}  // namespace warpsmith::errors
