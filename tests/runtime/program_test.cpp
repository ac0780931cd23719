#include <thread>

#include "core/format.h"
#include "runtime/devices.h"
#include "runtime/loop_backend.h"
#include "samples/samples.h"
#include "warpsmith/warpsmith.h"

namespace warpsmith {
namespace {

using test::fails_with;
using test::has_bits_of;

Tensor sample_f32(const Shape& shape, std::uint64_t seed = 1) { return samples::ordinary(DType::kF32, shape, seed); }

class EveryDevice : public test::DeviceTest {
 protected:
  static testing::AssertionResult agrees(const Program& program, const Inputs& inputs, Tensors out = {}) {
    const Tensors expected = program.run(inputs, {.device = Device::reference()});
    for (const auto& [name, found] : program.run(inputs, {.device = GetParam(), .out = std::move(out)})) {
      if (auto same = has_bits_of(found, expected.at(name)); !same) return same << " in " << name;
    }
    return testing::AssertionSuccess();
  }
};
INSTANTIATE_TEST_SUITE_P(On, EveryDevice, testing::ValuesIn(test::fused_devices()), test::device_label);

TEST_P(EveryDevice, TheCallerMayAllocateTheOutputsThatItDoesNotGive) {
  const Program program{"y = x + 1; s = sum(x); same = x"};
  const Inputs inputs{{"x", Tensor::from<float>({2}, {1, 2})}};
  Tensors made;
  RunOptions options{.device = GetParam(), .out = {{"y", Tensor::zeros(DType::kF32, {2})}}};
  options.allocate = [&](std::string_view name, DType dtype, const Shape& shape, const auto& /*order*/) {
    return made[std::string{name}] = Tensor::zeros(dtype, shape);
  };
  const Tensors results = program.run(inputs, options);
  EXPECT_EQ(results.at("s").data(), made["s"].data());
  EXPECT_EQ(made.size(), 2);
  EXPECT_TRUE(has_bits_of(made["s"], Tensor::from<float>({1}, {3})));
  EXPECT_TRUE(has_bits_of(made["same"], Tensor::from<float>({2}, {1, 2})));

  options.allocate = [](std::string_view, DType dtype, const Shape&, const auto&) { return Tensor::zeros(dtype, {7}); };
  EXPECT_TRUE(fails_with([&] { program.run(inputs, options); }, "WS-RUN-003", {"f32[7]"}));
}

TEST_P(EveryDevice, EachAssignmentReadsWhatTheOneBeforeLeft) {
  const Tensor x = Tensor::from<float>({2}, {1, 2});
  const Tensors out =
      Program{"let t = x; x = x + 10; y: bf16 = x + 0.03; z = y + t"}.run({{"x", x}}, {.device = GetParam()});
  EXPECT_TRUE(has_bits_of(out.at("x"), Tensor::from<float>({2}, {11, 12})));
  EXPECT_TRUE(has_bits_of(out.at("z"), Tensor::from<float>({2}, {12, 14})));
  EXPECT_TRUE(has_bits_of(x, Tensor::from<float>({2}, {1, 2})));
  EXPECT_FALSE(out.contains("t"));
}

TEST_P(EveryDevice, ANewBatchSizeOrNumberCompilesNothing) {
  const Program program{"let h = gather(table, ids) * s + x; y = h * rsqrt(sum(square(h))); best = argmax(y)"};
  std::uint64_t compiled = 0;
  for (const std::int64_t rows : {8, 1, 2, 33, 40, 500}) {
    const Inputs inputs{{"table", sample_f32({9, 40})},
                        {"ids", samples::ids(DType::kI64, {rows}, 9, 2)},
                        {"x", sample_f32({rows, 40})},
                        {"s", rows * 0.5}};
    EXPECT_TRUE(agrees(program, inputs));
    if (rows == 8) compiled = GetParam().kernels_compiled();
    EXPECT_EQ(GetParam().kernels_compiled(), compiled) << rows;
  }
}

TEST_P(EveryDevice, AWidthThatKeepsChangingStopsCompiling) {
  const Program program{"let e = exp(x * w - max(x)); y = e / sum(e)"};
  const std::uint64_t before = GetParam().kernels_compiled();
  for (std::int64_t width = 2; width < 3000; width += 1 + width / 3) {
    EXPECT_TRUE(agrees(program, {{"x", sample_f32({3, width})}, {"w", sample_f32({width})}})) << width;
  }
  EXPECT_LE(GetParam().kernels_compiled() - before, 5U);
}

TEST_P(EveryDevice, TwoProgramsShareAKernel) {
  run("a = b * 1.75 + b", {{"b", sample_f32({5})}});
  const std::uint64_t compiled = GetParam().kernels_compiled();
  run("let t = x * 1.75; y = t + x", {{"x", sample_f32({900})}});
  EXPECT_EQ(GetParam().kernels_compiled(), compiled);
}

TEST_P(EveryDevice, ASliceOfACacheIsWrittenInPlace) {
  const Program program{"cache[n:n+1] = k * 2; y = sum(transpose(cache[:n+1], 0, 1))"};
  const Tensor cache = Tensor::zeros(DType::kBF16, {6, 40});
  for (int n = 0; n < 6; ++n)
    EXPECT_TRUE(agrees(program, {{"cache", cache}, {"k", sample_f32({40}, n)}, {"n", n}}, {{"cache", cache}}));
  EXPECT_NE(cache.values<std::uint16_t>().front(), 0);
  EXPECT_TRUE(fails_with([&] { agrees(program, {{"cache", cache}, {"k", 1}, {"n", 6}}); }, "WS-SHAPE-004", {"[6,7]"}));
}

TEST_P(EveryDevice, OutputsMayOverlapInputsInAnyWay) {
  const Tensor x = sample_f32({50, 50});
  const Tensor z = sample_f32({50, 50}, 2);
  for (const auto* text :
       {"x = transpose(x, 0, 1) + z; z = z", "let t = x; x = z; z = t", "x[1:] = x[:-1]; z = z * sum(x)",
        "x = x - x[:1]; z = gather(z, 49 - iota(50))", "let t = sum(transpose(x, 0, 1)); x = z + 1; z = z * t"}) {
    EXPECT_TRUE(agrees(Program{text}, {{"x", x}, {"z", z}}, {{"x", x}, {"z", z}})) << text;
    EXPECT_TRUE(agrees(Program{text}, {{"x", x}, {"z", z}}, {{"x", z}, {"z", x}})) << text;
    EXPECT_TRUE(agrees(Program{text}, {{"x", x}, {"z", x}}, {{"x", x}})) << text;
    EXPECT_TRUE(agrees(Program{text}, {{"x", x}, {"z", z}}, {{"x", x.restrided({50, 50}, {1, 50})}})) << text;
  }
  EXPECT_TRUE(agrees(Program{"y = x + 1"}, {{"x", x.restrided({2000}, {1})}}, {{"y", x.restrided({2000}, {1}, 3)}}));
}

TEST_P(EveryDevice, TooManyLiveValuesForOneKernelGiveTheRightResult) {
  for (const int count : {40, 120, 600}) {
    std::string text = "let v0 = x\n";
    std::string total = "v0";
    for (int i = 1; i < count; ++i) {
      text += strf("let v{} = v{} * 0.99 + x\n", i, i - 1);
      total = strf("v{} * 0.5 - {}", i, total);
    }
    EXPECT_TRUE(agrees(Program{strf("{}y = {}", text, total)}, {{"x", sample_f32({300})}})) << count;
  }
}

TEST_P(EveryDevice, ManyThreadsMayRunOneProgram) {
  const Program program{"y = x / sum(x)"};
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 1; round < 30; ++round) EXPECT_TRUE(agrees(program, {{"x", sample_f32({round, 3 + thread})}}));
    });
  }
}

