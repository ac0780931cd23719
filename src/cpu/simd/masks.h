// Turns a mask's bytes into bits.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

inline void nonzero_bits_routine(const std::byte* bytes, std::int64_t count, std::uint64_t* bits) {
  constexpr Tag<std::uint8_t> kTag;
  const auto* from = reinterpret_cast<const std::uint8_t*>(bytes);
  for (std::int64_t done = 0; done < count; done += 64) {
    std::uint64_t word = 0;
    for (int lane = 0; lane < 64; lane += kLanes<std::uint8_t>) {
      std::uint64_t part = 0;
      hn::StoreMaskBits(kTag, hn::Ne(hn::LoadU(kTag, from + done + lane), hn::Zero(kTag)),
                        reinterpret_cast<std::uint8_t*>(&part));
      word |= part << lane;
    }
    bits[done / 64] = word;
  }
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
