// The arithmetic of the tensor cores: D = A B + C for one warp, to the bit. docs/reference/tensor-cores.md gives the
// rule.
//
// Every matrix is a run of registers, laid out as for PTX's mma. A register holds eight rows of A, or eight columns of
// B, and 16 bytes of each along the depth: four lanes share a row. So it is what wgmma calls a core matrix.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "sass/emulator/lanes.h"
#include "sass/isa/matrix.h"
#include "sass/isa/target.h"

namespace warpsmith::emulator {

// An 8 x 8 matrix of halves, of which each lane holds two neighbours in a row. It is three perfect shuffles, which
// vectorise.
inline Words transposed_8x8(const Words& matrix) {
  auto halves = std::bit_cast<std::array<std::uint16_t, 2 * kWarpSize>>(matrix);
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    halves = std::bit_cast<decltype(halves)>(
        each([&](int l) { return std::uint32_t{halves[kWarpSize + l]} << 16 | halves[l]; }));
  }
  return std::bit_cast<Words>(halves);
}

// The block scales of a factor: each row of A, or column of B, has one for each equal run of the depth.
struct Scales {
  const Words* words = nullptr;  // Null if there are none.
  int lane = 0;                  // Of the four that share a row or column. The next one has the row eight below.
  int first_byte = 0;
  int count = 1;
  bool are_e4m3 = false;  // Or else powers of two.
};

struct Product {
  sass::MatrixForm form;
  const sass::TensorCores& cores;
  const Words* a = nullptr;
  const Words* b = nullptr;  // One tile's registers after another's, as C and D are too.
  const Words* c = nullptr;  // Null for zeros.
  Words* d = nullptr;        // It may overlap the others.

  bool negated = false;             // It is -A B + C.
  bool saturates = false;           // Of integers.
  bool counts_differences = false;  // Of bits, which are otherwise counted where both are set.

  // Of a sparse A: where its elements lie, and which lanes of each four say so.
  const Words* metadata = nullptr;
  int selector = 0;

  Scales a_scales;
  Scales b_scales;
};

// The same arithmetic for each width of vector that this processor has, the widest last. It takes any type but f64.
using Multiply = void (*)(const Product&);
std::span<const Multiply> multipliers();

inline void multiply(const Product& product) { multipliers().back()(product); }

}  // namespace warpsmith::emulator
