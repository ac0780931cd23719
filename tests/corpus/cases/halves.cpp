#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

double half_value(U16 bits) { return from_16_bits(DType::kF16, bits); }
double brain_value(U16 bits) { return from_16_bits(DType::kBF16, bits); }
U16 half_of(double value) { return to_16_bits(DType::kF16, value); }
U16 brain_of(double value) { return to_16_bits(DType::kBF16, value); }

template <int PerItem>
void narrow_both_ways(U16* halves, U16* brains, const float* x, int items) {
  for (int i = 0; i < PerItem * items; ++i) {
    halves[i] = half_of(x[i]);
    brains[i] = brain_of(x[i]);
  }
}

void add_half_conversion_cases(CaseList& c) {
  using enum DType;
  constexpr int kTwice = 2 * kLength;
  c.add("narrow_floats", kTwoBlocks,
        {Tensor::zeros(kF16, {kLength}), Tensor::zeros(kBF16, {kLength}), c.awkward(kF32, kLength), scalar(kLength)},
        narrow_both_ways<1>);
  c.add("narrow_pairs", kTwoBlocks,
        {Tensor::zeros(kF16, {kTwice}), Tensor::zeros(kBF16, {kTwice}), c.floats(kTwice), scalar(kLength)},
        narrow_both_ways<2>);
  c.add("widen_halves", kTwoBlocks,
        {zeros<float>(kTwice), c.bits(kF16, kTwice), c.reals(kBF16, kTwice), scalar(kLength)},
        [](float* out, const U16* halves, const U16* brains, int pairs) {
          for (int i = 0; i < 2 * pairs; ++i) out[i] = half_value(halves[i]) + brain_value(brains[i]);
        });
}

// The sums and products of these values are exact in double, so each reference rounds once, as the GPU does.
void add_half_arithmetic_cases(CaseList& c) {
  using enum DType;
  constexpr int kTwice = 2 * kLength;
  c.add("half_scalars", kTwoBlocks,
        {Tensor::zeros(kF16, {4 * kLength}), c.reals(kF16, kLength), c.reals(kF16, kLength), scalar(kLength)},
        [](U16* out, const U16* a, const U16* b, int n) {
          for (int i = 0; i < n; ++i) {
            const double p = half_value(a[i]);
            const double q = half_value(b[i]);
            put(out, i, n, half_of(p + q), half_of(p * q), half_of(p > q ? p : -q), half_of(static_cast<int>(p)));
          }
        });
  c.add("half_pairs", kTwoBlocks,
        {Tensor::zeros(kF16, {6 * kTwice}), c.reals(kF16, kTwice), c.reals(kF16, kTwice), scalar(kLength)},
        [](U16* out, const U16* a, const U16* b, int pairs) {
          for (int i = 0; i < 2 * pairs; ++i) {
            const double p = half_value(a[i]);
            const double q = half_value(b[i]);
            put(out, i, 2 * pairs, half_of(p - std::abs(q)), half_of(p * q + 1.5), half_of(std::min(p, q)),
                half_of(std::max(p * q + p, 0.0)), half_of(p < q ? 1 : 0), half_of(half_value(a[i ^ 1]) * q));
          }
        });
  c.add("bf16_pairs", kTwoBlocks,
        {Tensor::zeros(kBF16, {4 * kTwice}), c.reals(kBF16, kTwice), c.reals(kBF16, kTwice), scalar(kLength)},
        [](U16* out, const U16* a, const U16* b, int pairs) {
          for (int i = 0; i < 2 * pairs; ++i) {
            const double p = brain_value(a[i]);
            const double q = brain_value(b[i]);
            put(out, i, 2 * pairs, brain_of(p + q), brain_of(p * q), brain_of(p * q + p), brain_of(std::max(p, q)));
          }
        });
  c.add("bf16_swiglu", kTwoBlocks,
        {Tensor::zeros(kBF16, {kLength}), c.reals(kBF16, kLength), c.reals(kBF16, kLength), scalar(kLength)},
        [](U16* out, const U16* gate, const U16* up, int n) {
          for (int i = 0; i < n; ++i) {
            const double g = brain_value(gate[i]);
            out[i] = brain_of(g / (1 + std::exp(-g)) * brain_value(up[i]));
          }
        },
        {.relative = 1.0 / 128});
}

}  // namespace

void add_halves_cases(CaseList list) {
  add_half_conversion_cases(list);
  add_half_arithmetic_cases(list);
}

}  // namespace warpsmith::corpus
