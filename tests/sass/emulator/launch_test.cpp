// What a launch accepts, and what it leaves behind.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cfenv>
#include <random>

#include "core/error.h"
#include "corpus/corpus.h"
#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

testing::AssertionResult refuses_shape(const sass::Kernel& kernel, const LaunchShape& shape, std::string_view mention) {
  return fails_with([&] { emulate(kernel, shape, {Tensor{}}); }, "WS-EMU-001", {mention});
}

TEST(Launch, RefusesAShapeThatAGpuWould) {
  sass::Kernel kernel = sass_kernel({{"EXIT"}});
  EXPECT_EQ(emulate(kernel, {.grid = {1, 65535}}, {Tensor{}}).blocks, 65535);
  EXPECT_TRUE(refuses_shape(kernel, {.grid = {1, 65536}}, "the grid's y is 65536"));
  EXPECT_TRUE(refuses_shape(kernel, {.grid = {0}}, "the grid's x is 0"));
  EXPECT_TRUE(refuses_shape(kernel, {.block = {1, 1, 65}}, "the block's z"));
  EXPECT_TRUE(refuses_shape(kernel, {.block = {33, 32}}, "1056"));
  EXPECT_TRUE(refuses_shape(kernel, {.dynamic_shared_bytes = 99 * 1024 + 1}, "101376"));

  kernel.registers = 64;
  EXPECT_EQ(emulate(kernel, {.block = {1024}}, {Tensor{}}).warp_instructions, 32);
  kernel.registers = 65;
  EXPECT_TRUE(refuses_shape(kernel, {.block = {1024}}, "registers for a block is 73728"));
  kernel.max_block = {128};
  EXPECT_TRUE(refuses_shape(kernel, {.block = {129}}, "launch bounds"));
  kernel.required_block = {64, 2};
  EXPECT_TRUE(refuses_shape(kernel, {.block = {128}}, "requires (64,2,1)"));
}

TEST(Launch, RefusesTooFewParameterBytes) {
  const emulator::Executable executable{sass_kernel({{"EXIT"}})};
  EXPECT_TRUE(fails_with([&] { executable.launch({}, Bytes(4), {}); }, "WS-EMU-002", {"takes 8 bytes", "gives 4"}));
}

TEST(Launch, RefusesAKernelThatNeedsALoader) {
  sass::Kernel kernel = sass_kernel({{"EXIT"}});
  kernel.obstacle = "it is not linked";
  EXPECT_TRUE(fails_with([&] { emulator::Executable{kernel}; }, "WS-EMU-003", {"it is not linked"}));
}

TEST(Launch, CountsInstructionsAndTheirStalls) {
  const sass::Kernel kernel =
      sass_kernel({{"MOV R0, RZ", {.stall = 2}}, {"@!PT EXIT", {.stall = 5}}, {"EXIT", {.stall = 6}}});
  EXPECT_EQ(emulate(kernel, {{5}, {33}}, {Tensor{}}),
            (emulator::Statistics{.blocks = 5, .warp_instructions = 30, .issue_cycles = 130}));
}

TEST(Launch, AHugeRegionCostsOnlyThePagesTouchedAndMayBeReadOnly) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  constexpr std::size_t kGiB = std::size_t{1} << 30;
  void* const memory =
      mmap(nullptr, 32 * kGiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "this system does not overcommit memory";
  const emulator::Executable executable{ptx_kernel("mad.wide.u32 A, blk, 1073741824, X; st.global.u8 [A], blk;")};
  const std::array parameters{memory, memory};
  emulator::Region region{"huge", {static_cast<std::byte*>(memory), 32 * kGiB}};
  const auto launch = [&] { executable.launch({.grid = {32}}, std::as_bytes(std::span{parameters}), {&region, 1}); };
  launch();
  EXPECT_EQ(region.bytes[31 * kGiB], std::byte{31});
  region.writable = false;
  EXPECT_TRUE(fails_with(launch, "WS-EMU-010", {"'huge'", "read-only"}));
  munmap(memory, 32 * kGiB);
}

TEST(Launch, AtomicsTakeEffectInTheOrderOfTheGridOnAnyNumberOfThreads) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 A, blk, 4, X; ld.global.f32 a, [A];
      atom.global.add.f32 d, [Y], a; st.global.f32 [A], d;)");
  std::vector<float> values(3000);
  std::vector<float> running_sums;
  std::mt19937 random{5};
  float sum = 0;
  for (float& value : values) {
    running_sums.push_back(sum);
    sum += value = std::normal_distribution<float>{}(random);
  }
  for (const int threads : {1, 2, 7}) {
    const Tensor x = Tensor::from({3000}, values);
    emulate(kernel, {.grid = {3000}}, {x, Tensor::zeros(DType::kF32, {1})}, {.threads = threads});
    EXPECT_TRUE(has_bits_of(x, Tensor::from({3000}, running_sums))) << threads << " threads";
  }
}

// Every block writes 1 to Y, which has blocks that run at once start again in order.
TEST(Launch, StartingAgainInOrderDoesNotApplyAWriteTwice) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 A, blk, 4, X; ld.global.u32 a, [A]; add.u32 a, a, 1;
      st.global.u32 [A], a; st.global.u32 [Y], 1;)");
  const Tensor x = Tensor::zeros(DType::kI32, {600});
  EXPECT_EQ(emulate(kernel, {.grid = {600}}, {x, Tensor::zeros(DType::kI32, {1})}, {.threads = 4}).blocks, 600);
  EXPECT_TRUE(has_bits_of(x, Tensor::from({600}, std::vector<std::int32_t>(600, 1))));
}

TEST(Launch, NeitherSeesNorChangesTheCallersRounding) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel =
      ptx_kernel(R"(ld.global.f32 a, [X]; add.rn.f32 b, a, 0f30000000; add.rm.f32 c, a, 0fB0000000;
      st.global.v2.f32 [X], {b, c};)");
  const Tensor x = Tensor::from<float>({2}, {1, 0});
  std::fesetround(FE_UPWARD);
  emulate(kernel, {}, {x, x});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(has_bits_of(x, Tensor::from<float>({2}, {1, 0x1.fffffep-1F})));
}

// Random bits of nvcc's kernels are flipped. Whatever the code then does, it must stay inside the emulator.
TEST(Launch, DamagedCodeEitherRunsOrGetsACodedError) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::mt19937 random{6};
  int faults = 0;
  for (const corpus::Case& example : corpus::cases()) {
    const char* target = random() % 2 == 0 ? "sm_86" : "sm_90";
    const sass::Kernel intact =
        sass::read_kernel(read_file(corpus::cubin_path(example.topic, target)).bytes, example.kernel);
    for (int attempt = 0; attempt < 12; ++attempt) {
      sass::Kernel kernel = intact;
      for (int flip = 0; flip < 3; ++flip) {
        sass::Word& word = kernel.code[random() % kernel.code.size()];
        (random() % 2 == 0 ? word.low : word.high) ^= std::uint64_t{1} << random() % 64;
      }
      try {
        emulate(kernel, example.shape, example.arguments(),
                {.checks = attempt % 2 == 0, .threads = 1, .instruction_budget = 20'000});
      } catch (const Error& error) {
        EXPECT_TRUE(error.code().starts_with("WS-EMU-")) << error.what();
        ++faults;
      }
    }
  }
  EXPECT_GT(faults, 0);
}

}  // namespace
}  // namespace warpsmith::test
