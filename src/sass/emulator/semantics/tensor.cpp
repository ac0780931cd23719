// The tensor cores: D = A B + C over a whole warp, with fragments laid out as for PTX's mma.
//
// A GPU adds the products in an order, and with a truncation, that NVIDIA does not publish. Here the sum is taken in
// f64 and rounded once, so floats agree with a GPU only within a tolerance. Integers are exact.
#include <algorithm>
#include <limits>
#include <utility>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

constexpr int kColumns = 8;
constexpr int kMaxRows = 16;
constexpr int kMaxDepth = 256;

struct MmaShape {
  Mod name = Mod::kNone;
  int rows = 0;
  int depth = 0;
};

constexpr MmaShape kMmaShapes[] = {
    {Mod::kShape884, 8, 4},     {Mod::kShape8816, 8, 16},     {Mod::kShape8832, 8, 32},     {Mod::kShape88128, 8, 128},
    {Mod::kShape1684, 16, 4},   {Mod::kShape1688, 16, 8},     {Mod::kShape16816, 16, 16},   {Mod::kShape16832, 16, 32},
    {Mod::kShape16864, 16, 64}, {Mod::kShape168128, 16, 128}, {Mod::kShape168256, 16, 256}, {Mod::kShape8x8x4, 8, 4},
    {Mod::kShape16x8x4, 16, 4}, {Mod::kShape16x8x8, 16, 8},   {Mod::kShape16x8x16, 16, 16}};

MmaShape shape_of(const Issue& issue) {
  return *std::ranges::find_if(kMmaShapes, [&](const MmaShape& shape) { return issue.has(shape.name); });
}

// The type of the elements of a matrix.
enum class Element { kBit, kU4, kS4, kU8, kS8, kE4M3, kE5M2, kF16, kBF16, kTF32, kF32, kS32, kF64 };

constexpr int bits_of(Element element) {
  constexpr int kBits[] = {1, 4, 4, 8, 8, 8, 8, 16, 16, 32, 32, 32, 64};
  return kBits[static_cast<int>(element)];
}

// The types of A and B.
std::pair<Element, Element> factor_types(const Issue& issue) {
  using enum Element;
  const auto either = [&](Mod a, Mod b, Element named, Element other) {
    return std::pair{issue.has(a) ? named : other, issue.has(b) ? named : other};
  };
  if (issue.opcode() == Opcode::kDMMA) return {kF64, kF64};
  if (issue.opcode() == Opcode::kBMMA) return {kBit, kBit};
  if (issue.opcode() == Opcode::kQMMA) return either(Mod::kFromE5M2, Mod::kByE5M2, kE5M2, kE4M3);
  if (issue.has(Mod::kFromU4) || issue.has(Mod::kFromS4)) return either(Mod::kFromS4, Mod::kByS4, kS4, kU4);
  if (issue.opcode() == Opcode::kIMMA) return either(Mod::kFromS8, Mod::kByS8, kS8, kU8);
  const Element both = issue.has(Mod::kFromBF16) ? kBF16 : issue.has(Mod::kFromTF32) ? kTF32 : kF16;
  return {both, both};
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
    case Element::kBit:
    case Element::kU4:
    case Element::kU8:
      return static_cast<double>(field(bits, 0, bits_of(element), false));
    case Element::kS4:
    case Element::kS8:
    case Element::kS32:
      return static_cast<double>(field(bits, 0, bits_of(element), true));
    case Element::kE4M3:
    case Element::kE5M2:
      value = ByteFormat{element == Element::kE5M2}.widen(bits);
      break;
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

Fragments multiply(const Issue& issue, Element c_type) {
  require_whole_warp(issue);
  const auto [a_type, b_type] = factor_types(issue);
  const bool counts_differences = issue.has(Mod::kXOR);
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
        if (c_type == Element::kF64) {
          sum = std::fma(row[k], column[k], sum);
        } else {
          sum += counts_differences ? std::abs(row[k] - column[k]) : row[k] * column[k];
        }
      }
      return sum;
    });
  }
  return d;
}

void hmma(const Issue& issue) {
  const bool is_wide = issue.has(Mod::kF32);
  const Fragments d = multiply(issue, is_wide ? Element::kF32 : Element::kF16);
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
  const Fragments d = multiply(issue, Element::kS32);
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
  const Fragments d = multiply(issue, Element::kF64);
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
  using sass::Modifiers;
  constexpr Modifiers kShapes = [] {
    Modifiers names;
    for (const MmaShape& shape : kMmaShapes) names.add(shape.name);
    return names;
  }();
  constexpr Modifiers kFloats{Mod::kF16,      Mod::kF32,      Mod::kFromBF16, Mod::kFromTF32,
                              Mod::kFromE4M3, Mod::kFromE5M2, Mod::kByE4M3,   Mod::kByE5M2};
  constexpr Modifiers kIntegers{Mod::kFromU8, Mod::kFromS8, Mod::kByU8, Mod::kByS8,
                                Mod::kFromU4, Mod::kFromS4, Mod::kByU4, Mod::kByS4};
  static const Meaning meanings[] = {
      {kHMMA, kQMMA, hmma, kShapes | kFloats},
      {kIMMA, kBMMA, imma, kShapes | kIntegers | Modifiers{Mod::kSAT, Mod::kAND, Mod::kXOR, Mod::kPOPC}},
      {kDMMA, kDMMA, rounded<dmma>, kShapes | kRoundings},
      {kMOVM, kMOVM, movm, {Mod::kMT88}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
