// Each kind of fault, committed by a kernel that ptxas compiles; and beside it the mended kernel, which must pass.
#include <gtest/gtest.h>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

class FaultsOn : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  // X and Y are 256 zeros each. A and B start as the addresses of the thread's own word of X and of S.
  static Tensor run(std::string_view body, LaunchShape shape, const emulator::Options& options = {}) {
    const sass::Kernel kernel =
        ptx_kernel(strf("mad.wide.u32 A, t, 4, X; mad.lo.u32 b, t, 4, s; {}", body), GetParam());
    Tensor x = Tensor::zeros(DType::kI32, {256});
    emulate(kernel, shape, {x, Tensor::zeros(DType::kI32, {256})}, options);
    return x;
  }
  static std::int32_t word(const Tensor& x, int index) { return x.values<std::int32_t>()[index]; }

  static testing::AssertionResult faults(std::string_view body, LaunchShape shape, std::string_view code,
                                         std::initializer_list<std::string_view> mentions) {
    return fails_with([&] { run(body, shape, {.instruction_budget = 100'000}); }, code, mentions);
  }

  static constexpr LaunchShape kWarp{.block = {32}};
  static constexpr LaunchShape kTwoWarps{.block = {64}};
};

TEST_P(FaultsOn, AnUpdateInPlaceRacesOnlyWithTheThreadsThatKeepWhatTheyLoad) {
  // The first store keeps ptxas from giving the load the guard of its only use.
  const auto update = [](std::string_view stores) {
    return strf("ld.global.u32 d, [X]; mad.wide.u32 E, t, 4, Y; st.global.u32 [E], t; mad.lo.u32 c, d, d, 7; {}",
                stores);
  };
  EXPECT_EQ(word(run(update("setp.eq.u32 p, t, 0; @p st.global.u32 [X], c;"), kTwoWarps), 0), 7);
  for (const char* stores : {"setp.eq.u32 p, t, 0; setp.eq.or.u32 p, t, 32, p; @p st.global.u32 [X], c;",
                             "setp.eq.u32 p, t, 0; @p st.global.u32 [X], c; st.global.u32 [E], d;",
                             "setp.eq.u32 p, t, 0; @p st.global.u32 [X], c; @!p st.global.u32 [E], d;",
                             "setp.eq.u32 p, d, 0; @p st.global.u32 [X], c;"}) {
    EXPECT_TRUE(faults(update(stores), kTwoWarps, "WS-EMU-014", {"race"})) << stores;
  }
}

TEST_P(FaultsOn, OutOfBoundsInEachKindOfMemory) {
  EXPECT_TRUE(faults("st.global.u32 [A], t;", {.block = {257}}, "WS-EMU-010",
                     {"STG", "thread (256,0,0)", "byte 1024 of 'arg0', which has 1024 bytes"}));
  EXPECT_TRUE(
      faults("ld.global.u32 d, [A+-4]; st.global.u32 [Y], d;", kWarp, "WS-EMU-010", {"LDG", "byte -4 of 'arg0'"}));
  EXPECT_TRUE(faults("mov.u64 E, 0; st.global.u32 [E], t;", kWarp, "WS-EMU-010", {"global address 0x0"}));
  EXPECT_TRUE(faults("st.shared.u32 [b], t;", {.block = {257}}, "WS-EMU-010", {"STS", "byte 1024 of shared memory"}));
  EXPECT_TRUE(
      faults(".local .align 4 .b8 L[64]; mov.u32 a, L; mad.lo.u32 a, t, 4, a; st.local.u32 [a], t; ld.local.u32 d, "
             "[L]; st.global.u32 [A], d;",
             kWarp, "WS-EMU-010", {"STL", "thread (16,0,0)", "local memory"}));
  EXPECT_TRUE(faults("mov.u32 a, table; mad.lo.u32 a, t, 2048, a; ld.const.u32 d, [a]; st.global.u32 [A], d;", kWarp,
                     "WS-EMU-010", {"LDC", "thread (24,0,0)"}));
}

TEST_P(FaultsOn, MisalignedAccesses) {
  EXPECT_TRUE(faults("st.global.v4.u32 [A], {t,t,t,t};", kWarp, "WS-EMU-011",
                     {"thread (1,0,0)", "byte 4 of 'arg0'", "multiple of 16"}));
  EXPECT_TRUE(faults("add.u32 a, s, t; st.shared.u32 [a], t;", kWarp, "WS-EMU-011", {"thread (1,0,0)", "shared"}));
}

TEST_P(FaultsOn, AReadOfUnwrittenSharedMemory) {
  constexpr std::string_view kReadsNext =
      "st.shared.u32 [b], t; bar.sync 0; ld.shared.u32 d, [b+4]; st.global.u32 [A], d;";
  EXPECT_TRUE(faults(kReadsNext, kTwoWarps, "WS-EMU-012", {"LDS", "thread (63,0,0)", "byte 256"}));
  EXPECT_TRUE(
      faults("st.shared.u16 [b], t; bar.sync 0; ld.shared.u32 d, [b]; st.global.u32 [A], d;", kWarp, "WS-EMU-012", {}));
  EXPECT_TRUE(faults("red.shared.add.u32 [s], t;", kWarp, "WS-EMU-012", {"ATOMS"}));
  EXPECT_NE(word(run(kReadsNext, kTwoWarps, {.checks = false}), 63), 0) << "it starts as garbage";
}

TEST_P(FaultsOn, UnwrittenSharedMemoryThatIsDiscardedIsNoFault) {
  EXPECT_EQ(word(run(R"(st.shared.v2.u32 [S], {3, 4}; st.shared.u32 [S+8], 5; bar.sync 0;
      ld.shared.v4.u32 {a, c, d, e}, [S]; mad.lo.u32 d, a, c, d; st.global.u32 [A], d;)",
                     kWarp),
                 1),
            17);
  // As in CUB's merge: the next value is read and compared even where there is none.
  const auto merge = [](int count) {
    return strf(R"(st.shared.u32 [b], t; bar.sync 0; ld.volatile.shared.u32 a, [b+4]; setp.ne.u32 p, a, t;
        setp.lt.and.u32 p, t, {}, p; selp.u32 d, a, 99, p; st.global.u32 [A], d;)",
                count);
  };
  EXPECT_EQ(word(run(merge(31), kWarp), 31), 99);
  EXPECT_TRUE(faults(merge(32), kWarp, "WS-EMU-012", {"STG", "LDS", "thread (31,0,0)", "byte 128"}));
}

TEST_P(FaultsOn, AFlagInSharedMemoryPassesDataBetweenWarps) {
  EXPECT_EQ(word(run(R"(st.shared.u32 [S], 0; bar.sync 0; setp.lt.u32 p, t, 32; @p bra WAIT;
      st.shared.u32 [b], t; membar.cta; st.volatile.shared.u32 [S], 1; ret;
      WAIT: ld.volatile.shared.u32 a, [S]; setp.eq.u32 p, a, 0; @p bra WAIT;
      membar.cta; ld.shared.u32 d, [b+128]; st.global.u32 [A], d;)",
                     kTwoWarps),
                 2),
            34);
}

