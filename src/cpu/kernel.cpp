#include "cpu/kernel.h"

#include <algorithm>
#include <vector>

#include "core/fail.h"
#include "cpu/algorithms/algorithms.h"
#include "cpu/columns.h"
#include "cpu/compiled_loop.h"
#include "cpu/convolution/convolution.h"
#include "cpu/interpreter.h"
#include "cpu/kept_run.h"
#include "cpu/operands.h"
#include "cpu/products.h"
#include "cpu/tiles.h"
#include "cpu/transposed.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace warpsmith::cpu {
namespace {

#if defined(__x86_64__)

// Everything that Highway's targets of these names may use. The builtin also asks whether the system saves the
// registers.
bool has_avx2() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  return f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
}

#endif

template <VectorWidth kWidth>
const Routines* table_of() {
  static const Routines table = [] {
    Routines made{};
    for (const auto add :
         {add_maps<kWidth>, add_reductions<kWidth>, add_sorts<kWidth>, add_products<kWidth>, add_convolutions<kWidth>})
      add(made);
    return made;
  }();
  return &table;
}

// Null if this machine cannot run them.
const Routines* routines_for(VectorWidth width) {
#if defined(__x86_64__)
  static const bool avx512 = has_avx512();  // A virtual machine takes many microseconds to answer.
  static const bool avx2 = has_avx2();
  if (width == VectorWidth::kAvx512 && avx512) return table_of<VectorWidth::kAvx512>();
  if (width == VectorWidth::kAvx2 && avx2) return table_of<VectorWidth::kAvx2>();
#elif defined(__aarch64__)
  if (width == VectorWidth::kNeon) return table_of<VectorWidth::kNeon>();
#endif
  return width == VectorWidth::kPortable ? table_of<VectorWidth::kPortable>() : nullptr;
}

void run_whole(const Run& run, int threads, const PackedMatrix* packed) {
  const ops::Loop& loop = run.loop;
  if (const auto* matmul = std::get_if<ops::Matmul>(&loop.product)) {
    run_matmul(run, *matmul, packed != nullptr ? packed->panels().data() : nullptr, threads);
  } else {
    run_rows(run, {0, run.whole.rows, 0, run.whole.columns}, threads);
  }
}

}  // namespace

std::span<const VectorWidth> vector_widths() {
  static const std::vector<VectorWidth> widths = [] {
    std::vector all{VectorWidth::kAvx512, VectorWidth::kAvx2, VectorWidth::kNeon, VectorWidth::kPortable};
    std::erase_if(all, [](VectorWidth width) { return routines_for(width) == nullptr; });
    return all;
  }();
  return widths;
}

std::string_view name_of(VectorWidth width) {
  switch (width) {
    case VectorWidth::kPortable:
      return "portable";
    case VectorWidth::kNeon:
      return "neon";
    case VectorWidth::kAvx2:
      return "avx2";
    case VectorWidth::kAvx512:
      return "avx512";
  }
  WS_UNREACHABLE();
}

PackedMatrix::PackedMatrix(const Matrix& matrix, int threads, const Allocate& allocate)
    : panels_(allocate(matrix.dtype, {divide_up(matrix.columns, kStripColumns), matrix.depth, kStripColumns})) {
  const std::int64_t strip_bytes = matrix.depth * kStripColumns * size_of(matrix.dtype);
  parallel_for(panels_.shape()[0], useful_threads(static_cast<double>(panels_.size()), threads),
               [&](std::int64_t strip) {
                 copy_strip(matrix, 0, matrix.depth, strip * kStripColumns, panels_.data() + strip * strip_bytes);
               });
}

struct Kernel::Compiled : CompiledLoop {
  Compiled(const ops::Loop& of, const CodeOptions& options)
      : CompiledLoop(of, options),
        transposed(TransposedLoop::make(loop, options)),
        columns(ColumnKernel::make(loop, options)),
        tiles(TileKernel::make(loop, options)),
        convolution(ConvolutionKernel::make(loop, options)) {}

  std::unique_ptr<const TransposedLoop> transposed;
  std::unique_ptr<const ColumnKernel> columns;
  std::unique_ptr<const TileKernel> tiles;
  std::unique_ptr<const ConvolutionKernel> convolution;
};

struct Kernel::CompiledCall {
  CompiledCall(ops::Loop of, const CodeOptions& options)
      : loop(std::move(of)),
        run(std::visit([&](const auto& algorithm) { return compile_call(algorithm, loop, options); },
                       loop.call.value().algorithm)) {}

  ops::Loop loop;
  CallKernel run;
};

Kernel::Kernel(const ops::Loop& loop, VectorWidth width, JitUse jit) {
  const Routines* routines = routines_for(width);
  WS_CHECK(routines != nullptr);
  const int jit_vector_bytes = !has_jit(width) ? 0 : width == VectorWidth::kAvx512 ? 64 : 32;
  const CodeOptions options{*routines, jit_vector_bytes, jit};
  if (loop.call) {
    call_ = std::make_shared<const CompiledCall>(loop, options);
  } else {
    compiled_ = std::make_shared<const Compiled>(loop, options);
  }
}

std::optional<Matrix> Kernel::packable_operand(const ops::LoopArguments& arguments) const {
  const auto* matmul = compiled_ ? std::get_if<ops::Matmul>(&compiled_->loop.product) : nullptr;
  const auto matrix = matmul != nullptr ? shared_right_operand(compiled_->loop, *matmul, arguments) : std::nullopt;
  // Packing must not swell it, by spelling out a broadcast or by adding over a quarter to fill the last strip.
  if (!matrix || matrix->depth_stride == 0 || matrix->column_stride == 0) return std::nullopt;
  return round_up(matrix->columns, kStripColumns) - matrix->columns <= matrix->columns / 4 ? matrix : std::nullopt;
}

void Kernel::run(const ops::LoopArguments& arguments, int threads, const PackedMatrix* packed, Memo* memo) const {
  const ops::Loop& loop = call_ ? call_->loop : compiled_->loop;
  if (loop.guard >= 0 && *reinterpret_cast<const std::uint64_t*>(arguments.buffers[loop.guard]) != 0) return;
  if (call_) return call_->run(arguments, threads);
  if (compiled_->columns && compiled_->columns->suits(arguments))
    return compiled_->columns->run(arguments, threads, memo);
  if (compiled_->tiles) return compiled_->tiles->run(arguments, threads);
  if (compiled_->convolution) return compiled_->convolution->run(arguments, threads);
  const CompiledLoop* code = compiled_.get();
  if (compiled_->transposed && compiled_->transposed->suits(arguments)) code = compiled_->transposed.get();
  if (memo == nullptr) return run_whole(code->prepare(arguments), threads, packed);
  KeptRun& kept = memo->get<KeptRun>(*code, arguments);
  const Run& run = kept.prepare();
  const bool has_product = !std::holds_alternative<std::monostate>(loop.product);
  has_product ? run_whole(run, threads, packed) : kept.run_rows({0, run.whole.rows, 0, run.whole.columns}, threads);
}

}  // namespace warpsmith::cpu
