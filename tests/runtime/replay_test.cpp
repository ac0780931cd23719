// A call that is replayed gives the bits and the errors that the reference does.
#include "runtime/replay.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "core/stack_arena.h"
#include "runtime/devices.h"
#include "runtime/random_program.h"

namespace warpsmith {
namespace {

constexpr int kCallsWithReplays = runtime::Replays::kCallsBeforeRecording + 4;

Tensor floats_of(const Shape& shape, std::uint64_t seed) { return samples::ordinary(DType::kF32, shape, seed); }

// Its elements are a few places into their memory, with these strides.
Tensor laid_out(const Shape& shape, const Strides& strides, std::uint64_t seed) {
  return floats_of({4096}, seed).restrided(shape, strides, 2048 + static_cast<std::int64_t>(seed % 5));
}

bool has_replay(const Program& program, const Inputs& inputs, const RunOptions& options) {
  StackArena arena;
  runtime::CallKey key{program.inputs().size(), program.outputs().size(), arena};
  for (const std::string& name : program.inputs()) key.add(inputs.at(name));
  for (const std::string& name : program.outputs())
    options.out.contains(name) ? key.add(options.out.at(name)) : key.add_new_output();
  return static_cast<bool>(program.replays().find(key, options.device.value(), options));
}

// The reference runs first, since an output may be in the place of an input.
testing::AssertionResult runs_as_the_reference(const Program& program, const Inputs& inputs,
                                               const RunOptions& options) {
  Tensors expected = program.run(inputs, {.device = Device::reference()});
  for (auto& [name, tensor] : expected) tensor = tensor.clone();
  const Tensors found = program.run(inputs, options);
  for (const auto& [name, tensor] : expected) {
    if (testing::AssertionResult same = test::has_bits_of(found.at(name), tensor); !same) return same << " in " << name;
  }
  return testing::AssertionSuccess();
}

TEST(Replay, ReadsTheAddressesAndNumbersOfEachCall) {
  for (const std::string_view text : {
           "y = a + b",
           "y = a * s + b[0, 0]; z = a > b",
           "y = softmax(a) * length(a, 0); z = argmax(a * b)",
           "y = sum(a * b, axis=0) / s; z = max(a, axis=None)",
           "y = a - mean(a, axis=0); z = argmax(b, axis=0)",
           "y = concat(a, b * s, axis=1); z = roll(a, 1, axis=0)",
           "y = gather(a, ids) + s; z = scatter_add(a, ids, gather(b, ids))",
           "y = tanh(linear(a, b) + s); z = matmul(y, b)",
           "y = cumulative_sum(a); z = sort(b); w = argsort(a, axis=0)",
           "y = a; z = a; w = a[:0]",
       }) {
    const Program program{text};
    for (const Strides& strides : {Strides{37, 1}, Strides{1, 6}, Strides{-80, 2}, Strides{0, 1}}) {
      for (const JitUse jit : {JitUse::kNever, JitUse::kAlways}) {
        const RunOptions options{.device = Device::cpu("", jit), .layout = Layout::kLikeInputs};
        Inputs inputs;
        for (int call = 0; call < kCallsWithReplays; ++call) {
          inputs = {{"a", laid_out({5, 37}, strides, call)},
                    {"b", laid_out({5, 37}, strides, call + 99)},
                    {"ids", samples::ids(DType::kI64, {3}, 5, call)},
                    {"s", call + 0.5}};
          ASSERT_TRUE(runs_as_the_reference(program, inputs, options)) << text << ", call " << call;
        }
        EXPECT_TRUE(has_replay(program, inputs, options)) << text;
      }
    }
  }
}

TEST(Replay, OfARandomProgramHasTheReferenceBits) {
  const test::Features features{.all_types = true, .rows = true, .views = true, .products = true, .indexing = true};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const test::RandomProgram random{seed, {3, 35}, features};
    const Program program{random.text};
    const RunOptions options{.device = Device::cpu("", seed % 2 == 0 ? JitUse::kNever : JitUse::kAlways)};
    for (int call = 0; call < kCallsWithReplays; ++call) program.run(random.inputs, options);
    ASSERT_TRUE(runs_as_the_reference(program, random.inputs, options)) << random.text;
  }
}

TEST(Replay, GoesOnOnceItsLoopIsCompiledAndOnAnyThreads) {
  const Program program{"y = sum(a * 3, axis=0); z = a * a + s"};
  for (const std::int64_t rows : {70, 1500}) {
    for (int call = 0; call < (rows < 100 ? 60 : kCallsWithReplays); ++call) {
      const RunOptions options{.device = Device::cpu("", JitUse::kAuto), .threads = 1 + call % 3};
      ASSERT_TRUE(runs_as_the_reference(program, {{"a", floats_of({rows, 100}, call)}, {"s", call}}, options));
    }
  }
}

TEST(Replay, ServesOnlyItsOwnValueOfANumberThatIsALength) {
  const Program program{"y = a[n:n + 2] * 2"};
  const RunOptions options{.device = Device::cpu()};
  const Tensor a = floats_of({9, 4}, 1);
  for (int call = 0; call < 3 * kCallsWithReplays; ++call)
    ASSERT_TRUE(runs_as_the_reference(program, {{"a", a}, {"n", call % 2}}, options));
  EXPECT_TRUE(has_replay(program, {{"a", a}, {"n", 1}}, options));
  EXPECT_TRUE(runs_as_the_reference(program, {{"a", a}, {"n", 5}}, options));
}

TEST(Replay, TakesNewValuesOfIntegersThatSizeNothing) {
  const Program plain{"y = a * n"};
  const Program mixed{"y = a * (n + length(a, 0)) // (n + 1) + minimum(n, 20)"};
  const Tensor a = samples::ordinary(DType::kI32, {3, 20}, 0);
  for (int n = 0; n < 3 * kCallsWithReplays; ++n) {
    ASSERT_TRUE(runs_as_the_reference(plain, {{"a", a}, {"n", n}}, {.device = Device::cpu()})) << n;
    ASSERT_TRUE(runs_as_the_reference(mixed, {{"a", a}, {"n", n}}, {.device = Device::cpu()})) << n;
  }
  EXPECT_TRUE(has_replay(plain, {{"a", a}, {"n", 1000}}, {.device = Device::cpu()}));
}

TEST(Replay, KeepsOperandsOfTheHighestRankApart) {
  const Program program{"y = a + 1"};
  Shape shape(kMaxRank, 1);
  for (int call = 0; call < 2 * kCallsWithReplays; ++call) {
    shape.front() = 2 + call % 2;
    const RunOptions options{.device = Device::cpu(), .out = {{"y", Tensor::zeros(DType::kF32, shape)}}};
    ASSERT_TRUE(runs_as_the_reference(program, {{"a", floats_of(shape, call)}}, options));
  }
}

TEST(Replay, NoticesHowAnOutputOverlapsTheInputs) {
  const Program program{"y = flip(a) + b"};
  const Tensor memory = floats_of({400}, 2);
  const auto at = [&](std::int64_t offset) { return memory.restrided({40}, {1}, offset); };
  for (const std::int64_t usual : {300, 100, 200}) {
    const auto options_for = [&](std::int64_t offset) {
      return RunOptions{.device = Device::cpu(), .out = {{"y", at(offset)}}};
    };
    const Inputs inputs{{"a", at(100)}, {"b", at(200)}};
    for (int call = 0; call < kCallsWithReplays; ++call) program.run(inputs, options_for(usual));
    EXPECT_TRUE(has_replay(program, inputs, options_for(usual)));
    for (const std::int64_t offset : {60, 61, 99, 100, 101, 139, 140, 199, 200, 201, 300})
      ASSERT_TRUE(runs_as_the_reference(program, inputs, options_for(offset))) << usual << " then " << offset;
    ASSERT_TRUE(runs_as_the_reference(program, {{"a", at(usual)}, {"b", at(usual)}}, options_for(usual)));
  }
}

TEST(Replay, RefusesOutputsThatOverlapEachOtherOrAConstant) {
  const Program program{"y = a + 1; z = a - 1"};
  const Tensor a = floats_of({8}, 0), y = a.clone(), z = a.clone();
  const Inputs inputs{{"a", constant(a)}};
  for (int call = 0; call < kCallsWithReplays; ++call)
    program.run(inputs, {.device = Device::cpu(), .out = {{"y", y}, {"z", z}}});
  EXPECT_THROW(program.run(inputs, {.device = Device::cpu(), .out = {{"y", y}, {"z", y}}}), Error);
  EXPECT_THROW(program.run(inputs, {.device = Device::cpu(), .out = {{"y", y}, {"z", a}}}), Error);
  EXPECT_THROW(program.run(inputs, {.device = Device::cpu(), .out = {{"y", y}, {"z", z}}, .threads = -1}), Error);
}

TEST(Replay, RefusesABadIdOrNumberAndThenGoesOn) {
  const Program program{"x = x + gather(table, ids) * k"};
  const Tensor x = samples::ordinary(DType::kI32, {2, 3}, 0), table = samples::ordinary(DType::kI32, {4, 3}, 1);
  const RunOptions options{.device = Device::cpu(), .out = {{"x", x}}};
  const auto inputs_for = [&](std::int64_t id, std::int64_t k) {
    return Inputs{{"x", x}, {"table", table}, {"ids", Tensor::from<std::int64_t>({2}, {1, id})}, {"k", k}};
  };
  const auto error_of = [&](const Program& tried, const Inputs& inputs) -> std::string {
    try {
      tried.run(inputs, options);
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  };
  for (int call = 0; call < kCallsWithReplays; ++call) program.run(inputs_for(3, call), options);
  ASSERT_TRUE(has_replay(program, inputs_for(4, 99), options));
  for (const Inputs& bad : {inputs_for(4, 2), inputs_for(-9, 2), inputs_for(0, std::int64_t{1} << 40)}) {
    const Tensor before = x.clone();
    EXPECT_NE(error_of(program, bad), "none");
    EXPECT_EQ(error_of(program, bad), error_of(Program{"x = x + gather(table, ids) * k"}, bad));
    EXPECT_TRUE(same_bits(x, before));
    EXPECT_TRUE(runs_as_the_reference(program, inputs_for(2, 5), options));
  }
}

TEST(Replay, ReadsWhicheverConstantItIsGiven) {
  const Program program{"y = linear(x, w) + sum(w[0])"};
  for (int call = 0; call < kCallsWithReplays; ++call) {
    const Inputs inputs{{"x", floats_of({2, 9}, call)}, {"w", constant(floats_of({64, 9}, call))}};
    ASSERT_TRUE(runs_as_the_reference(program, inputs, {.device = Device::cpu()}));
  }
}

TEST(Replay, ServesManyThreadsWithMoreShapesThanAreKept) {
  const Program program{"y = a * a"};
  std::atomic<int> wrong = 0;
  const auto work = [&](int thread) {
    for (int call = 0; call < 3000; ++call) {
      const auto value = static_cast<float>(call % 100 + thread);
      const std::size_t length = 1 + call / 50 % (2 * runtime::Replays::kCapacity);
      const Tensor a = Tensor::from({static_cast<std::int64_t>(length)}, std::vector<float>(length, value));
      const Tensor y = program.run({{"a", a}}, {.device = Device::cpu()}).at("y");
      wrong += std::ranges::count(y.values<float>(), value * value) == a.size() ? 0 : 1;
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace warpsmith