TEST_P(FaultsOn, AMissingBarrierEitherSideOfARead) {
  const auto mirror = [](std::string_view before, std::string_view after) {
    return strf(
        "st.shared.u32 [b], 0; bar.sync 0; st.shared.u32 [b], t; {} mad.lo.s32 a, t, -4, s; ld.volatile.shared.u32 d, "
        "[a+252]; {}"
        "st.volatile.shared.u32 [b], d; st.global.u32 [A], d;",
        before, after);
  };
  EXPECT_EQ(word(run(mirror("bar.sync 0;", "bar.sync 0;"), kTwoWarps), 1), 62);
  EXPECT_TRUE(
      faults(mirror("", "bar.sync 0;"), kTwoWarps, "WS-EMU-013", {"LDS", "STS", "thread (0,0,0)", "thread (63,0,0)"}));
  EXPECT_TRUE(faults(mirror("bar.sync 0;", ""), kTwoWarps, "WS-EMU-013", {"LDS", "STS"}));
}

TEST_P(FaultsOn, AConvergedWarpIsInStepButADivergedOneIsNot) {
  EXPECT_EQ(word(run("st.shared.u32 [b], t; xor.b32 a, b, 4; ld.shared.u32 d, [a]; st.global.u32 [A], d;", kWarp), 6),
            7);
  // The loops keep ptxas from turning the branch into guards.
  const auto halves = [](std::string_view sync) {
    return strf(R"(st.shared.u32 [b], 0; bar.warp.sync -1; mov.u32 c, 0; setp.lt.u32 p, t, 16; @p bra READ;
        WRITE: st.volatile.shared.u32 [b], t; add.u32 c, c, 9; setp.lt.u32 q, c, t; @q bra WRITE; {0} st.global.u32 [A], c; ret;
        READ: {0} AGAIN: ld.volatile.shared.u32 d, [b+64]; st.global.u32 [A], d; add.u32 c, c, 9; setp.lt.u32 q, c, t; @q bra AGAIN;)",
                sync);
  };
  EXPECT_TRUE(faults(halves(""), kWarp, "WS-EMU-013", {}));
  EXPECT_EQ(word(run(halves("bar.warp.sync -1;"), kWarp), 3), 19);
}

