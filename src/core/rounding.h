// Whole numbers of units. Counts are at least 0, and units at least 1.
#pragma once

#include <cstdint>

namespace warpsmith {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t unit) { return (count + unit - 1) / unit; }
constexpr std::int64_t round_up(std::int64_t count, std::int64_t unit) { return divide_up(count, unit) * unit; }

}  // namespace warpsmith
