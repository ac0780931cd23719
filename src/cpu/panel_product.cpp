// Products with many rows. A block of one factor is copied to panels, which stay in the second cache, and the rows of
// the other sweep them, a step at a time. Threads split the outputs and never k, so their number changes no bit.
#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/cancellation.h"
#include "cpu/blocking.h"
#include "cpu/interpreter.h"
#include "cpu/matmul_run.h"
#include "cpu/operands.h"
#include "cpu/panels.h"
#include "cpu/products.h"
#include "cpu/tile_sharing.h"
#include "numeric/products.h"

namespace warpsmith::cpu {
namespace {

// Hands out parts of one allocation, each of which starts a cache line.
template <typename T, std::size_t kParts>
class Apportioned {
 public:
  explicit Apportioned(const std::array<std::int64_t, kParts>& counts) : memory_(place(counts) * sizeof(T)) {}

  T* operator[](std::size_t part) const { return memory_.values<T>() + starts_[part]; }

 private:
  std::int64_t place(const std::array<std::int64_t, kParts>& counts) {
    std::int64_t end = 0;
    for (std::size_t part = 0; part < kParts; ++part)
      starts_[part] = std::exchange(end, end + round_up(counts[part], kGroup));
    return end;
  }

  std::array<std::int64_t, kParts> starts_;
  Scratch memory_;
};

// The factor that is copied to panels. With `copies_ahead` it has two blocks: one in use, and one being made.
template <typename T>
class CopiedFactor {
 public:
  static std::int64_t values_for(const Blocking& blocking) {
    return PanelSpace<T>::values_for(blocking.depth, blocking.grid.tile.columns) * (blocking.copies_ahead ? 2 : 1);
  }

  CopiedFactor(const MatmulRun& matmul, const Blocking& blocking, T* memory)
      : matmul_(matmul),
        blocking_(blocking),
        matrix_(matrix_of(matmul, blocking)),
        reader_(matrix_, matmul.packed, matmul.run.routines),
        now_{{memory, blocking.depth, matmul.run.routines.products<T>()}},
        next_{{memory + values_for(blocking) / 2, blocking.depth, matmul.run.routines.products<T>()}} {}

  // The panels of a tile from k on. `copy` is what is left of the one that copy_ahead began.
  BasicPanels<const T> panels(const Block& tile, std::int64_t k, StripCopy<T>& copy) {
    const Source wanted = source_of(tile, k);
    const Block& block = wanted.block;
    reader_.move_to(wanted.matrix);
    if (next_.source == wanted) {
      std::swap(now_, next_);
      const std::int64_t done = block.rows - copy.rows;
      reader_.fill({k + done, copy.rows, block.column, copy.columns}, now_.space.from(done, 0));
      reader_.fill({k, block.rows, block.column + copy.columns, block.columns - copy.columns},
                   now_.space.from(0, copy.columns));
    } else if (now_.source != wanted) {
      reader_.fill(block, now_.space);
    }
    now_.source = wanted;
    next_.source.reset();
    copy = {};
    return now_.space.values();
  }

  StripCopy<T> copy_ahead(const Block& tile, std::int64_t k) {
    const Source wanted = source_of(tile, k);
    if (tile.columns < kStripColumns || wanted == now_.source) return {};
    next_.source = wanted;
    return {.from = {reinterpret_cast<const T*>(wanted.matrix) + k * matrix_.depth_stride + tile.column,
                     matrix_.depth_stride},
            .to = next_.space.at(0, 0),
            .rows = wanted.block.rows,
            .columns = tile.columns - tile.columns % kStripColumns};
  }

 private:
  struct Source {
    const std::byte* matrix;
    Block block;  // Its rows are along k.

    bool operator==(const Source& other) const {
      return matrix == other.matrix && block.row == other.block.row && block.column == other.block.column;
    }
  };
  struct Held {
    PanelSpace<T> space;
    std::optional<Source> source;
  };

  static Matrix matrix_of(const MatmulRun& matmul, const Blocking& blocking) {
    if (!blocking.is_transposed) return matmul.right.first;
    const std::int64_t rows = matmul.group().rows;
    return {matmul.left.data,         matmul.left.dtype,
            matmul.right.first.depth, rows,
            matmul.left.depth_stride, matmul.left.rows.row_pitch({0, rows}).value()};
  }

  Source source_of(const Block& tile, std::int64_t k) const {
    const std::int64_t row = tile.row / blocking_.grid.group.rows * matmul_.group().rows;
    const LeftOperand& left = matmul_.left;
    return {blocking_.is_transposed ? left.data + left.rows.offset(row, 0) * size_of(left.dtype)
                                    : matmul_.right.of_row(row),
            {k, std::min(blocking_.depth, matrix_.depth - k), tile.column, tile.columns}};
  }

