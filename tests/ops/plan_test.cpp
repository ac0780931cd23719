// What is fused. That fusing changes no bit is for tests/runtime to show.
#include "ops/plan/plan.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/format.h"
#include "ops/graphs.h"
#include "ops/plan/verify.h"

namespace warpsmith::ops {
namespace {

const PlanOptions kWithBudget{.limits = {.budget = 1024}};

Plan plan_of(std::string_view text, const PlanOptions& options = {}) {
  Plan plan = make_plan(test::graph_of(text, {{"x", "f32[8,576]"},
                                              {"z", "f32[8,576]"},
                                              {"w", "f32[576]"},
                                              {"m", "f32[576,576]"},
                                              {"ids", "i64[8]"},
                                              {"long", "f32[2,3000000]"},
                                              {"huge", "bf16[5000000,576]"},
                                              {"e", "f32[0,4]"},
                                              {"s", "number"},
                                              {"n", "i64"}}),
                        options);
  EXPECT_EQ(verify(plan), Problems{});
  return plan;
}

TEST(Plan, FusesEachProgramIntoTheFewestLoops) {
  for (const auto& [text, loops] : std::initializer_list<std::pair<std::string_view, std::size_t>>{
           {"y = relu2(x) * w + s; v = y - z", 1},
           {"let p = exp(x - max(x)); y = p / sum(p)", 1},
           {"let c = x - sum(x) / 576; y = c * rsqrt(sum(square(c)) / 576 + 1e-5) * w + w", 1},
           {"let h = gather(m, ids); y: bf16 = h * rsqrt(sum(square(h)) / 576 + 1e-5) * w; best = argmax(y)", 1},
           {"y = reshape(x[:, 64:], 8, 8, 64) + transpose(reshape(z[:, :512], 8, 8, 64), 0, 1)", 1},
           {"y = x * f32(reshape(iota(8), 8, 1))", 1},
           {"let p = linear(x, m) + w; y = z + p * tanh(p)", 1},
           {"y = tanh(linear(w, m))", 1},
           {"let g = linear(x, m); y = g * tanh(g) * matmul(z, m)", 2},
           {"y = sum(linear(x, m))", 2},
           {"y = sum(sum(x))", 2},
           {"y = transpose(x + 1, 0, 1)", 1},
           {"y = sum(long)", 2},
           {"let unused = matmul(x, m); y = x", 1},
           {"y = e + 1; t = sum(e)", 0},
       }) {
    EXPECT_EQ(plan_of(text).steps.size(), loops) << text;
  }
}

TEST(Plan, ProductsAndAttentionReadPermutedHeadsInPlace) {
  const std::string heads = "transpose(reshape(m, 2, 288, 9, 64), 1, 2)";
  EXPECT_EQ(plan_of("let h = reshape(" + heads + ", 18, 288, 64); y = matmul(h, transpose(h, 1, 2))").steps.size(), 1);
  // The product scales the queries, and the last loop divides by the sums.
  const std::string queries = "transpose(reshape(matmul(m, m), 2, 288, 9, 64), 1, 2)";
  EXPECT_EQ(plan_of("let h = " + heads + "; y = attention(" + queries + ", h, h)").steps.size(), 3);
}

TEST(Plan, ScratchDoesNotGrowWithTheDepthOfAModel) {
  const auto scratch_of = [](int layers) {
    std::string text = "let h0 = m;";
    for (int layer = 0; layer < layers; ++layer) {
      text += strf("let h{} = matmul(h{}, tanh(m * {})) * random_uniform(n, 576, 576, draw={});", layer + 1, layer,
                   layer + 2, layer);
    }
    const Plan plan = plan_of(text + strf("y = h{}", layers));
    std::vector<int> matrices(plan.steps.size());
    const std::vector<Lifetime> lifetimes = lifetimes_of(plan);
    for (std::size_t id = 0; id < plan.buffers.size(); ++id) {
      if (plan.buffers[id].role != Buffer::Role::kScratch || likely_count(plan.buffers[id].shape) < 576) continue;
      for (int step = lifetimes[id].first; step <= lifetimes[id].last; ++step) ++matrices[step];
    }
    return std::ranges::max(matrices);
  };
  EXPECT_EQ(scratch_of(12), scratch_of(4));
}

TEST(Plan, AShortAxisOfALargeBroadcastIsWrittenOut) {
  const Plan plan = plan_of("let p = m[:, :3]; y = sum(square(p[:, None] - p))");
  const Loop& loop = plan.steps.back().loop;
  EXPECT_EQ(std::ranges::count(loop.nodes, NodeKind::kReduce, &Node::kind), 0);
  EXPECT_TRUE(loop.extents.back().is(576));
  for (const Access& access : loop.accesses) EXPECT_TRUE(access.is_per_row() || access.strides.back().is(1));
}

TEST(Plan, WorkThatEachRowWouldRepeatIsDoneOnceOnTheCpu) {
  EXPECT_EQ(plan_of("y = m * cos(w)").steps.size(), 2);
  EXPECT_EQ(plan_of("y = x * cos(w)").steps.size(), 1);
  EXPECT_EQ(plan_of("y = m * cos(w)", {.limits = {.runs_in_blocks = true}}).steps.size(), 1);
}

TEST(Plan, ALargeRollHasNoMaskAwayFromItsBorders) {
  const Plan plan = plan_of("y = roll(m, 1, axis=0) + roll(m, -2, axis=1)");
  ASSERT_EQ(plan.steps.size(), 3);
  const Loop& inside = plan.steps.back().loop;
  EXPECT_EQ(inside.extents, (std::vector<Size>{{575}, {574}}));
  EXPECT_EQ(inside.accesses.size(), 2);
  EXPECT_TRUE(std::ranges::all_of(inside.accesses, &Access::is_affine));
}

std::int64_t scratch_elements(const Plan& plan) {
  std::int64_t count = 0;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.role == Buffer::Role::kScratch) count += product_of(buffer.shape).known().value();
  }
  return count;
}

