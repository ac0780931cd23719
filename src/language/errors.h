#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A program has an invalid character, name or numeric literal.
inline constexpr ErrorCode kBadToken{"WS-PARSE-001"};
// A program has a syntax error.
inline constexpr ErrorCode kSyntax{"WS-PARSE-002"};
// A program calls an unknown function.
inline constexpr ErrorCode kUnknownFunction{"WS-PARSE-003"};
// A function has too many or too few arguments.
inline constexpr ErrorCode kArgumentCount{"WS-PARSE-004"};
// An annotation is not the name of a type, such as f32, bf16, i64, u8 or bool.
inline constexpr ErrorCode kUnknownType{"WS-PARSE-005"};
// An expression is nested too deeply. Name a part of it with `let`.
inline constexpr ErrorCode kTooDeep{"WS-PARSE-006"};
// A program has no output, or `let` names an existing output.
inline constexpr ErrorCode kBadOutputs{"WS-PARSE-007"};
// A program's text, or a name in it, is longer than the limit.
inline constexpr ErrorCode kTooLong{"WS-PARSE-008"};
// A keyword argument is unknown or repeated, or an argument cannot be a tuple or `None`.
inline constexpr ErrorCode kBadArgument{"WS-PARSE-009"};

// An expression was not built from the inputs of the `Graph` that it is used with.
inline constexpr ErrorCode kNotOfThisGraph{"WS-GRAPH-001"};
// A `Graph` already has an input or an output of this name.
inline constexpr ErrorCode kNameIsTaken{"WS-GRAPH-002"};

}  // namespace warpsmith::errors
