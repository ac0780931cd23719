// What a tensor-core instruction multiplies: the shape and types of one warp's part of D = A B + C.
#pragma once

#include <array>
#include <cstdint>

#include "sass/isa/instruction.h"

namespace warpsmith::sass {

// clang-format off
enum class Element : std::uint8_t {
  kBit, kU4, kS4, kU8, kS8, kS32,
  kPackedE2M1, kE2M1, kE2M3, kE3M2, kE4M3, kE5M2, kF16, kBF16, kTF32, kF32, kF64,
};
// clang-format on

// The bits that it takes in a register. A float of 4 or 6 bits has a byte to itself, unless it is packed.
constexpr int bits_of(Element element) {
  constexpr std::array kBits{1, 4, 4, 8, 8, 32, 4, 8, 8, 8, 8, 8, 16, 16, 32, 32, 64};
  return kBits[static_cast<int>(element)];
}

struct MatrixForm {
  std::uint16_t rows = 0;  // Of one warp: a quarter of a warpgroup's 64. It is 0 if the instruction is no product.
  std::uint16_t columns = 0;
  std::uint16_t depth = 0;
  Element a{};
  Element b{};
  Element sum{};
  bool sparse = false;  // A holds two of every four elements along the depth.

  explicit operator bool() const { return rows != 0; }

  // A matrix is spread evenly over the 32-bit registers of a warp's 32 threads.
  constexpr int a_registers() const { return rows * (sparse ? depth / 2 : depth) * bits_of(a) / kWarpBits; }
  constexpr int b_registers() const { return columns * depth * bits_of(b) / kWarpBits; }
  constexpr int sum_registers() const { return rows * columns * bits_of(sum) / kWarpBits; }

  // A tile is eight columns of B, C or D.
  constexpr int tiles() const { return columns / 8; }

 private:
  static constexpr int kWarpBits = 32 * 32;
};

MatrixForm matrix_form(const Instruction& instruction);

// Every modifier that matrix_form reads.
const Modifiers& matrix_modifiers();

// HGMMA and its kin, which the four warps of a warpgroup issue together and which finish at a WARPGROUP.DEPBAR.
constexpr bool is_warpgroup_product(const Instruction& instruction) {
  return instruction.find(OperandKind::kMatrixDescriptors) != nullptr;
}

// Whether it is the last product of a group, as `wgmma.commit_group` makes it.
constexpr bool commits_group(const Instruction& product) {
  return product.find(OperandKind::kGroupScoreboard) != nullptr;
}

}  // namespace warpsmith::sass