std::int64_t elements_stored(const Plan& plan) {
  std::int64_t count = 0;
  for (const Step& step : plan.steps) {
    std::int64_t points = 1;
    for (const Size extent : step.loop.extents) points *= extent.fixed;
    count += points * std::ssize(step.loop.stores);
  }
  return count;
}

TEST(Plan, ViewsOfResultsAreOneLoopWithNoScratch) {
  for (const auto* text : {
           "y = reshape(x + 1, 72, 64) * 2",
           "y = reshape(x + w, -1) * 2",
           "y = reshape(x + w, 9, 512) * 2",
           "y = reshape(reshape(reshape(x + 1, 9, 512) * 2, 4, 2, 576) - w, -1) / 3",
           "y = transpose(x + z, 0, 1) * 2",
           "y = reshape(transpose(x * w, 0, 1), -1) + 1",
           "y = transpose(x - max(x), 0, 1) * 2",
           "y = reshape(sum(x * z), -1) + 1",
           "y = transpose(linear(x, m) + w, 0, 1) * 2",
           "y = reshape(linear(x, m), 8, 9, 64) * 2",
           "y = reshape(gather(m, ids), 8, 9, 64) * w[:64]",
           "let t = exp(x) * tanh(z); y = t[1:] - t[:-1]",
           "y = exp(x)[3, ::-2] + 1",
           "y = sum(x * z, axis=0)",
           "y = sum(x * z, axis=0)[0]",
           "y = squeeze(max(x), 1)[None] * 2",
           "y = x - sum(x, axis=0) / 8",
           "y = argmax(x, axis=0)",
           "y = sum(reshape(x * w, 8, 9, 64), axis=(0, 2))",
           "y = x * w + concat(-x[:, 288:], x[:, :288], axis=1) * z",
           "let a = x[:, :288]; let b = x[:, 288:]; y = concat(a * w[:288] - b, b * w[288:] + a, axis=1)",
           "y = reshape(stack(x[:, ::2] - x[:, 1::2], x[:, 1::2] + x[:, ::2], axis=-1), 8, 576)",
           "let p = pad(x, 1); y = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]",
           "y = sum(concat(x, z, axis=1))",
           "y = gather(m, ids + 1)",
           "y = matmul(broadcast_to(w, 8, 576), m)",
       }) {
    const Plan plan = plan_of(text, kWithBudget);
    EXPECT_EQ(plan.steps.size(), 1U) << text;
    EXPECT_EQ(scratch_elements(plan), 0) << text;
  }
}

TEST(Plan, OnlyTheWantedPartOfAResultIsComputed) { EXPECT_EQ(elements_stored(plan_of("y = exp(x)[0:1]")), 576); }

