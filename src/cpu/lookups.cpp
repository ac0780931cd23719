// The interpreter's steps that take ids. Each reads an id, checks it and uses it in one short loop.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <type_traits>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {
namespace {

// Records the bad ids of one block; see ops::Lookup.
struct BadIds {
  std::uint64_t* keys;
  const Walk& positions;
  Block block;  // It has one column if there is an id for each row.

  [[gnu::cold, gnu::noinline]] void record(std::int64_t index, std::int64_t id) const {
    const std::int64_t position =
        positions.offset(block.row + index / block.columns, block.column + index % block.columns);
    for (int half = 0; half < 2; ++half) {
      const std::atomic_ref word(keys[half]);
      const std::uint64_t key = ops::id_fault_key(position, id, half);
      std::uint64_t seen = word.load();
      while (seen < key && !word.compare_exchange_weak(seen, key)) {
      }
    }
  }
};

// The ids of one block. It is small, so that a loop which is given a copy keeps it in registers.
template <typename Id>
struct BlockIds {
  const Id* ids;
  std::int64_t rows;
  std::int64_t wrap;  // What a negative id gains.
  const BadIds* bad;

  // A bad id stands for row 0, so that it needs no path of its own.
  std::int64_t row(std::int64_t index) const {
    const std::int64_t id = ids[index];
    if (static_cast<std::uint64_t>(id) < static_cast<std::uint64_t>(rows)) [[likely]] {
      return id;
    }
    if (id < 0 && id + wrap >= 0) return id + wrap;
    bad->record(index, id);
    return 0;
  }
};

// Copies a group of ids, and says whether all were from 0 to `last`. It has no branch, so compilers vectorise it.
template <typename Row, typename Id>
bool copy_good_group(const Id* __restrict ids, Id last, Row* __restrict out) {
  using Bits = std::make_unsigned_t<Id>;
  Bits signs = 0;
  for (std::int64_t index = 0; index < kGroup; ++index) {
    signs |= static_cast<Bits>(ids[index]) | (static_cast<Bits>(last) - static_cast<Bits>(ids[index]));
    out[index] = static_cast<Row>(ids[index]);
  }
  return static_cast<Id>(signs) >= 0;
}

// These loops are kept out of line, where they have the registers to themselves.
template <typename Row, typename Id>
[[gnu::noinline]] void write_rows(const BlockIds<Id> ids, std::int64_t count, Row* out) {
  const auto last = static_cast<Id>(std::min<std::int64_t>(ids.rows - 1, std::numeric_limits<Id>::max()));
  for (std::int64_t first = 0; first < count; first += kGroup) {
    const std::int64_t end = std::min(count, first + kGroup);
    if (end - first == kGroup && copy_good_group(ids.ids + first, last, out + first)) continue;
    for (std::int64_t index = first; index < end; ++index) out[index] = static_cast<Row>(ids.row(index));
  }
}

// Each element of the block has an id of its own. `place` is where they would lie if every id were 0.
template <int kSize, typename Ids>
[[gnu::noinline]] void pick_elements(const Ids ids, const std::byte* table, const ScatteredRows place,
                                     std::int64_t row_stride, std::byte* out) {
  for (std::int64_t row = 0, index = 0; row < place.rows; ++row) {
    const std::byte* first = table + place.offsets[row] * kSize;
    const std::int64_t end = index + place.columns;
    if (place.stride == 0 && row_stride == 1) {
#pragma GCC unroll 4
      for (; index < end; ++index) std::memcpy(out + index * kSize, first + ids.row(index) * kSize, kSize);
    } else {
      for (std::int64_t across = 0; index < end; ++index, across += place.stride) {
        std::memcpy(out + index * kSize, first + (ids.row(index) * row_stride + across) * kSize, kSize);
      }
    }
  }
}

}  // namespace

