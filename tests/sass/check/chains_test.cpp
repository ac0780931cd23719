// The table must know all that ptxas emits for random chains, and the checker must be silent on it.
#include "sass/check/check.h"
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

INSTANTIATE_FOR_EVERY_TARGET(RandomChains);
INSTANTIATE_TEST_SUITE_P(Gb110, RandomChains, testing::Values("sm_103"));

}  // namespace
}  // namespace warpsmith::sass
