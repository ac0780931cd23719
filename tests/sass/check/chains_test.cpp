// Random chains of dependent operations make ptxas put every kind of producer as close as it dares to every kind of
// consumer. The table must know all that it emits, and the checker must be silent on it.
#include <array>
#include <random>

#include "core/format.h"
#include "sass/check/check.h"
#include "sass/isa/corpus_kernels.h"

namespace warpsmith::sass {
namespace {

// "<r" stands for a recent value and ">r" for a new one, where r is 32 bits, l is 64 and p is a predicate.
constexpr std::array<std::string_view, 16> kCommonOperations{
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
};

constexpr std::array<std::string_view, 33> kRareOperations{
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
};

class ChainWriter {
 public:
  explicit ChainWriter(unsigned seed) : random_(seed) {}

  // A loop with branches inside. A chain that starts from the block's index stays in uniform registers for a while.
  std::string kernel(int number) {
    counts_ = {2, 1, 1};
    const std::array rare{pick(kRareOperations), pick(kRareOperations), pick(kRareOperations)};
    std::string body;
    for (int step = 0; step < 24; ++step) {
      if (number % 2 == 1 && step % 6 == 2) body += line(strf("@<p bra skip{}", step));
      if (number % 2 == 1 && step % 6 == 5) body += strf("skip{}:\n", step - 3);
      body += line(random_() % 5 < 2 ? pick(rare) : pick(kCommonOperations));
    }
    for (const std::string_view ending :
         {"add.s32 %r1, %r1, <r", "mov.b64 %l0, <l", "@<p bra top", "st.global.b32 [<l], <r"})
      body += line(ending);
    return strf(
        ".visible .entry chain{}(.param .u64 a, .param .u32 b) {{\n.reg .b32 %r<200>; .reg .b64 %l<99>; .reg .pred "
        "%p<99>;\n"
        "ld.param.u64 %l0, [a]; ld.param.u32 %r0, [b]; mov.u32 %r1, {}; setp.lt.s32 %p0, %r1, %r0;\ntop:\n{}ret;\n}}\n",
        number, number % 4 == 0 ? "%ctaid.x" : "%tid.x", body);
  }

 private:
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
  std::array<int, 3> counts_{};
};

using RandomChains = test::CorpusOfTarget;

TEST_P(RandomChains, DrawNoFinding) {
  constexpr int kChains = 150;
  for (const test::Tool ptxas : {test::Tool::kPtxas12, test::Tool::kPtxas13}) {
    ChainWriter writer{static_cast<unsigned>(target().sm * 10 + static_cast<int>(ptxas))};
    std::string ptx = ".version 8.4\n.target sm_80\n.address_size 64\n";
    for (int number = 0; number < kChains; ++number) ptx += writer.kernel(number);
    const std::vector<Kernel> kernels = read_kernels(test::assemble_ptx(ptx, target().name, ptxas));
    ASSERT_EQ(kernels.size(), std::size_t{kChains});
    for (const Kernel& kernel : kernels) {
      for (const Finding& finding : check(kernel)) ADD_FAILURE() << kernel.name << ": " << describe(finding);
    }
  }
}

INSTANTIATE_FOR_EVERY_TARGET(RandomChains);

}  // namespace
}  // namespace warpsmith::sass
