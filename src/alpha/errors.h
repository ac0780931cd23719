#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A token id is too large for the Alpha gather's table.
inline constexpr ErrorCode kAlphaTokenOutOfBounds{"ALPHA-SM86-EMB-001"};
// A channel is too large for the Alpha gather's table.
inline constexpr ErrorCode kAlphaChannelOutOfBounds{"ALPHA-SM86-EMB-002"};
// The Alpha gather was planned for zero tokens.
inline constexpr ErrorCode kAlphaNoTokens{"ALPHA-SM86-EMB-003"};
// The Alpha gather's program does not have 20 instructions.
inline constexpr ErrorCode kAlphaGatherCount{"ALPHA-SM86-EMB-004"};
// An instruction of the Alpha gather cannot be encoded.
inline constexpr ErrorCode kAlphaGatherEncoding{"ALPHA-SM86-EMB-005"};
// The Alpha gather's SHA-256 hash is missing, or is not 64 characters.
inline constexpr ErrorCode kAlphaGatherIdentity{"ALPHA-SM86-EMB-006"};

// The program for Alpha's sum64 does not have 32 instructions.
inline constexpr ErrorCode kAlphaSum64Count{"ALPHA-SM86-REDUCE-001"};
// The program for Alpha's sum256 does not have 34 instructions.
inline constexpr ErrorCode kAlphaSum256Count{"ALPHA-SM86-REDUCE-002"};
// The program for Alpha's sum1024 does not have 30 instructions.
inline constexpr ErrorCode kAlphaSum1024Count{"ALPHA-SM86-REDUCE-003"};
// The program for Alpha's max256 does not have 34 instructions.
inline constexpr ErrorCode kAlphaMax256Count{"ALPHA-SM86-REDUCE-004"};
// An instruction of an Alpha reduction cannot be encoded.
inline constexpr ErrorCode kAlphaReductionEncoding{"ALPHA-SM86-REDUCE-005"};
// An Alpha reduction's image could not be hashed.
inline constexpr ErrorCode kAlphaReductionHash{"ALPHA-SM86-REDUCE-006"};
// An Alpha reduction's SHA-256 hash is not 64 characters.
inline constexpr ErrorCode kAlphaReductionIdentity{"ALPHA-SM86-REDUCE-007"};

// The Alpha gather was given over 65,535 tokens, or a different number than planned.
inline constexpr ErrorCode kAlphaTokenCount{"WS-ALPHA-001"};
// The Alpha program does not support this width, length, warp count, slot or lane.
inline constexpr ErrorCode kAlphaParameter{"WS-ALPHA-002"};
// The registers given to an Alpha fragment collide, or one is past R252.
inline constexpr ErrorCode kAlphaRegisters{"WS-ALPHA-003"};

}  // namespace warpsmith::errors
