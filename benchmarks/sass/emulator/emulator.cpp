// Warp instructions a second on one thread, for kernels that nvcc compiled, with the checks on and off.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/launcher.h"

namespace warpsmith {
namespace {

struct Work {
  sass::Kernel kernel;
  LaunchShape shape;
  std::vector<Tensor> arguments;
};

sass::Kernel corpus_kernel(std::string_view name) {
  return sass::read_kernel(read_file(corpus::cubin_path(corpus::case_named(name).topic, "sm_86")).bytes, name);
}

Tensor ones(std::int64_t count) { return Tensor::from({count}, std::vector<float>(count, 1)); }

Tensor scrambled(std::int64_t count) {
  std::vector<std::int32_t> values(count);
  std::ranges::generate(values, std::mt19937{});
  return Tensor::from({count}, values);
}

template <typename T>
Tensor number(T value) {
  return Tensor::from<T>({}, {value});
}

Work matmul() {
  constexpr int kSide = 256;
  return {corpus_kernel("matmul_register_tiles"),
          {{kSide / 32, kSide / 32}, {64}},
          {ones(kSide * kSide), ones(kSide * kSide), ones(kSide * kSide), number(kSide), number(kSide), number(kSide)}};
}

Work softmax() {
  constexpr int kRows = 256;
  constexpr int kWidth = 1000;
  return {corpus_kernel("softmax"), {{kRows}, {32}}, {ones(kRows * kWidth), ones(kRows * kWidth), number(kWidth)}};
}

// Nearly all of its work is loads and stores of 128 bits.
Work scale() {
  constexpr int kQuads = 1 << 18;
  return {corpus_kernel("scale_float4"),
          {{kQuads / 256}, {256}},
          {ones(4 * kQuads), ones(4 * kQuads), number(2.0F), number(kQuads)}};
}

// Rows of 16 lanes, which read two tiles in shared memory.
Work tiles() {
  constexpr int kSide = 128;
  return {corpus_kernel("matmul_tiled"),
          {{kSide / 16, kSide / 16}, {16, 16}},
          {ones(kSide * kSide), ones(kSide * kSide), ones(kSide * kSide), number(kSide), number(kSide), number(kSide)}};
}

Work convolution() {
  constexpr int kSide = 256;
  return {corpus_kernel("convolve_3x3"),
          {{kSide / 16, kSide / 16}, {16, 16}},
          {ones(kSide * kSide), ones(kSide * kSide), ones(9), number(kSide), number(kSide)}};
}

// Each lane has a row of its own in shared memory.
Work transpose() {
  constexpr int kSide = 512;
  return {corpus_kernel("transpose_tiles"),
          {{kSide / 16, kSide / 16}, {16, 16}},
          {ones(kSide * kSide), ones(kSide * kSide), number(kSide), number(kSide)}};
}

// Half of each tree is the work of a part of a warp.
Work tree() {
  constexpr int kCount = 1 << 17;
  return {corpus_kernel("tree_sum"), {{kCount / 128}, {128}}, {ones(kCount), scrambled(kCount), number(kCount)}};
}

// Atomics on scattered words of shared memory.
Work histogram() {
  constexpr int kWords = 1 << 16;
  return {corpus_kernel("histogram_shared"), {{16}, {128}}, {ones(256), scrambled(kWords), number(4 * kWords)}};
}

// CUB's radix sort, which is nearly all scattered accesses to shared memory.
Work sort() {
  constexpr int kBlocks = 32;
  return {corpus_kernel("cub_block_sort"), {{kBlocks}, {128}}, {scrambled(kBlocks * 256)}};
}

// Lanes leave a loop one by one.
Work divergent() {
  constexpr int kCount = 1 << 13;
  return {corpus_kernel("greatest_divisor"),
          {{kCount / 128}, {128}},
          {ones(kCount), scrambled(kCount), ones(kCount), number(kCount)}};
}

// Two small blocks, so nearly all of its time is decoding and setting up.
Work tiny() {
  const corpus::Case& example = corpus::case_named("vector_add");
  return {corpus_kernel(example.kernel), example.shape, example.arguments()};
}

// The benchmark's argument says whether the checks are on. Each iteration decodes the kernel anew.
template <Work (*Make)()>
void emulate(benchmark::State& state) {
  const Work work = Make();
  const emulator::Options options{.checks = state.range() != 0, .threads = 1};
  double instructions = 0;
  for ([[maybe_unused]] auto iteration : state) {
    instructions +=
        static_cast<double>(test::emulate(work.kernel, work.shape, work.arguments, options).warp_instructions);
  }
  state.counters["warp_instructions"] = {instructions, benchmark::Counter::kIsRate};
}

void checks_off_and_on(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("checks")->DenseRange(0, 1)->Unit(benchmark::kMicrosecond);
}

BENCHMARK(emulate<matmul>)->Apply(checks_off_and_on);
BENCHMARK(emulate<softmax>)->Apply(checks_off_and_on);
BENCHMARK(emulate<scale>)->Apply(checks_off_and_on);
BENCHMARK(emulate<tiles>)->Apply(checks_off_and_on);
BENCHMARK(emulate<convolution>)->Apply(checks_off_and_on);
BENCHMARK(emulate<transpose>)->Apply(checks_off_and_on);
BENCHMARK(emulate<tree>)->Apply(checks_off_and_on);
BENCHMARK(emulate<histogram>)->Apply(checks_off_and_on);
BENCHMARK(emulate<sort>)->Apply(checks_off_and_on);
BENCHMARK(emulate<divergent>)->Apply(checks_off_and_on);
BENCHMARK(emulate<tiny>)->Apply(checks_off_and_on);

}  // namespace
}  // namespace warpsmith

BENCHMARK_MAIN();
