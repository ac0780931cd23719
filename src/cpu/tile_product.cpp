#include "cpu/tile_product.h"

#include <algorithm>
#include <cstring>

namespace warpsmith::cpu {
namespace {

// About 100 KiB of the left operand.
constexpr std::int64_t kLeftRows = 8 * kTileRows;

}  // namespace

Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads) {
  Extent parts{divide_up(group.rows, largest.rows), divide_up(group.columns, largest.columns)};
  for (;;) {
    const Extent tile{std::min(group.rows, round_up(divide_up(group.rows, parts.rows), kTileRows)),
                      std::min(group.columns, round_up(divide_up(group.columns, parts.columns), kStripColumns))};
    const Grid grid{groups, group, tile};
    const std::int64_t idle_turns = round_up(grid.count(), threads) - grid.count();
    if (idle_turns <= grid.count() / 8) return grid;
    if (tile.rows <= kTileRows && tile.columns <= kStripColumns) return grid;
    ++(tile.columns > kStripColumns && tile.columns >= tile.rows ? parts.columns : parts.rows);
  }
}

TileProduct::TileProduct(const LeftOperand& left, const Routines& routines, MultiplyPanel multiply, Extent largest)
    : routines_(routines),
      multiply_(multiply),
      left_(left, routines),
      pitch_(round_up(largest.columns, kStripColumns) + kCacheLine / sizeof(float)),  // Not a power of two.
      rows_(std::min(kLeftRows, round_up(largest.rows, kTileRows)) * kLeftPitch * sizeof(float)),
      panels_(round_up(largest.columns, kStripColumns) * kProductBlock * sizeof(float)),
      totals_((round_up(largest.rows, kTileRows) * pitch_ + kGroup) * sizeof(float)) {}

void TileProduct::clear(const Block& tile) {
  std::memset(totals_.bytes(), 0, (round_up(tile.rows, kTileRows) * pitch_ + kGroup) * sizeof(float));
}

void TileProduct::accumulate(const Block& tile, std::int64_t k, std::int64_t depth) {
  for (std::int64_t first = 0; first < tile.rows; first += kLeftRows) {
    const std::int64_t rows = std::min(kLeftRows, tile.rows - first);
    for (std::int64_t row = 0; row < round_up(rows, kTileRows); ++row) {
      float* place = rows_.floats() + row * kLeftPitch;
      if (row >= rows) {
        std::memset(place, 0, depth * sizeof(float));
      } else if (const float* values = left_.read(tile.row + first + row, k, depth, place); values != place) {
        std::memcpy(place, values, depth * sizeof(float));
      }
    }
    for (std::int64_t column = 0; column < tile.columns; column += routines_.panel_columns) {
      multiply_(rows_.floats(), rows, panels(0, column), depth, totals_.floats() + first * pitch_ + column, pitch_);
    }
  }
}

}  // namespace warpsmith::cpu
