// Loops that have a product. Each thread computes a tile of it and runs the loop's steps on that tile at once, so the
// product itself never goes to memory.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "cpu/interpreter.h"
#include "cpu/kernel.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

// Null unless the loop does nothing but store the product.
template <typename T>
Rows<T> plain_output(const Run& run) {
  const ops::Loop& loop = run.loop;
  if (loop.nodes.size() != 1 || loop.stores.size() != 1) return {};
  const ops::Access& access = loop.stores[0].access;
  const bool is_dense = run.whole.columns == 1 || run.value(access.strides.back()) == 1;
  if (size_of(loop.buffers[access.buffer].dtype) != sizeof(T) || !is_dense) return {};
  Walk walk(run.value(access.offset), run.whole.columns, 1);
  walk.add_outer_axes(std::span(loop.extents).first(loop.extents.size() - 1), access.strides, run.arguments.sizes);
  const std::optional<std::int64_t> pitch = walk.row_pitch({.rows = run.whole.rows});
  if (!pitch) return {};
  return {reinterpret_cast<T*>(run.arguments.buffers[access.buffer]) + walk.offset(0, 0), *pitch};
}

// The right operand, if the whole batch has the same one.
std::optional<Matrix> shared_right_operand(const ops::Loop& loop, const ops::Matmul& matmul,
                                           const ops::LoopArguments& arguments);

// `packed` is null, or has every strip of the shared right operand.
void run_matmul(const Run& run, const ops::Matmul& matmul, const std::byte* packed, int threads);

}  // namespace warpsmith::cpu