TEST(Plan, AnIteratedStencilDoesNotGrowWithItsSteps) {
  std::string text = "let t = w\n";
  for (int line = 0; line < 200; ++line) text += "t = (t[:-2] + t[1:-1] + t[2:]) / 3\n";
  for (const Step& step : plan_of(text + "y = t").steps) EXPECT_LT(step.loop.nodes.size(), 40U);
}

TEST(Plan, AChainOfConcatenationsWritesEachPieceOnce) {
  std::string text = "let t = x\n";
  for (int line = 0; line < 5000; ++line) text += strf("t = concat(t, z * {})\n", line);
  EXPECT_EQ(elements_stored(plan_of(text + "y = t")), 5001 * 8 * 576);
}

TEST(Plan, RepeatedDoublingAndPaddingStaySmall) {
  std::string doubling = "let t = broadcast_to(s, 1)\n";
  for (int line = 0; line < 30; ++line) doubling += "t = concat(t, t)\n";
  EXPECT_LT(plan_of(doubling + "y = t").steps.size(), 100U);

  std::string delay = "let t = w\n";
  for (int line = 0; line < 200; ++line) delay += "t = pad(t, (1, 0))[:-1] * 2\n";
  for (const Step& step : plan_of(delay + "y = t").steps) {
    for (const Access& access : step.loop.accesses) EXPECT_LE(access.mask.size(), 8U);
  }
}

TEST(Plan, AChainOfReshapesThatNoLoopCanFollowTakesFewAttempts) {
  std::string text = "let t = x\n";
  for (int line = 0; line < 2000; ++line) text += "t = reshape(reshape(t + w, 9, 512) * w[:512], 8, 576)\n";
  EXPECT_LE(plan_of(text + "y = t").steps.size(), 4001U);
}

TEST(Plan, AnUpdateCostsWhatItTouches) {
  for (const auto& [text, rows] : std::initializer_list<std::pair<std::string_view, std::int64_t>>{
           {"m[0] = 0; m[-1] = 0; m[:, 0] = 0; m[:, -1] = 0", 4},
           {"m[0] = m[1]; m[:, -1] = m[:, -2]", 4},
           {"m[2:4] = m[2:4] * 2 + w; m[3] = m[3] - 1", 3},
           {"let first = m[0]; m[0] = m[5]; m[5] = first", 4},
           {"let old = m; m[0] = old[1]; m[-1] = old[-2]", 6},
           {"let old = m; m[0] = 1; y = old[0] + 1", 3},
           {"m[0] = 1; y = m[:3] * 2; m[1] = 2", 5},
       }) {
    EXPECT_LE(elements_stored(plan_of(text, {.in_place = {0}})), rows * 576) << text;
  }
  const Plan copied_once = plan_of("let t = x * 2; t[0] = 1; t[1] = 2; t[2] = t[2] + 3; y = t");
  EXPECT_EQ(elements_stored(copied_once), (8 + 3) * 576);
  EXPECT_EQ(scratch_elements(copied_once), 0);
}

TEST(Plan, ALoopsAxesFollowMemory) {
  const Plan plan = plan_of("y = transpose(x + z, 0, 1)", {.strides = {Lengths{1, 576}}});
  EXPECT_EQ(plan.steps.at(0).loop.extents, std::vector{Size{8 * 576}});
}

TEST(Plan, EqualValuesAreComputedOnce) {
  EXPECT_EQ(plan_of("y = tanh(matmul(x, m)) + matmul(x, m)").steps.size(), 1U);
  EXPECT_EQ(plan_of("y = exp(transpose(x, 0, 1)) * exp(transpose(x, 0, 1))").steps.at(0).loop.nodes.size(), 3U);
}

TEST(Plan, LoadsAndStoresOnlyWhatTheProgramReadsAndWrites) {
  const Loop loop = plan_of("let t = x * x; y = z; y = t + x * x").steps.at(0).loop;
  EXPECT_EQ(std::ranges::count(loop.nodes, NodeKind::kLoad, &Node::kind), 1);
  EXPECT_EQ(loop.nodes.size(), 3U);
  EXPECT_EQ(loop.stores.size(), 1U);
  EXPECT_EQ(loop.extents, std::vector{Size{8 * 576}});
}

TEST(Plan, UpdatesInPlaceUnlessThatWouldOverwriteWhatIsStillToBeRead) {
  const auto loops_in_place = [](std::string_view text) { return plan_of(text, {.in_place = {0}}).steps.size(); };
  EXPECT_EQ(loops_in_place("x = x / sum(x)"), 1U);
  EXPECT_EQ(loops_in_place("x[n:n+1] = w"), 1U);
  EXPECT_EQ(loops_in_place("m = transpose(m, 0, 1)"), 2U);
  EXPECT_EQ(loops_in_place("x = linear(x, m)"), 2U);
}

