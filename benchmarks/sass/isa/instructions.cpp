// The cost of each operation on one instruction, averaged over the corpus as ptxas 13 compiles it for the default
// target.
#include <benchmark/benchmark.h>

#include "corpus/corpus.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"

namespace warpsmith::sass {
namespace {

struct Sample {
  Word word;
  Instruction instruction;
  std::string text;
};

struct Corpus {
  const Target& target = default_target();
  std::vector<Kernel> kernels;
  std::vector<Sample> samples;

  Corpus() {
    for (const std::string& path : corpus::cubin_paths(target.name)) {
      for (Kernel& kernel : read_kernels(read_file(path).bytes)) kernels.push_back(std::move(kernel));
    }
    for (const Kernel& kernel : kernels) {
      for (const Word word : without_padding(target, kernel.code)) {
        const Instruction instruction = decode(target, word).value();
        samples.push_back({word, instruction, print(target, instruction, {.hidden_fields = true})});
      }
    }
  }
};

template <typename Pass>
void add_pass(const char* name, const Corpus& all, Pass pass) {
  benchmark::RegisterBenchmark(name, [&all, pass](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) pass();
    state.counters["per_instruction"] = {static_cast<double>(all.samples.size()),
                                         benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  })->Unit(benchmark::kMillisecond);
}

template <typename Operation>
void add_operation(const char* name, const Corpus& all, Operation operation) {
  add_pass(name, all, [&all, operation] {
    for (const Sample& sample : all.samples) benchmark::DoNotOptimize(operation(sample));
  });
}

void run_all() {
  const Corpus all;
  std::string text;
  add_operation("encode", all, [&](const Sample& one) { return encode(all.target, one.instruction); });
  add_operation("decode", all, [&](const Sample& one) { return decode(all.target, one.word); });
  add_operation("footprint", all, [&](const Sample& one) { return footprint(all.target, one.instruction); });
  add_operation("parse", all, [&](const Sample& one) { return parse(all.target, one.text); });
  add_operation("print", all, [&](const Sample& one) {
    text.clear();
    print_to(text, all.target, one.instruction, {.hidden_fields = true});
    return text.size();
  });
  add_pass("check", all, [&] {
    for (const Kernel& kernel : all.kernels) benchmark::DoNotOptimize(check(kernel));
  });
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace warpsmith::sass

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  warpsmith::sass::run_all();
}