TEST(Program, TakesItsInputsAndOutputsInOrder) {
  const Program program{"d = a - b; a = a * 2"};
  const Tensor first = Tensor::from<float>({2}, {5, 7});
  const Tensor difference = Tensor::zeros(DType::kF32, {2});
  const Input a = first;
  const Input b = Number{1};
  const std::vector inputs{&a, &b};
  const std::vector outputs{&difference, &first};
  program.run_into(inputs, outputs, {.device = Device::cpu()});
  EXPECT_TRUE(has_bits_of(difference, Tensor::from<float>({2}, {4, 6})));
  EXPECT_TRUE(has_bits_of(first, Tensor::from<float>({2}, {10, 14})));
  EXPECT_TRUE(fails_with([&] { program.run_into(std::span{inputs}.first(1), outputs); }, "WS-INPUT-001"));
  EXPECT_TRUE(fails_with([&] { program.run_into(inputs, {}); }, "WS-RUN-003"));
}

TEST(Program, CanBeBuiltInCpp) {
  using namespace expr;
  const Program program{{let("h", name("x") * 2), assign("y", DType::kF64, name("h") + 0.5)}};
  EXPECT_TRUE(
      has_bits_of(program.run({{"x", Tensor::from<float>({1}, {3})}}).at("y"), Tensor::from<double>({1}, {6.5})));
}

TEST(Program, ANumberTakesTheTypeOfEachUse) {
  const Program program{"a = f64(1) * s; b = f32(s); c = i32(s); d = i + n"};
  const auto run = [&](Number s, Number n) {
    return program.run({{"s", s}, {"n", n}, {"i", Tensor::from<std::int64_t>({}, {1})}});
  };
  const Tensors out = run(2.1, (1LL << 60) + 1);
  EXPECT_EQ(out.at("a").values<double>()[0], 2.1);
  EXPECT_EQ(out.at("b").values<float>()[0], 2.1F);
  EXPECT_EQ(out.at("c").values<int>()[0], 2);
  EXPECT_EQ(out.at("d").values<std::int64_t>()[0], (1LL << 60) + 2);
  EXPECT_EQ(run(16777217, 0).at("c").values<int>()[0], 16777217);
  EXPECT_TRUE(fails_with([&] { run(1, 0.5); }, "WS-TYPE-003", {"n = 0.5"}));
}

