// The C interface. tests/embed builds a real C program against it.
#include <gtest/gtest.h>
#include <warpsmith/warpsmith_c.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "fake_cuda/fake_cuda.h"
#include "runtime/program.h"

namespace warpsmith {
namespace {

// Allocations that may yet succeed on this thread. Negative means any number.
thread_local int allocations_left = -1;

// Frees the error. "" for none.
std::string code_of(const WarpsmithError* error) {
  std::string code = error != nullptr ? error->code : "";
  warpsmith_error_free(error);
  return code;
}

template <std::size_t kRank>
WarpsmithTensor tensor_of(const char* name, const char* dtype, void* data, const std::int64_t (&shape)[kRank]) {
  return {.name = name, .dtype = dtype, .data = data, .rank = kRank, .shape = shape};
}

class CInterface : public testing::Test {
 protected:
  void TearDown() override { warpsmith_program_free(program); }
  void parse(const char* text) { ASSERT_EQ(code_of(warpsmith_program_parse(text, &program)), ""); }
  std::string run(const WarpsmithRun& call) const { return code_of(warpsmith_program_run(program, &call)); }

  WarpsmithProgram* program = nullptr;
};

constexpr std::int64_t kOne[] = {1};
constexpr std::int64_t kTwoByTwo[] = {2, 2};

TEST_F(CInterface, RunsOnStridedBuffersAndNumbersInPlace) {
  parse("x = x * k; unwanted = -x");
  EXPECT_STREQ(warpsmith_program_input(program, 1), "k");
  EXPECT_STREQ(warpsmith_program_output(program, 1), "unwanted");
  EXPECT_EQ(warpsmith_program_output(program, 2), nullptr);
  for (const char* name : {"cpu", "emulator", "reference"}) {
    std::array<float, 4> x{1, 2, 3, 4};
    const std::int64_t by_columns[] = {1, 2};
    const WarpsmithTensor output = tensor_of("x", "f32", x.data(), kTwoByTwo);
    WarpsmithTensor input = output;
    input.strides = by_columns;
    const WarpsmithNumber k{"k", 0.5};
    WarpsmithDevice* device = nullptr;
    ASSERT_EQ(code_of(warpsmith_device_open(name, "sm_90", &device)), "");
    EXPECT_EQ(run({&input, 1, &k, 1, &output, 1, device}), "");
    EXPECT_EQ(x, (std::array<float, 4>{0.5, 1.5, 1, 2})) << name;
    warpsmith_device_free(device);
  }
}

TEST_F(CInterface, AnErrorHasItsCodeAndMessageAndLeavesNoResult) {
  program = reinterpret_cast<WarpsmithProgram*>(this);
  const WarpsmithError* error = warpsmith_program_parse("y = x +", &program);
  ASSERT_NE(error, nullptr);
  EXPECT_TRUE(std::string_view{error->message}.starts_with("program:1:8")) << error->message;
  EXPECT_TRUE(code_of(error).starts_with("WS-PARSE-"));
  EXPECT_EQ(program, nullptr);
}

TEST_F(CInterface, NullPointersAndBadTensorsAreRefused) {
  EXPECT_EQ(code_of(warpsmith_program_parse(nullptr, &program)), "WS-C-001");
  EXPECT_EQ(code_of(warpsmith_program_parse("y = x", nullptr)), "WS-C-001");
  EXPECT_EQ(code_of(warpsmith_device_synchronize(nullptr)), "WS-C-001");
  EXPECT_EQ(run({}), "WS-C-001");
  parse("y = x");
  float value = 0;
  const WarpsmithTensor good = tensor_of("x", "f32", &value, kOne);
  const WarpsmithNumber same_name{"x", 1};
  EXPECT_EQ(run({}), "WS-INPUT-001");
  EXPECT_EQ(run({nullptr, 1}), "WS-C-001");
  EXPECT_EQ(run({&good, 1, &same_name, 1}), "WS-C-001");
  for (const WarpsmithTensor& bad : {tensor_of(nullptr, "f32", &value, kOne),
                                     tensor_of("x", nullptr, &value, kOne),
                                     tensor_of("x", "float", &value, kOne),
                                     tensor_of("x", "f32", nullptr, kOne),
                                     {"x", "f32", &value, 1}}) {
    EXPECT_EQ(run({&bad, 1}), "WS-C-001");
  }
  const WarpsmithTensor too_deep{"x", "f32", &value, SIZE_MAX, kOne};
  EXPECT_EQ(run({&too_deep, 1}), "WS-TENSOR-001");
}

TEST_F(CInterface, RunningOutOfMemoryAtAnyAllocationGivesACode) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The sanitizers have an operator new of their own.";
#endif
  parse("y = x * 3");
  float value = 2;
  const WarpsmithTensor input = tensor_of("x", "f32", &value, kOne);
  const WarpsmithTensor output = tensor_of("y", "f32", &value, kOne);
  WarpsmithDevice* cpu = nullptr;
  ASSERT_EQ(code_of(warpsmith_device_open("cpu", nullptr, &cpu)), "");
  const WarpsmithRun call{&input, 1, nullptr, 0, &output, 1, cpu};
  int allowed = 0;
  for (;; ++allowed) {
    allocations_left = allowed;
    const WarpsmithError* error = warpsmith_program_run(program, &call);
    allocations_left = -1;
    if (error == nullptr) break;
    ASSERT_EQ(code_of(error), "WS-C-002");
  }
  EXPECT_GT(allowed, 0);
  EXPECT_EQ(value, 6);
  warpsmith_device_free(cpu);
}

TEST_F(CInterface, AnImageDescribesItsLaunch) {
  parse("y = x * k");
  const WarpsmithDeclaration inputs[] = {{"x", "bf16[?,8]"}, {"k", "f32"}};
  const WarpsmithCompile compile{inputs, 2, "sm_90"};
  const WarpsmithImage* image = nullptr;
  ASSERT_EQ(code_of(warpsmith_program_compile(program, &compile, &image)), "");
  const Image expected = Program{"y = x * k"}.compile({{"x", "bf16[?,8]"}, {"k", "f32"}}, {.target = "sm_90"});
  ASSERT_EQ(image->cubin_bytes, expected.cubin.size());
  EXPECT_EQ(std::memcmp(image->cubin, expected.cubin.data(), image->cubin_bytes), 0);
  ASSERT_EQ(image->kernel_count, 1);
  EXPECT_EQ(image->kernels->block[0], expected.kernels[0].block.x);
  std::map<std::string, std::string> by_role;
  for (const WarpsmithParameter& each : std::span{image->kernels->parameters, image->kernels->parameter_count})
    by_role[each.role] = std::string{each.name} + " " + each.dtype + " " + each.formula;
  EXPECT_EQ(by_role["input"], "x bf16 (length(x,0))*(8)");
  EXPECT_EQ(by_role["number"], "k f32 ");
  warpsmith_image_free(image);
}

TEST_F(CInterface, CompilesToPtxForAGpuThatHasNoCubin) {
  WarpsmithProgram* parsed = nullptr;
  ASSERT_EQ(code_of(warpsmith_program_parse("y = x + 1", &parsed)), "");
  const WarpsmithDeclaration input{"x", "f32[?]"};
  const WarpsmithCompile compile{&input, 1, "sm_110"};
  const WarpsmithImage* image = nullptr;
  EXPECT_EQ(code_of(warpsmith_program_compile(parsed, &compile, &image)), "WS-ISA-001");
  ASSERT_EQ(code_of(warpsmith_program_compile_ptx(parsed, &compile, &image)), "");
  EXPECT_EQ(image->ptx, Program{"y = x + 1"}.compile({{"x", "f32[?]"}}, {"sm_110", Math::kExact, Emit::kPtx}).ptx);
  EXPECT_EQ(image->cubin_bytes, 0);
  EXPECT_EQ(image->kernel_count, 1);
  warpsmith_image_free(image);
  warpsmith_program_free(parsed);
}

TEST_F(CInterface, DescribesADevice) {
  WarpsmithDevice* emulator = nullptr;
  ASSERT_EQ(code_of(warpsmith_device_open("emulator", "sm_90", &emulator)), "");
  EXPECT_STREQ(warpsmith_device_description(emulator), "emulator (sm_90)");
  EXPECT_EQ(warpsmith_device_description(nullptr), nullptr);
  warpsmith_device_free(emulator);
}

TEST_F(CInterface, TakesTheCallersContextStreamAndGpuBuffers) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  test::use_fake_cuda();
  const Tensor table = Device::cuda().upload(Tensor::from<float>({2, 2}, {1, 2, 3, 4}));
  const Tensor ids = Device::cuda().upload(Tensor::from<int>({1}, {2}));
  WarpsmithDevice* gpu = nullptr;
  EXPECT_EQ(code_of(warpsmith_device_open_cuda(1, nullptr, &gpu)), "WS-GPU-003");
  void* stream = nullptr;
  test::enter_primary_context(0);
  test::call_cuda("cuStreamCreate", &stream, 1U);
  ASSERT_EQ(code_of(warpsmith_device_open_cuda(WARPSMITH_CURRENT_CONTEXT, nullptr, &gpu)), "");
  test::leave_context();
  WarpsmithDevice* bound = nullptr;
  ASSERT_EQ(code_of(warpsmith_device_on_stream(gpu, stream, &bound)), "");
  warpsmith_device_free(gpu);

  parse("y = gather(table, ids)");
  const WarpsmithTensor inputs[] = {{"table", "f32", table.data(), 2, kTwoByTwo, nullptr, true},
                                    {"ids", "i32", ids.data(), 1, kOne, nullptr, true}};
  EXPECT_EQ(run({.inputs = inputs, .input_count = 2, .device = bound}), "");
  EXPECT_EQ(code_of(warpsmith_device_synchronize(bound)), "WS-GATHER-001");
  warpsmith_device_free(bound);
}

}  // namespace
}  // namespace warpsmith

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (warpsmith::allocations_left == 0) throw std::bad_alloc{};
  if (warpsmith::allocations_left > 0) --warpsmith::allocations_left;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif
