// Instructions a second through `disasm` and `asm`, on the whole test corpus, and the time to write one small cubin.
#include "sass/listing/listing.h"

#include <benchmark/benchmark.h>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/isa/resources.h"

namespace warpsmith::sass {
namespace {

struct Workload {
  std::vector<FileContents> cubins;
  std::vector<std::string> listings;
  std::int64_t instructions = 0;
};

Workload workload(std::string_view target) {
  Workload work;
  for (const std::string& path : corpus::cubin_paths(target)) {
    const std::vector<Module> modules = read_modules(work.cubins.emplace_back(read_file(path)).bytes);
    work.listings.push_back(disassemble(modules));
    for (const Function& function : modules[0].functions) work.instructions += std::ssize(function.body.code);
  }
  return work;
}

// From the cubin's bytes to text.
void disasm(benchmark::State& state, std::string_view target) {
  const Workload work = workload(target);
  for ([[maybe_unused]] auto iteration : state) {
    for (const FileContents& cubin : work.cubins) benchmark::DoNotOptimize(disassemble(read_modules(cubin.bytes)));
  }
  state.SetItemsProcessed(state.iterations() * work.instructions);
}

// From text to the cubin's bytes. The checker shares a file's kernels among the cores.
void assemble_all(benchmark::State& state, std::string_view target, bool check) {
  const Workload work = workload(target);
  for ([[maybe_unused]] auto iteration : state) {
    for (const std::string& text : work.listings) benchmark::DoNotOptimize(assemble(text, {.check = check}));
  }
  state.SetItemsProcessed(state.iterations() * work.instructions);
}

void write_small_cubin(benchmark::State& state) {
  const std::vector<Kernel> kernels = read_kernels(read_file(corpus::cubin_path("elementwise", "sm_86")).bytes);
  Kernel kernel = kernels.front();
  kernel.code.resize(without_padding(*kernel.target, kernel.code).size());
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(write_cubin(kernel));
  state.counters["instructions"] = static_cast<double>(kernel.code.size());
}

BENCHMARK_CAPTURE(disasm, sm_86, "sm_86");
BENCHMARK_CAPTURE(disasm, sm_90, "sm_90");
BENCHMARK_CAPTURE(assemble_all, sm_86, "sm_86", true)->Name("asm/sm_86")->UseRealTime();
BENCHMARK_CAPTURE(assemble_all, sm_90, "sm_90", true)->Name("asm/sm_90")->UseRealTime();
BENCHMARK_CAPTURE(assemble_all, sm_86, "sm_86", false)->Name("asm_without_checker/sm_86");
BENCHMARK(write_small_cubin);

}  // namespace
}  // namespace warpsmith::sass

BENCHMARK_MAIN();
