// Holds PTX instructions, as ptxas compiles them, to what PTX's manual says that they compute.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"

namespace warpsmith::test {

// PTX finds these in A, B and C, their low words in a, b and c, and their low halves in ha, hb and hc.
struct Operands {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
};

struct Formula {
  std::string ptx;  // It leaves its result in D, d or hd.
  std::function<std::uint64_t(const Operands&)> expected;
};

inline std::uint64_t result_mask(const Formula& formula) {
  if (formula.ptx.find(" D,") != std::string::npos) return ~std::uint64_t{0};
  return formula.ptx.find(" hd,") != std::string::npos ? 0xFFFF : 0xFFFF'FFFF;
}

// Each block takes one set of operands if `uniform`, which lets ptxas use the uniform datapath; else each thread does.
inline sass::Kernel formula_kernel(const std::vector<Formula>& formulas, std::string_view target, bool uniform,
                                   Tool ptxas) {
  std::string body = strf("mad.lo.u32 t, blk, {}, {}; mad.wide.u32 Y, t, {}, Y;", uniform ? 1 : 32, uniform ? "0" : "t",
                          8 * formulas.size());
  body += uniform ? "mov.u64 X, table; mad.wide.u32 X, t, 24, X; ld.const.b64 A, [X]; ld.const.b64 B, [X+8]; "
                    "ld.const.b64 C, [X+16];"
                  : "mad.wide.u32 X, t, 24, X; ld.global.b64 A, [X]; ld.global.b64 B, [X+8]; ld.global.b64 C, [X+16];";
  body +=
      "cvt.u32.u64 a, A; cvt.u32.u64 b, B; cvt.u32.u64 c, C; cvt.u16.u32 ha, a; cvt.u16.u32 hb, b; cvt.u16.u32 hc, c;";
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    const std::uint64_t mask = result_mask(formulas[i]);
    body += strf("\n{}; st.global.{};", formulas[i].ptx,
                 mask == 0xFFFF        ? strf("b16 [Y+{}], hd", 8 * i)
                 : mask == 0xFFFF'FFFF ? strf("b32 [Y+{}], d", 8 * i)
                                       : strf("b64 [Y+{}], D", 8 * i));
  }
  return ptx_kernel(body, target, ptxas);
}

// Operands are drawn from `values`, and so repeat and meet one another's edge cases.
inline void expect_formulas(const std::vector<Formula>& formulas, const std::vector<std::uint64_t>& values,
                            std::string_view target, bool uniform = false, Tool ptxas = Tool::kPtxas13) {
  constexpr std::uint32_t kSets = 2048;
  std::mt19937_64 random{1};
  std::vector<std::uint64_t> inputs(3 * kSets);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = values[(i % 3 == 0 ? i / 3 : random()) % values.size()];
  const Tensor x = Tensor::from({kSets, 3}, inputs);
  const Tensor y = Tensor::zeros(DType::kU64, {kSets, std::ssize(formulas)});

  sass::Kernel kernel = formula_kernel(formulas, target, uniform, ptxas);
  for (sass::ConstantBank& bank : kernel.banks) {
    if (bank.number == kUserBank) bank.bytes.assign(x.bytes().begin(), x.bytes().end());
  }
  emulate(kernel, uniform ? LaunchShape{{kSets}, {1}} : LaunchShape{{kSets / 32}, {32}}, {x, y});

  for (std::size_t f = 0; f < formulas.size(); ++f) {
    for (std::size_t set = 0; set < kSets; ++set) {
      const Operands in{inputs[3 * set], inputs[3 * set + 1], inputs[3 * set + 2]};
      const std::uint64_t expected = formulas[f].expected(in) & result_mask(formulas[f]);
      const std::uint64_t actual = y.values<std::uint64_t>()[set * formulas.size() + f];
      if (actual == expected) continue;
      ADD_FAILURE() << strf("{} on {} of {:#x}, {:#x}, {:#x} gave {:#x}, not {:#x}", formulas[f].ptx, target, in.a,
                            in.b, in.c, actual, expected);
      break;
    }
  }
}

// sm_89 has the code of sm_86, but for FP8.
inline constexpr std::string_view kDistinctTargets[] = {"sm_80", "sm_86", "sm_90", "sm_100", "sm_120"};

}  // namespace warpsmith::test
