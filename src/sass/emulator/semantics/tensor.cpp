// The tensor cores: D = A B + C over a whole warp, with fragments laid out as for PTX's mma.
//
// A GPU adds the products in an order, and with a truncation, that NVIDIA does not publish. Here the sum is taken in
// f64 and rounded once, so floats agree with a GPU only within a tolerance. Integers are exact.
#include <algorithm>
#include <limits>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

constexpr int kColumns = 8;
constexpr int kMaxRows = 16;
constexpr int kMaxDepth = 32;

struct MmaShape {
  int rows = 0;
  int depth = 0;
};

MmaShape shape_of(const Issue& issue) {
  if (issue.has(Mod::kShape884)) return {8, 4};
  if (issue.has(Mod::kShape8816)) return {8, 16};
  if (issue.has(Mod::kShape1684)) return {16, 4};
  if (issue.has(Mod::kShape1688)) return {16, 8};
  return {16, issue.has(Mod::kShape16816) ? 16 : 32};
}

// The type of the elements of a matrix.
enum class Element { kU8, kS8, kF16, kBF16, kTF32, kF32, kS32, kF64 };

constexpr int bits_of(Element element) {
  return element <= Element::kS8 ? 8 : element <= Element::kBF16 ? 16 : element == Element::kF64 ? 64 : 32;
}

// The `index`th of the elements that a lane holds of an operand.
double element_of(const Issue& issue, int n, Element element, int lane, int index) {
  const Operand& operand = issue.source(n);
  const auto word = [&](int offset) {
    return operand.index == sass::kZeroRegister ? 0 : issue.warp.registers[operand.index + offset][lane];
  };
  const int bit = index * bits_of(element);
  const std::uint32_t bits = word(bit / 32) >> (bit % 32);
  double value = 0;
  switch (element) {
    case Element::kU8:
    case Element::kS8:
    case Element::kS32:
      return static_cast<double>(field(bits, 0, bits_of(element), element != Element::kU8));
    case Element::kF16:
    case Element::kBF16:
      value = HalfFormat{element == Element::kBF16}.widen(bits);
      break;
    case Element::kTF32:
      value = std::bit_cast<float>(bits & 0xFFFF'E000);
      break;
    case Element::kF32:
      value = std::bit_cast<float>(bits);
      break;
    case Element::kF64:
      value = std::bit_cast<double>(std::uint64_t{word(bit / 32 + 1)} << 32 | bits);
      break;
  }
  if (operand.absolute()) value = std::abs(value);
  return operand.negated() ? -value : value;
}

// A factor, by row (of A) or column (of B), and depth. Four lanes share a row, each taking one register's worth in
// turn.
using Factor = std::array<std::array<double, kMaxDepth>, kMaxRows>;

void load_factor(const Issue& issue, int n, Element element, int rows, int depth, Factor& factor) {
  const int run = std::max(1, 32 / bits_of(element));
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      const int which = row / 8 + rows / 8 * (k / (4 * run));
      factor[row][k] = element_of(issue, n, element, row % 8 * 4 + k / run % 4, which * run + k % run);
    }
  }
}

// Each lane has two neighbouring columns of one row in every eight.
using Fragments = std::array<Lanes<double>, kMaxRows * kColumns / kWarpSize>;

Fragments multiply(const Issue& issue, Element a_type, Element b_type, Element c_type) {
  require_whole_warp(issue);
  const MmaShape shape = shape_of(issue);
  Factor a;
  Factor b;
  load_factor(issue, 0, a_type, shape.rows, shape.depth, a);
  load_factor(issue, 1, b_type, kColumns, shape.depth, b);
  Fragments d{};
  for (int i = 0; i < shape.rows / 4; ++i) {
    d[i] = each([&](int l) {
      const auto& row = a[l / 4 + i / 2 * 8];
      const auto& column = b[l % 4 * 2 + i % 2];
      double sum = element_of(issue, 2, c_type, l, i);
      for (int k = 0; k < shape.depth; ++k) {
        sum = c_type == Element::kF64 ? std::fma(row[k], column[k], sum) : row[k] * column[k] + sum;
      }
      return sum;
    });
  }
  return d;
}

void hmma(const Issue& issue) {
  const Element factor = issue.has(Mod::kFromBF16)   ? Element::kBF16
                         : issue.has(Mod::kFromTF32) ? Element::kTF32
                                                     : Element::kF16;
  const bool is_wide = issue.has(Mod::kF32);
  const Fragments d = multiply(issue, factor, factor, is_wide ? Element::kF32 : Element::kF16);
  for (int word = 0; word < (is_wide ? 4 : 2); ++word) {
    const HalfFormat half;
    issue.set(each([&](int l) {
                if (is_wide) return canonical_bits(static_cast<float>(d[word][l]));
                return half.narrow(d[2 * word + 1][l]) << 16 | half.narrow(d[2 * word][l]);
              }),
              word);
  }
}

void imma(const Issue& issue) {
  const Fragments d = multiply(issue, issue.has(Mod::kFromS8) ? Element::kS8 : Element::kU8,
                               issue.has(Mod::kByS8) ? Element::kS8 : Element::kU8, Element::kS32);
  using Limits = std::numeric_limits<std::int32_t>;
  for (int word = 0; word < shape_of(issue).rows / 4; ++word) {
    issue.set(each([&](int l) {
                const double sum =
                    issue.has(Mod::kSAT) ? std::clamp<double>(d[word][l], Limits::min(), Limits::max()) : d[word][l];
                return static_cast<std::uint32_t>(static_cast<std::int64_t>(sum));
              }),
              word);
  }
}

void dmma(const Issue& issue) {
  const Fragments d = multiply(issue, Element::kF64, Element::kF64, Element::kF64);
  for (int i = 0; i < shape_of(issue).rows / 4; ++i) issue.set(d[i], 2 * i);
}

void movm(const Issue& issue) {
  require_whole_warp(issue);
  issue.set(transposed_8x8(issue.words(0)));
}

}  // namespace

void require_whole_warp(const Issue& issue) {
  if (issue.lanes == kAllLanes) return;
  issue.fail(errors::kIllegalInstruction, "only the lanes {:#010x} run this, but it needs the whole warp", issue.lanes);
}

Words transposed_8x8(const Words& matrix) {
  const auto at = [&](int row, int column) { return matrix[row * 4 + column / 2] >> (column % 2 * 16) & 0xFFFF; };
  return each([&](int l) { return at(l % 4 * 2 + 1, l / 4) << 16 | at(l % 4 * 2, l / 4); });
}

std::span<const Meaning> tensor_meanings() {
  using enum Opcode;
  static const Meaning meanings[] = {
      {kHMMA,
       kHMMA,
       hmma,
       {Mod::kShape1684, Mod::kShape1688, Mod::kShape16816, Mod::kF16, Mod::kF32, Mod::kFromBF16, Mod::kFromTF32}},
      {kIMMA,
       kIMMA,
       imma,
       {Mod::kShape8816, Mod::kShape16816, Mod::kShape16832, Mod::kFromU8, Mod::kFromS8, Mod::kByU8, Mod::kByS8,
        Mod::kSAT}},
      {kDMMA, kDMMA, rounded<dmma>,
       kRoundings | sass::Modifiers{Mod::kShape884, Mod::kShape1684, Mod::kShape1688, Mod::kShape16816}},
      {kMOVM, kMOVM, movm, {Mod::kMT88}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
