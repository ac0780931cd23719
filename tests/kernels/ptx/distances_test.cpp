// The checker's tests show that our timing model asks no more than ptxas leaves. This shows the converse for the code
// that we generate, from the stalls alone: no class of dependent pair is closer than ptxas is ever seen to put it.
#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "corpus/corpus.h"
#include "kernels/ptx/crowded_kernels.h"
#include "kernels/ptx/nak_distances.h"
#include "runtime/program.h"
#include "runtime/proof/cases.h"
#include "sass/check/close_pairs.h"
#include "sass/check/random_chains.h"
#include "sass/cubin/cubin.h"
#include "support/tools.h"
#include "workloads/workloads.h"

namespace warpsmith {
namespace {

struct Subject {
  std::string text;
  Declarations inputs;
  Math math = Math::kExact;
};

void add_workloads(std::vector<Subject>& subjects) {
  for (const workloads::Workload& workload : workloads::all()) {
    Subject& subject = subjects.emplace_back(Subject{.text = std::string{workload.text}, .math = workload.math});
    for (const workloads::Input& input : workload.inputs) {
      const auto length = [](const workloads::Length& each) { return each.at_run_time ? "?" : strf("{}", each.full); };
      subject.inputs.emplace(input.name, strf("{}[{}]", name_of(input.dtype), join(input.lengths, ",", length)));
    }
  }
}

// Between them, every operation and every shape of kernel.
void add_operations(std::vector<Subject>& subjects, std::string_view shape) {
  const auto add = [&](std::string_view dtype, std::string text, Math math = Math::kExact) {
    subjects.push_back({std::move(text), {{"x", strf("{}{}", dtype, shape)}, {"z", strf("{}{}", dtype, shape)}}, math});
  };
  for (const std::string_view dtype : {"f32", "f64", "bf16", "f16"}) {
    add(dtype, "y = relu2_backward(x, z) + relu2(-x) * abs(z) - fma(x, z, 2) + x / z + sqrt(z) + rsqrt(x)");
    add(dtype, "y = where(x < z and not x == 2 or z >= 1, minimum(x, z), maximum(x, 2)); flag = x != z");
    add(dtype, "a: bf16 = x; b: f16 = z; c = i32(x); d = i64(z); e = f64(c) + f64(d); f = f32(d) + f32(e)");
    add(dtype, "y = x * rsqrt(sum(square(x))); top = max(z) - min(z)");
    add(dtype, "best = argmax(x); t = transpose(z, 0, 1) + 1");
    add(dtype, "y = exp(f32(x)) + log(f32(x)) + tanh(f32(z))");
    add(dtype, "y = linear(f32(x), f32(z)); row = linear(f32(x[0:1]), f32(z))");
  }
  for (const std::string_view dtype : {"bf16", "f16"}) {
    add(dtype, "y = linear(x, z); t = matmul(transpose(x, 0, 1), z)", Math::kFast);
  }
  for (const std::string_view dtype : {"i32", "i64"}) {
    add(dtype, "y = where(x < z, minimum(x * z, 2), abs(x) - maximum(z, -x)); total = sum(x); best = argmax(z)");
  }
}

void add_families(std::vector<Subject>& subjects) {
  for (const runtime::ProofCase& each : runtime::operation_cases()) {
    Subject& subject = subjects.emplace_back(Subject{.text = each.text, .math = each.math});
    for (const auto& [name, input] : each.inputs) {
      const auto* tensor = std::get_if<Tensor>(&input);
      subject.inputs.emplace(name, tensor != nullptr                      ? describe(*tensor)
                                   : std::get<Number>(input).is_integer() ? "i64"
                                                                          : "f64");
    }
  }
}

// The closest pairs, and for each opcode whether it is seen to yield and whether it is seen not to.
struct Habits {
  test::PairCensus pairs;
  std::set<std::pair<std::string_view, bool>> yields;
  std::function<void(const sass::Kernel&)> also_inspect;