  const MatmulRun& matmul_;
  const Blocking& blocking_;
  Matrix matrix_;
  BasicRightReader<T> reader_;
  Held now_;
  Held next_;
};

// The factor whose values are broadcast: where they lie if they can be, or else from a copy, one run after another.
template <typename T>
class BroadcastFactor {
 public:
  static std::int64_t values_for(const MatmulRun& matmul, const Blocking& blocking) {
    const std::int64_t depth = blocking.keeps_rows ? matmul.right.first.depth : blocking.depth;
    return blocking.copies_rows ? divide_up(depth, kProductBlock) * run_pitch(blocking) : 0;
  }

  BroadcastFactor(const MatmulRun& matmul, const Blocking& blocking, T* memory)
      : matmul_(matmul),
        blocking_(blocking),
        operand_(blocking.is_transposed ? as_left_operand(transposed(matmul.right.first)) : matmul.left),
        reader_(operand_, matmul.run.routines),
        memory_(memory) {}

  void move_to(const Block& tile) {
    if (std::exchange(tile_row_, tile.row) == tile.row) return;
    if (blocking_.keeps_rows) kept_depths_.assign(divide_up(tile.rows, blocking_.rows_per_step), 0);
    if (!blocking_.is_transposed) return;
    const std::int64_t group = tile.row / blocking_.grid.group.rows;
    operand_.data = matmul_.right.of_row(group * matmul_.group().rows);
    first_row_ = group * blocking_.grid.group.rows;
  }

  // Sets the left operand of the product of one step's rows, from k on.
  void locate(std::int64_t row, std::int64_t k, PanelProduct<T>& product) {
    if (!blocking_.copies_rows) {
      const Rows<const std::byte> place = reader_.place_of({row - first_row_, product.rows, k, product.depth});
      product.left = {reinterpret_cast<const T*>(place.first), place.pitch / static_cast<std::int64_t>(sizeof(T))};
      return;
    }
    T* first = memory_;
    product.left_run_pitch = run_pitch(blocking_);
    if (blocking_.keeps_rows) first += k / kProductBlock * product.left_run_pitch + (row - tile_row_) * kLeftPitch;
    product.left = {first, kLeftPitch};
    if (blocking_.keeps_rows) {
      std::int64_t& kept = kept_depths_[(row - tile_row_) / blocking_.rows_per_step];
      if (k < kept) return;
      if (k == kept) kept += product.depth;  // Otherwise another thread took a step on the way.
    }
    for (std::int64_t done = 0; done < product.depth; done += kProductBlock) {
      reader_.copy({row - first_row_, product.rows, k + done, std::min(kProductBlock, product.depth - done)},
                   first + done / kProductBlock * product.left_run_pitch);
    }
  }

 private:
  static std::int64_t run_pitch(const Blocking& blocking) {
    return (blocking.keeps_rows ? blocking.grid.tile.rows : blocking.rows_per_step) * kLeftPitch;
  }

  const MatmulRun& matmul_;
  const Blocking& blocking_;
  LeftOperand operand_;
  BasicLeftReader<T> reader_;
  T* memory_;
  std::int64_t tile_row_ = -1;
  std::int64_t first_row_ = 0;             // Of the operand, among the grid's rows.
  std::vector<std::int64_t> kept_depths_;  // For each step of the tile.
};

// The cache lines that work to come will need.
class LineList {
 public:
  void clear() { count_ = 0; }
  std::span<const std::byte* const> lines() const { return {lines_.data(), count_}; }

  // The pitch is in bytes.
  void add(Rows<const std::byte> rows, std::int64_t count, std::int64_t bytes) {
    const std::int64_t misaligned = (reinterpret_cast<std::intptr_t>(rows.first) | rows.pitch) % kCacheLine != 0;
    const std::int64_t per_row = divide_up(bytes, kCacheLine) + misaligned;
    lines_.resize(std::max<std::size_t>(lines_.size(), count_ + count * per_row));
    const std::byte** next = lines_.data() + std::exchange(count_, count_ + count * per_row);
    for (std::int64_t row = 0; row < count; ++row) {
      for (std::int64_t line = 0; line < per_row; ++line) {
        *next++ = unchecked_offset(rows.first, row * rows.pitch + line * kCacheLine);
      }
    }
  }