TEST_P(FaultsOn, WritesToOneWordRaceUnlessTheyAgree) {
  EXPECT_TRUE(faults("st.global.u32 [X], t;", kWarp, "WS-EMU-014", {"thread (1,0,0)", "only one thread"}));
  EXPECT_EQ(word(run("st.global.u32 [X], 7;", {{8}, {64}}), 0), 7);
}

TEST_P(FaultsOn, NeighbouringBytesDoNotRace) {
  EXPECT_EQ(
      word(run("mad.lo.u32 a, t, 4, blk; cvt.u64.u32 E, a; add.u64 E, E, X; st.global.u8 [E], blk;", {{4}, {64}}), 9),
      0x03020100);
}

TEST_P(FaultsOn, ARaceBetweenBlocksHasOneReportOnAnyNumberOfThreads) {
  // Block 40 also reads what block 5 writes.
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 A, blk, 4, X; setp.eq.u32 p, blk, 40; selp.u32 a, 5, blk, p;
      mad.wide.u32 B, a, 4, X; ld.global.u32 d, [B]; add.u32 d, d, 1; st.global.u32 [A], d;)",
                                         GetParam());
  for (int attempt = 0; attempt < 40; ++attempt) {
    const Tensor x = Tensor::zeros(DType::kI32, {64});
    ASSERT_TRUE(fails_with(
        [&] {
          emulate(kernel, {.grid = {64}}, {x, x}, {.threads = 1 + attempt % 8});
        },
        "WS-EMU-014", {"block (40,0,0), thread (0,0,0): reads byte 20", "write by block (5,0,0)"}));
  }
}

TEST_P(FaultsOn, OnlyAFenceAndAnAtomicPassDataBetweenBlocks) {
  const auto relay = [](std::string_view fence) {
    return strf(R"(WAIT: ld.volatile.global.u32 a, [Y]; setp.ne.u32 p, a, blk; @p bra WAIT;
        ld.global.u32 d, [X]; add.u32 d, d, 2; st.global.u32 [X], d; {} red.global.add.u32 [Y], 1;)",
                fence);
  };
  EXPECT_EQ(word(run(relay("membar.gl;"), {.grid = {20}}), 0), 40);
  EXPECT_TRUE(faults(relay(""), {.grid = {20}}, "WS-EMU-014", {"block (1,0,0)"}));
}

TEST_P(FaultsOn, APlainReadRacesWithAnAtomic) {
  EXPECT_TRUE(faults("red.global.add.u32 [X], 1; bar.sync 0; ld.global.u32 d, [X]; st.global.u32 [A+4], d;",
                     {{2}, {32}}, "WS-EMU-014", {"RED"}));
}

TEST_P(FaultsOn, AnAsynchronousCopyMustBeWaitedFor) {
  const auto copy = [](int groups_left) {
    return strf(
        R"(cp.async.ca.shared.global [b], [A], 4; cp.async.commit_group; cp.async.ca.shared.global [b+512], [A], 4;
        cp.async.commit_group; cp.async.wait_group {}; ld.shared.u32 d, [b]; add.u32 d, d, 3; st.global.u32 [A+512], d;)",
        groups_left);
  };
  EXPECT_EQ(word(run(copy(1), kWarp), 128), 3);
  EXPECT_TRUE(faults(copy(2), kWarp, "WS-EMU-013", {"LDGSTS", "wait for that copy"}));
}

TEST_P(FaultsOn, ABarrierThatCannotFillIsADeadlock) {
  EXPECT_TRUE(faults("shr.u32 a, t, 5; bar.sync a;", kTwoWarps, "WS-EMU-015",
                     {"barrier 0", "1 of the 2 warps", "thread (0,0,0)"}));
  EXPECT_TRUE(faults("bar.sync 1, 96;", kTwoWarps, "WS-EMU-015", {"BAR", "2 of the 3 warps"}));
  EXPECT_TRUE(
      faults("setp.lt.u32 p, t, 16; @p bra LOW; barrier.sync 1; st.global.u32 [A], t; ret; LOW: barrier.sync 2;", kWarp,
             "WS-EMU-015", {"while"}));
}

