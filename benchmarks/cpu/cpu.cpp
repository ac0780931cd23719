// The CPU back end on every core, with outputs preallocated.
//
// Work that memory limits is timed in turn with a threaded memcpy of 128 MiB, and `of_copy` is the ratio of their
// best bandwidths, counting the bytes read and the bytes written.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/thread_pool.h"
#include "ops/samples.h"
#include "runtime/program.h"

namespace warpsmith {
namespace {

struct Argument {
  const char* name;
  Shape shape;
  DType dtype = DType::kF32;
  bool is_constant = false;
};

// Real values in real pages, without drawing a random number for each.
Tensor filled(const Argument& argument) {
  constexpr std::int64_t kPeriod = 4099;
  const std::int64_t count = element_count(argument.shape);
  const Tensor sample = ops::ordinary_sample(argument.dtype, {kPeriod}, 1);
  const Tensor repeated = sample.restrided({count / kPeriod + 1, kPeriod}, {0, 1}).clone();
  return repeated.restrided(argument.shape, row_major_strides(argument.shape));
}

class Call {
 public:
  Call(const char* text, const std::vector<Argument>& arguments) : program_(text) {
    for (const Argument& argument : arguments) {
      const Tensor tensor = filled(argument);
      inputs_.emplace(argument.name, argument.is_constant ? Input{constant(tensor)} : Input{tensor});
      bytes_ += static_cast<double>(tensor.size_bytes());
    }
    options_.out = program_.run(inputs_, options_);
    for (const auto& [name, tensor] : options_.out) bytes_ += static_cast<double>(tensor.size_bytes());
  }

  void operator()() const { program_.run(inputs_, options_); }
  double bytes() const { return bytes_; }

 private:
  Program program_;
  Inputs inputs_;
  RunOptions options_{.device = Device::cpu()};
  double bytes_ = 0;
};

template <typename Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void threaded_copy(const Tensor& from, const Tensor& to) {
  const int threads = default_thread_count();
  parallel_for(threads, threads, [&](std::int64_t part) {
    const std::size_t begin = from.size_bytes() * part / threads;
    std::memcpy(to.data() + begin, from.data() + begin, from.size_bytes() * (part + 1) / threads - begin);
  });
}

void bandwidth(benchmark::State& state, const char* text, const std::vector<Argument>& arguments) {
  const Call call(text, arguments);
  const Tensor from = filled({"from", {1 << 25}});
  const Tensor to = from.clone();
  double ours = 0;
  double copy = 0;
  while (state.KeepRunning()) {
    copy = std::max(copy, 2 * static_cast<double>(from.size_bytes()) / seconds_for([&] { threaded_copy(from, to); }));
    const double seconds = seconds_for(call);
    ours = std::max(ours, call.bytes() / seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["GB/s"] = ours / 1e9;
  state.counters["copy_GB/s"] = copy / 1e9;
  state.counters["of_copy"] = ours / copy;
}

void arithmetic(benchmark::State& state, const char* text, const std::vector<Argument>& arguments, double operations) {
  const Call call(text, arguments);
  double best = 0;
  while (state.KeepRunning()) best = std::max(best, operations / seconds_for(call));
  state.counters["GFLOP/s"] = best / 1e9;
}

void latency(benchmark::State& state, const char* text, const std::vector<Argument>& arguments) {
  const Call call(text, arguments);
  while (state.KeepRunning()) call();
}

void add_bandwidth(const char* name, const char* text, const std::vector<Argument>& arguments) {
  benchmark::RegisterBenchmark(name, bandwidth, text, arguments)
      ->Iterations(20)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void add_arithmetic(const char* name, const char* text, const std::vector<Argument>& arguments, double products) {
  benchmark::RegisterBenchmark(name, arithmetic, text, arguments, 2 * products)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

void add_benchmarks() {
  using enum DType;
  const Shape matrix{32768, 1024};
  add_bandwidth("pointwise/multiply_add", "y = x * z + x", {{"x", {1 << 25}}, {"z", {1 << 25}}});
  add_bandwidth("pointwise/short_rows", "y = x * w + s", {{"x", {1 << 23, 3}}, {"w", {3}}, {"s", {1 << 23, 1}}});
  add_bandwidth("pointwise/transposed", "y = transpose(x, 0, 1) + 1", {{"x", {4096, 4096}}});
  add_bandwidth("pointwise/relu2_bf16", "y: bf16 = relu2(x)", {{"x", matrix, kBF16}});
  add_bandwidth("rows/sum", "y = sum(x)", {{"x", matrix}});
  add_bandwidth("rows/narrow_sum", "y = sum(x)", {{"x", {1 << 22, 8}}});
  add_bandwidth("rows/argmax", "y = argmax(x)", {{"x", matrix}});
  add_bandwidth("rows/softmax", "let e = exp(x - max(x)); y = e / sum(e)", {{"x", matrix}});
  add_bandwidth("rows/rms_norm", "y = x * rsqrt(sum(square(x)) / 1024 + 1e-5) * w", {{"x", matrix}, {"w", {1024}}});

  add_bandwidth("one_row/matmul_f32_constant", "y = matmul(x, w)", {{"x", {1, 768}}, {"w", {768, 50257}, kF32, true}});
  add_bandwidth("one_row/linear_bf16_constant", "y = linear(x, w)",
                {{"x", {1, 576}}, {"w", {1 << 17, 576}, kBF16, true}});
  add_bandwidth("one_row/matmul_f32", "y = matmul(x, w)", {{"x", {1, 768}}, {"w", {768, 50257}}});
  add_bandwidth("one_row/linear_bf16", "y = linear(x, w)", {{"x", {1, 576}}, {"w", {1 << 17, 576}, kBF16}});

  add_arithmetic("matmul/256", "y = matmul(a, b)", {{"a", {256, 256}}, {"b", {256, 256}}}, 0x1p24);
  add_arithmetic("matmul/1024", "y = matmul(a, b)", {{"a", {1024, 1024}}, {"b", {1024, 1024}}}, 0x1p30);
  add_arithmetic("conv2d/3x3", "y = conv2d(x, w, 1, 1)", {{"x", {1, 64, 56, 56}}, {"w", {64, 64, 3, 3}}},
                 64.0 * 64 * 9 * 56 * 56);

  benchmark::RegisterBenchmark("small/multiply_add", latency, "y = x * z + x",
                               std::vector<Argument>{{"x", {576}}, {"z", {576}}});
  benchmark::RegisterBenchmark("small/attention_scores", latency, "y = linear(q, k)",
                               std::vector<Argument>{{"q", {1, 64}}, {"k", {90, 64}}});
}

}  // namespace
}  // namespace warpsmith

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  warpsmith::add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
}
