// The casts between the arithmetic types.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace warpsmith::numeric {

// Float to integer truncates and saturates, NaN giving 0; i64 to i32 wraps; the rest round once, to nearest even.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr From kLimit = -static_cast<From>(std::numeric_limits<To>::min());
    if (std::isnan(value)) return 0;
    if (value >= kLimit) return std::numeric_limits<To>::max();
    if (value <= -kLimit) return std::numeric_limits<To>::min();
  }
  return static_cast<To>(value);
}

}  // namespace warpsmith::numeric
