// mma, the product of one warp. products.h has the arithmetic of every type but f64.
#include <array>

#include "sass/emulator/semantics/numbers.h"
#include "sass/emulator/semantics/products.h"

namespace warpsmith::emulator {
namespace {

// Of A or B. The last source has PTX's byte-id and thread-id of A in two bits and one, and then B's in two each.
Scales scales_of(const Issue& issue, bool of_a) {
  if (!issue.has(Mod::kSF)) return {};
  const auto selectors = static_cast<int>(issue.uniform(issue.source(5).index) & 0x7F);
  const int count = issue.opcode() == Opcode::kQMMA ? 1 : issue.has(Mod::kScales4X) ? 4 : 2;
  return {.words = fragment_of(issue, issue.source(of_a ? 3 : 4)),
          .lane = of_a ? (selectors >> 2 & 1) * 2 : selectors >> 5,
          .first_byte = (of_a ? selectors : selectors >> 3) & 3,
          .count = count,
          .are_e4m3 = issue.has(Mod::kUE4M3)};
}

void mma(const Issue& issue) {
  require_whole_warp(issue);
  if (issue.has(Mod::kSF) && issue.has(Mod::kSP)) {
    issue.fail(errors::kNotEmulated,
               "the emulator lacks {}.SF.SP, which is both scaled and sparse; run this kernel on a GPU",
               sass::name_of(issue.opcode()));
  }
  if (issue.decoded.result.index == sass::kZeroRegister) return;
  multiply({.form = issue.decoded.matrix,
            .cores = issue.target().tensor_cores,
            .a = fragment_of(issue, issue.source(0)),
            .b = fragment_of(issue, issue.source(1)),
            .c = fragment_of(issue, issue.source(2)),
            .d = &issue.warp.registers[issue.decoded.result.index],
            .negated = issue.source(0).negated() != issue.source(1).negated(),
            .saturates = issue.has(Mod::kSAT),
            .counts_differences = issue.has(Mod::kXOR),
            .metadata = issue.decoded.matrix.sparse ? fragment_of(issue, issue.source(3)) : nullptr,
            .selector = issue.source(4).offset(),
            .a_scales = scales_of(issue, true),
            .b_scales = scales_of(issue, false)});
}

// The `index`th of the doubles that each lane holds of a source.
Lanes<double> doubles_of(const Issue& issue, int n, int index) {
  const Words low = issue.words(n, 2 * index);
  const Words high = signed_words(issue, n, 2 * index + 1);
  return each([&](int l) { return std::bit_cast<double>(std::uint64_t{high[l]} << 32 | low[l]); });
}

// A chain of fused multiply-adds along the depth. Four lanes share a row of A or a column of B, and take turns.
void dmma(const Issue& issue) {
  require_whole_warp(issue);
  const sass::MatrixForm& form = issue.decoded.matrix;
  const int halves = form.rows / 8;
  std::array<Lanes<double>, 4> sums;
  for (int i = 0; i < 2 * halves; ++i) {
    sums[i] = doubles_of(issue, 2, i);
    for (int k = 0; k < form.depth; k += 4) {
      const Lanes<double> a = doubles_of(issue, 0, k / 4 * halves + i / 2);
      const Lanes<double> b = doubles_of(issue, 1, k / 4);
      for (int q = 0; q < 4; ++q) {
        sums[i] = each([&](int l) { return std::fma(a[l / 4 * 4 + q], b[(l % 4 * 2 + i % 2) * 4 + q], sums[i][l]); });
      }
    }
  }
  for (int i = 0; i < 2 * halves; ++i) issue.set(sums[i], 2 * i);
}

}  // namespace

void require_whole_warp(const Issue& issue) {
  if (issue.lanes == kAllLanes) return;
  issue.fail(errors::kIllegalInstruction, "only the lanes {:#010x} run this, but it needs the whole warp", issue.lanes);
}

const Words* fragment_of(const Issue& issue, const Operand& operand) {
  static constexpr std::array<Words, 4> kZeroFragment{};
  return operand.index == sass::kZeroRegister ? kZeroFragment.data() : &issue.warp.registers[operand.index];
}

std::span<const Meaning> tensor_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  const Modifiers& forms = sass::matrix_modifiers();
  static const Meaning meanings[] = {
      {kHMMA, kHMMA, mma, forms},
      {kQMMA, kOMMA, mma, forms | Modifiers{Mod::kSF, Mod::kE8, Mod::kUE4M3, Mod::kScales4X}},
      {kIMMA, kBMMA, mma, forms | Modifiers{Mod::kSAT, Mod::kAND, Mod::kXOR}},
      {kDMMA, kDMMA, rounded<dmma>, forms | kRoundings},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