  // Those of a block of the loop's outputs and operands, but for what every row shares.
  void add_accesses(const Run& run, const Block& block) {
    for (std::size_t index = 0; index < run.walks.size(); ++index) {
      const Walk& walk = run.walks[index];
      const int buffer = run.schedule.accesses[index].access.buffer;
      const std::int64_t pitch = walk.row_pitch(block).value_or(0);
      if (buffer < 0 || pitch == 0 || walk.column_stride() != 1 || walk.has_jumps()) continue;
      const std::int64_t size = size_of(run.loop.buffers[buffer].dtype);
      add({unchecked_offset(run.arguments.buffers[buffer], walk.offset(block.row, block.column) * size), pitch * size},
          block.rows, block.columns * size);
    }
  }

 private:
  std::vector<const std::byte*> lines_;
  std::size_t count_ = 0;
};

template <typename T>
class PanelWorker {
 public:
  PanelWorker(const MatmulRun& matmul, const Blocking& blocking)
      : run_(matmul.run),
        blocking_(blocking),
        routines_(run_.routines.products<T>()),
        depth_(matmul.right.first.depth),
        output_(plain_output<T>(run_)),
        totals_per_step_(round_up(blocking.rows_per_step * width_of(blocking.grid.tile.columns) + kGroup, kGroup)),
        memory_(
            {CopiedFactor<T>::values_for(blocking), BroadcastFactor<T>::values_for(matmul, blocking),
             is_summed_in_output() ? 0 : totals_per_step_ * (keeps_totals() ? steps_of(blocking.grid.tile.rows) : 1),
             blocking.is_transposed ? kTurnedRows * blocking.rows_per_step + kGroup : 0}),
        copied_(matmul, blocking, memory_[kPanels]),
        broadcast_(matmul, blocking, memory_[kRows]) {
    if (is_summed_in_output()) return;
    epilogue_.emplace(run_,
                      run_.block_for(blocking.is_transposed ? blocking.rows_per_step : blocking.grid.tile.columns));
  }

  void run(const Block& tile, TileProgress& progress, const std::optional<Block>& next_tile) {
    const std::int64_t steps_per_block = steps_of(tile.rows);
    const std::int64_t steps = steps_per_block * divide_up(depth_, blocking_.depth);
    kept_ = static_cast<T*>(progress.choose_totals(memory_[kTotals]));
    const bool is_guest = kept_ != memory_[kTotals];
    // A guest has to make panels of its own, which pays only if enough is left.
    const std::int64_t steps_to_leave = is_guest ? 1 : 0;
    broadcast_.move_to(tile);

    for (std::int64_t next = 0; (next = progress.next_step()) < steps - steps_to_leave;) {
      const std::int64_t first = next - next % steps_per_block;
      const std::int64_t k = first / steps_per_block * blocking_.depth;
      if (is_cancelled(tile.count() * std::min(blocking_.depth, depth_ - k))) {
        progress.abandon(steps);
        progress.await_steps(steps);  // Other threads may be using our totals.
        cancellation_point();
      }
      const BasicPanels<const T> panels = copied_.panels(tile, k, errands_.copy);
      if (blocking_.copies_ahead && k + blocking_.depth < depth_) {
        errands_.copy = copied_.copy_ahead(tile, k + blocking_.depth);
      } else if (blocking_.copies_ahead && next_tile) {
        errands_.copy = copied_.copy_ahead(*next_tile, 0);
      }
      progress.await_steps(first);
      while (const std::optional<std::int64_t> step = progress.claim_step_before(first + steps_per_block)) {
        take_step(tile, *step - first, k, panels);
        progress.finish_step();
      }
    }
    if (!is_guest && keeps_totals()) progress.await_steps(steps);
  }

 private:
  enum Part : std::uint8_t { kPanels, kRows, kTotals, kTurned, kParts };
  static constexpr std::int64_t kTurnedRows = 16;

  bool is_summed_in_output() const { return output_.first != nullptr && !blocking_.is_transposed; }
  bool keeps_totals() const { return !is_summed_in_output() && depth_ > blocking_.depth; }
  std::int64_t steps_of(std::int64_t rows) const { return divide_up(rows, blocking_.rows_per_step); }
  // Totals that are to be transposed have whole vectors, of which the panels have zeros to spare.
  std::int64_t width_of(std::int64_t columns) const {
    return blocking_.is_transposed ? round_up(columns, std::max(routines_.lanes, kLeastTransposed)) : columns;
  }

  Block rows_of_step(const Block& tile, std::int64_t step) const {
    const std::int64_t row = step * blocking_.rows_per_step;
    return {tile.row + row, std::min(blocking_.rows_per_step, tile.rows - row), tile.column, tile.columns};
  }

