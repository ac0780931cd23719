// One run of a Matmul, with the arguments filled in, which all its threads and methods share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/operands.h"
#include "cpu/run.h"

namespace warpsmith::cpu {

// The right operands, one for each row of the product.
struct RightOperands {
  RightOperands(const ops::Loop& loop, const ops::Matmul& matmul, const ops::LoopArguments& arguments);

  const std::byte* of_row(std::int64_t row) const { return first.data + starts.offset(row, 0) * size_of(first.dtype); }

  Matrix first;
  Walk starts;
};

struct MatmulRun {
  MatmulRun(const Run& of, const ops::Matmul& product, const std::byte* packed_right);

  // Rows that share a right operand make one matrix, even across the batch.
  Extent group() const { return {right.starts.repeated_rows(), right.first.columns}; }
  // How many the two operands have in all, counting a left one again for each matrix that shares it.
  double operand_values() const;

  const Run& run;
  const ops::Matmul& matmul;
  LeftOperand left;
  RightOperands right;
  const std::byte* packed;
};

// The method for matrices so small, narrow or shallow that copying them would cost more than it saves.
bool suits_chains_in_place(const MatmulRun& matmul);
void run_chains_in_place(const MatmulRun& matmul, int threads);

// The method for a row or a few, where the time goes in reading the right operand.
bool suits_thin_product(const MatmulRun& matmul);
void run_thin_product(const MatmulRun& matmul, int threads);

// The method for all the rest, which copies one operand to panels.
void run_panel_product(const MatmulRun& matmul, int threads);

}  // namespace warpsmith::cpu
