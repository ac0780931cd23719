// The checker against the emulator, which follows the paths that threads really take: code that has lost every wait
// and every cycle of stall that the checker lets go must still run without a report, and to the right result.
#include <cstdio>

#include "core/error.h"
#include "sass/check/check.h"
#include "sass/emulator/launcher.h"
#include "sass/isa/corpus_kernels.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"

namespace warpsmith::sass {
namespace {

struct Weakening {
  int waits = 0;
  int waits_removed = 0;
  int cycles_removed = 0;

  void apply(Kernel& kernel) {
    const std::size_t size = without_padding(*kernel.target, kernel.code).size();
    for (Word& word : std::span{kernel.code}.first(size)) {
      for (int scoreboard = 0; scoreboard < kScoreboards; ++scoreboard) {
        Control weaker = control_of(word);
        if ((weaker.wait >> scoreboard & 1) == 0) continue;
        weaker.wait ^= 1U << scoreboard;
        ++waits;
        waits_removed += is_accepted(kernel, word, weaker);
      }
      for (Control weaker = control_of(word); weaker.stall > 1; ++cycles_removed) {
        --weaker.stall;
        if (!is_accepted(kernel, word, weaker)) break;
      }
    }
  }

  // Keeps the new control code only if the kernel is still clean.
  static bool is_accepted(const Kernel& kernel, Word& word, const Control& control) {
    const Word before = word;
    set_control(word, control);
    if (check(kernel).empty()) return true;
    word = before;
    return false;
  }
};

using WeakenedCorpus = test::CorpusOfTarget;

TEST_P(WeakenedCorpus, StillRunsInTheEmulator) {
  Weakening weakening;
  for (Kernel& kernel : corpus_kernels({corpus::Abi::k8})) {
    weakening.apply(kernel);
    const corpus::Case& example = corpus::case_named(kernel.name);
    const corpus::Arguments arguments = example.arguments();
    try {
      test::emulate(kernel, example.shape, arguments);
      EXPECT_EQ(example.mismatch(arguments), "") << kernel.name;
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  EXPECT_GT(weakening.waits_removed, 0);
  EXPECT_GT(weakening.cycles_removed, 0);
  std::printf("%s: removed %d of %d waits, and %d cycles of stall\n", GetParam().c_str(), weakening.waits_removed,
              weakening.waits, weakening.cycles_removed);
}

INSTANTIATE_FOR_EVERY_TARGET(WeakenedCorpus);

}  // namespace
}  // namespace warpsmith::sass
