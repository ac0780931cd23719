// One machine instruction: 128 bits, laid out in memory as in a cubin.
#pragma once

#include <cstdint>

namespace warpsmith::sass {

struct Word {
  std::uint64_t low = 0;   // Bits 0 to 63.
  std::uint64_t high = 0;  // Bits 64 to 127.

  bool operator==(const Word&) const = default;
};

inline constexpr std::uint32_t kWordBytes = sizeof(Word);

}  // namespace warpsmith::sass