template <typename Use>
void Interpreter::with_ids(const BlockStep& step, const Block& block, Use use) const {
  const ops::Lookup& lookup = run_.loop.lookups[step.item];
  const BlockStep& source = schedule_.steps[step.inputs[0]];
  const BadIds bad{
      reinterpret_cast<std::uint64_t*>(run_.arguments.buffers[lookup.status]) + 2 * std::int64_t{lookup.slot},
      run_.walks[step.positions], result_level(source) == Level::kRow ? Block{block.row, block.rows} : block};
  const std::int64_t rows = run_.value(lookup.rows);
  const std::int64_t wrap = lookup.from_end ? rows : 0;
  const std::byte* ids = results_[step.inputs[0]].data;
  if (source.size == 4) {
    use(BlockIds<std::int32_t>{reinterpret_cast<const std::int32_t*>(ids), rows, wrap, &bad}, bad.block.count());
  } else {
    use(BlockIds<std::int64_t>{reinterpret_cast<const std::int64_t*>(ids), rows, wrap, &bad}, bad.block.count());
  }
}

Operand Interpreter::check_ids(const BlockStep& step, const Block& block, std::byte* out) const {
  with_ids(step, block, [&](const auto ids, std::int64_t count) {
    if (step.size == 4) return write_rows(ids, count, reinterpret_cast<std::int32_t*>(out));
    write_rows(ids, count, reinterpret_cast<std::int64_t*>(out));
  });
  return zero_padded(out, block.count(), step.size);
}

// For a lookup with an id for each row. It leaves where they start in offsets().
void Interpreter::locate_table_rows(const BlockStep& step, const Block& block) const {
  std::int64_t* starts = offsets();
  const std::int64_t row_stride = run_.value(run_.loop.lookups[step.item].row_stride);
  run_.walks[step.access].row_offsets(block, starts);
  with_ids(step, block, [=](const auto ids, std::int64_t count) {
    for (std::int64_t row = 0; row < count; ++row) starts[row] += ids.row(row) * row_stride;
  });
}

Operand Interpreter::look_up(const BlockStep& step, const Block& block, std::byte* out) {
  if (run_.value(run_.loop.lookups[step.item].rows) == 0) {
    with_ids(step, block, [](const auto ids, std::int64_t count) {
      for (std::int64_t index = 0; index < count; ++index) ids.row(index);
    });
    std::memset(out, 0, round_up(block.count(), kGroup) * step.size);
    return {out};
  }
  if (block.rows == 1 && result_level(schedule_.steps[step.inputs[0]]) == Level::kRow) {
    locate_table_rows(step, block);
    const std::int64_t moved = offsets()[0] - run_.walks[step.access].offset(block.row, block.column);
    return load_from(step, block, buffer(step) + moved * step.size, out);
  }
  std::byte* stored = direct_destination(step, block);
  pick(step, block, stored != nullptr ? stored : out);
  return stored != nullptr ? Operand{stored} : zero_padded(out, block.count(), step.size);
}

// It writes the block's values and nothing past them.
void Interpreter::pick(const BlockStep& step, const Block& block, std::byte* out) const {
  const Walk& walk = run_.walks[step.access];
  const std::int64_t row_stride = run_.value(run_.loop.lookups[step.item].row_stride);
  ScatteredRows place{offsets(), block.rows, block.columns, walk.column_stride()};
  const bool is_one_column = block.columns == 1 && walk.has_one_row();
  if (is_one_column) place = {offsets(), 1, block.rows, 0};
  if (is_one_column || result_level(schedule_.steps[step.inputs[0]]) != Level::kRow) {
    walk.row_offsets({block.row, place.rows, block.column}, offsets());
    with_ids(step, block, [&](const auto ids, std::int64_t /*count*/) {
      with_element_size(step.size,
                        [&](auto size) { pick_elements<size()>(ids, buffer(step), place, row_stride, out); });
    });
  } else if (walk.has_one_row() && place.stride == 1) {
    const Rows<const std::byte> table{buffer(step) + walk.offset(block.row, block.column) * step.size,
                                      row_stride * step.size};
    with_ids(step, block, [&]<typename Id>(const BlockIds<Id> ids, std::int64_t count) {
      const PickedRows picked{table, ids.rows, block.columns * step.size};
      if constexpr (sizeof(Id) == sizeof(std::int64_t)) {
        if (run_.routines.pick_rows(picked, ids.ids, count, out)) return;
      }
      write_rows(ids, count, offsets());
      run_.routines.pick_rows(picked, offsets(), count, out);
    });
  } else {
    locate_table_rows(step, block);
    gather(buffer(step), place, step.size, out);
  }
}

}  // namespace warpsmith::cpu
