// What a run costs once its kernel is cached, on an array so small that the arithmetic is nothing.
#include <benchmark/benchmark.h>

#include "runtime/program.h"

namespace warpsmith {
namespace {

Tensor small_array() { return Tensor::zeros(DType::kF32, {16}); }

void cached_call(benchmark::State& state, const RunOptions& options) {
  const Program program{"y = a + b"};
  const Inputs inputs{{"a", small_array()}, {"b", small_array()}};
  while (state.KeepRunning()) benchmark::DoNotOptimize(program.run(inputs, options));
}
BENCHMARK_CAPTURE(cached_call, new_output, RunOptions{});
BENCHMARK_CAPTURE(cached_call, callers_output, RunOptions{.out = {{"y", small_array()}}});

}  // namespace
}  // namespace warpsmith

BENCHMARK_MAIN();
