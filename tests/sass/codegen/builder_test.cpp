// What the builder's operations mean, where the random programs do not say; and what it refuses.
#include "sass/codegen/builder/builder.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "run_kernel.h"
#include "support/expect.h"

namespace warpsmith::codegen {
namespace {

using test::bytes_of;
using test::run_kernel;

// y[i] = function(x[i]), a thread to each.
template <typename Out, typename In, typename Function>
std::vector<typename Out::HostType> mapped(const sass::Target& target, std::vector<typename In::HostType> x,
                                           Function function) {
  Builder b{target, "map", Threads{static_cast<std::uint32_t>(x.size())}};
  const auto out = b.param<Ptr<Out>>("y");
  b.store(out + b.thread_index(), function(b.load(b.param<Ptr<const In>>("x") + b.thread_index())));
  std::vector<typename Out::HostType> y(x.size());
  run_kernel(std::move(b).finish(), {bytes_of(y), bytes_of(x)});
  return y;
}

using Operations = test::OnEveryTarget;

TEST_P(Operations, RoundAsTheyAreTold) {
  const float up = std::nextafter(1.0F, 2.0F);
  const auto nudged = [&](Rounding rounding) {
    return mapped<F32, F32>(target(), {1, -1}, [&](const F32& x) { return fma(x, 0x1p-30F, x, rounding); });
  };
  EXPECT_EQ(nudged(Rounding::kUp), (std::vector{up, -1.0F}));
  EXPECT_EQ(nudged(Rounding::kDown), (std::vector{1.0F, -up}));

  const auto whole = [&](Rounding rounding) {
    return mapped<I64, F64>(target(), {2.5, 3.5, -2.7}, [&](const F64& x) { return convert<I64>(x, rounding); });
  };
  EXPECT_EQ(whole(Rounding::kNearest), (std::vector<std::int64_t>{2, 4, -3}));
  EXPECT_EQ(whole(Rounding::kDown), (std::vector<std::int64_t>{2, 3, -3}));
  EXPECT_EQ(whole(Rounding::kUp), (std::vector<std::int64_t>{3, 4, -2}));
  EXPECT_EQ(whole(Rounding::kZero), (std::vector<std::int64_t>{2, 3, -2}));

  const auto truncated = [](const auto& x) { return convert<F32>(x, Rounding::kZero); };
  EXPECT_EQ((mapped<F32, U32>(target(), {0xFFFF'FFFF}, truncated)), std::vector{0x1.fffffep31F});
  EXPECT_EQ((mapped<F32, F64>(target(), {0x1.ffffffp0}, truncated)), std::vector{0x1.fffffep0F});
}

TEST_P(Operations, PackAndWidenHalvesLowFirst) {
  const auto packed = [&](Half format) {
    return mapped<U32, F32>(target(), {1}, [&](const F32& x) { return pack_halves(format, x, x * -2); });
  };
  EXPECT_EQ(packed(Half::kBF16), std::vector{0xC000'3F80U});
  EXPECT_EQ(packed(Half::kF16), std::vector{0xC000'3C00U});
  for (const Half format : {Half::kBF16, Half::kF16}) {
    const auto both = [&](const U32& pair) { return widen_half(format, pair, 0) * 10 + widen_half(format, pair, 1); };
    EXPECT_EQ((mapped<F32, U32>(target(), packed(format), both)), std::vector{8.0F});
  }
}

TEST_P(Operations, ApproximateTheFunctionThatTheyName) {
  using enum Approximation;
  const std::vector<std::pair<Approximation, double>> at_three{{kExp2, 8},
                                                               {kLog2, std::log2(3)},
                                                               {kRecip, 1.0 / 3},
                                                               {kRsqrt, 1 / std::sqrt(3)},
                                                               {kSqrt, std::sqrt(3)},
                                                               {kTanh, std::tanh(3)},
                                                               {kRecip64High, 1.0 / 3},
                                                               {kRsqrt64High, 1 / std::sqrt(3)}};
  for (const auto& known : at_three) {
    const auto function = [&](const F64& x) {
      return known.first >= kRecip64High ? approximate(known.first, x)
                                         : convert<F64>(approximate(known.first, convert<F32>(x)));
    };
    EXPECT_NEAR((mapped<F64, F64>(target(), {3}, function)[0]), known.second, 1e-3);
  }
}

template <typename V>
void expect_quotients(const sass::Target& target, typename V::HostType divisor) {
  using Host = typename V::HostType;
  std::mt19937_64 random{divisor};
  std::vector<Host> x{0, ~Host{0}};
  for (Host multiple = ~Host{0} / divisor * divisor; x.size() < 64;
       multiple = static_cast<Host>(random()) / divisor * divisor) {
    x.insert(x.end(), {multiple, static_cast<Host>(multiple - 1)});
  }
  std::vector<Host> expected = x;
  for (Host& value : expected) value /= divisor;
  EXPECT_EQ((mapped<V, V>(target, x, [&](const V& n) { return n / divisor; })), expected) << divisor;
  const auto by_unknown = [&](const V& n) { return n / (convert<V>(n.builder()->block_index()) + divisor); };
  EXPECT_EQ((mapped<V, V>(target, x, by_unknown)), expected) << divisor;
}

TEST_P(Operations, DivideExactlyOnEitherSideOfAMultiple) {
  for (int bit = 1; bit <= 64; bit += bit < 8 ? 1 : 4) {
    const std::uint64_t ones = ~std::uint64_t{0} >> (64 - bit);
    for (const std::uint64_t divisor : {ones, ones / 2 + 2, ones / 3 * 2 + 1}) {
      expect_quotients<U64>(target(), divisor);
      if (bit <= 32) expect_quotients<U32>(target(), static_cast<std::uint32_t>(divisor));
    }
  }
}

TEST_P(Operations, MoveNarrowElementsThroughSharedMemory) {
  Builder b{target(), "reverse", Threads{64}};
  const auto y = b.param<Ptr<U16>>("y");
  const auto x = b.param<Ptr<const U8>>("x");
  const auto bytes = b.shared<U8>(200);
  const auto halves = b.shared<U16>(200);
  b.for_each_strided(200, [&](const U32& i) {
    b.store(bytes + i, b.load(x + i));
    b.store(halves + i, i << 8);
  });
  b.barrier();
  b.for_each_strided(200, [&](const U32& i) { b.store(y + i, b.load(halves + i) | b.load(bytes + (199 - i))); });

  std::vector<std::uint8_t> in(200);
  std::vector<std::uint16_t> out(200);
  for (int i = 0; i < 200; ++i) in[i] = static_cast<std::uint8_t>(i + 50);
  run_kernel(std::move(b).finish(), {bytes_of(out), bytes_of(in)});
  for (int i = 0; i < 200; ++i) ASSERT_EQ(out[i], i << 8 | (249 - i));
}

TEST_P(Operations, IndexEveryAxisAndTakeAnAtomicMaximum) {
  Builder b{target(), "indices", Threads{4, 3, 2}};
  const auto most = b.param<Ptr<U64>>("most");
  for (const Axis axis : {Axis::kX, Axis::kY, Axis::kZ}) {
    const U64 key = join_words(b.block_index(axis), b.grid_size(axis) * 16 + b.thread_index(axis));
    b.atomic_max(most + static_cast<int>(axis), key, b.thread_index() < 3);
  }
  std::vector<std::uint64_t> found(3);
  run_kernel(std::move(b).finish(), {bytes_of(found)}, {}, {5, 2, 3});
  EXPECT_EQ(found, (std::vector<std::uint64_t>{0x52'0000'0004, 0x22'0000'0001, 0x31'0000'0002}));
}

TEST_P(Operations, ReachOffsetsThatNoInstructionHolds) {
  constexpr std::int64_t kFar = std::int64_t{1} << 33;
  Builder b{target(), "far", Threads{1}};
  const auto y = b.param<Ptr<U32>>("y");
  b.store(y + b.param<I64>("back") + kFar + 1, 7);
  std::vector<std::uint32_t> out(2);
  run_kernel(std::move(b).finish(), {bytes_of(out)}, std::array{static_cast<std::uint64_t>(-kFar)});
  EXPECT_EQ(out, (std::vector{0U, 7U}));
}

TEST_P(Operations, KeepLoadsAndStoresOfOneBufferInOrder) {
  Builder b{target(), "in_place", Threads{1}};
  const auto x = b.param<Ptr<U32>>("x");
  const auto same = b.param<Ptr<U32>>("same");
  b.store(x, b.load(x) * b.load(x));
  const U32 square = b.load(same);
  b.store(x, 1);
  b.store(x + 1, square);
  std::vector<std::uint32_t> memory{5, 0};
  run_kernel(std::move(b).finish(), {bytes_of(memory), bytes_of(memory)});
  EXPECT_EQ(memory, (std::vector{1U, 25U}));
}

TEST_P(Operations, FinishABranchThatChangesItsOwnCondition) {
  const auto count_once = [](const U32& x) {
    Builder& b = *x.builder();
    const Variable<Pred> wanted = b.variable(x > 0);
    const Variable<U32> count = b.variable(x);
    b.if_then(wanted.get(), [&] {
      wanted.set(false);
      count.set(count.get() + 1);
    });
    return select(wanted.get(), U32{9}, count.get());
  };
  EXPECT_EQ((mapped<U32, U32>(target(), {0, 1}, count_once)), (std::vector{0U, 2U}));
}

TEST_P(Operations, KeepWhatWasReadAfterAVariablesLastWriteWhenALoopWritesItAgain) {
  const auto digits = [](const U32& x) {
    Builder& b = *x.builder();
    const Variable<U32> count = b.variable(x);
    const Variable<U32> before = b.variable(U32{0});
    const Variable<U32> number = b.variable(U32{0});
    b.for_range(U32{0}, 3, 1, [&](const U32& /*turn*/) {
      count.set(count.get() + 1);
      number.set(number.get() * 10 + before.get());
      before.set(count.get());
    });
    return number.get() * 10 + count.get();
  };
  EXPECT_EQ((mapped<U32, U32>(target(), {0, 4}, digits)), (std::vector{123U, 567U}));
}

TEST_P(Operations, JoinAWarpAfterMoreNestedBranchesThanThereAreBarriers) {
  const auto depth_next_door = [](const U32& x) {
    Builder& b = *x.builder();
    const Variable<U32> depth = b.variable(U32{0});
    const auto descend = [&](const auto& self, int level) -> void {
      b.if_then(x > level, [&] {
        if (level < 19) self(self, level + 1);
        depth.set(depth.get() + 1);
      });
    };
    descend(descend, 0);
    return b.shuffle(Shuffle::kXor, depth.get(), 1);
  };
  std::vector<std::uint32_t> x(32);
  std::vector<std::uint32_t> expected(32);
  for (std::uint32_t i = 0; i < 32; ++i) expected[i ^ 1] = std::min(x[i] = i, 20U);
  EXPECT_EQ((mapped<U32, U32>(target(), x, depth_next_door)), expected);
}

INSTANTIATE_ON_EVERY_TARGET(Operations);

TEST(Folding, IsOfIntegersOnly) {
  Builder b{sass::default_target(), "folding", Threads{32}};
  const U32 i = b.thread_index();
  EXPECT_TRUE(((b.constant<I32>(-7) >> 1) * 3).is(0xFFFF'FFF4));
  EXPECT_TRUE((i * 0).is(0));
  EXPECT_TRUE((i * 1 + 0).same_as(i));
  EXPECT_TRUE((i + 3 - 1).same_as(2 + i));
  EXPECT_TRUE((i * 8).same_as(i << 3));
  EXPECT_TRUE(((i * 3 << 2) * 5).same_as(i * 60));
  EXPECT_TRUE((i << 20 << 20).is(0));
  EXPECT_TRUE((i >> 1 >> 2).same_as(i >> 3));
  EXPECT_TRUE((i & 12 & 6).same_as(i & 4));
  EXPECT_TRUE((i / 6 * 6 + i % 6).same_as(i));
  EXPECT_FALSE((bit_cast<U32>(bit_cast<I32>(i) >> 1) >> 2).same_as(i >> 3));

  const F32 x = convert<F32>(i);
  EXPECT_FALSE((x + -0.0F).same_as(x));
  EXPECT_FALSE((x * 1).same_as(x));
  EXPECT_FALSE((b.constant<F32>(1) + 1).known());
  EXPECT_TRUE((x * x + 1).same_as(x * x + 1));
}

TEST(Sharing, ReachesBackAcrossALongProgramButNotIntoAClosedBranch) {
  Builder b{sass::default_target(), "sharing", Threads{32}};
  const U32 i = b.thread_index();
  const Variable<U32> kept = b.variable(i);
  const U32 read = kept.get();
  U32 inside;
  b.if_then(i < 3, [&] { inside = i * i; });
  std::vector<U32> values(10'000);
  for (std::uint32_t n = 0; n < values.size(); ++n) values[n] = i ^ n;
  for (std::uint32_t n = 0; n < values.size(); ++n) ASSERT_TRUE((i ^ n).same_as(values[n])) << n;
  EXPECT_TRUE(kept.get().same_as(read));
  EXPECT_FALSE((i * i).same_as(inside));
}

TEST(Limits, TooManyLiveValuesIsACodedError) {
  const auto build = [](std::uint32_t threads, int live) {
    Builder b{sass::default_target(), "crowded", Threads{threads}};
    const auto x = b.param<Ptr<F32>>("x");
    std::vector<F32> values(live);
    for (int i = 0; i < live; ++i) values[i] = b.load(x + i);
    for (int i = 0; i < live; ++i) b.store(x + i, values[live - 1 - i]);
    return std::move(b).finish();
  };
  EXPECT_LE(build(32, 248).registers, 255);
  EXPECT_TRUE(test::fails_with([&] { build(32, 253); }, "WS-CODEGEN-001", {"crowded", "253 registers"}));
  EXPECT_LE(build(1024, 56).registers, 64);
  EXPECT_TRUE(test::fails_with([&] { build(1024, 62); }, "WS-CODEGEN-001", {"62 registers", "1024 threads"}));
}

TEST(Limits, AKernelThatNoGpuCouldLaunchIsACodedError) {
  const sass::Target& target = sass::default_target();
  for (const Threads& threads : {Threads{0}, Threads{33, 32}, Threads{1, 1, 65}}) {
    EXPECT_TRUE(test::fails_with([&] { const Builder b{target, "k", threads}; }, "WS-CODEGEN-002", {"threads"}));
  }
  Builder b{target, "k", Threads{32}};
  b.shared<F32>(12 * 1024);
  EXPECT_TRUE(test::fails_with([&] { b.shared<U8>(1); }, "WS-CODEGEN-002", {"49153 bytes"}));
  for (int i = 0; i < 512; ++i) b.param<U64>("fits");
  EXPECT_TRUE(test::fails_with([&] { b.param<U32>("extra"); }, "WS-CODEGEN-002", {"'extra'", "4096"}));
}

}  // namespace
}  // namespace warpsmith::codegen
