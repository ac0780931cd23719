// The race detector against a search of all pairs, on random mixes of coalesced, strided and scattered accesses.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"

namespace warpsmith::test {
namespace {

constexpr int kRacingThreads = 96;
constexpr int kRacedBytes = 1024;

// Each thread stores 4 bytes, loads 8 and stores 2. Its offset for each is in Y, and is negative if it takes no part.
constexpr std::array kStepBytes{4, 8, 2};
using Offsets = std::array<std::array<int, kRacingThreads>, kStepBytes.size()>;

// No two stores write the same bytes, which would excuse them. A barrier follows each step whose bit is set.
sass::Kernel three_steps(bool shared, unsigned barriers) {
  const auto step = [&](int number, std::string_view access) {
    return strf("ld.global.s32 a, [B+{}]; setp.ge.s32 p, a, 0; {} @p {}; {}", 4 * kRacingThreads * number,
                shared ? "add.u32 b, a, s;" : "cvt.s64.s32 A, a; add.u64 A, A, X;",
                strf(fmt::runtime(access), shared ? "volatile.shared" : "global", shared ? "[b]" : "[A]"),
                (barriers >> number & 1) != 0 ? "bar.sync 0;" : "");
  };
  return ptx_kernel(
      "mad.wide.u32 B, t, 4, Y; mov.u64 D, 0; and.b32 a, t, 63; mad.lo.u32 b, a, 16, s; "
      "st.shared.v4.u32 [b], {0,0,0,0}; bar.sync 0; mad.lo.u32 c, t, 0x01010101, 0x01010101;" +
      step(0, "st.{}.u32 {}, c") + step(1, "ld.{}.u64 D, {}") + "or.b32 c, c, 0x8080;" + step(2, "st.{}.u16 {}, c") +
      "mad.wide.u32 C, t, 8, X; st.global.u64 [C+1024], D;");
}

Offsets random_offsets(std::mt19937& random) {
  Offsets offsets;
  for (std::size_t step = 0; step < offsets.size(); ++step) {
    const int places = kRacedBytes / kStepBytes[step];
    for (int warp = 0; warp < kRacingThreads; warp += 32) {
      const auto first = static_cast<int>(random() % 2 == 0 ? random() % places : random() % 4 * 32);
      const int stride = std::array{1, 1, 1, 3, 9, step == 1 ? 0 : 1}[random() % 6];
      const auto dice = [&] { return static_cast<std::uint32_t>(random()); };
      const std::uint32_t lanes =
          std::array{~0U, 0U, 0U, dice() & ~dice(), ~0U >> dice() % 32, 1U << dice() % 32}[dice() % 6];
      for (int lane = 0; lane < 32; ++lane) {
        offsets[step][warp + lane] =
            (lanes >> lane & 1) != 0 ? (first + lane * stride) % places * kStepBytes[step] : -1;
      }
    }
  }
  return offsets;
}

bool any_pair_races(const Offsets& offsets, unsigned barriers) {
  for (int later = 0; later < 3 * kRacingThreads; ++later) {
    for (int earlier = 0; earlier < later; ++earlier) {
      const int one = earlier / kRacingThreads;
      const int other = later / kRacingThreads;
      const int a = offsets[one][earlier % kRacingThreads];
      const int b = offsets[other][later % kRacingThreads];
      const bool overlap = a >= 0 && b >= 0 && a < b + kStepBytes[other] && b < a + kStepBytes[one];
      const bool in_step = one != other && earlier % kRacingThreads / 32 == later % kRacingThreads / 32;
      const bool fenced = (barriers >> one & ((1U << (other - one)) - 1)) != 0;
      if (overlap && !(one == 1 && other == 1) && !in_step && !fenced) return true;
    }
  }
  return false;
}

TEST(Races, AreThoseThatASearchOfAllPairsFinds) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::mt19937 random{19};
  std::array<int, 2> verdicts{};
  for (unsigned form = 0; form < 8; ++form) {
    const unsigned barriers = form / 2;
    const sass::Kernel kernel = three_steps(form % 2 == 0, barriers);
    for (int trial = 0; trial < 200; ++trial) {
      const Offsets offsets = random_offsets(random);
      std::vector<int> table;
      for (const auto& step : offsets) table.insert(table.end(), step.begin(), step.end());
      std::string report;
      try {
        emulate(kernel, {.block = {kRacingThreads}},
                {Tensor::zeros(DType::kI32, {512}), Tensor::from({3 * kRacingThreads}, table)});
      } catch (const Error& error) {
        report = error.what();
      }
      const bool races = any_pair_races(offsets, barriers);
      ASSERT_EQ(report.find("in a race") != std::string::npos, races) << form << ", " << trial << ": " << report;
      ++verdicts[races];
    }
  }
  EXPECT_GT(std::ranges::min(verdicts), 300);
}

}  // namespace
}  // namespace warpsmith::test
