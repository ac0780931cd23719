// The bounds are those of the .approx instructions in PTX's manual. True values are long doubles.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <random>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

std::vector<float> mufu_of(std::string_view function, const std::vector<float>& inputs,
                           std::optional<std::uint64_t> seed) {
  const std::string instruction = strf("MUFU.{} R4, R4", function);
  const sass::Kernel kernel = sass_kernel({{"S2R R0, SR_TID.X", {.stall = 2, .write_barrier = 0}},
                                           {"ULDC.64 UR4, c[0x0][0x118]"},
                                           {"MOV R1, 0x4"},
                                           {"IMAD.WIDE R2, R0, R1, c[0x0][0x160]", {.stall = 15, .wait = 1}},
                                           {"LDG.E R4, desc[UR4][R2.64]", {.stall = 2, .write_barrier = 0}},
                                           {instruction, {.stall = 2, .write_barrier = 0, .wait = 1}},
                                           {"STG.E desc[UR4][R2.64], R4", {.wait = 1}},
                                           {"EXIT"}});
  const Tensor values = Tensor::from({std::ssize(inputs)}, inputs);
  emulate(kernel, {.block = {static_cast<std::uint32_t>(inputs.size())}}, {values}, {.mufu_seed = seed});
  return {values.values<float>().begin(), values.values<float>().end()};
}

std::vector<float> mufu_inputs() {
  std::mt19937 random{4};
  std::vector<float> inputs(1024);
  for (float& input : inputs) input = std::uniform_real_distribution<float>{0.51F, 1.99F}(random);
  return inputs;
}

long double ulp_of(long double value) { return std::ldexp(1.0L, std::ilogb(value) - 23); }

struct MufuBound {
  std::string_view function;
  long double (*value)(long double);
  long double (*error)(long double value);
};

constexpr long double kTurn = 6.283185307179586476925286766559L;
const MufuBound kMufuBounds[] = {
    {"RCP", [](long double x) { return 1 / x; }, ulp_of},
    {"RSQ", [](long double x) { return 1 / std::sqrt(x); }, [](long double y) { return y * std::exp2(-22.9L); }},
    {"SQRT", [](long double x) { return std::sqrt(x); }, [](long double y) { return y * 0x1p-23L; }},
    {"EX2", [](long double x) -> long double { return static_cast<float>(std::exp2(x)); },
     [](long double y) { return 2 * ulp_of(y); }},
    {"LG2", [](long double x) { return std::log2(x); }, [](long double) { return 0x1p-22L; }},
    {"TANH", [](long double x) { return std::tanh(x); }, [](long double y) { return y * 0x1p-11L; }},
    {"SIN", [](long double x) { return std::sin(kTurn * x); }, [](long double) { return std::exp2(-20.5L); }},
    {"COS", [](long double x) { return std::cos(kTurn * x); }, [](long double) { return std::exp2(-20.5L); }},
};

TEST(Mufu, WithNoSeedGivesTheNearestFloat) {
  const std::vector<float> inputs = mufu_inputs();
  for (const MufuBound& bound : kMufuBounds) {
    const std::vector<float> results = mufu_of(bound.function, inputs, std::nullopt);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      ASSERT_EQ(results[i], static_cast<float>(bound.value(inputs[i]))) << bound.function << " of " << inputs[i];
    }
  }
}

TEST(Mufu, WithASeedReachesBothEndsOfItsBoundAndNoFurther) {
  const std::vector<float> inputs = mufu_inputs();
  for (const MufuBound& bound : kMufuBounds) {
    const std::vector<float> results = mufu_of(bound.function, inputs, 7);
    std::vector<long double> errors;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const long double value = bound.value(inputs[i]);
      errors.push_back((results[i] - value) / bound.error(value));
    }
    EXPECT_NEAR(std::ranges::min(errors), -0.98, 0.020001) << bound.function;
    EXPECT_NEAR(std::ranges::max(errors), 0.98, 0.020001) << bound.function;
  }
}

TEST(Mufu, APerturbationDependsOnlyOnTheSeedAndTheInput) {
  std::vector<float> inputs = mufu_inputs();
  std::vector<float> results = mufu_of("RCP", inputs, 7);
  EXPECT_NE(mufu_of("RCP", inputs, 8), results);
  std::ranges::reverse(inputs);
  std::ranges::reverse(results);
  EXPECT_EQ(mufu_of("RCP", inputs, 7), results);
}

TEST(Mufu, FlushesDenormalsAndKeepsSpecialValuesExact) {
  const auto expect = [](std::string_view function, const std::vector<float>& inputs,
                         const std::vector<float>& results) {
    const Shape shape{std::ssize(inputs)};
    EXPECT_TRUE(has_bits_of(Tensor::from(shape, mufu_of(function, inputs, 7)), Tensor::from(shape, results)))
        << function;
  };
  const auto nan = std::bit_cast<float>(0x7FFF'FFFF);
  expect("RCP", {1e-40F, -0.0F, INFINITY, 3e38F, -NAN}, {INFINITY, -INFINITY, 0, 0, nan});
  expect("RSQ", {-1e-40F, -1, INFINITY}, {-INFINITY, nan, 0});
  expect("EX2", {0, -130, 128, -INFINITY}, {1, 0, INFINITY, 0});
  expect("TANH", {1e-40F, -0.0F, INFINITY}, {1e-40F, -0.0F, 1});
}

TEST(Mufu, TheDoubleSeedsAreUpperWordsGoodTo19Bits) {
  const auto upper = [](double value) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 32));
  };
  const auto whole = [](float word) {
    return std::bit_cast<double>(std::uint64_t{std::bit_cast<std::uint32_t>(word)} << 32);
  };
  std::vector<float> inputs = mufu_inputs();
  for (float& input : inputs) input = upper(input * 1e200);
  const std::vector<float> reciprocals = mufu_of("RCP64H", inputs, 7);
  const std::vector<float> roots = mufu_of("RSQ64H", inputs, 7);
  EXPECT_NE(reciprocals, mufu_of("RCP64H", inputs, std::nullopt));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_NEAR(whole(reciprocals[i]) * whole(inputs[i]), 1, 0x1p-19);
    ASSERT_NEAR(whole(roots[i]) * std::sqrt(whole(inputs[i])), 1, 0x1p-19);
  }
}

}  // namespace
}  // namespace warpsmith::test
