// Random chains of dependent operations, which make ptxas put every kind of producer as close as it dares to every kind
// of consumer.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <string_view>

#include "core/format.h"

namespace warpsmith::test {

// "<r" stands for a recent value and ">r" for a new one, where r is 32 bits, l is 64 and p is a predicate.
inline constexpr auto kCommonOperations = std::to_array<std::string_view>({
    "xor.b32 >r, <r, <r",
    "add.s32 >r, <r, <r",
    "mad.lo.s32 >r, <r, <r, <r",
    "mad.wide.u32 >l, <r, <r, <l",
    "mul.hi.u32 >r, <r, <r",
    "mov.b64 {>r, >r}, <l",
    "mov.b64 >l, {<r, <r}",
    "add.s64 >l, <l, <l",
    "setp.lt.s32 >p, <r, <r",
    "selp.b32 >r, <r, <r, <p",
    "shf.l.wrap.b32 >r, <r, <r, <r",
    "fma.rn.f32 >r, <r, <r, <r",
    "@<p xor.b32 <r, <r, 5",
    "@<p fma.rn.f32 <r, <r, <r, <r",
    "@<p st.global.b32 [<l], <r",
    "mov.b64 >l, 0",
});

inline constexpr auto kRareOperations = std::to_array<std::string_view>({
    "fma.rn.f16x2 >r, <r, <r, <r",
    "fma.rn.bf16x2 >r, <r, <r, <r",
    "max.f16x2 >r, <r, <r",
    "setp.lt.f16x2 >p|>p, <r, <r",
    "cvt.rn.bf16x2.f32 >r, <r, <r",
    "fma.rn.f64 >l, <l, <l, <l",
    "setp.lt.f64 >p, <l, <l",
    "cvt.rn.f32.f64 >r, <l",
    "cvt.rzi.s64.f32 >l, <r",
    "mad.hi.u64 >l, <l, <l, <l",
    "dp4a.s32.u32 >r, <r, <r, <r",
    "ex2.approx.ftz.f32 >r, <r",
    "popc.b32 >r, <r",
    "ld.global.b32 >r, [<l]",
    "ld.shared.b32 >r, [<r]",
    "ld.const.b32 >r, [<l]",
    "st.shared.b32 [<r], <r",
    "atom.add.f32 >r, [<l], <r",
    "isspacep.shared >p, <l",
    "shfl.sync.bfly.b32 >r|>p, <r, 1, 31, -1",
    "vote.sync.ballot.b32 >r, <p, -1",
    "redux.sync.add.s32 >r, <r, -1",
    "match.any.sync.b32 >r, <r, -1",
    "bar.red.popc.u32 >r, 0, <p",
    "mov.u64 >l, %clock64",
    "and.pred >p, <p, <p",
    "@<p exit",
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {>r,>r,>r,>r}, {<r,<r,<r,<r}, {<r,<r}, {<r,<r,<r,<r}",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {>r,>r}, {<r,<r}, {<r}, {<r,<r}",
    "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {>r,>r,>r,>r}, {<r,<r}, {<r}, {<r,<r,<r,<r}",
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {>r,>r}, {<r}, {<r}, {<r,<r}",
    "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {>r,>r,>r,>r}, {<r,<r,<r,<r}, {<r,<r}, {<r,<r,<r,<r}",
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {>l,>l}, {<l}, {<l}, {<l,<l}",
    "add.f16x2 >r, <r, <r",
    "{.reg .b16 low, high; mov.b32 {low, high}, <r; cvt.f32.f16 >r, low;} and.b32 >r, <r, <r",
    "setp.lt.and.f16x2 >p|>p, <r, <r, <p",
    "setp.lt.and.f64 >p, <l, <l, <p",
    "cvt.f64.f32 >l, <r",
    "vote.sync.any.pred >p, <p, -1",
    "activemask.b32 >r",
    "shfl.sync.idx.b32 >r, <r, 0, 31, -1",
    "mov.u32 >r, %ctaid.y",
    "mov.u32 >r, %clock",
    "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {>r,>r}, [<r]",
    "cp.async.ca.shared.global [<r], [<l], 4, <r",
    "mbarrier.init.shared.b64 [<r], <r",
    "mbarrier.arrive.shared.b64 >l, [<r]",
    "mbarrier.test_wait.parity.shared.b64 >p, [<r], <r",
    "@<p fma.rn.f64 <l, <l, <l, <l",
    "@<p fma.rn.f16x2 <r, <r, <r, <r",
    "@<p mad.wide.u32 <l, <r, <r, <l",
    "@<p ld.global.b32 <r, [<l]",
    "@<p setp.lt.f64 <p, <l, <l",
    "@<p mov.b64 <l, 0",
});

inline constexpr auto kHopperOperations = std::to_array<std::string_view>({
    "elect.sync >r|>p, -1",
    "mbarrier.try_wait.parity.shared.b64 >p, [<r], <r",
    "mbarrier.arrive.expect_tx.shared.b64 >l, [<r], <r",
});

// Those that Blackwell has new instructions for. sm_120 does some of them with older ones.
inline constexpr auto kBlackwellOperations = std::to_array<std::string_view>({
    "fma.rn.f32x2 >l, <l, <l, <l",
    "add.f32x2 >l, <l, <l",
    "@<p mul.f32x2 <l, <l, <l",
    "max.f32 >r, <r, <r, <r",
    "min.f32 >r, <r, <r",
    "max.s32 >r, <r, <r",
    "setp.lt.and.f32 >p, <r, <r, <p",
    "setp.lt.and.s64 >p, <l, <l, <p",
    "selp.b64 >l, <l, <l, <p",
    "min.s64 >l, <l, <l",
    "@<p add.s64 <l, <l, <l",
    "@<p mov.b64 <l, <l",
    "@<p add.s32 <r, <r, <r",
    "add.cc.u32 >r, <r, <r; addc.u32 %r199, %r199, <r; st.shared.b32 [%r0], %r199",
    "add.s16x2 >r, <r, <r",
    "redux.sync.max.s32 >r, <r, -1",
    "{.reg .b16 low; mov.b32 {low, _}, <r; add.f32.f16 >r, low, <r;} neg.s32 >r, <r",
    "ld.global.v4.b64 {>l, >l, >l, >l}, [<l]",
    "st.global.v4.b64 [<l], {<l, <l, <l, <l}",
});

// These keep a warp's values the same in all its threads. %r198 is the thread's own.
inline constexpr auto kUniformOperations = std::to_array<std::string_view>({
    "xor.b32 >r, <r, <r",
    "add.s32 >r, <r, <r",
    "mad.lo.s32 >r, <r, <r, <r",
    "mad.wide.u32 >l, <r, <r, <l",
    "mul.hi.u32 >r, <r, <r",
    "add.s64 >l, <l, <l",
    "mov.b64 {>r, >r}, <l",
    "mov.b64 >l, {<r, <r}",
    "max.s32 >r, <r, <r",
    "min.u64 >l, <l, <l",
    "popc.b32 >r, <r",
    "setp.lt.s32 >p, <r, <r",
    "setp.lt.and.s64 >p, <l, <l, <p",
    "setp.lt.f32 >p, <r, <r",
    "and.pred >p, <p, <p",
    "selp.b32 >r, <r, <r, <p",
    "selp.b64 >l, <l, <l, <p",
    "fma.rn.f32 >r, <r, <r, <r",
    "add.f32 >r, <r, <r",
    "min.f32 >r, <r, <r",
    "cvt.rn.f32.s32 >r, <r",
    "cvt.rp.f32.u32 >r, <r",
    "cvt.rzi.s32.f32 >r, <r",
    "cvt.rni.f32.f32 >r, <r",
    "cvt.rn.f16x2.f32 >r, <r, <r",
    "@<p mov.b32 <r, 77",
    "@<p add.s32 <r, <r, 5",
    "@<p ld.param.u32 <r, [b]",
    "ld.const.b32 >r, [<l]",
    "mov.u32 >r, %clock",
    "mov.u32 >r, %ctaid.y",
    "redux.sync.max.s32 >r, %r198, -1",
    "redux.sync.add.s32 >r, %r198, -1",
    "shfl.sync.idx.b32 >r, %r198, 0, 31, -1",
    "vote.sync.ballot.b32 >r, <p, -1",
    "vote.sync.any.pred >p, <p, -1",
    "mad.lo.s32 %r198, %r198, <r, %r198",
    "xor.b32 %r198, %r198, <r",
    "selp.b32 %r198, %r198, 3, <p",
    "max.s32 %r198, %r198, <r",
    "fma.rn.f16x2 %r198, %r198, <r, %r198",
    "mad.wide.u32 %l98, %r198, 4, <l; st.global.b32 [%l98], %r198",
    "add.s64 %l98, %l98, <l",
    "fma.rn.f64 %l98, %l98, <l, %l98",
    "st.shared.b32 [<r], %r198",
    "ex2.approx.ftz.f32 %r197, <r; st.shared.b32 [%r0], %r197",
});

class ChainWriter {
 public:
  // With `hopper`, some chains have operations that only sm_90 has. With `calls`, each is a device function.
  // With `blackwell`, some have its operations, and some are made of uniform ones.
  struct Options {
    bool hopper = false;
    bool calls = false;
    bool blackwell = false;
  };

