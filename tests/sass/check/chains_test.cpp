// The table must know all that ptxas emits for random chains, and the checker must be silent on it.
#include "sass/check/check.h"
#include "sass/check/close_pairs.h"
#include "sass/check/random_chains.h"
#include "sass/isa/corpus_kernels.h"

namespace warpsmith::sass {
namespace {

using RandomChains = test::CorpusOfTarget;

void expect_no_finding(std::span<const std::byte> cubin, int functions) {
  const FileCode code = read_code(cubin);
  EXPECT_GE(std::ssize(code.functions), functions);
  for (const Kernel& function : code.functions) {
    for (const Finding& finding : check(function)) ADD_FAILURE() << function.name << ": " << describe(finding);
  }
}

TEST_P(RandomChains, DrawNoFinding) {
  constexpr int kChains = 150;
  const bool blackwell = target().family > Family::kHopper;
  for (const test::Tool ptxas : {test::Tool::kPtxas12, test::Tool::kPtxas13}) {
    if (blackwell && ptxas == test::Tool::kPtxas12) continue;
    // ptxas 12.4 crashes on some chains with Hopper's operations.
    test::ChainWriter writer{
        static_cast<unsigned>(target().sm * 10 + static_cast<int>(ptxas)),
        {.hopper = target().family >= Family::kHopper && ptxas == test::Tool::kPtxas13, .blackwell = blackwell}};
    const int chains = blackwell ? 2 * kChains : kChains;
    expect_no_finding(test::assemble_ptx(writer.module(chains), target().name, ptxas), chains);
  }
}

TEST_P(RandomChains, DrawNoFindingAsFunctionsThatAreLinked) {
  constexpr int kChains = 60;
  const test::Scratch scratch;
  write_file(scratch.path("chains.ptx"),
             test::ChainWriter{static_cast<unsigned>(target().sm), {.calls = true}}.module(kChains));
  const std::string architecture = strf("-arch={}", target().name);
  test::run_tool(test::Tool::kPtxas13,
                 {architecture, "-c", scratch.path("chains.ptx"), "-o", scratch.path("chains.cubin")});
  test::run_tool(test::Tool::kNvcc, {architecture, "-dlink", "-cubin", "--cudadevrt=none", scratch.path("chains.cubin"),
                                     "-o", scratch.path("linked.cubin")});
  expect_no_finding(read_file(scratch.path("linked.cubin")).bytes, kChains);
}

using BlackwellChains = test::CorpusOfTarget;

// The converse of silence. ptxas leaves the least that it may between two accesses whenever nothing else can go there,
// so a class's closest distance, if it is seen often, is the chip's own.
TEST_P(BlackwellChains, LeaveNoMoreThanTheModelAsks) {
  constexpr int kCommon = 15;
  test::ChainWriter writer{1, {.hopper = true, .blackwell = true}};
  test::PairCensus census;
  for (const Kernel& kernel : read_kernels(test::assemble_ptx(writer.module(450), target().name, test::Tool::kPtxas13)))
    census.add(kernel);
  int classes = 0;
  for (const auto& [pair, closest] : census.classes()) {
    if (pair.kind != FindingKind::kReadAfterWrite || closest.count < kCommon) continue;
    // These are the masks of WARPSYNC.COLLECTIVE, which always has a BSSY before it.
    if (pair.file == RegisterFile::kGeneral && pair.second == Port::kTranscendental && !pair.second_is_late) continue;
    const Access read{.file = pair.file, .port = pair.second, .late = pair.second_is_late};
    EXPECT_EQ(read_after_write(target(), {.file = pair.file, .port = pair.first}, read), closest.distance)
        << closest.example;
    ++classes;
  }
  EXPECT_GT(classes, 35);
}

INSTANTIATE_TEST_SUITE_P(Blackwell, BlackwellChains, testing::Values("sm_100", "sm_120"));
INSTANTIATE_FOR_EVERY_TARGET(RandomChains);
INSTANTIATE_TEST_SUITE_P(Gb110, RandomChains, testing::Values("sm_103"));

}  // namespace
}  // namespace warpsmith::sass
