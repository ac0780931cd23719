// The CPU back end: compile an ops::Loop once, then run it with any arguments.
//
// The bits are those of numeric/scalar.h at every vector width and thread count, whatever the caller's float mode.
// Math::kFast is the same as Math::kExact here.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/jit_use.h"
#include "core/tensor.h"
#include "cpu/memo.h"
#include "cpu/vector_width.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

// Those that this machine can run, the fastest first. The last is kPortable.
std::span<const VectorWidth> vector_widths();
inline VectorWidth best_vector_width() { return vector_widths().front(); }

constexpr bool has_jit(VectorWidth width) { return width == VectorWidth::kAvx2 || width == VectorWidth::kAvx512; }

// "portable", "neon", "avx2" or "avx512".
std::string_view name_of(VectorWidth width);

// The right operand of a matrix product, as it lies in memory: `depth` by `columns`, with strides in elements.
struct Matrix {
  const std::byte* data = nullptr;
  DType dtype = DType::kF32;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::int64_t depth_stride = 0;
  std::int64_t column_stride = 0;

  auto operator<=>(const Matrix&) const = default;
};

// A copy of a matrix in the order that products read it. It keeps the storage type, and so about the size. The layout
// is the same for every kernel and vector width: pack once for each distinct Matrix.
class PackedMatrix {
 public:
  using Allocate = std::function<Tensor(DType, Shape)>;

  PackedMatrix(const Matrix& matrix, int threads, const Allocate& allocate = Tensor::uninitialized);

  const Tensor& panels() const { return panels_; }

 private:
  Tensor panels_;
};

// Cheap to copy, and safe to run from many threads at once.
class Kernel {
 public:
  // The width must be one of vector_widths().
  explicit Kernel(const ops::Loop& loop, VectorWidth width = best_vector_width(), JitUse jit = JitUse::kAuto);

  // The `b` of the loop's Matmul, if it has one that is the same for the whole batch and is worth packing.
  std::optional<Matrix> packable_operand(const ops::LoopArguments& arguments) const;

  // Uses at most `threads` threads; zero means default_thread_count(). `packed`, if given, was made from
  // packable_operand(arguments), and is read in its place: that operand's buffer may then be null.
  void run(const ops::LoopArguments& arguments, int threads, const PackedMatrix* packed = nullptr,
           Memo* memo = nullptr) const;

 private:
  struct Compiled;
  struct CompiledCall;

  // One of these is null.
  std::shared_ptr<const Compiled> compiled_;
  std::shared_ptr<const CompiledCall> call_;
};

}  // namespace warpsmith::cpu
