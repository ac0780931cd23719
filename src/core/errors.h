#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A file cannot be read.
inline constexpr ErrorCode kCannotRead{"WS-FILE-001"};
// A file cannot be written. Any existing file at that path is unchanged.
inline constexpr ErrorCode kCannotWrite{"WS-FILE-002"};
// A program, a listing or another text is not UTF-8.
inline constexpr ErrorCode kNotText{"WS-FILE-003"};

// A shape has a negative length, too many axes or too many elements, or does not fit its values.
inline constexpr ErrorCode kBadShape{"WS-TENSOR-001"};
// There is not enough memory for a tensor.
inline constexpr ErrorCode kOutOfMemory{"WS-TENSOR-002"};
// A tensor is accessed with the wrong type or layout, or on the wrong device.
inline constexpr ErrorCode kBadAccess{"WS-TENSOR-003"};

}  // namespace warpsmith::errors
