#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// The program reads a name that was neither assigned nor given as an input.
inline constexpr ErrorCode kMissingInput{"WS-INPUT-001"};
// An input's declaration is malformed. Write it like `f32[?,576]` or `f32`.
inline constexpr ErrorCode kBadDeclaration{"WS-INPUT-002"};
// An input has an element type that programs do not take.
inline constexpr ErrorCode kUnsupportedInput{"WS-INPUT-003"};

// Floats, integers or bools are mixed without a cast, or a value's type is too wide for its target.
inline constexpr ErrorCode kMixedTypes{"WS-TYPE-001"};
// An operation does not take this type.
inline constexpr ErrorCode kWrongType{"WS-TYPE-002"};
// A number is used as an integer, but is not a whole number in that type's range.
inline constexpr ErrorCode kNotAnInteger{"WS-TYPE-003"};
// A number defaults to f32, which would change its integer value or overflow. Cast it.
inline constexpr ErrorCode kNumberNeedsType{"WS-TYPE-004"};

// Two shapes do not broadcast, or a value does not fit the input that it is assigned to.
inline constexpr ErrorCode kCannotBroadcast{"WS-SHAPE-001"};
// An operand has the wrong number of axes, or lengths that the operation does not take.
inline constexpr ErrorCode kWrongShape{"WS-SHAPE-002"};
// `max`, `min`, `argmax` or `argmin` is taken of an empty row.
inline constexpr ErrorCode kEmptyRow{"WS-SHAPE-003"};
// A length, bound or axis is out of range, or cannot be worked out before the program runs.
inline constexpr ErrorCode kBadLength{"WS-SHAPE-004"};

// An index of a gather, take or scatter is out of range. No input has been changed.
inline constexpr ErrorCode kIdOutOfRange{"WS-GATHER-001"};

}  // namespace warpsmith::errors
