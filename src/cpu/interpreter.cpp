#include "cpu/interpreter.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"

namespace warpsmith::cpu {

// The values that round a count up to whole groups mean nothing, but stale ones could be denormal and slow.
Operand Interpreter::zero_padded(std::byte* values, std::int64_t count, int size) {
  if (count % kGroup != 0) std::memset(values + count * size, 0, kGroup * size);
  return {values};
}

Interpreter::Interpreter(const Run& run, Extent block, const Interpreter* partner)
    : run_(run),
      schedule_(run.compiled != nullptr ? *run.compiled : run.schedule),
      block_(block),
      blocks_per_row_(schedule_.reduces() && !run.loop.tiled ? divide_up(run.whole.columns, block.columns) : 1),
      layout_(lay_out()),
      scratch_(partner != nullptr ? 0 : (schedule_.overlap ? 2 : 1) * layout_.bytes),
      memory_(partner != nullptr ? partner->memory_ + layout_.bytes : scratch_.bytes()),
      results_(schedule_.steps.size()) {
  for (const Pass& pass : schedule_.passes) steps_per_block_ += std::ssize(pass.element_steps);
  if (blocks_per_row_ > 1) {
    kept_.resize(schedule_.steps.size());
    for (const Pass& pass : schedule_.passes) {
      for (const int id : pass.kept) kept_[id].resize(blocks_per_row_);
    }
  }
  restart();
}

void Interpreter::restart() {
  for (const int id : schedule_.uniform_steps) {
    execute(id, {.columns = kGroup});
    results_[id].repeats = true;
  }
}

// Every array starts a cache line and has room to be written a stride past its end. Reading ahead runs into the next.
Interpreter::Layout Interpreter::lay_out() const {
  const auto padded = [](std::int64_t count) { return round_up(count + kLongestStride, kCacheLine); };
  const std::int64_t block_length = padded(block_.rows * block_.columns);
  const SweepMode& mode = schedule_.mode;
  const std::int64_t partials = blocks_per_row_ > 1 ? divide_up(run_.whole.columns, kSumTile) : 0;
  const std::int64_t folded =
      mode.whole_rows ? round_up(block_.columns, mode.stride()) / kGroup * (mode.vector_bytes / 4) : 0;
  Layout layout{.lengths = {padded(0), padded(block_.rows), block_length, block_length * blocks_per_row_,
                            padded(block_.rows * partials), padded(block_.rows * folded)}};
  for (int home = 0; home < kHomes; ++home) {
    layout.starts[home] = layout.bytes;
    layout.bytes += layout.lengths[home] * schedule_.bytes_per_value[home];
  }
  layout.frame = layout.bytes;
  layout.table = layout.frame + schedule_.frame_bytes;
  const std::int64_t addresses = std::max(block_.rows, (mode.whole_rows ? block_.rows : 1) * schedule_.most_streams);
  layout.offsets = layout.table + addresses * sizeof(std::byte*);
  // Only short runs can have an offset for each value, and not just for each row.
  const bool is_by_row = std::ranges::none_of(run_.walks, &Walk::has_jumps);
  const std::int64_t offsets = std::max(is_by_row ? block_.rows : block_length, kReadAhead);
  layout.bytes = round_up(layout.offsets + offsets * static_cast<std::int64_t>(sizeof(std::int64_t)), kCacheLine);
  return layout;
}

void Interpreter::run(const Block& region) {
  region_ = region;
  for (Window& window : windows_) window.row = -1;
  const std::int64_t span = run_.loop.tiled ? kSumTile : region.columns;
  for (std::int64_t row = 0; row < region.rows; row += block_.rows) {
    for (std::int64_t column = 0; column < region.columns; column += span) {
      run_passes({region.row + row, std::min(block_.rows, region.rows - row), region.column + column,
                  std::min(span, region.columns - column)});
    }
  }
}

void Interpreter::run_passes(const Block& rows) {
  for (const Pass& pass : schedule_.passes) run_pass(pass, rows);
  store_rows(rows);
}

void Interpreter::store_rows(const Block& rows) {
  for (const int id : schedule_.row_stores) {
    // A row may be shared among threads, and then the one that has its start stores for it.
    const bool per_tile = schedule_.accesses[schedule_.steps[id].access].span == Span::kSumTile;
    if (per_tile || rows.column == 0) execute(id, {rows.row, rows.rows, rows.column / kSumTile});
  }
}

void Interpreter::run_pass(const Pass& pass, const Block& rows) {
  run_blocks(pass, rows, {0, rows.columns <= block_.columns ? 1 : divide_up(rows.columns, block_.columns)});
  if (blocks_per_row_ > 1) combine_partials(pass, rows.rows);
}

void Interpreter::run_share(std::size_t pass, const Block& row, Interval blocks, const Interpreter& leader) {
  leader_ = &leader;
  if (pass > 0) combine_partials(schedule_.passes[pass - 1], 1);
  run_blocks(schedule_.passes[pass], row, blocks);
  finish_streaming();
}

void Interpreter::end_shared(const Block& row) { store_rows(row); }

void Interpreter::run_blocks(const Pass& pass, const Block& rows, Interval blocks) {
  for (const int id : pass.row_steps) execute(id, {rows.row, rows.rows});
  if (pass.element_steps.empty()) return;
  const bool in_parts = blocks_per_row_ > 1;
  for (block_in_row_ = blocks.first; block_in_row_ < blocks.end; ++block_in_row_) {
    const std::int64_t column = block_in_row_ * block_.columns;
    const Block block{rows.row, rows.rows, rows.column + column, std::min(block_.columns, rows.columns - column)};
    if (in_parts) {
      for (const int id : pass.recalled) results_[id] = kept_[id][block_in_row_];
    }
    for (const int id : pass.element_steps) {
      execute(id, block);
      lookahead_.fetch_share();
    }
    if (in_parts) {
      for (const int id : pass.kept) kept_[id][block_in_row_] = results_[id];
    }
  }
}

void Interpreter::execute(int id, const Block& block) {
  const BlockStep& step = schedule_.steps[id];
  results_[id] = compute(step, block, slot_of(step));
}

inline Operand Interpreter::compute(const BlockStep& step, const Block& block, std::byte* out) {
  switch (step.action) {
    case Action::kWiden:
    case Action::kMap: {
      std::array<Operand, 3> operands;
      for (int i = 0; i < 3 && step.inputs[i] >= 0; ++i) operands[i] = results_[step.inputs[i]];
      step.map(operands.data(), block.count(), out);
      return {out};
    }
    case Action::kConstant:
      return repeat(&step.bits, step.size, out);
    case Action::kNumber: {
      const std::uint64_t bits = register_bits(run_.loop.numbers[step.item], run_.arguments.numbers[step.item]);
      return repeat(&bits, step.size, out);
    }
    case Action::kLoad:
      return load(step, block, out);
    case Action::kLookup:
      return look_up(step, block, out);
    case Action::kCheckId:
      return check_ids(step, block, out);
    case Action::kIndex:
      return index(step, block, out);
    case Action::kProduct:
      return product(step, block, out);
    case Action::kSpread:
      return spread(step, block, out);
    case Action::kReduce:
    case Action::kTuple:
    case Action::kArgmax:
      return reduce(step, block, out);
    case Action::kPart:
      return {address(schedule_.steps[step.inputs[0]].second_part)};
    case Action::kStore:
      store(step, block, out);
      return {};
    case Action::kSweep:
      run_sweep(schedule_.sweeps[step.item], block);
      return {};
    case Action::kYield:
      break;
  }
  WS_UNREACHABLE();
}

Operand Interpreter::repeat(const void* value, int size, std::byte* out) const {
  run_.routines.ramp(size)(static_cast<const std::byte*>(value), 1, kGroup, 0, out);
  return {out, true};
}

Operand Interpreter::spread(const BlockStep& step, const Block& block, std::byte* out) const {
  const Operand from = results_[step.inputs[0]];
  const bool one_value = from.repeats || block.rows == 1;
  if (one_value && !step.in_slot) return repeat(from.data, step.size, out);
  const Extent extent = one_value ? Extent{1, block.count()} : Extent{block.rows, block.columns};
  if (step.size < 4) {  // A copy of bools or 16-bit values.
    for (std::int64_t row = 0; row < extent.rows; ++row) offsets()[row] = row;
    gather(from.data, {offsets(), extent.rows, extent.columns, 0}, step.size, out);
  } else {
    run_.routines.ramp(step.size)(from.data, extent.rows, extent.columns, 0, out);
  }
  return zero_padded(out, block.count(), step.size);
}

const std::byte* Interpreter::first_product(const BlockStep& step, const Block& block) const {
  return product_.first + ((block.row - region_.row) * product_.pitch + (block.column - region_.column)) * step.size;
}

Operand Interpreter::product(const BlockStep& step, const Block& block, std::byte* out) const {
  const std::byte* first = first_product(step, block);
  if (block.rows == 1 || block.columns == product_.pitch) return {first};
  for (std::int64_t row = 0; row < block.rows; ++row) offsets()[row] = row * product_.pitch;
  gather(first, {offsets(), block.rows, block.columns}, step.size, out);
  return zero_padded(out, block.count(), step.size);
}

}  // namespace warpsmith::cpu
