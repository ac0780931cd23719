// Division and roots on the inputs that are hardest to round, under many MUFU seeds. The reference is the processor's.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "harness.h"
#include "samples.h"

namespace warpsmith::kernels::harness {
namespace {

__extension__ using Product = unsigned __int128;

template <typename Real>
class Ieee : public testing::Test {
 protected:
  static constexpr int kDigits = std::numeric_limits<Real>::digits;
  static constexpr std::uint64_t kLeadingBit = std::uint64_t{1} << (kDigits - 1);
  static constexpr int kLowestExponent = std::numeric_limits<Real>::min_exponent - kDigits;

  void add(Real numerator, Real divisor = 1) {
    a_.push_back(numerator);
    b_.push_back(divisor);
  }

  void expect_exact(std::string_view text) const {
    const Shape shape{std::ssize(a_)};
    const Inputs inputs{{"a", Tensor::from(shape, a_)}, {"b", Tensor::from(shape, b_)}};
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      EXPECT_TRUE(matches_reference(text, inputs, {.target = seed, .mufu_seed = seed}));
    }
  }

  // Integers of full precision whose quotient is within a few units of the 2 * digits place from a tie: a tie m has one
  // more digit, and solves b * m = a * 2^(digits + 1) + k for a small k. With fewer `digits`, a denormal's tie.
  void add_near_tie(int digits, int numerator_exponent, int divisor_exponent) {
    const std::uint64_t divisor = random_() >> (64 - kDigits) | kLeadingBit | 1;
    std::uint64_t inverse = divisor;
    for (int i = 0; i < 5; ++i) inverse *= 2 - divisor * inverse;
    const std::uint64_t k = random_() % 4 * 2 - 3;
    const std::uint64_t tie = inverse * k % (std::uint64_t{2} << digits);
    const auto numerator = static_cast<std::uint64_t>((Product{divisor} * tie + 3) >> (digits + 1));
    add(std::ldexp(static_cast<Real>(numerator), numerator_exponent),
        std::ldexp(static_cast<Real>(divisor), divisor_exponent));
  }

  std::mt19937_64 random_{7};

 private:
  std::vector<Real> a_;
  std::vector<Real> b_;
};

using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Ieee, RealTypes);

TYPED_TEST(Ieee, SignificandsOfNearlyAllOnesOrAllZerosRoundRight) {
  std::vector<TypeParam> values;
  for (std::uint64_t i = 0; i < 24; ++i) {
    values.push_back(static_cast<TypeParam>(this->kLeadingBit + i));
    values.push_back(static_cast<TypeParam>(2 * this->kLeadingBit - 1 - i));
  }
  for (const TypeParam a : values) {
    for (const TypeParam b : values) this->add(a, std::ldexp(b, static_cast<int>(this->random_() % 30)));
  }
  this->expect_exact("y = a / b; z = recip(b); w = sqrt(b); v = rsqrt(b)");
}

TYPED_TEST(Ieee, QuotientsNextToATieRoundRight) {
  for (int i = 0; i < 8000; ++i) this->add_near_tie(this->kDigits, 0, 0);
  for (int i = 0; i < 2000; ++i)
    this->add_near_tie(this->kDigits, this->kLowestExponent, this->kLowestExponent + i % 9);
  this->expect_exact("y = a / b");
}

TYPED_TEST(Ieee, DenormalQuotientsAreRoundedOnlyOnce) {
  for (int i = 0; i < 4000; ++i) {
    const int digits = 1 + i % (this->kDigits - 1);
    this->add_near_tie(digits, this->kLowestExponent + 40, 40 - digits);
  }
  for (int odd = 1; odd < 200; odd += 2) {  // Exact ties.
    this->add(std::ldexp(static_cast<TypeParam>(-3 * odd), this->kLowestExponent), 6);
  }
  this->expect_exact("y = a / b");
}

TYPED_TEST(Ieee, RootsNextToATieRoundRight) {
  // A tie is half of an odd m, so find m with m^2 = k modulo a power of two, a bit at a time; m^2 - k is then a float.
  for (std::int64_t k = -3999; k < 4000; k += 8) {
    for (const int zeros : {this->kDigits + 1, this->kDigits + 2}) {
      std::uint64_t m = 1;
      for (int bit = 3; bit < zeros; ++bit) m += ((m * m - k) >> bit & 1) << (bit - 1);
      for (const std::uint64_t tie : {m, (std::uint64_t{2} << this->kDigits) - m}) {
        const auto square = static_cast<TypeParam>(static_cast<std::uint64_t>((Product{tie} * tie - k) >> zeros));
        this->add(std::ldexp(square, zeros % 2));
      }
    }
  }
  this->expect_exact("y = sqrt(a); z = sqrt(a * 0.25)");
}

TEST(IeeeF32, InputsOnWhichPtxasLeansOnItsSeedRoundRight) {
  std::vector<float> hard;
  for (const std::uint32_t bits : {0x3FFF'FFFF, 0x3FFC'114A, 0x406E'9372, 0x407F'FFFE}) {
    // The emulator's error is a function of the input, so each scale meets another.
    for (int exponent = -126; exponent <= 124; exponent += 2)
      hard.push_back(std::ldexp(std::bit_cast<float>(bits), exponent));
  }
  const Inputs inputs{{"a", Tensor::from({std::ssize(hard)}, hard)}, {"one", 1}};
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    EXPECT_TRUE(matches_reference("y = recip(a); z = one / a; w = sqrt(a); v = rsqrt(a)", inputs,
                                  {.target = seed, .mufu_seed = seed}));
  }
}

TEST(IeeeF32, TheElementsOfAVectorShareOneSlowPath) {
  const Outcome outcome = run("y = a / b", {{"a", ordinary(DType::kBF16, {64})}, {"b", ordinary(DType::kBF16, {64})}});
  EXPECT_EQ(count_instructions(outcome.kernels[0].kernel, "MUFU.RCP64H"), 2);  // One more is for the tail.
}

}  // namespace
}  // namespace warpsmith::kernels::harness