  ChainWriter(unsigned seed, Options options) : random_(seed), options_(options) {}

  std::string module(int chains) {
    std::string ptx = strf(".version {}\n.target sm_{}\n.address_size 64\n", options_.blackwell ? "8.8" : "8.4",
                           options_.blackwell ? 100
                           : options_.hopper  ? 90
                                              : 80);
    for (int number = 0; number < chains; ++number) ptx += options_.calls ? function(number) : kernel(number);
    if (options_.calls) {
      ptx += strf(
          ".visible .entry k(.param .u64 a) {{\n{}\nld.param.u64 %l0, [a]; call (%r0), chain{}, (%l0, 1); ret;\n}}\n",
          kRegisters, chains - 1);
    }
    return ptx;
  }

 private:
  static constexpr std::string_view kRegisters = ".reg .b32 %r<200>; .reg .b64 %l<99>; .reg .pred %p<99>;";

  // A chain that starts from the block's index stays in uniform registers for a while.
  std::string kernel(int number) {
    const bool uniform = options_.blackwell && number % 3 == 2;
    return strf(
        ".visible .entry chain{}(.param .u64 a, .param .u32 b) {{\n{}\n"
        "ld.param.u64 %l0, [a]; ld.param.u32 %r0, [b]; mov.u32 %r1, {};\n{}ret;\n}}\n",
        number, kRegisters, number % 4 == 0 || uniform ? "%ctaid.x" : "%tid.x",
        uniform ? uniform_loop() : loop(number));
  }