  void add(std::span<const std::byte> cubin) {
    for (const sass::Kernel& kernel : sass::read_kernels(cubin)) {
      pairs.add(kernel);
      if (also_inspect) also_inspect(kernel);
      for (const sass::Word word : sass::without_padding(*kernel.target, kernel.code)) {
        const sass::Instruction instruction = sass::decode(*kernel.target, word).value();
        yields.emplace(name_of(instruction.opcode), instruction.control.yield);
      }
    }
  }
};

// ptxas 12.4 knows none of these.
bool is_blackwell(std::string_view target) { return sass::target_named(target).sm >= 100; }

// ptxas takes a hundred times as long as we do, so it gets one in `kShareForPtxas` of the programs.
constexpr std::size_t kShareForPtxas = 5;

void add_subjects(std::string_view target, Habits& ours, Habits& theirs) {
  const test::Tool ptxas = is_blackwell(target) ? test::Tool::kPtxas13 : test::Tool::kPtxas12;
  std::vector<Subject> subjects;
  add_workloads(subjects);
  add_families(subjects);
  for (const std::string_view shape : {"[?,?]", "[?,576]", "[128,512]", "[3,41]"}) add_operations(subjects, shape);
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const auto& [text, inputs, math] = subjects[i];
    const Program program{text};
    ours.add(program.compile(inputs, {target, math}).cubin);
    if (i % kShareForPtxas != 0) continue;
    theirs.add(test::assemble_ptx(program.compile(inputs, {target, math, Emit::kPtx}).ptx, target, ptxas));
  }
}

void add_crowded_kernels(std::string_view target, Habits& theirs) {
  const auto overwrite_a_guard = [](int i, int round) {
    if (round == 3) return strf("st.volatile.global.b32 [o], r{};\n", i);
    return strf("setp.gt.f64 p, l{0}, l{1}; @p fma.rn.f32 r{0}, r{0}, r{0}, r{0};\n", i,
                (i + 1 + round) % test::kCrowd);
  };
  const auto clear_an_addend = [](int i, int /*round*/) {
    return strf("mul.wide.s32 t, r{0}, 12; add.s64 t, t, l{0}; mov.b64 l{0}, 0; @p ld.volatile.global.b64 l{0}, [t];\n",
                i);
  };
  for (const std::string& ptx : {test::crowded_kernel(4, overwrite_a_guard), test::crowded_kernel(1, clear_an_addend)})
    theirs.add(test::assemble_ptx(ptx, target, test::Tool::kPtxas13));
}

void add_nvidias_kernels(std::string_view target, Habits& theirs) {
  for (const corpus::Abi abi : {corpus::Abi::k7, corpus::Abi::k8}) {
    if (abi == corpus::Abi::k7 && is_blackwell(target)) continue;
    for (const std::string& path : corpus::cubin_paths(target, abi)) theirs.add(read_file(path).bytes);
  }
  theirs.add(test::assemble_ptx(test::ChainWriter{1, {}}.module(300), target, test::Tool::kPtxas13));
  add_crowded_kernels(target, theirs);
}

void expect_as_careful(const Habits& ours, const Habits& theirs) {
  for (const auto& [kind, closest] : ours.pairs.classes()) {
    EXPECT_GE(closest.distance, theirs.pairs.least(kind)) << closest.example;
  }
  for (const auto& [opcode, yields] : ours.yields) {
    EXPECT_TRUE(theirs.yields.contains({opcode, yields})) << opcode << (yields ? " yields" : " does not yield");
  }
  EXPECT_GT(ours.pairs.classes().size(), 80);
}

// ptxas gives these targets the same timing, so what it shows on one holds for the others.
TEST(GeneratedCode, LeavesNoLessThanPtxasBeforeHopper) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Habits ours;
  Habits theirs;
  for (const std::string_view target : {"sm_80", "sm_86"}) {
    add_subjects(target, ours, theirs);
    add_nvidias_kernels(target, theirs);
  }
  expect_as_careful(ours, theirs);
}

TEST(GeneratedCode, LeavesNoLessThanPtxasOnHopper) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Habits ours;
  Habits theirs;
  add_subjects("sm_90", ours, theirs);
  add_nvidias_kernels("sm_90", theirs);
  expect_as_careful(ours, theirs);
}

class BlackwellCode : public testing::TestWithParam<std::string> {};

// NAK leaves bit 109 and the reuse flags clear on sm_120, and IMAD.HI is said to go wrong there.
void expect_rtx_cautions(const sass::Kernel& kernel) {
  for (const sass::Word word : kernel.code) {
    sass::Instruction instruction;
    sass::Footprint footprint;
    ASSERT_TRUE(sass::decode(*kernel.target, word, instruction, footprint));
    const bool is_arithmetic = footprint.write_count > 0 && !footprint.variable_latency;
    const bool is_imad_hi = instruction.opcode == sass::Opcode::kIMAD && instruction.has(sass::Mod::kHI);
    ASSERT_TRUE(instruction.control.reuse == 0 && (instruction.control.yield || !is_arithmetic) && !is_imad_hi)
        << sass::print(*kernel.target, instruction);
  }
}

TEST_P(BlackwellCode, LeavesNoLessThanPtxasOrNak) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const bool is_rtx = GetParam() == "sm_120";
  std::map<std::string, std::string> too_close;
  std::size_t pairs = 0;
  const auto inspect = [&](const sass::Kernel& kernel) {
    if (is_rtx) expect_rtx_cautions(kernel);
    test::for_each_close_pair(kernel, [&](const test::ClosePair& pair) {
      ++pairs;
      if (pair.distance() >= test::nak_distance(pair, is_rtx)) return;
      too_close[strf("{} {} {}", name_of(pair.kind), name_of(pair.first.instruction.opcode),
                     name_of(pair.second.instruction.opcode))] =
          strf("'{}' then '{}' are {} apart, not {}", print(*kernel.target, pair.first.instruction),
               print(*kernel.target, pair.second.instruction), pair.distance(), test::nak_distance(pair, is_rtx));
    });
  };
  Habits ours{.also_inspect = inspect};
  Habits theirs;
  add_subjects(GetParam(), ours, theirs);
  add_nvidias_kernels(GetParam(), theirs);
  if (is_rtx) {
    // ptxas 13.0 spreads out this target's doubles, which 13.4 does not. It seldom gives it CS2R, which sm_103 shares.
    for (unsigned seed = 0; seed < 8; ++seed)
      theirs.add(test::assemble_ptx(test::crowded_kernel_of_pairs(seed), "sm_120", test::Tool::kTritonPtxas));
    for (const std::string& ptx : test::crowded_kernels_of_overwrites())
      theirs.add(test::assemble_ptx(ptx, "sm_120", test::Tool::kTritonPtxas));
    add_crowded_kernels("sm_103", theirs);
  }
  expect_as_careful(ours, theirs);
  for (const auto& [kind, example] : too_close) ADD_FAILURE() << kind << ": " << example;
  EXPECT_GT(pairs, 100'000);
}

INSTANTIATE_TEST_SUITE_P(Targets, BlackwellCode, testing::Values("sm_100", "sm_120"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace warpsmith
