// The cuda device, through the real loading code and the stand-in driver. It needs a process of its own, because the
// driver is looked for only once.
#include "fake_cuda/fake_cuda.h"
#include "runtime/devices.h"
#include "runtime/random_program.h"

namespace warpsmith {
namespace {

using test::fails_with;
using test::has_bits_of;

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_NVIDIA_TOOLS();
    setenv("FAKE_CUDA_MEMORY", "50000000", 1);
    test::use_fake_cuda();
  }
};

TEST_F(OnGpu, RandomProgramsGiveTheReferencesBytes) {
  for (std::int64_t seed = 0; seed < 100; ++seed) {
    const test::RandomProgram made(seed, {1 + seed % 5, 1 + seed}, {true, true, true, true}, 2);
    const Program program{made.text};
    const Tensors expected = program.run(made.inputs, {.device = Device::reference()});
    for (const auto& [name, found] : program.run(made.inputs, {.device = Device::cuda()})) {
      ASSERT_TRUE(has_bits_of(found, expected.at(name))) << name << " of " << made.text;
    }
  }
}

TEST_F(OnGpu, TensorsOnTheGpuStayThere) {
  const Device gpu = Device::automatic();
  ASSERT_EQ(gpu.name(), "cuda");
  const Tensor x = gpu.upload(Tensor::from<float>({2}, {1, 2}));
  const Program program{"x = x * 2; y = x + step"};
  const Tensor y = program.run({{"x", x}, {"step", Tensor::from<float>({}, {0.5})}}, {.out = {{"x", x}}}).at("y");
  EXPECT_EQ(y.place(), Place::kGpu);
  EXPECT_TRUE(has_bits_of(gpu.download(x), Tensor::from<float>({2}, {2, 4})));
  EXPECT_TRUE(has_bits_of(gpu.download(y), Tensor::from<float>({2}, {2.5, 4.5})));
  EXPECT_TRUE(fails_with([&] { y.bytes(); }, "WS-TENSOR-003", {"download"}));
}

TEST_F(OnGpu, OutputsReachTheCallersTensorsWhereverThoseAre) {
  const Device gpu = Device::cuda();
  const Tensor x = gpu.upload(Tensor::from<int>({4}, {1, 2, 3, 4}));
  const Tensor on_host = Tensor::zeros(DType::kI32, {3});
  const Program program{"a = x; b = x"};
  program.run({{"x", x.restrided({3}, {1})}},
              {.out = {{"a", x.restrided({3}, {1}, 1)}, {"b", on_host.restrided({3}, {-1}, 2)}}});
  EXPECT_TRUE(has_bits_of(gpu.download(x), Tensor::from<int>({4}, {1, 1, 2, 3})));
  EXPECT_TRUE(has_bits_of(on_host, Tensor::from<int>({3}, {3, 2, 1})));
  EXPECT_TRUE(fails_with(
      [&] {
        program.run({{"x", on_host}}, {.out = {{"a", x.restrided({3}, {-1}, 2)}}});
      },
      "WS-RUN-003", {"row-major"}));
}

TEST_F(OnGpu, ACachedKernelAndAConstantAreNotSentAgain) {
  const Constant weight = constant(Tensor::from<float>({1}, {3}));
  const Tensor x = Device::cuda().upload(Tensor::from<float>({1}, {2}));
  const auto product = [&] {
    return Device::cuda().download(Program{"y = x * w"}.run({{"x", x}, {"w", weight}}).at("y"));
  };
  product();
  for (const char* refusal : {"cuModuleLoad=200", "cuMemcpyHtoD=1", "cuMemAlloc=2"}) {
    setenv("FAKE_CUDA_FAIL", refusal, 1);
    EXPECT_NO_THROW(EXPECT_EQ(product().values<float>()[0], 6)) << refusal;
  }
  unsetenv("FAKE_CUDA_FAIL");
}

TEST_F(OnGpu, IdleMemoryIsGivenBackWhenItIsNeeded) {
  const Device gpu = Device::cuda();
  gpu.zeros(DType::kU8, {30'000'000});
  EXPECT_EQ(gpu.zeros(DType::kU8, {40'000'000}).size(), 40'000'000);
  EXPECT_TRUE(fails_with([&] { gpu.zeros(DType::kU8, {60'000'000}); }, "WS-GPU-005"));
}

}  // namespace
}  // namespace warpsmith
