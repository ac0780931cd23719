// The interpreter's side of a sweep: it finds each row of each stream, calls the code, and finishes what that leaves.
#include <span>
#include <utility>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {
namespace {

// Enough to cover the time that memory takes to answer.
constexpr std::int64_t kBytesAhead = 2048;

}  // namespace

void Interpreter::run_sweep(const Sweep& sweep, const Block& block) {
  const Extent extent = schedule_.mode.whole_rows ? Extent{block.rows, block.columns} : Extent{1, block.count()};
  locate_streams(sweep, block, {table(), std::ssize(sweep.streams), extent.rows});
  sweep.code(table(), extent.rows, extent.columns, memory_ + layout_.frame);
  finish_sweep(sweep, block);
}

void Interpreter::begin(const Block& rows, Interpreter& behind) {
  const std::span passes(schedule_.passes.begin(), schedule_.passes.end() - 1);
  const bool overlaps = behind.begun_ && behind.begun_->rows == rows.rows;
  if (!overlaps) behind.end();
  for (const Pass& pass : passes.first(passes.size() - (overlaps ? 1 : 0))) run_pass(pass, rows);
  begun_ = rows;
  if (!overlaps) return;

  const Block earlier = *std::exchange(behind.begun_, std::nullopt);
  const Sweep& ours = run_up_to_sweep(passes.back(), rows);
  const Sweep& theirs = behind.run_up_to_sweep(schedule_.passes.back(), earlier);
  const std::int64_t streams = std::ssize(schedule_.overlap->streams);
  locate_streams(ours, rows, {table(), streams, rows.rows});
  behind.locate_streams(theirs, earlier, {table() + ours.streams.size(), streams, rows.rows});
  schedule_.overlap->code(table(), rows.rows, rows.columns, memory_ + layout_.frame);
  finish_sweep(ours, rows);
  behind.finish_sweep(theirs, earlier);
  behind.store_rows(earlier);
}

void Interpreter::end() {
  if (!begun_) return;
  run_pass(schedule_.passes.back(), *begun_);
  store_rows(*std::exchange(begun_, std::nullopt));
}

// The pass ends with a sweep, which is left to the caller.
const Sweep& Interpreter::run_up_to_sweep(const Pass& pass, const Block& rows) {
  block_in_row_ = 0;
  for (const int id : pass.row_steps) execute(id, {rows.row, rows.rows});
  for (const int id : std::span(pass.element_steps).first(pass.element_steps.size() - 1)) execute(id, rows);
  return schedule_.sweeps[schedule_.steps[pass.element_steps.back()].item];
}

void Interpreter::locate_streams(const Sweep& sweep, const Block& block, RowAddresses rows) {
  for (const Stream& stream : sweep.streams) {
    locate(stream, block, rows);
    ++rows.first;
  }
}

void Interpreter::finish_sweep(const Sweep& sweep, const Block& block) {
  for (const Stream& stream : sweep.streams) {
    const BlockStep& step = schedule_.steps[stream.step];
    if (stream.kind == StreamKind::kStore && !step.is_borrowed && dense_target(step, block) == slot_of(step))
      write(step, block, slot_of(step));
    if (stream.kind == StreamKind::kRunSums || stream.kind == StreamKind::kExtreme) finish_reduction(stream, block);
  }
}

// Where a sweep writes a store that is not borrowed: to its buffer after all if this block is dense there.
std::byte* Interpreter::dense_target(const BlockStep& store, const Block& block) const {
  std::byte* in_buffer = is_streamed(store, block) ? nullptr : destination(store, block);
  return in_buffer != nullptr ? in_buffer : slot_of(store);
}

std::int64_t Interpreter::folded_vectors(const Stream& stream, std::int64_t columns) const {
  return stream.kind == StreamKind::kExtreme ? 1 : round_up(columns, schedule_.mode.stride()) / kGroup;
}

