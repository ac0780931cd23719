// The interpreter's steps that follow an access: indices, loads and stores.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {
namespace {

// An operand with this much still to come is unlikely to be in a near cache.
constexpr std::int64_t kUncachedBytes = 1 << 18;
// A window is to stay in the first cache, unless it would then use only part of each line that it reads.
constexpr std::int64_t kUsualWindowBytes = 16 << 10;
constexpr std::int64_t kMostWindowBytes = 4 << 20;

// Calls visit(done, rows, pitch, first) for the stretches of a piece in which rows are evenly spaced. All count bytes
// but `rows`, and `done` is those of the piece's earlier elements.
template <typename Visit>
void for_each_stretch(const Walk& walk, const Block& piece, int size, Visit visit) {
  for (std::int64_t row = 0, rows = 0; row < piece.rows; row += rows) {
    rows = std::min(piece.rows - row, walk.even_rows(piece.row + row));
    visit(row * piece.columns * size, rows, walk.pitch() * size, walk.offset(piece.row + row, piece.column) * size);
  }
}

// Whether vectors can transpose a piece of so many rows and columns.
bool can_transpose(const Walk& walk, Extent piece, int size) {
  const Walk::Neighbours neighbours = walk.neighbours();
  const std::int64_t least = std::min({piece.rows / neighbours.period, neighbours.count, piece.columns});
  return least * size >= kTransposedBytes && std::abs(walk.column_stride()) > 1;
}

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

// For a load that is only stored. False if it has done nothing, since the rows on one side do not suit.
bool Interpreter::copy_to_store(const BlockStep& load, const Block& block) const {
  const BlockStep& store = schedule_.steps[load.direct_store];
  const Walk &from = run_.walks[load.access], &to = run_.walks[store.access];
  if (from.has_jumps() || to.has_jumps() || is_streamed(store, block)) return false;
  if (!from.suits_row_copies(block.columns, load.size) || !to.suits_row_copies(block.columns, load.size)) return false;
  for (std::int64_t row = block.row, rows = 0; row < block.row + block.rows; row += rows) {
    rows = std::min({block.row + block.rows - row, from.even_rows(row), to.even_rows(row)});
    run_.routines.copy_rows({buffer(load) + from.offset(row, block.column) * load.size, from.pitch() * load.size}, rows,
                            block.columns * load.size,
                            {buffer(store) + to.offset(row, block.column) * load.size, to.pitch() * load.size});
  }
  return true;
}

// It gives no values if it has stored them.
Operand Interpreter::load(const BlockStep& step, const Block& block, std::byte* out) {
  if (step.direct_store >= 0 && copy_to_store(step, block)) return {};
  return schedule_.is_masked(step) ? load_masked(step, block, out) : load_from(step, block, buffer(step), out);
}

Operand Interpreter::load_from(const BlockStep& step, const Block& block, const std::byte* from, std::byte* out) {
  if (const std::byte* values = run_.walks[step.access].has_jumps() ? through_window(step, block, from) : nullptr) {
    if (step.slot.home == Home::kBlock && !step.in_slot) return {values};
    std::memcpy(out, values, block.count() * step.size);
    return zero_padded(out, block.count(), step.size);
  }
  const std::byte* in_place = nullptr;
  std::byte* stored = direct_destination(step, block);
  run_.walks[step.access].for_each_piece(block, [&](const Block& piece, std::int64_t done) {
    if (piece.count() == block.count()) in_place = view(step, block, piece, from);
    if (in_place == nullptr) read(step, piece, from, (stored != nullptr ? stored : out) + done * step.size);
  });
  if (in_place == nullptr) in_place = stored;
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
  const bool is_fetched_by_sweeps = schedule_.mode.fetches_ahead && !schedule_.sweeps.empty();
  if (step.level == Level::kElement && !step.is_of_ids && steps_per_block_ > 0 && !is_fetched_by_sweeps &&
      adjacent * step.size >= kUncachedBytes) {
    lookahead_.add(unchecked_offset(first, count * step.size), count * step.size, steps_per_block_);
  }
  return !step.in_slot && (!ragged || (adjacent >= count + kReadAhead && !written)) ? first : nullptr;
}

// A sum over all of a transposed matrix takes its columns in turn, though they share cache lines. Too few of them are
// in one block to be transposed. Null if a window would not help.
const std::byte* Interpreter::through_window(const BlockStep& step, const Block& block, const std::byte* from) {
  const Walk& walk = run_.walks[step.access];
  const StepAccess& access = schedule_.accesses[step.access];
  if (block.columns == run_.whole.columns || std::abs(walk.column_stride()) <= 1 || block.rows > 1) return nullptr;
  if (run_.loop.buffers[access.access.buffer].written) return nullptr;
  windows_.resize(schedule_.accesses.size());
  Window& window = windows_[step.access];
  if (window.row != block.row || !window.columns.contains({block.column, block.column + block.columns})) {
    const std::int64_t run_bytes = walk.width() * step.size, period = walk.neighbours().period;
    const std::int64_t first = block.column / walk.width();
    const std::int64_t needed = divide_up(block.column + block.columns, walk.width()) - first;
    const std::int64_t wanted = std::max(kUsualWindowBytes / run_bytes, period * kCacheLine / step.size + needed);
    const std::int64_t runs = std::min({wanted, kMostWindowBytes / run_bytes, walk.runs_per_row() - first});
    if (runs < needed || !can_transpose(walk, {runs, walk.width()}, step.size)) return nullptr;
    std::byte* values = window.memory.room_for<std::byte>(runs * run_bytes + kReadAhead * step.size);
    if (!read_transposed(step, {block.row * walk.runs_per_row() + first, runs, 0, walk.width()}, from, values))
      return nullptr;
    zero_padded(values, runs * walk.width(), step.size);
    window.values = values;
    window.row = block.row;
    window.columns = {first * walk.width(), (first + runs) * walk.width()};
  }
  return window.values + (block.column - window.columns.first) * step.size;
}

void Interpreter::read(const BlockStep& step, const Block& piece, const std::byte* from, std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  const std::int64_t count = piece.count(), stride = walk.column_stride();
  const std::byte* first = from + walk.offset(piece.row, piece.column) * step.size;
  if (walk.adjacent(piece) >= count) {
    std::memcpy(out, first, count * step.size);
    return;
  }
  if (walk.suits_row_copies(piece.columns, step.size) && !walk.has_one_row()) {
    const std::int64_t bytes = piece.columns * step.size;
    return for_each_stretch(walk, piece, step.size, [&](auto done, auto rows, auto pitch, auto start) {
      run_.routines.copy_rows({from + start, pitch}, rows, bytes, {out + done, bytes});
    });
  }
  if (stride != 1 && read_transposed(step, piece, from, out)) return;

  const std::optional<std::int64_t> pitch = walk.row_pitch(piece);
  const StridedCopy copy = run_.routines.strided_copy(step.size, stride);
  if (copy != nullptr && count > kGroup && pitch == piece.columns * stride) {
    copy(first, count, out);
  } else if (copy != nullptr && piece.columns > kGroup) {
    walk.row_offsets(piece, offsets());
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      copy(from + offsets()[row] * step.size, piece.columns, out + row * piece.columns * step.size);
    }
  } else if (walk.has_one_row()) {
    const std::int64_t offset = 0;
    gather(first, {&offset, 1, piece.columns, stride}, step.size, out);
    for (std::int64_t done = piece.columns; done < count; done *= 2) {
      std::memcpy(out + done * step.size, out, std::min(done, count - done) * step.size);
    }
  } else {
    walk.row_offsets(piece, offsets());
    gather(from, {offsets(), piece.rows, piece.columns, stride}, step.size, out);
  }
}

