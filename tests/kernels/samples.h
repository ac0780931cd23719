// Seeded inputs for the kernel tests.
#pragma once

#include <cstdint>

#include "core/tensor.h"

namespace warpsmith::kernels::harness {

// Floats between -4 and 4, or integers large enough that their sums wrap.
Tensor ordinary(DType dtype, const Shape& shape, std::uint64_t seed = 1);

// Every bit pattern is as likely as any other.
Tensor any_bits(DType dtype, const Shape& shape, std::uint64_t seed = 1);

// The values at which operations on f32, f64, i32, i64 or bool change their behaviour, and their neighbours.
Tensor edge_values(DType dtype);

// A copy of a row-major tensor that starts one element past an aligned address.
Tensor unaligned(const Tensor& tensor);

}  // namespace warpsmith::kernels::harness
