#include "cpu/matmul_run.h"

#include <span>

namespace warpsmith::cpu {
namespace {

LeftOperand left_operand(const Run& run, const ops::Matmul& matmul) {
  const std::span<const ops::Size> extents = run.loop.extents;
  const ops::Access& a = matmul.a;
  LeftOperand left{run.arguments.buffers[a.buffer], run.loop.buffers[a.buffer].dtype, Walk(run.value(a.offset), 1, 0),
                   run.value(a.strides.back())};
  left.rows.add_outer_axes(extents.first(extents.size() - 1), a.strides, run.arguments.sizes);
  return left;
}

}  // namespace

RightOperands::RightOperands(const ops::Loop& loop, const ops::Matmul& matmul, const ops::LoopArguments& arguments)
    : starts(0, 1, 0) {
  const std::span<const std::int64_t> sizes = arguments.sizes;
  const std::span<const ops::Size> extents = loop.extents;
  const std::size_t batch_axes = extents.size() - 2;
  const DType dtype = loop.buffers[matmul.b.buffer].dtype;
  const std::byte* buffer = arguments.buffers[matmul.b.buffer];
  first = {.data = buffer == nullptr ? nullptr : buffer + matmul.b.offset.value(sizes) * size_of(dtype),
           .dtype = dtype,
           .depth = matmul.depth.value(sizes),
           .columns = extents.back().value(sizes),
           .depth_stride = matmul.b.strides[batch_axes].value(sizes),
           .column_stride = matmul.b.strides.back().value(sizes)};
  starts.add_outer_axis(extents[batch_axes].value(sizes), 0);
  starts.add_outer_axes(extents.first(batch_axes), matmul.b.strides, sizes);
}

MatmulRun::MatmulRun(const Run& of, const ops::Matmul& product, const std::byte* packed_right)
    : run(of),
      matmul(product),
      left(left_operand(of, product)),
      right(of.loop, product, of.arguments),
      packed(packed_right) {}

double MatmulRun::operand_values() const {
  const auto rows = static_cast<double>(run.whole.rows);
  const double columns = rows / static_cast<double>(group().rows) * static_cast<double>(run.whole.columns);
  return (rows + columns) * static_cast<double>(right.first.depth);
}

}  // namespace warpsmith::cpu