  // It calls the function before it, and its own last operation gives its result.
  std::string function(int number) {
    std::string body = loop(number);
    body += line(pick(kRareOperations));
    if (number > 0) body += line(strf("call (>r), chain{}, (<l, <r)", number - 1));
    body += line(pick(kRareOperations));
    body += line("mov.b32 result, <r");
    return strf(
        ".visible .func (.reg .b32 result) chain{}(.reg .b64 a, .reg .b32 b) {{\n{}\n"
        "mov.b64 %l0, a; mov.b32 %r0, b; mov.u32 %r1, %tid.x;\n{}ret;\n}}\n",
        number, kRegisters, body);
  }

  // With branches inside, in every other chain.
  std::string loop(int number) {
    counts_ = {2, 1, 1};
    std::array rare{pick(kRareOperations), pick(kRareOperations),
                    options_.hopper && number % 3 == 0 ? pick(kHopperOperations) : pick(kRareOperations)};
    if (options_.blackwell && number % 3 == 1)
      rare[1] = pick(kBlackwellOperations), rare[2] = pick(kBlackwellOperations);
    std::string body = "setp.lt.s32 %p0, %r1, %r0;\ntop:\n";
    for (int step = 0; step < 24; ++step) {
      if (number % 2 == 1 && step % 6 == 2) body += line(strf("@<p bra skip{}", step));
      if (number % 2 == 1 && step % 6 == 5) body += strf("skip{}:\n", step - 3);
      body += line(random_() % 5 < 2 ? pick(rare) : pick(kCommonOperations));
    }
    for (const std::string_view ending :
         {"add.s32 %r1, %r1, <r", "mov.b64 %l0, <l", "@<p bra top", "st.global.b32 [<l], <r"})
      body += line(ending);
    return body;
  }

  std::string uniform_loop() {
    counts_ = {2, 1, 1};
    std::string body = "mov.u32 %r198, %tid.x; cvt.u64.u32 %l98, %r198; setp.lt.s32 %p0, %r1, %r0;\ntop:\n";
    for (int step = 0; step < 24; ++step) body += line(pick(kUniformOperations));
    return body + line("add.s32 %r1, %r1, <r; st.shared.b32 [<r], %r198; @<p bra top; st.global.b64 [<l], %l98");
  }

  template <std::size_t kSize>
  std::string_view pick(const std::array<std::string_view, kSize>& choices) {
    return choices[random_() % kSize];
  }

  std::string line(std::string_view pattern) {
    const std::array<int, 3> before = counts_;
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '<' && pattern[i] != '>') {
        text += pattern[i];
        continue;
      }
      const bool is_new = pattern[i++] == '>';
      const std::size_t type = std::string_view{"rlp"}.find(pattern[i]);
      const int recent = std::max(before[type] - 1 - static_cast<int>(random_() % 5 / 2), 0);
      text += strf("%{}{}", pattern[i], is_new ? counts_[type]++ : recent);
    }
    return text + ";\n";
  }

  std::mt19937 random_;
  Options options_;
  std::array<int, 3> counts_{};
};

}  // namespace warpsmith::test
