// The interpreter's steps that follow an access: indices, loads and stores.
#include <algorithm>
#include <cstring>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {
namespace {

// An operand with this much still to come is unlikely to be in a near cache.
constexpr std::int64_t kUncachedBytes = 1 << 18;

}  // namespace

Operand Interpreter::index(const BlockStep& step, const Block& block, std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  auto* starts = reinterpret_cast<std::byte*>(offsets());
  walk.for_each_piece(block, [&](const Block& piece, std::int64_t done) {
    walk.row_offsets(piece, offsets());
    if (step.size == 4) {
      for (std::int64_t row = 1; row < piece.rows; ++row) std::memcpy(starts + 4 * row, starts + 8 * row, 4);
    }
    run_.routines.ramp(step.size)(starts, piece.rows, piece.columns, walk.column_stride(), out + done * step.size);
  });
  return zero_padded(out, block.count(), step.size);
}

// A Fold reads past narrow rows, so they are loaded in the usual way, which allows for that.
Rows<const std::byte> Interpreter::yielded(int index, const Block& block) {
  const BlockStep& step = schedule_.steps[schedule_.yields[index]];
  if (!step.has_spare) return {results_[step.inputs[0]].data, block.columns * step.size};
  const Walk& walk = run_.walks[step.access];
  const std::optional<std::int64_t> pitch = walk.row_pitch(block);
  if (!pitch || block.columns < kGroup) return {load(step, block, slot_of(step)).data, block.columns * step.size};
  return {buffer(step) + walk.offset(block.row, block.column) * step.size, *pitch * step.size};
}

Operand Interpreter::load(const BlockStep& step, const Block& block, std::byte* out) {
  return schedule_.is_masked(step) ? load_masked(step, block, out) : load_from(step, block, buffer(step), out);
}

Operand Interpreter::load_from(const BlockStep& step, const Block& block, const std::byte* from, std::byte* out) {
  const std::byte* in_place = nullptr;
  run_.walks[step.access].for_each_piece(block, [&](const Block& piece, std::int64_t done) {
    if (piece.count() == block.count()) in_place = view(step, block, piece, from);
    if (in_place == nullptr) read(step, piece, from, out + done * step.size);
  });
  return in_place != nullptr ? Operand{in_place} : zero_padded(out, block.count(), step.size);
}

// Where a block that is all one piece lies, or null if it has to be copied.
inline const std::byte* Interpreter::view(const BlockStep& step, const Block& block, const Block& piece,
                                          const std::byte* from) {
  const Walk& walk = run_.walks[step.access];
  const std::int64_t count = block.count();
  const std::int64_t adjacent = walk.adjacent(piece);
  if (adjacent < count) return nullptr;
  // The steps that follow may read past a ragged block. That must stay within the buffer, and race with no store.
  const bool is_read_by_row = (schedule_.reduces() || !schedule_.yields.empty()) && step.level == Level::kElement;
  const bool ragged = (is_read_by_row ? block.columns : count) % kGroup != 0;
  const bool written = run_.loop.buffers[schedule_.accesses[step.access].access.buffer].written;
  const std::byte* first = from + walk.offset(piece.row, piece.column) * step.size;
  if (step.level == Level::kElement && !step.is_of_ids && steps_per_block_ > 0 &&
      adjacent * step.size >= kUncachedBytes) {
    lookahead_.add(unchecked_offset(first, count * step.size), count * step.size, steps_per_block_);
  }
  return !step.in_slot && (!ragged || (adjacent >= count + kReadAhead && !written)) ? first : nullptr;
}

void Interpreter::read(const BlockStep& step, const Block& piece, const std::byte* from, std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  const std::int64_t count = piece.count();
  if (walk.adjacent(piece) >= count) {
    std::memcpy(out, from + walk.offset(piece.row, piece.column) * step.size, count * step.size);
  } else if (const StridedCopy copy =
                 piece.columns > kGroup ? run_.routines.strided_copy(step.size, walk.column_stride()) : nullptr) {
    walk.row_offsets(piece, offsets());
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      copy(from + offsets()[row] * step.size, piece.columns, out + row * piece.columns * step.size);
    }
  } else if (walk.has_one_row()) {
    const std::int64_t offset = walk.offset(0, piece.column);
    gather(from, {&offset, 1, piece.columns, walk.column_stride()}, step.size, out);
    for (std::int64_t done = piece.columns; done < count; done *= 2) {
      std::memcpy(out + done * step.size, out, std::min(done, count - done) * step.size);
    }
  } else {
    walk.row_offsets(piece, offsets());
    gather(from, {offsets(), piece.rows, piece.columns, walk.column_stride()}, step.size, out);
  }
}

