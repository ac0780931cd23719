#include "cpu/tile_product.h"

#include <algorithm>
#include <thread>

namespace warpsmith::cpu {
namespace {

// The time until the last thread is done, in units of one output's arithmetic.
double time_of(const Grid& grid, int threads) {
  const std::int64_t tile = (grid.tile.rows + kFetchCost.rows) * (grid.tile.columns + kFetchCost.columns);
  return static_cast<double>(divide_up(grid.count(), threads)) * static_cast<double>(tile);
}

}  // namespace

Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads, Extent unit) {
  const auto part = [](std::int64_t length, std::int64_t parts, std::int64_t multiple) {
    return std::min(length, round_up(divide_up(length, parts), multiple));
  };
  const Extent fewest{divide_up(group.rows, largest.rows), divide_up(group.columns, largest.columns)};
  const auto cut = [&](std::int64_t down, std::int64_t across) {
    return Grid{groups, group, {part(group.rows, down, unit.rows), part(group.columns, across, unit.columns)}};
  };
  // For each number of rows of tiles, the fewest columns that give the threads equal turns, and the fewest of all.
  Grid best = cut(fewest.rows, fewest.columns);
  for (std::int64_t down = fewest.rows; down < fewest.rows + threads && down <= divide_up(group.rows, unit.rows);
       ++down) {
    const std::int64_t even = round_up(groups * down * fewest.columns, threads) / (groups * down);
    for (const Grid& grid : {cut(down, even), cut(down, fewest.columns)}) {
      if (time_of(grid, threads) < time_of(best, threads)) best = grid;
    }
  }
  return best;
}

void* TileProgress::choose_totals(void* offered) {
  void* chosen = nullptr;
  return totals_.compare_exchange_strong(chosen, offered) ? offered : chosen;
}

std::optional<std::int64_t> TileProgress::claim_step_before(std::int64_t end) {
  for (std::int64_t step = next_; step < end;) {
    if (next_.compare_exchange_weak(step, step + 1)) return step;
  }
  return std::nullopt;
}

// No step starts before the runs ahead of its own are finished, so a count of whole runs means those very steps.
void TileProgress::await_steps(std::int64_t count) const {
  while (finished_ < count) std::this_thread::yield();
}

template <typename T>
BasicTileProduct<T>::BasicTileProduct(const LeftOperand& left, const Routines& routines, BasicMultiplyBand<T> multiply,
                                      Extent largest, std::int64_t depth, Rows<T> output)
    : routines_(routines.products<T>()),
      multiply_(multiply),
      left_(left, routines),
      depth_(depth),
      output_(output),
      rows_per_copy_(left_.rows_per_copy()),
      rows_per_step_(round_up(divide_up(kBlockValues, largest.columns), rows_per_copy_)),
      left_start_(round_up(largest.columns, kStripColumns) * kProductBlock),
      totals_start_(left_start_ + rows_per_copy_ * kLeftPitch),
      totals_per_step_(round_up(rows_per_step_ * largest.columns + kGroup, kGroup)),
      memory_((totals_start_ + (keeps_totals() ? divide_up(largest.rows, rows_per_step_) : 1) * totals_per_step_) *
              sizeof(T)) {}

template <typename T>
Rows<T> BasicTileProduct<T>::totals_of(const Block& rows, std::int64_t step_in_run, T* kept) const {
  if (output_.first != nullptr) return {output_.first + rows.row * output_.pitch + rows.column, output_.pitch};
  return {keeps_totals() ? kept + step_in_run * totals_per_step_ : own_totals(), rows.columns};
}

template <typename T>
void BasicTileProduct<T>::accumulate(const Block& rows, std::int64_t k, std::int64_t depth, Rows<T> totals,
                                     std::int64_t end_row) {
  const std::int64_t height = routines_.band_rows;
  const auto left_rows = [&](std::int64_t row, std::int64_t most) {
    return Block{row, std::min(most, end_row - row), k, depth};
  };
  for (std::int64_t done = 0; done < rows.rows; done += height) {
    const std::int64_t row = rows.row + done;
    T* left = memory_.values<T>() + left_start_ + done % rows_per_copy_ * kLeftPitch;
    if (done % rows_per_copy_ == 0) left_.copy(left_rows(row, rows_per_copy_), left);
    // A short band's other rows are multiplied too, and stale values there could be denormal and slow.
    const std::int64_t count = left_rows(row, height).rows;
    std::fill(left + count * kLeftPitch, left + height * kLeftPitch, T{0});

    Rows<const std::byte> next;
    if (row + height < end_row) next = left_.place_of(left_rows(row + height, height));
    multiply_({.left = left,
               .panels = memory_.values<T>(),
               .totals = {totals.first + done * totals.pitch, totals.pitch},
               .rows = count,
               .columns = rows.columns,
               .depth = depth,
               .is_first = k == 0,
               .is_stored = output_.first != nullptr && k + depth == depth_,
               .ahead = next.first != nullptr ? next : Rows<const std::byte>{reinterpret_cast<std::byte*>(left)}});
  }
}

template class BasicTileProduct<float>;
template class BasicTileProduct<double>;
template class BasicTileProduct<std::uint32_t>;
template class BasicTileProduct<std::uint64_t>;

}  // namespace warpsmith::cpu
