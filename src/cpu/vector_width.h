// The instruction sets that the innermost loops are compiled for.
#pragma once

#include <cstdint>

namespace warpsmith::cpu {

enum class VectorWidth : std::uint8_t { kPortable, kNeon, kAvx2, kAvx512 };

}  // namespace warpsmith::cpu
