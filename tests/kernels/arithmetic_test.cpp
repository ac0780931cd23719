#include <cmath>
#include <numeric>

#include "core/format.h"
#include "harness.h"
#include "kernels/arithmetic.h"
#include "language/every_operation.h"
#include "numeric/scalar.h"
#include "samples.h"
#include "sass/codegen/run_kernel.h"

namespace warpsmith::kernels::harness {
namespace {

class EveryTarget : public testing::TestWithParam<std::size_t> {
 protected:
  // On the type's edge values, and on random bits.
  static void expect_unary(DType type, std::initializer_list<std::string_view> programs) {
    for (const std::string_view text : programs) {
      for (const Tensor& a : {edge_values(type), any_bits(type, {1000}), ordinary(type, {1000})}) {
        EXPECT_TRUE(matches_reference(text, {{"a", a}}, {.target = GetParam()}));
      }
    }
  }

  // On every pair of the type's edge values, and on random bits.
  static void expect_binary(DType type, std::initializer_list<std::string_view> programs) {
    const Tensor edges = edge_values(type);
    const Shape square{edges.size(), edges.size()};
    const Inputs pairs{{"a", edges.restrided(square, {1, 0}).clone()}, {"b", edges.restrided(square, {0, 1}).clone()}};
    const Inputs random{{"a", any_bits(type, {2000}, 1)}, {"b", any_bits(type, {2000}, 2)}};
    for (const std::string_view text : programs) {
      EXPECT_TRUE(matches_reference(text, pairs, {.target = GetParam()}));
      EXPECT_TRUE(matches_reference(text, random, {.target = GetParam()}));
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Arithmetic, EveryTarget, testing::Range<std::size_t>(0, kTargets));

constexpr std::array kFloatTypes{DType::kF32, DType::kF64};
constexpr std::array kNumberTypes{DType::kF32, DType::kF64, DType::kI32, DType::kI64};

TEST_P(EveryTarget, EveryOperationOnEveryNumberTypeHasTheReferenceBits) {
  for (const DType type : kNumberTypes) {
    for (const std::string& expression : test::every_operation(type, {"a", "b", "a"}, "a < b")) {
      const std::string text = "y = " + expression;
      expression.ends_with("(a)") || expression == "-a" ? expect_unary(type, {text}) : expect_binary(type, {text});
    }
  }
}

TEST_P(EveryTarget, ANeighbouringOperationChangesNoResult) {
  for (const DType type : kNumberTypes) expect_binary(type, {"y = -abs(a); z = where(not (a < b), a + b, 7)"});
  for (const DType type : kFloatTypes) expect_binary(type, {"y = gate(a, b * b); z = fma(a, -b, 1)"});
}

// Programs divide in batches, so only a definition that divides would reach the primitive.
TEST_P(EveryTarget, TheDividePrimitiveRoundsAsTheProcessorDoes) {
  std::vector<float> x{1, 10, 1e38F, 1e-40F, -0.0F, 3e38F, 5, 1};
  std::vector<float> z{3, -7, 1e-3F, 3, 2, 2e38F, 0, INFINITY};
  std::vector<float> y(x.size());
  Builder b{target_at(GetParam()), "divide", codegen::Threads{static_cast<std::uint32_t>(x.size())}};
  const auto out = b.param<codegen::Ptr<F32>>("y");
  const F32 numerator = b.load(b.param<codegen::Ptr<const F32>>("x") + b.thread_index());
  const F32 divisor = b.load(b.param<codegen::Ptr<const F32>>("z") + b.thread_index());
  b.store(out + b.thread_index(),
          F32{Arithmetic{b, Math::kExact}.apply(Op::kDivide, DType::kF32, {}, {numerator, divisor})});
  test::run_kernel(std::move(b).finish(), {test::bytes_of(y), test::bytes_of(x), test::bytes_of(z)});
  for (std::size_t i = 0; i < y.size(); ++i) EXPECT_EQ(Scalar::of(y[i]), Scalar::of(x[i] / z[i])) << i;
}

TEST_P(EveryTarget, AConstantOperandChangesNoResult) {
  for (const DType type : kNumberTypes) {
    expect_unary(type, {"y = a + 0; z = a * 1; w = a * 0; v = 0 - a; u = maximum(a, 0); t = 5 < a; s = a * -3"});
  }
  for (const DType type : kFloatTypes) {
    expect_unary(type, {"y = a / 576; z = 3 / a", "y = a / 0; z = 0 / a", "y = a / 1e-30; z = a / inf; w = nan / a",
                        "y = where(a > 0, nan, -nan); z = minimum(a, nan); w = a + sqrt(2) / exp(1)"});
  }
}

TEST_P(EveryTarget, WhatIsKnownOfAnOperandChangesNoResult) {
  for (const DType type : kFloatTypes) {
    expect_unary(type,
                 {"y = a / 1024; z = a / -0.125; w = a / -3; v = a / 1e18", "y = gate(a, a)",
                  "y = sqrt(a * a + 1e-5); z = rsqrt(abs(a) + 1e-35); w = rsqrt(maximum(a, 1)); v = sqrt(a + 1)"});
    expect_binary(type, {"y = a / abs(b); z = a / (1 + exp(b))", "y = a / sqrt(b); z = a / (abs(a) / sqrt(b))",
                         "y = a / maximum(b, -1); z = a / (square(b) + 1e-30)"});
  }
}

TEST_P(EveryTarget, CastsRoundSaturateAndWrapAsTheReferenceDoes) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kI32, DType::kI64, DType::kBool}) {
    expect_unary(type, {"y = f32(a); z = f64(a); v = i32(a); w = i64(a)"});
  }
}

TEST_P(EveryTarget, LogicReadsAnyByteButZeroAsTrue) {
  expect_binary(DType::kBool, {"y = a and b; z = a or b; w = not a; v = where(a, b, not b); u = a"});
}

TEST_P(EveryTarget, StoringAsAHalfRoundsOnceAndMakesNanCanonical) {
  expect_unary(DType::kF32, {"y: bf16 = a; z: f16 = a", "y: f16 = a; z = y * 2", "y: bf16 = a * a; z = -y"});
}

Tensor every_half(DType type) {
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  return Tensor::from_bytes(type, {1 << 16}, std::as_bytes(std::span{bits}));
}

TEST_P(EveryTarget, EveryHalfWidensExactlyAndIsCopiedWithItsNanBits) {
  for (const DType type : {DType::kBF16, DType::kF16}) {
    const std::string text = strf("y: f32 = a; z: {0} = a; r: {0} = relu2(a)", name_of(type));
    EXPECT_TRUE(matches_reference(text, {{"a", every_half(type)}}, {.target = GetParam()}));
  }
}

TEST(RoundToBf16, IsLeftOutOnlyForValuesThatAreBf16Already) {
  const Inputs inputs{{"a", any_bits(DType::kBF16, {4000}, 1)}, {"b", any_bits(DType::kBF16, {4000}, 2)}};
  for (const char* value : {"maximum(a, b)", "minimum(a, 0.1)", "gate(a, b)", "gate(a, b * a)", "where(a < b, 0.5, b)",
                            "where(a < b, a, 0.3)", "round_bf16(a + b)", "a * 2", "-4 * a", "a * 0.5", "a * 3"}) {
    EXPECT_TRUE(matches_reference(strf("y: f32 = round_bf16({})", value), inputs));
  }
  EXPECT_EQ(count_instructions(run("y: f32 = round_bf16(maximum(a, b))", inputs).kernels[0].kernel, "F2FP"), 0);
}

struct Approximated {
  std::string_view text;
  double (*exact)(double);
  double (*tolerance)(double x, double y);
};

TEST_P(EveryTarget, FastFunctionsStayWithinTheirDocumentedBounds) {
  const std::vector<Approximated> functions{
      {"y = recip(a)", [](double x) { return 1 / x; }, [](double, double y) { return 0x1p-23 * y; }},
      {"y = 3 / a", [](double x) { return 3 / x; }, [](double, double y) { return 0x1.8p-23 * y; }},
      {"y = sqrt(a)", [](double x) { return std::sqrt(x); }, [](double, double y) { return 0x1p-23 * y; }},
      {"y = rsqrt(a)", [](double x) { return 1 / std::sqrt(x); },
       [](double, double y) { return std::exp2(-22.9) * y; }},
      {"y = exp2(a)", [](double x) { return std::exp2(x); }, [](double, double y) { return 2.5 * 0x1p-23 * y; }},
      {"y = exp(a)", [](double x) { return std::exp(x); }, [](double x, double y) { return (2.5 + x) * 0x1p-23 * y; }},
      {"y = log(a)", [](double x) { return std::log(x); },
       [](double, double y) { return 0x1.8p-22 * std::max(y, 1.0); }},
      {"y = log2(a)", [](double x) { return std::log2(x); },
       [](double, double y) { return 0x1.4p-22 * std::max(y, 1.0); }},
      {"y = log10(a)", [](double x) { return std::log10(x); },
       [](double, double y) { return 0x1.8p-22 * std::max(y, 1.0); }},
      {"y = sigmoid(a)", [](double x) { return 1 / (1 + std::exp(-x)); },
       [](double, double y) { return 4 * 0x1p-23 * y; }},
      {"y = sigmoid(-a)", [](double x) { return 1 / (1 + std::exp(x)); },
       [](double x, double y) { return (4 + x) * 0x1p-23 * y; }},
      {"y = tanh(a)", [](double x) { return std::tanh(x); }, [](double, double y) { return 0x1p-11 * y; }}};
  const Tensor a = ordinary(DType::kF32, {2000});
  for (float& x : a.values<float>()) x = 20 * std::abs(x);
  for (const Approximated& function : functions) {
    const Outcome outcome = run(function.text, {{"a", a}}, {.target = GetParam(), .math = Math::kFast});
    EXPECT_EQ(count_instructions(outcome.kernels[0].kernel, "FFMA"), 0) << function.text;
    const std::span<const float> y = outcome.outputs.at("y").values<const float>();
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double x = a.values<float>()[i];
      const double exact = function.exact(x);
      ASSERT_NEAR(y[i], exact, function.tolerance(x, std::abs(exact))) << function.text << " at " << x;
    }
  }
}

TEST(FastMath, IsExactInF64) {
  EXPECT_TRUE(matches_reference("y = exp(a) / sqrt(a)", {{"a", ordinary(DType::kF64, {100})}}, {.math = Math::kFast}));
}

}  // namespace
}  // namespace warpsmith::kernels::harness
