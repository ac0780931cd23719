// Floating-point immediates, to and from nvdisasm's text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sass/isa/table/row.h"

namespace warpsmith::sass {

// kF64High is the top 32 bits of a double whose other bits are zero.
enum class FloatFormat : std::uint8_t { kNotFloat, kF32, kF64High, kF16, kBf16, kF16Pair, kBf16Pair };

constexpr bool is_single_half(FloatFormat format) {
  return format == FloatFormat::kF16 || format == FloatFormat::kBf16;
}
constexpr bool is_pair(FloatFormat format) {
  return format == FloatFormat::kF16Pair || format == FloatFormat::kBf16Pair;
}
constexpr FloatFormat half_of(FloatFormat pair) {
  return pair == FloatFormat::kF16Pair ? FloatFormat::kF16 : FloatFormat::kBf16;
}

constexpr FloatFormat float_format(table::Spelling spelling, const Modifiers& modifiers) {
  switch (spelling) {
    case table::Spelling::kF32:
      return FloatFormat::kF32;
    case table::Spelling::kF64:
      return FloatFormat::kF64High;
    case table::Spelling::kHalves:
      return modifiers.has(Mod::kBF16V2) ? FloatFormat::kBf16Pair : FloatFormat::kF16Pair;
    case table::Spelling::kFloatOfType:
      if (modifiers.which({Mod::kF64, Mod::kRCP64H, Mod::kRSQ64H}) != Mod::kNone) return FloatFormat::kF64High;
      return modifiers.has(Mod::kF16)    ? FloatFormat::kF16
             : modifiers.has(Mod::kBF16) ? FloatFormat::kBf16
                                         : FloatFormat::kF32;
    case table::Spelling::kFloatOfSourceType:
      if (modifiers.has(Mod::kFromF64)) return FloatFormat::kF64High;
      return modifiers.has(Mod::kFromF16)    ? FloatFormat::kF16
             : modifiers.has(Mod::kFromBF16) ? FloatFormat::kBf16
                                             : FloatFormat::kF32;
    default:
      return FloatFormat::kNotFloat;
  }
}

inline constexpr int kLongestFloatText = 32;

// These take one value, not a pair.

// Returns the end of what it wrote.
char* write_float(char* text, FloatFormat format, std::uint32_t bits);

// Whether this is a NaN other than the one that its text, such as +QNAN, reads back as.
bool has_hidden_payload(FloatFormat format, std::uint32_t bits);

// Rounded to nearest even. Nothing if the text is no number, overflows, or is a double that needs its low half.
std::optional<std::uint32_t> read_float(std::string_view text, FloatFormat format);

}  // namespace warpsmith::sass