  Rows<T> totals_of(const Block& rows, std::int64_t step) const {
    if (is_summed_in_output()) return {output_.first + rows.row * output_.pitch + rows.column, output_.pitch};
    return {keeps_totals() ? kept_ + step * totals_per_step_ : memory_[kTotals], width_of(rows.columns)};
  }

  Block block_of_loop(const Block& rows) const {
    if (!blocking_.is_transposed) return rows;
    const Extent group = blocking_.grid.group;
    return {rows.row / group.rows * group.columns + rows.column, rows.columns, rows.row % group.rows, rows.rows};
  }

  void take_step(const Block& tile, std::int64_t step, std::int64_t k, const BasicPanels<const T>& panels) {
    const Block rows = rows_of_step(tile, step);
    const bool is_last = k + blocking_.depth >= depth_;
    PanelProduct<T> product{.right = panels,
                            .totals = totals_of(rows, step),
                            .rows = rows.rows,
                            .columns = width_of(rows.columns),
                            .depth = std::min(blocking_.depth, depth_ - k),
                            .is_first = k == 0,
                            .is_stored = is_last && output_.first != nullptr,
                            .is_left_cold = blocking_.is_broadcast_cold};
    broadcast_.locate(rows.row, k, product);
    if (blocking_.is_result_cold) list_lines(tile, step, is_last);
    errands_.copy.rows_after = tile.row + tile.rows - (rows.row + rows.rows);
    if (!errands_.lines.empty() || errands_.copy.rows > 0) product.errands = &errands_;
    routines_.multiply_panels(product);
    if (!is_last || is_summed_in_output()) return;
    if (blocking_.is_transposed) return finish_transposed(block_of_loop(rows), product.totals);
    epilogue_.value().run(rows, Rows<const T>{product.totals.first, product.totals.pitch});
  }

  void list_lines(const Block& tile, std::int64_t step, bool is_last) {
    constexpr std::int64_t kSize = sizeof(T);
    const Block rows = rows_of_step(tile, step);
    const Block next = rows_of_step(tile, step + 1);
    lines_.clear();
    if (next.rows > 0 && (is_summed_in_output() || (keeps_totals() && blocking_.are_totals_cold))) {
      const Rows<T> totals = totals_of(next, step + 1);
      lines_.add({reinterpret_cast<const std::byte*>(totals.first), totals.pitch * kSize}, next.rows,
                 next.columns * kSize);
    }
    if (is_last && !is_summed_in_output()) lines_.add_accesses(run_, block_of_loop(rows));
    errands_.lines = lines_.lines();
  }

  // A few of the loop's rows at a time are turned the right way round, and finished while they are in the first cache.
  void finish_transposed(const Block& block, Rows<T> totals) {
    const std::int64_t width = round_up(block.columns, kStripColumns);
    std::fill(totals.first + block.columns * totals.pitch, totals.first + width * totals.pitch, T{0});
    for (std::int64_t row = 0; row < block.rows; row += kTurnedRows) {
      const Block piece{block.row + row, std::min(kTurnedRows, block.rows - row), block.column, block.columns};
      const std::int64_t depth = std::max(piece.rows, kLeastTransposed);
      const bool is_direct = output_.first != nullptr && width == block.columns && depth == piece.rows;
      const Rows<T> to = is_direct ? Rows<T>{output_.first + piece.row * output_.pitch + piece.column, output_.pitch}
                                   : Rows<T>{memory_[kTurned], width};
      routines_.transpose({totals.first + row, totals.pitch}, width, depth, to);
      if (!is_direct) epilogue_.value().run(piece, Rows<const T>{to.first, to.pitch});
    }
  }

  const Run& run_;
  const Blocking& blocking_;
  const ProductRoutines<T>& routines_;
  std::int64_t depth_;
  Rows<T> output_;
  std::int64_t totals_per_step_;  // With a group to read past the last.
  Apportioned<T, kParts> memory_;
  CopiedFactor<T> copied_;
  BroadcastFactor<T> broadcast_;
  std::optional<Interpreter> epilogue_;
  T* kept_ = nullptr;  // The totals of the tile, which may be another thread's.
  LineList lines_;
  Errands<T> errands_;
};

}  // namespace

void run_panel_product(const MatmulRun& matmul, int threads) {
  numeric::with_product_type(matmul.matmul.type, [&]<typename T>(T) {
    const Blocking blocking = choose_blocking<T>(matmul, threads);
    share_tiles<PanelWorker<T>>(blocking.grid, threads, matmul, blocking);
  });
}

}  // namespace warpsmith::cpu