TEST_P(FaultsOn, ABarrierDoesNotWaitForThreadsThatHaveExited) {
  EXPECT_EQ(word(run("st.shared.u32 [b], t; setp.ge.u32 p, t, 7; @p ret; bar.sync 0; ld.shared.u32 d, [b+160]; "
                     "st.global.u32 [A], d;",
                     kTwoWarps),
                 2),
            42);
}

TEST_P(FaultsOn, ALoopThatNeverEndsIsARunaway) {
  EXPECT_TRUE(
      faults("setp.ne.u32 p, blk, 3; @p ret; SPIN: ld.volatile.global.u32 a, [X]; setp.eq.u32 p, a, 0; @p bra SPIN;",
             {{6}, {32}}, "WS-EMU-016", {"block (3,0,0)", "100000"}));
}

TEST_P(FaultsOn, ALockLetsEveryThreadOfAWarpThrough) {
  constexpr std::string_view kLocked =
      R"(TRY: atom.global.cas.b32 a, [Y], 0, 1; setp.ne.u32 p, a, 0; @p bra TRY; membar.gl;
      ld.global.u32 d, [X]; add.u32 d, d, 1; st.global.u32 [X], d; membar.gl; atom.global.exch.b32 a, [Y], 0;)";
  EXPECT_EQ(word(run(kLocked, {{2}, {40}}), 0), 80);
}

TEST_P(FaultsOn, ATrapNamesItsThread) {
  EXPECT_TRUE(faults("setp.eq.u32 p, t, 37; @p trap;", kTwoWarps, "WS-EMU-020", {"thread (37,0,0)"}));
}

// Each lane fuses its own product into the first sum, so the lanes' copies of the total differ in their last bits.
TEST_P(FaultsOn, CopiesOfAButterflySumAreNoRaceUnlessAStepIsMissing) {
  const auto sum = [](std::initializer_list<int> steps) {
    std::string body = R"(cvt.rn.f32.u32 c, t; fma.rn.f32 c, c, 0f3F9E3779, 0fC0300001; mul.rn.f32 d, c, c;
        shfl.sync.bfly.b32 e, d, 1, 31, -1; fma.rn.f32 d, c, c, e;)";
    for (const int step : steps) body += strf("shfl.sync.bfly.b32 e, d, {}, 31, -1; add.rn.f32 d, d, e;", step);
    return body +
           "and.b32 e, t, 28; add.u32 e, e, s; st.shared.f32 [e], d; bar.sync 0; ld.shared.f32 a, [e];"
           "st.global.f32 [A], a; st.global.f32 [A+128], d;";
  };
  const Tensor x = run(sum({2}), kWarp);
  int unlike_their_copy = 0;
  for (int lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(word(x, lane), word(x, 32 + (lane | 3)));
    unlike_their_copy += word(x, lane) != word(x, 32 + lane) ? 1 : 0;
  }
  EXPECT_GT(unlike_their_copy, 0);
  EXPECT_TRUE(faults(sum({}), kWarp, "WS-EMU-013", {"let only one thread write it"}));
}

TEST_P(FaultsOn, WhatIsComputedFromAReductionIsARaceIfItIsEachLanesOwn) {
  const auto stores = [](std::string_view join, std::string_view then) {
    return strf(R"(cvt.rn.f32.u32 c, t; fma.rn.f32 c, c, 0f3F9E3779, 0fC0300001; mul.rn.f32 d, c, c;
        shfl.sync.bfly.b32 e, d, 1, 31, -1; {}; {};
        and.b32 e, t, 30; mad.lo.u32 e, e, 4, s; st.shared.f32 [e], d; bar.sync 0; ld.shared.f32 a, [e];
        st.global.f32 [A], a;)",
                join, then);
  };
  EXPECT_NO_THROW(
      run(stores("fma.rn.f32 d, c, c, e", "shr.u32 e, t, 1; cvt.rn.f32.u32 e, e; add.rn.f32 d, d, e"), kWarp));
  EXPECT_TRUE(faults(stores("fma.rn.f32 d, c, c, e", "mul.rn.f32 d, d, c"), kWarp, "WS-EMU-013", {"only one thread"}));
  EXPECT_TRUE(faults(stores("max.f32 d, d, e", "sub.rn.f32 d, c, d"), kWarp, "WS-EMU-013", {"only one thread"}));
}

INSTANTIATE_TEST_SUITE_P(Targets, FaultsOn, testing::Values("sm_86", "sm_90"),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace warpsmith::test
