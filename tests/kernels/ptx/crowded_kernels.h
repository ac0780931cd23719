// PTX that leaves ptxas short of registers. Only then does it overwrite one as soon as it may, which the corpus seldom
// makes it do.
#pragma once

#include <array>
#include <random>
#include <string>
#include <string_view>

#include "core/format.h"

namespace warpsmith::test {

inline constexpr int kCrowd = 24;

// Loads a crowd of values, has `step` work on each in turn, and stores them.
template <typename Step>
std::string crowded_kernel(int rounds, Step step) {
  std::string body;
  for (int i = 0; i < kCrowd; ++i)
    body += strf("ld.volatile.global.b64 l{0}, [o]; ld.volatile.global.b32 r{0}, [o];\n", i);
  body += "setp.gt.s32 p, r0, 3; bar.sync 0;\n";
  for (int i = 0; i < rounds * kCrowd; ++i) body += step(i % kCrowd, i / kCrowd);
  for (int i = 0; i < kCrowd; ++i) body += strf("st.volatile.global.b64 [o], l{};\n", i);
  return strf(
      ".version 8.0\n.target sm_80\n.address_size 64\n.entry crowded(.param .b64 out) {{\n"
      ".reg .b64 o, t, l<{0}>; .reg .b32 r<{0}>; .reg .pred p, q, s; ld.param.b64 o, [out];\n{1}}}\n",
      kCrowd, body);
}

// Steps drawn at random from those that sm_120 has pipes of its own for. Each is on the values {0} and {1}.
inline std::string crowded_kernel_of_pairs(unsigned seed) {
  static constexpr auto kSteps = std::to_array<std::string_view>({
      "setp.lt.s64 p, l{0}, l{1}; selp.b32 r{0}, r{0}, r{1}, p;",
      "setp.lt.s32 p, r{0}, r{1}; selp.b32 r{0}, r{0}, 5, p;",
      "setp.lt.f64 p, l{0}, l{1}; selp.b32 r{0}, r{1}, r{0}, p;",
      "setp.lt.and.s64 p, l{0}, l{1}, p; @p xor.b32 r{0}, r{0}, r{1};",
      "setp.lt.and.s32 p, r{0}, r{1}, p; setp.lt.and.f64 p, l{0}, l{1}, p; @p xor.b32 r{0}, r{0}, r{1};",
      "setp.lt.and.s32 p, r{0}, r{1}, p; setp.lt.and.s64 p, l{0}, l{1}, p; setp.lt.or.s64 p, l{1}, 9, p;",
      "setp.lt.s64 q, l{0}, l{1}; selp.b32 r{0}, r{0}, 3, q; setp.lt.s64 s, l{1}, 7; selp.b32 r{1}, r{1}, 3, s; "
      "xor.pred q, q, p; and.pred p, q, s; selp.b32 r{0}, r{0}, r{1}, p;",
      "selp.b32 r{0}, r{0}, r{1}, p; mov.b64 {{r{1}, _}}, l{0}; mul.rn.f64 l{0}, l{1}, l{1}; selp.b32 r{1}, r{1}, 2, "
      "p;",
      "mad.wide.s32 l{1}, r{0}, 12, l{0}; mul.lo.s32 r{1}, r{1}, r{1}; mov.b64 l{0}, {{r{1}, r{0}}};",
      "setp.lt.s64 q, l{0}, l{1}; vote.sync.any.pred s, p, -1; xor.pred p, q, s; selp.b32 r{0}, r{0}, 3, q;",
      "setp.lt.s64 q, l{0}, l{1}; and.pred p, p, q; or.pred s, q, s; @q st.global.b32 [o], r{0}; @s st.global.b32 [o], "
      "r{1};",
      "add.s64 l{0}, l{0}, l{1}; ld.global.b64 l{0}, [l{0}];",
      "add.s64 l{0}, l{0}, l{1}; st.global.b32 [l{0}], r{1};",
      "setp.lt.s64 q, l{0}, l{1}; cp.async.cg.shared.global [r{0}], [l{1}], 16, q;",
  });
  std::mt19937 random{seed};
  return crowded_kernel(8, [&](int i, int /*round*/) {
    const std::string_view step = kSteps[random() % kSteps.size()];
    return strf(fmt::runtime(step), i, (i + 1 + random() % 3) % kCrowd) + "\n";
  });
}

// Two kernels that overwrite what was just read: the source of a choice by a double, and an addend by a product.
inline std::array<std::string, 2> crowded_kernels_of_overwrites() {
  const auto over_a_choice = [](int i, int /*round*/) {
    return strf(
        "mov.b64 {{r{0}, r{1}}}, l{0}; selp.b32 r{0}, r{0}, r{1}, p; st.volatile.global.b32 [o], r{0};"
        "mul.rn.f64 l{0}, l{1}, l{1}; st.volatile.global.b64 [o], l{0};\n",
        i, (i + 1 + i * i % 3) % kCrowd);
  };
  const auto over_an_addend = [](int i, int /*round*/) {
    return strf(
        "mul.wide.s32 t, r{0}, 12; add.s64 t, t, l{0}; mul.lo.s32 r{0}, r{1}, r{1}; cvt.u64.u32 l{0}, r{0};"
        "st.volatile.global.b64 [t], l{0};\n",
        i, (i + 1) % kCrowd);
  };
  return {crowded_kernel(8, over_a_choice), crowded_kernel(4, over_an_addend)};
}

}  // namespace warpsmith::test
