// Splits an instruction's text into its parts, knowing nothing of rows. What a number means is left to the parser.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sass/isa/instruction.h"

namespace warpsmith::sass {

struct ScannedOperand {
  Operand operand;        // A number is kImmediate with no value yet, and a label's name is kLabel.
  std::string_view text;  // Of a number, of a label's name, or of what comes before an address's bracket.
  char negation = 0;      // '-', '~' or '!'.
  bool reuse = false;
  bool narrow = false;  // [R2.U32+UR4]
};

struct Scanned {
  static constexpr int kMaxSuffixes = 12;
  static constexpr int kMaxOperands = Instruction::kMaxOperands + 1;  // A pair of halves is written as two.

  Operand guard = kPT;
  std::string_view mnemonic;  // With its suffixes.
  std::string_view name;
  std::array<std::string_view, kMaxSuffixes> suffixes;
  int suffix_count = 0;
  std::array<ScannedOperand, kMaxOperands> operands;
  int operand_count = 0;

  // The hidden fields.
  std::optional<int> descriptor;
  std::optional<std::uint32_t> float_bits;
  bool hint = false;
};

Scanned scan(std::string_view text);

// Decimal or 0x hexadecimal, with an optional sign, from -2^(bits - 1) to 2^bits - 1. Throws for anything else.
std::uint64_t read_long_integer(std::string_view text, int bits = 64);
inline std::uint32_t read_integer(std::string_view text) {
  return static_cast<std::uint32_t>(read_long_integer(text, 32));
}

}  // namespace warpsmith::sass