TEST(Plan, IndexesWith64BitsOnlyWhereNeeded) {
  EXPECT_FALSE(plan_of("y = gather(m, ids)").steps.at(0).loop.wide);
  EXPECT_TRUE(plan_of("y = gather(huge, ids)").steps.at(0).loop.wide);
}

TEST(Plan, LoopsDoNotEachRepeatALongChain) {
  constexpr std::size_t kLines = 2000;
  std::string text = "let a = z; y = x\n";
  for (std::size_t line = 0; line < kLines; ++line) text += "a = a * s + 1; y = linear(y, m) + a\n";
  std::size_t nodes = 0;
  for (const Step& step : plan_of(text).steps) nodes += step.loop.nodes.size();
  EXPECT_LT(nodes, 50 * kLines);
}

TEST(Plan, ALongChainOfAssignmentsNeedsNoRecursion) {
  std::string text = "let t = x\n";
  for (int line = 0; line < 50000; ++line) text += "t = t * t + 1\n";
  EXPECT_EQ(plan_of(text + "y = t").steps.size(), 1U);
  const Plan plan = plan_of(text + "y = t", kWithBudget);
  EXPECT_LT(plan.steps.size(), 200U);
  for (const Step& step : plan.steps) EXPECT_LE(std::ssize(step.loop.nodes), kWithBudget.limits.budget);
}

TEST(Plan, WhatSharesNothingIsJoinedOnlyAFewAtATime) {
  std::string text;
  for (int line = 0; line < 64; ++line)
    text += strf("let p{0} = exp(x * {0}); y{0} = p{0} / sum(p{0}); t{0} = -p{0}\n", line);
  const Plan plan = plan_of(text);
  EXPECT_EQ(plan.steps.size(), 8U);
  for (const Step& step : plan.steps) EXPECT_EQ(step.loop.stores.size(), 16U);
}

TEST(Plan, ANumberWorkedOutInTheKernelTiesNothingTogether) {
  std::string text = "let c = n * 3 + 1\n";
  for (int line = 0; line < 800; ++line) text += strf("y{0} = x * (c - {0}) + c\n", line);
  EXPECT_EQ(std::ranges::count(plan_of(text, kWithBudget).buffers, Buffer::Role::kScratch, &Buffer::role), 0);
}

TEST(Plan, PastTheBudgetOnlyTheLargerOperandGoesToMemory) {
  std::string text = "let h0 = x; let g = z\n";
  for (int line = 0; line < 250; ++line) text += strf("let h{} = exp(-h{}) * 0.5\n", line + 1, line);
  for (int line = 250; line > 0; --line) text += strf("let g = g * h{}\n", line);
  EXPECT_EQ(plan_of(text + "y = g", kWithBudget).steps.size(), 2U);
}

TEST(Plan, AnUpdateInPlaceWaitsForIdsThatAreComputed) {
  const Plan plan = plan_of("x[n:n+1] = w; y = gather(m, ids + 1)", {.in_place = {0, -1}});
  for (const Buffer& buffer : plan.buffers)
    EXPECT_TRUE(buffer.role != Buffer::Role::kScratch || product_of(buffer.shape).known() <= 8);
}

TEST(Plan, IdsFromAnArgmaxThatIsNoWiderThanTheTableNeedNoCheck) {
  EXPECT_LT(plan_of("x[n:n+1] = w; y = gather(m, argmax(x))", {.in_place = {0, -1}}).guard_buffer, 0);
  EXPECT_GE(plan_of("x[n:n+1] = w; y = gather(z, argmax(x))", {.in_place = {0, -1}}).guard_buffer, 0);
}

TEST(Plan, IdsAreCheckedAheadOnlyIfAnInputIsWritten) {
  EXPECT_EQ(plan_of("x = x - gather(m, ids)").steps.size(), 1U);
  const Plan plan = plan_of("x[n:n+1] = w; y = gather(x, ids)", {.in_place = {0, -1}});
  ASSERT_EQ(plan.steps.size(), 3U);
  EXPECT_GE(plan.steps[1].loop.guard, 0);
  EXPECT_EQ(plan.steps[1].loop.extents, std::vector{Size{576}});  // The rest of x is not copied.
}

}  // namespace
}  // namespace warpsmith::ops
