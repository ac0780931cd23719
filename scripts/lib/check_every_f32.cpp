// The program behind scripts/check_every_f32. The true values are SLEEF's f64 functions, which are within 4 ULP of f64.
#if defined(__AVX512DQ__)
#define HWY_BASELINE_TARGETS (HWY_AVX3 | HWY_SCALAR)
#else
#define HWY_BASELINE_TARGETS (HWY_AVX2 | HWY_SCALAR)
#endif

#include <cstdio>
#include <string_view>
#include <vector>

#include "cpu/simd/provider.h"

// Each function, and whether its value at -x follows from that at x: 1 if it is even, -1 if it is odd, and else 0.
// clang-format off
#define WS_FUNCTIONS(F) \
  F(Exp, exp, 0) F(Exp2, exp2, 0) F(Expm1, expm1, 0) F(Log, log, 0) F(Log1p, log1p, 0) F(Log2, log2, 0) \
  F(Log10, log10, 0) F(Sin, sin, -1) F(Cos, cos, 1) F(Tan, tan, -1) F(Asin, asin, -1) F(Acos, acos, 0) \
  F(Atan, atan, -1) F(Sinh, sinh, -1) F(Cosh, cosh, 1) F(Tanh, tanh, -1) F(Asinh, asinh, -1) F(Acosh, acosh, 0) \
  F(Atanh, atanh, -1) F(Erf, erf, -1) F(Erfc, erfc, 0) F(Lgamma, lgamma, 0) F(Floor, floor, 0) F(Ceil, ceil, 0) \
  F(Round, rint, -1) F(Trunc, trunc, -1)
// clang-format on

// Under another name, so that the compiler calls the vector forms and knows nothing of them.
#define WS_DECLARE(Name, name, symmetry) \
  [[gnu::simd("notinbranch"), gnu::const]] double true_##name(double) noexcept asm(#name);
WS_FUNCTIONS(WS_DECLARE)

namespace warpsmith::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlock = 1024;
constexpr std::uint32_t kSign = 0x8000'0000;

using Inputs = std::array<float, kBlock>;
using Doubles = std::array<double, kBlock>;

double true_sigmoid(double x) { return 1 / (1 + true_exp(-x)); }

template <double (*kFunction)(double)>
void compute_truth(const Inputs& x, Doubles& truth) {
#pragma omp simd
  for (int i = 0; i < kBlock; ++i) truth[i] = kFunction(x[i]);
}

template <Op kOp>
HWY_FLATTEN void compute_ours(const Inputs& x, Inputs& ours) {
  const VectorProvider<float> provider;
  for (int i = 0; i < kBlock; i += kLanes<float>) store(numeric::compute<kOp>(provider, load(&x[i])), &ours[i]);
}

// In units of the last place of the true value, or of `least_scale` if that is larger. Infinity counts as 2^128.
HWY_INLINE double error_of(double ours, double truth, double least_scale) {
  const auto bounded = [](double x) { return x > 0x1p128 ? 0x1p128 : x < -0x1p128 ? -0x1p128 : x; };
  const double scale = std::fabs(bounded(truth)) > least_scale ? std::fabs(bounded(truth)) : least_scale;
  const std::uint64_t exponent = std::bit_cast<std::uint64_t>(scale) & 0x7FF0'0000'0000'0000;
  const double per_unit = std::bit_cast<double>((std::uint64_t{2046 + 23} << 52) - exponent);
  const double error = std::fabs(bounded(ours) - bounded(truth)) * per_unit;
  const bool has_wrong_sign = (std::bit_cast<std::int64_t>(ours) ^ std::bit_cast<std::int64_t>(truth)) < 0;
  const double unless_nan = (has_wrong_sign & (truth == 0) & (least_scale < 1)) ? HUGE_VAL : error;
  return ((ours != ours) & (truth != truth)) ? 0 : error == error ? unless_nan : HUGE_VAL;
}

struct Function {
  std::string_view name;
  void (*ours)(const Inputs&, Inputs&);
  void (*truth)(const Inputs&, Doubles&);
  int symmetry;
};

struct Worst {
  double error = 0;
  float at = 0;

  void note(const Inputs& x, const Inputs& ours, const Doubles& truth, double sign, double least_scale) {
    const double so_far = error;
    std::int64_t worse = 0;
#pragma omp simd reduction(+ : worse)
    for (int i = 0; i < kBlock; ++i) worse += error_of(ours[i], sign * truth[i], least_scale) > so_far;
    for (int i = 0; worse > 0 && i < kBlock; ++i) {
      const double each = error_of(ours[i], sign * truth[i], least_scale);
      if (each > error) *this = {each, x[i]};
    }
  }
};

void check(const Function& function) {
  Worst worst;
  Inputs x, ours;
  Doubles truth;
  for (std::uint32_t first = 0; first < kSign; first += kBlock) {
    for (const std::uint32_t sign : {0U, kSign}) {
#pragma omp simd
      for (int i = 0; i < kBlock; ++i) x[i] = std::bit_cast<float>(sign + first + i);
      const bool is_mirrored = sign != 0 && function.symmetry != 0;
      if (!is_mirrored) function.truth(x, truth);
      function.ours(x, ours);
      const double least_scale =
          function.name == "lgamma" && x[0] <= -0.5F ? 4 : 0x1p-126;  // See docs/reference/numerics.md.
      worst.note(x, ours, truth, is_mirrored ? function.symmetry : 1, least_scale);
    }
  }
  std::printf("%-8s %.3f ULP at %a\n", function.name.data(), worst.error, worst.at);
  std::fflush(stdout);
}

#define WS_ROW(Name, name, symmetry) \
  Function{spelling(Op::k##Name), compute_ours<Op::k##Name>, compute_truth<true_##name>, symmetry},
constexpr std::array kFunctions{WS_FUNCTIONS(WS_ROW) WS_ROW(Sigmoid, sigmoid, 0)};

}  // namespace
}  // namespace warpsmith::cpu::HWY_NAMESPACE

int main(int count, char** arguments) {
  const std::vector<std::string_view> names(arguments + 1, arguments + count);
  for (const auto& function : warpsmith::cpu::HWY_NAMESPACE::kFunctions) {
    if (names.empty() || std::ranges::count(names, function.name) > 0) check(function);
  }
}