// False if it has done nothing, since the piece does not have enough rows that lie side by side.
bool Interpreter::read_transposed(const BlockStep& step, const Block& piece, const std::byte* from,
                                  std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  const Transpose transpose = run_.routines.transpose(step.size);
  if (transpose == nullptr || !can_transpose(walk, {piece.rows, piece.columns}, step.size)) return false;
  const auto [period, together] = walk.neighbours();
  const std::int64_t end = piece.row + piece.rows, pitch = period * piece.columns;
  for (std::int64_t start = piece.row, stop = 0; start < end; start = stop) {
    stop = std::min(end, round_up(start + 1, period * together));
    for (std::int64_t row = start; row < std::min(start + period, stop); ++row) {
      const std::byte* first = from + walk.offset(row, piece.column) * step.size;
      std::byte* to = out + (row - piece.row) * piece.columns * step.size;
      const std::int64_t rows = divide_up(stop - row, period);
      if (rows * step.size >= kTransposedBytes) {
        transpose({first, walk.column_stride()}, rows, piece.columns, {to, pitch});
        continue;
      }
      for (std::int64_t each = 0; each < rows; ++each) {
        gather(first, {&each, 1, piece.columns, walk.column_stride()}, step.size, to + each * pitch * step.size);
      }
    }
  }
  return true;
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

// The same for the store that alone uses a step, unless it goes around the caches.
std::byte* Interpreter::direct_destination(const BlockStep& step, const Block& block) const {
  if (step.direct_store < 0) return nullptr;
  const BlockStep& store = schedule_.steps[step.direct_store];
  return is_streamed(store, block) ? nullptr : destination(store, block);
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
    if (walk.suits_row_copies(piece.columns, step.size)) {
      const std::int64_t bytes = piece.columns * step.size;
      return for_each_stretch(walk, piece, step.size, [&](auto before, auto rows, auto pitch, auto start) {
        run_.routines.copy_rows({narrowed + done * step.size + before, bytes}, rows, bytes,
                                {buffer(step) + start, pitch});
      });
    }
    walk.row_offsets(piece, offsets());
    scatter(narrowed + done * step.size, {offsets(), piece.rows, piece.columns, walk.column_stride()}, step.size,
            buffer(step));
  });
}

// Whole groups are narrowed straight into the buffer, where they can be.
void Interpreter::store(const BlockStep& step, const Block& block, std::byte* staging) const {
  const std::int64_t count = block.count();
  const Operand& values = results_[step.inputs[0]];
  if (values.data == nullptr) return;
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
