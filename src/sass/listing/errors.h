#pragma once

#include "core/error.h"

namespace warpsmith::errors {

// A listing does not begin with `.format 1`: it is not a listing, or it is from a later release.
inline constexpr ErrorCode kListingFormat{"WS-ASM-001"};
// A line of a listing is malformed, or a directive is unknown or out of place.
inline constexpr ErrorCode kListingSyntax{"WS-ASM-002"};
// A number in a listing is too large for its field.
inline constexpr ErrorCode kListingRange{"WS-ASM-003"};
// A label or a symbol in a listing is not defined, or is defined twice.
inline constexpr ErrorCode kListingName{"WS-ASM-004"};
// The checker found faults in the listing's code; each is given with its line.
inline constexpr ErrorCode kListingFaults{"WS-ASM-005", ErrorKind::kKernelFault};

}  // namespace warpsmith::errors
