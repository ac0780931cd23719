// What the files of the reference share. Every tensor here is row-major, and holds a value in its storage type.
#pragma once

#include <span>

#include "core/cancellation.h"
#include "core/tensor.h"
#include "numeric/scalar.h"
#include "ops/graph/graph.h"

namespace warpsmith::ops::reference {

// For each step of a loop over Scalars. A point at every step would slow the reference by a quarter.
inline void allow_cancelling(std::int64_t step) {
  constexpr std::int64_t kSteps = 256;
  constexpr std::int64_t kOperationsPerScalar = 32;
  if (step % kSteps == 0) cancellation_point(kSteps * kOperationsPerScalar);
}

inline Scalar element(const Tensor& tensor, std::int64_t index) {
  return numeric::load(tensor.dtype(), tensor.data() + index * size_of(tensor.dtype()));
}

template <typename Compute>
Tensor tabulate(DType storage, const Shape& shape, Compute compute) {
  Tensor result = Tensor::uninitialized(storage, shape);
  for (std::int64_t index = 0; index < result.size(); ++index) {
    allow_cancelling(index);
    numeric::store(storage, compute(index), result.data() + index * size_of(storage));
  }
  return result;
}

// Bit for bit if the type stays.
Tensor stored_as(const Tensor& tensor, DType storage);
Tensor repeated_to(const Tensor& tensor, const Shape& shape);
Tensor permuted(const Tensor& tensor, std::span<const std::size_t> axes);

Tensor gather(const kind::Gather& how, const Gather& site, const Shape& shape, const Tensor& table, const Tensor& ids);

Tensor matmul(const kind::Matmul& how, DType type, const Shape& shape, const Tensor& left, const Tensor& right);

Tensor convolution(const kind::Convolution& how, const Shape& shape, const Tensor& image, const Tensor& weight);

Tensor call(const kind::Call& call, DType storage, const Shape& shape, std::span<const Tensor> operands);

// Each fills in the result with this number. The tensors have only their core axes.
void evaluate(const numeric::Scan& scan, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Sort& sort, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Search& search, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Scatter& scatter, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Compress& compress, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Attention& attention, std::span<const Tensor> operands, int number, Tensor& result);
void evaluate(const numeric::Philox& philox, std::span<const Tensor> operands, int number, Tensor& result);
// The second operand is the pool, written out.
inline void evaluate(const numeric::Pool& /*pool*/, std::span<const Tensor> operands, int /*number*/, Tensor& result) {
  result.copy_from(operands[1]);
}

}  // namespace warpsmith::ops::reference
