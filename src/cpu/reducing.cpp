// The interpreter's steps that reduce. Where a row is several blocks, each leaves partial results, which are combined
// at the end of the pass.
#include <algorithm>

#include "cpu/interpreter.h"
#include "numeric/reductions.h"

namespace warpsmith::cpu {
namespace {

bool goes_by_tiles(const BlockStep& step) {
  return step.action == Action::kReduce && numeric::is_ordered(step.reduction, step.type);
}

}  // namespace

// Calls reduce_some(column, extent, out) for rows that start so far into the block. If the block is part of one row,
// they may be its tiles.
template <typename ReduceSome>
void Interpreter::reduce_block(const BlockStep& step, const Block& block, ReduceSome reduce_some) const {
  std::byte* out = slot_of(step);
  if (blocks_per_row_ == 1 || block.columns <= kSumTile || !goes_by_tiles(step)) {
    reduce_some(0, Extent{block.rows, block.columns}, out);
    return keep_partials(step, block, 1);
  }
  const std::int64_t tiles = block.columns / kSumTile, rest = block.columns % kSumTile;
  reduce_some(0, Extent{tiles, kSumTile}, out);
  if (rest > 0) reduce_some(tiles * kSumTile, Extent{1, rest}, out + tiles * step.size);
  keep_partials(step, block, divide_up(block.columns, kSumTile));
}

Operand Interpreter::reduce(const BlockStep& step, const Block& block, std::byte* out) {
  if (is_tuple(step)) {
    const Tuple<std::byte*> parts{out, address(step.second_part)};
    if (step.action == Action::kArgmax) {
      argmax(step, block, parts);
    } else {
      const Tuple<const std::byte*> values{results_[step.inputs[0]].data, results_[step.inputs[1]].data};
      schedule_.tuples[step.item].reduce({values, block.rows, block.columns, block.columns}, parts);
    }
    keep_partials(step, block, 1);
    return {out};
  }
  RowStarts starts;
  if (!reduces_in_place(step)) {
    starts = {results_[step.inputs[0]].data, block.columns};
  } else if (const Walk& walk = run_.walks[step.access]; const auto pitch = walk.row_pitch(block)) {
    starts = {buffer(step) + walk.offset(block.row, block.column) * step.size, *pitch};
  } else {
    walk.row_offsets(block, offsets());
    starts = {buffer(step), 0, offsets()};
  }
  reduce_block(step, block, [&](std::int64_t column, Extent extent, std::byte* to) {
    const RowStarts some = block.rows == 1 ? RowStarts{starts.first + column * step.size, extent.columns} : starts;
    step.reducer.reduce_in_place(some, extent.rows, extent.columns, to);
  });
  return {out};
}

void Interpreter::finish_reduction(const Stream& stream, const Block& block) {
  const BlockStep& step = schedule_.steps[stream.step];
  reduce_block(step, block, [&](std::int64_t column, Extent extent, std::byte* to) {
    std::byte* folded = address(step.folded) + column / kGroup * schedule_.mode.vector_bytes;
    step.reducer.finish(folded, extent.rows, folded_vectors(stream, extent.columns), to);
  });
  results_[stream.step] = {slot_of(step)};
}

void Interpreter::argmax(const BlockStep& step, const Block& block, Tuple<std::byte*> out) {
  locate({StreamKind::kIn, step.inputs[0]}, block, {table(), 1, block.rows});
  auto* positions = reinterpret_cast<std::int32_t*>(offsets());
  run_.routines.argmax(step.reduction, step.type).along_rows(table(), block.rows, block.columns, out[0], positions);
  const Walk& index = run_.walks[step.access];
  const int size = schedule_.tuples[step.item].size(1);
  const std::int64_t alike = index.has_one_row() ? block.rows : 1;
  for (std::int64_t row = 0; row < block.rows; row += alike) {
    write_indices(positions + row, alike, index.offset(block.row + row, block.column), size, out[1] + row * size);
  }
}

std::int64_t Interpreter::partials_per_row(const BlockStep& step) const {
  return goes_by_tiles(step) ? divide_up(run_.whole.columns, kSumTile) : blocks_per_row_;
}

std::byte* Interpreter::partials_of(const BlockStep& step, int part) const {
  return leader_->address(step.partials[part]);
}

// The step's slots hold `count` results for each row of the block.
void Interpreter::keep_partials(const BlockStep& step, const Block& block, std::int64_t count) const {
  for (int part = 0; part < (is_tuple(step) ? 2 : 1); ++part) {
    const int size = part == 0 ? step.size : schedule_.tuples[step.item].size(part);
    std::byte* results = address(part == 0 ? step.slot : step.second_part);
    if (blocks_per_row_ == 1) {
      zero_padded(results, block.rows, size);
      continue;
    }
    const std::int64_t before = goes_by_tiles(step) ? block.column / kSumTile : block_in_row_;
    for (std::int64_t row = 0; row < block.rows; ++row) offsets()[row] = row * partials_per_row(step) + before;
    scatter(results, {offsets(), block.rows, count}, size, partials_of(step, part));
  }
}

void Interpreter::combine_partials(const Pass& pass, std::int64_t rows) const {
  for (const int id : pass.reductions) {
    const BlockStep& step = schedule_.steps[id];
    const std::int64_t count = partials_per_row(step);
    if (is_tuple(step)) {
      const TupleReducer& reducer = schedule_.tuples[step.item];
      reducer.reduce({{partials_of(step, 0), partials_of(step, 1)}, rows, count, count},
                     {address(step.slot), address(step.second_part)});
      zero_padded(address(step.second_part), rows, reducer.size(1));
    } else {
      step.reducer.reduce(partials_of(step, 0), rows, count, address(step.slot));
    }
    zero_padded(address(step.slot), rows, step.size);
  }
}

}  // namespace warpsmith::cpu
