// One value for each thread of a warp, and the plain loops over them that the compiler turns into vector code.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace warpsmith::emulator {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupWarps = 4;
inline constexpr int kMaxWarps = 32;  // In a block.

// A bit for each lane of a warp, or for each warp of a block.
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

template <typename T>
struct alignas(32) Lanes {
  T values[kWarpSize];

  constexpr T& operator[](int lane) { return values[lane]; }
  constexpr const T& operator[](int lane) const { return values[lane]; }
};

using Words = Lanes<std::uint32_t>;
using Pairs = Lanes<std::uint64_t>;

inline constexpr Words kZeros{};

// What memory holds before it is written.
inline constexpr std::byte kGarbageByte{0xFB};

template <typename Value>
constexpr auto each(const Value& value) {
  Lanes<decltype(value(0))> result;
#pragma GCC unroll 8  // Four or eight AVX2 vectors, which can then stay in registers.
  for (int lane = 0; lane < kWarpSize; ++lane) result[lane] = value(lane);
  return result;
}

// A table, because a shift by the lane does not vectorise on every processor.
inline constexpr Words kLaneBit = each([](int lane) { return Mask{1} << lane; });

constexpr bool has_lane(Mask mask, int lane) { return (mask & kLaneBit[lane]) != 0; }
constexpr int first_lane(Mask mask) { return std::countr_zero(mask); }

template <typename Test>
Mask lanes_where(const Test& test) {
  Mask mask = 0;
#pragma GCC unroll 4
  for (int lane = 0; lane < kWarpSize; ++lane) mask |= kLaneBit[lane] & -static_cast<Mask>(test(lane));
  return mask;
}

template <typename T>
Mask lanes_equal_to(const Lanes<T>& values, T value) {
  return lanes_where([&](int lane) { return values[lane] == value; });
}

// `chosen` in the lanes of the mask, and `other` in the rest.
inline Words blend(Mask mask, const Words& chosen, const Words& other) {
  return each([&](int lane) { return other[lane] ^ ((other[lane] ^ chosen[lane]) & -Mask{has_lane(mask, lane)}); });
}

// In ascending order.
template <typename Action>
void for_lanes(Mask mask, const Action& action) {
  for (; mask != 0; mask &= mask - 1) action(first_lane(mask));
}

// Calls `action` with each set of the lanes that share a value, and the first lane of the set.
template <typename T, typename Action>
void for_each_value(Mask lanes, const Lanes<T>& values, const Action& action) {
  while (lanes != 0) {
    const int lane = first_lane(lanes);
    const Mask same = lanes & lanes_equal_to(values, values[lane]);
    action(same, lane);
    lanes &= ~same;
  }
}

}  // namespace warpsmith::emulator