Operand Interpreter::load_masked(const BlockStep& step, const Block& block, std::byte* out) {
  const Mask& mask = run_.masks[step.access];
  const Walk& walk = run_.walks[step.access];
  const std::int64_t across = (block.columns - 1) * walk.column_stride();
  const auto elements_of = [&](std::int64_t lowest_start, std::int64_t highest_start) {
    return Interval{lowest_start + std::min<std::int64_t>(across, 0),
                    highest_start + std::max<std::int64_t>(across, 0) + 1};
  };
  const std::span starts(offsets(), block.rows);
  walk.row_offsets(block, starts.data());
  const auto [lowest, highest] = std::ranges::minmax(starts);
  if (mask.readable().contains(elements_of(lowest, highest + kReadAhead)))
    return load_from(step, block, buffer(step), out);

  if (mask.excludes(elements_of(lowest, highest))) {
    std::memset(out, 0, block.count() * step.size);
  } else {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      std::byte* to = out + row * block.columns * step.size;
      if (mask.readable().contains(elements_of(starts[row], starts[row]))) {
        gather(buffer(step), {&starts[row], 1, block.columns, walk.column_stride()}, step.size, to);
      } else {
        read_masked_row(step, {block.row + row, 1, block.column, block.columns}, to);
      }
    }
  }
  return zero_padded(out, block.count(), step.size);
}

// Copies the run for which the mask holds, and zeroes the rest.
void Interpreter::read_masked_row(const BlockStep& step, const Block& row, std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  const Interval held = run_.masks[step.access].columns_of(row.row).within({row.column, row.column + row.columns});
  if (held.length() < row.columns) std::memset(out, 0, row.columns * step.size);
  if (held.length() == 0) return;
  const std::int64_t start = walk.offset(row.row, held.first);
  gather(buffer(step), {&start, 1, held.length(), walk.column_stride()}, step.size,
         out + (held.first - row.column) * step.size);
}

// Where the block is to be stored, or null if its elements are not adjacent there.
std::byte* Interpreter::destination(const BlockStep& step, const Block& block) const {
  const Walk& walk = run_.walks[step.access];
  std::byte* first = nullptr;
  walk.for_each_piece(block, [&](const Block& piece, std::int64_t /*done*/) {
    if (piece.count() == block.count() && walk.adjacent(piece) >= block.count()) {
      first = buffer(step) + walk.offset(piece.row, piece.column) * step.size;
    }
  });
  return first;
}

bool Interpreter::is_streamed(const BlockStep& step, const Block& block) const {
  return run_.is_streamed(step) && block.columns >= std::min(kWideRow, run_.whole.columns);
}

void Interpreter::write(const BlockStep& step, const Block& block, const std::byte* narrowed) const {
  if (std::byte* to = destination(step, block)) {
    if (to == narrowed) return;
    if (is_streamed(step, block)) return stream(narrowed, block.count() * step.size, to);
    std::memcpy(to, narrowed, block.count() * step.size);
    return;
  }
  const Walk& walk = run_.walks[step.access];
  walk.for_each_piece(block, [&](const Block& piece, std::int64_t done) {
    walk.row_offsets(piece, offsets());
    scatter(narrowed + done * step.size, {offsets(), piece.rows, piece.columns, walk.column_stride()}, step.size,
            buffer(step));
  });
}

// Whole groups are narrowed straight into the buffer, where they can be.
void Interpreter::store(const BlockStep& step, const Block& block, std::byte* staging) const {
  const std::int64_t count = block.count();
  const Operand& values = results_[step.inputs[0]];
  if (step.map == nullptr) return write(step, block, values.data);
  std::byte* to = destination(step, block);
  if (to == nullptr || is_streamed(step, block)) {
    step.map(&values, count, staging);
    return write(step, block, staging);
  }
  const std::int64_t whole_groups = count - count % kGroup;
  step.map(&values, whole_groups, to);
  if (whole_groups == count) return;
  const Operand rest{values.data + whole_groups * schedule_.steps[step.inputs[0]].size};
  step.map(&rest, count - whole_groups, staging);
  std::memcpy(to + whole_groups * step.size, staging, (count - whole_groups) * step.size);
}

}  // namespace warpsmith::cpu