TEST(Program, BadCallsAreRefusedByName) {
  const Program program{"y = weight + 1; z = -y"};
  const Tensor x = sample_f32({4});
  const auto with_out = [&](const Tensors& out) { return [&] { program.run({{"weight", x}}, {.out = out}); }; };
  EXPECT_TRUE(fails_with([&] { program.run({{"wieght", x}}); }, "WS-INPUT-001", {"'weight'", "'wieght'"}));
  EXPECT_TRUE(fails_with([] { Device::named("gpu"); }, "WS-RUN-001", {"cuda"}));
  EXPECT_TRUE(fails_with([] { Device::cpu("mmx"); }, "WS-RUN-001", {"portable"}));
  EXPECT_TRUE(fails_with([] { Device::named("cpu", "sm_75"); }, "WS-ISA-001", {"sm_80"}));
  EXPECT_TRUE(fails_with([&] { program.run({{"weight", x}}, {.threads = -1}); }, "WS-RUN-001"));
  EXPECT_TRUE(fails_with(with_out({{"w", x}}), "WS-RUN-003", {"y, z"}));
  EXPECT_TRUE(fails_with(with_out({{"y", sample_f32({5})}}), "WS-RUN-003", {"f32[4]", "f32[5]"}));
  EXPECT_TRUE(fails_with(with_out({{"y", x}, {"z", x}}), "WS-RUN-003", {"overlap"}));
  EXPECT_TRUE(fails_with(with_out({{"y", x.restrided({4}, {0})}}), "WS-RUN-003", {"overlap"}));
  const Tensor on_gpu = Tensor::view(x.data(), DType::kF32, {4}, {}, {}, Place::kGpu);
  EXPECT_TRUE(fails_with([&] { program.run({{"weight", on_gpu}}, {.device = Device::cpu()}); }, "WS-RUN-004"));
}

TEST(Program, AConstantThatIsLoadedOnDemandIsLoadedOnce) {
  int loads = 0;
  const Constant weight{DType::kF32, {64, 300}, [&] { return ++loads, sample_f32({64, 300}); }};
  const Program program{"y = linear(x, w)"};
  const Tensor x = sample_f32({5, 300});
  const Tensor expected =
      program.run({{"x", x}, {"w", sample_f32({64, 300})}}, {.device = Device::reference()}).at("y");
  for (int call = 0; call < 3; ++call)
    EXPECT_TRUE(has_bits_of(program.run({{"x", x}, {"w", weight}}).at("y"), expected));
  EXPECT_EQ(loads, 1);
  const Constant wrong{DType::kF32, {64, 300}, [] { return sample_f32({2}); }};
  EXPECT_TRUE(fails_with([&] { program.run({{"x", x}, {"w", wrong}}); }, "WS-TENSOR-001", {"f32[2]"}));
}

TEST(Program, AProductGetsOneMoreGpuKernelWhenItsRowsFirstFillLargeTiles) {
  const Program program{"y = linear(x, w) * 0.375"};
  const Device device = Device::emulator("sm_86");
  const std::uint64_t before = device.kernels_compiled();
  for (const auto& [rows, kernels] : {std::pair{5, 1U}, {129, 2U}, {127, 2U}, {130, 2U}}) {
    const Inputs inputs{{"x", sample_f32({rows, 2})}, {"w", sample_f32({8100, 2})}};
    EXPECT_TRUE(has_bits_of(program.run(inputs, {.device = device}).at("y"),
                            program.run(inputs, {.device = Device::cpu()}).at("y")));
    EXPECT_EQ(device.kernels_compiled() - before, kernels) << rows;
  }
}

TEST(Program, TheKernelCacheDropsTheLeastRecentlyUsed) {
  const Device device = Device::cpu();
  const auto compiles = [&](std::size_t addend) {
    const std::uint64_t before = device.kernels_compiled();
    Program{strf("y = x + {}.125", addend)}.run({{"x", sample_f32({2})}}, {.device = device});
    return device.kernels_compiled() > before;
  };
  for (std::size_t addend = 0; addend < runtime::LoopBackend::kCacheCapacity; ++addend) ASSERT_TRUE(compiles(addend));
  EXPECT_FALSE(compiles(0));
  EXPECT_TRUE(compiles(runtime::LoopBackend::kCacheCapacity));
  EXPECT_FALSE(compiles(0));
  EXPECT_TRUE(compiles(1));
}

}  // namespace
}  // namespace warpsmith