void Interpreter::locate(const Stream& stream, const Block& block, RowAddresses rows) {
  const BlockStep& step = schedule_.steps[stream.step];
  const std::int64_t dense_pitch = block.columns * step.size;
  switch (stream.kind) {
    case StreamKind::kIn:
      return step.is_borrowed ? locate_borrowed(step, block, rows) : rows.fill(results_[stream.step].data, dense_pitch);
    case StreamKind::kRowValue:
      return rows.fill(results_[stream.step].data, results_[stream.step].repeats ? 0 : step.size);
    case StreamKind::kOut:
      results_[stream.step] = {slot_of(step)};
      return rows.fill(slot_of(step), dense_pitch);
    case StreamKind::kStore:
      return step.is_borrowed ? locate_in_place(step, block, rows) : rows.fill(dense_target(step, block), dense_pitch);
    case StreamKind::kRunSums:
    case StreamKind::kExtreme:
      return rows.fill(address(step.folded), folded_vectors(stream, block.columns) * schedule_.mode.vector_bytes);
    case StreamKind::kAhead:
      return locate_ahead(stream, block, rows);
  }
}

void Interpreter::locate_borrowed(const BlockStep& step, const Block& block, RowAddresses rows) const {
  if (step.action == Action::kIndex) {
    return rows.fill(index(step, {block.row, 1, block.column, block.columns}, slot_of(step)).data, 0);
  }
  step.has_spare ? locate_masked(step, block, rows) : locate_in_place(step, block, rows);
}

void Interpreter::locate_masked(const BlockStep& step, const Block& block, RowAddresses rows) const {
  const Mask& mask = run_.masks[step.access];
  const std::byte* first = buffer(step);
  std::int64_t* starts = offsets();
  run_.walks[step.access].row_offsets(block, starts);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    const Interval elements{starts[row], starts[row] + block.columns};
    if (mask.readable().contains(elements)) {
      rows[row] = first + elements.first * step.size;
    } else if (mask.excludes(elements) && mask.readable().length() >= block.columns) {
      rows[row] = first + mask.readable().first * step.size;  // Any values will do.
    } else {
      std::byte* copy = slot_of(step) + row * block.columns * step.size;
      read_masked_row(step, {block.row + row, 1, block.column, block.columns}, copy);
      rows[row] = copy;
    }
  }
}

void Interpreter::locate_in_place(const BlockStep& step, const Block& block, RowAddresses rows) const {
  if (step.action == Action::kProduct) {
    return rows.fill(first_product(step, block), product_.pitch * step.size);
  }
  const Walk& walk = run_.walks[step.access];
  const std::byte* first = buffer(step);
  const bool is_lookup = step.action == Action::kLookup;
  if (const std::optional<std::int64_t> pitch = is_lookup ? std::nullopt : walk.row_pitch(block)) {
    rows.fill(unchecked_offset(first, walk.offset(block.row, block.column) * step.size), *pitch * step.size);
  } else {
    is_lookup ? locate_table_rows(step, block) : walk.row_offsets(block, offsets());
    for (std::int64_t row = 0; row < block.rows; ++row) rows[row] = unchecked_offset(first, offsets()[row] * step.size);
  }
}

// The addresses need not be valid.
void Interpreter::locate_ahead(const Stream& stream, const Block& block, RowAddresses rows) const {
  const BlockStep& step = schedule_.steps[stream.step];
  const std::int64_t row_bytes = block.columns * step.size;
  locate_in_place(step, block, rows);
  std::int64_t rows_done = 0;
  std::int64_t bytes_ahead = kBytesAhead;
  if (step.action == Action::kLookup) {
    const std::int64_t rows_ahead = divide_up(kBytesAhead, row_bytes);
    for (; rows_done + rows_ahead < block.rows; ++rows_done) rows[rows_done] = rows[rows_done + rows_ahead];
    if (row_bytes < 2 * kBytesAhead) bytes_ahead = 0;
  } else if (stream.next_block) {
    const Walk& walk = run_.walks[step.access];
    bytes_ahead = (walk.offset(block.row + block.rows, 0) - walk.offset(block.row, 0)) * step.size;
  }
  for (std::int64_t row = rows_done; row < block.rows; ++row) rows[row] = unchecked_offset(rows[row], bytes_ahead);
}

}  // namespace warpsmith::cpu
