// Text to cubin for a program that is new each time, beside nvJitLink taking the same kernel from PTX.
// `times_faster` is the ratio of the two medians. The rounds alternate, so both meet the same machine.
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "core/fail.h"
#include "support/tools.h"
#include "warpsmith/warpsmith.h"

namespace warpsmith {
namespace {

// What we compile, in CUDA: 128 bits a load and store, a tail, and a path for unaligned data. The threshold changes
// for each compilation, so that nobody's cache can help.
constexpr std::string_view kOurText = "y = relu2(x - {}.0)";
constexpr std::string_view kCudaText = R"(
#include <cuda_bf16.h>
__device__ float round_bf16(float x) { return __bfloat162float(__float2bfloat16(x)); }
__device__ float relu2(float x) { x -= 1.5f; float r = round_bf16(x <= 0 ? 0 : x); return round_bf16(r * r); }
extern "C" __global__ void kernel(const float* x, float* y, long long n) {
  for (long long i = (blockIdx.x * 256LL + threadIdx.x) * 4; i < n; i += gridDim.x * 1024LL) {
    if (i + 4 <= n && ((size_t)x | (size_t)y) % 16 == 0) {
      float4 v = *(const float4*)(x + i);
      *(float4*)(y + i) = make_float4(relu2(v.x), relu2(v.y), relu2(v.z), relu2(v.w));
    } else {
#pragma unroll 1
      for (long long j = i; j < i + 4 && j < n; ++j) y[j] = relu2(x[j]);
    }
  }
})";

std::string ptx_from_nvcc() {
  const test::Scratch scratch;
  write_file(scratch.path("kernel.cu"), kCudaText);
  test::run_tool(test::Tool::kNvcc,
                 {"-ptx", "-arch=compute_80", scratch.path("kernel.cu"), "-o", scratch.path("kernel.ptx")});
  return read_text_file(scratch.path("kernel.ptx"));
}

std::string with_threshold(std::string ptx, int threshold) {
  const std::string bits = strf("0f{:08X}", std::bit_cast<std::uint32_t>(static_cast<float>(-threshold)));
  constexpr std::string_view kMinusOneAndAHalf = "0fBFC00000";
  WS_CHECK(ptx.find(kMinusOneAndAHalf) != std::string::npos);
  for (std::size_t at = 0; (at = ptx.find(kMinusOneAndAHalf, at)) != std::string::npos;)
    ptx.replace(at, bits.size(), bits);
  return ptx;
}

class NvJitLink {
 public:
  NvJitLink() : library_{dlopen(NVJITLINK, RTLD_NOW)} { WS_CHECK(library_ != nullptr); }

  Bytes compile(const std::string& ptx, std::string_view target) const {
    constexpr int kInputIsPtx = 2;
    const std::string architecture = strf("-arch={}", target);
    std::array options{architecture.c_str(), "-no-cache"};
    void* handle = nullptr;
    call("nvJitLinkCreate", &handle, static_cast<std::uint32_t>(options.size()), options.data());
    call("nvJitLinkAddData", handle, kInputIsPtx, ptx.c_str(), ptx.size() + 1, "kernel.ptx");
    call("nvJitLinkComplete", handle);
    std::size_t size = 0;
    call("nvJitLinkGetLinkedCubinSize", handle, &size);
    Bytes cubin(size);
    call("nvJitLinkGetLinkedCubin", handle, cubin.data());
    call("nvJitLinkDestroy", &handle);
    return cubin;
  }

 private:
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    WS_CHECK(reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name))(arguments...) == 0);
  }

  void* library_;
};

template <typename Work>
double microseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  benchmark::DoNotOptimize(work());
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}.count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void relu2_to_cubin(benchmark::State& state, std::string_view target) {
  constexpr int kOursForEachOfTheirs = 100;
  const NvJitLink peer;
  const std::string ptx = ptx_from_nvcc();
  std::vector<double> ours;
  std::vector<double> theirs;
  int threshold = 1;
  for ([[maybe_unused]] auto round : state) {
    const std::string new_ptx = with_threshold(ptx, ++threshold);
    theirs.push_back(microseconds_of([&] { return peer.compile(new_ptx, target); }));
    for (int i = 0; i < kOursForEachOfTheirs; ++i) {
      const std::string text = strf(kOurText, ++threshold);
      ours.push_back(microseconds_of([&] { return Program{text}.compile({{"x", "f32[?]"}}, {.target = target}); }));
    }
  }
  state.counters["ours_us"] = median(ours);
  state.counters["nvjitlink_us"] = median(theirs);
  state.counters["times_faster"] = median(theirs) / median(ours);
}
BENCHMARK_CAPTURE(relu2_to_cubin, sm_86, "sm_86")->Iterations(50)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(relu2_to_cubin, sm_90, "sm_90")->Iterations(50)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace warpsmith

BENCHMARK_MAIN();
