#include "cpu/convolution/tiling.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace warpsmith::cpu::convolution {
namespace {

// With a panel of weights, these take about as much as the smaller second caches hold.
constexpr std::int64_t kTotalsBytes = 192 << 10;
constexpr std::int64_t kStagedBytes = 160 << 10;
constexpr std::int64_t kMostRuns = 4;

// A box that starts at a whole step has room for any `depth` points, unless they pass the end of its axis.
Cut cut_covering(const Point& lattice, std::int64_t depth) {
  int axis = 0;
  while (points_within(lattice, axis) > depth) ++axis;
  return cut_along(lattice, axis, divide_up(depth - 1, points_within(lattice, axis)) + 1);
}

class TilingChooser {
 public:
  TilingChooser(const Geometry& geometry, std::int64_t width, std::int64_t size, int threads)
      : geometry_(geometry), width_(width), size_(size), threads_(threads) {}

  Tiling choose() {
    constexpr std::int64_t kTileRowsAtLeast = 64;
    constexpr std::int64_t kTileRowsAtMost = 512;
    const std::int64_t rows = geometry_.rows;
    for (const Lanes lanes : {Lanes::kColumns, Lanes::kRows}) {
      if (lanes == Lanes::kRows && rows == 1 && points_within(geometry_.columns) >= width_) continue;
      const bool is_in_place = suits_image_in_place(lanes);
      for (std::int64_t most = kTileRowsAtLeast / (threads_ > 1 ? 2 : 1); most <= kTileRowsAtMost; most *= 2) {
        const std::int64_t unit = lanes == Lanes::kRows ? width_ : 1;
        const std::int64_t even = std::min(rows, round_up(divide_up(rows, divide_up(rows, most)), unit));
        if (is_in_place) try_depths({lanes, 1, even, true});
        if (!is_in_place || lanes == Lanes::kColumns) try_depths({lanes, 1, even});
        if (most >= rows) break;
      }
    }
    if (geometry_.groups > 1 && rows < width_) {
      // Where the groups lie side by side, a tile takes several cache lines of them.
      const bool are_adjacent = geometry_.image.strides.group == 1 || geometry_.channel_axis == ChannelAxis::kLast;
      for (const std::int64_t most : {are_adjacent ? 4 * kGroup : kGroup / 2, kGroup}) {
        const std::int64_t even = round_up(divide_up(geometry_.groups, divide_up(geometry_.groups, most)), width_);
        try_depths({Lanes::kGroups, std::min(geometry_.groups, even), rows});
        if (!are_adjacent || geometry_.groups <= kGroup) break;
      }
    }
    return best_;
  }

 private:
  std::int64_t vectors(std::int64_t count) const { return divide_up(count, width_); }

  // Staging costs as much as the products of a few rows. With more it pays for itself, unless ks lie side by side.
  bool suits_image_in_place(Lanes lanes) const {
    constexpr std::int64_t kFewRows = 32;
    const GroupStrides& strides = geometry_.image.strides;
    const bool has_one_tap = points_within(geometry_.ks, 0) == 1;
    const bool is_dense_along_last = strides.points.back() * geometry_.slidings.back().dilation == 1;
    if (!Staging::can_read_in_place(geometry_, size_)) return false;
    if (lanes == Lanes::kColumns) {
      return geometry_.rows < kFewRows && has_one_tap && is_dense_along_last &&
             points_within(geometry_.columns, 0) == geometry_.columns.back();
    }
    return geometry_.rows <= kFewRows ||
           (has_one_tap ? strides.row == 1 : is_dense_along_last && geometry_.ks.back() >= width_);
  }

  // A block's weights or a column's totals, for each k or column.
  std::int64_t channels_of(const Tiling& tiling) const {
    return tiling.lanes == Lanes::kGroups ? tiling.rows * round_up(tiling.groups, width_)
           : tiling.lanes == Lanes::kRows ? round_up(tiling.rows, width_)
                                          : tiling.rows;
  }

  Tiling with_depth(Tiling tiling, std::int64_t runs) const {
    tiling.depth = std::min(geometry_.depth(), runs * kProductBlock);
    tiling.ks = cut_covering(geometry_.ks, tiling.depth);
    return tiling;
  }

  // A block's box takes whole steps. Where those are long, less of a deeper block is staged twice.
  void try_depths(const Tiling& tiling) {
    const Tiling shallow = with_depth(tiling, 1);
    try_columns(shallow, kStagedBytes);
    if (shallow.depth < geometry_.depth() && points_within(geometry_.ks, shallow.ks.axis) > kGroup) {
      try_columns(with_depth(tiling, kMostRuns), 2 * kStagedBytes);
    }
  }

  // Tries the fewest boxes of columns that fit the cache, and the fewest that give the threads equal turns.
  void try_columns(Tiling tiling, std::int64_t staged_bytes) {
    tiling.group_tiles = divide_up(geometry_.groups, tiling.groups);
    tiling.row_tiles = divide_up(geometry_.rows, tiling.rows);
    const std::int64_t columns = points_within(geometry_.columns);
    const auto cut = [&](std::int64_t parts) {
      if (tiling.lanes == Lanes::kColumns && tiling.has_image_in_place) {
        const std::int64_t length = divide_up(geometry_.columns.back(), divide_up(parts, geometry_.columns[0]));
        return cut_along(geometry_.columns, kLatticeAxes - 1, length);
      }
      const bool takes_whole_tiles = tiling.lanes == Lanes::kColumns && geometry_.columns.back() > 8 * width_;
      return cut_into(geometry_.columns, parts, takes_whole_tiles ? 4 * width_ : width_);
    };
    tiling.columns = cut(divide_up(columns * channels_of(tiling) * size_, kTotalsBytes));
    Staging staging = tiling.staging(geometry_, width_);
    const std::int64_t excess = divide_up(staging.size() * size_, staged_bytes);
    const auto recut = [&](std::int64_t parts) {
      tiling.columns = cut(parts);
      staging = tiling.staging(geometry_, width_);
    };
    if (excess > 1) {
      recut(divide_up(count_boxes(geometry_.columns, tiling.columns) * staging.size() * size_, staged_bytes));
    }
    weigh(tiling, staging);
    if (tiling.count() % threads_ == 0) return;
    const std::int64_t others = tiling.group_tiles * tiling.row_tiles;
    recut(divide_up(round_up(tiling.count(), threads_), others));
    weigh(tiling, staging);
  }

  void weigh(Tiling& tiling, const Staging& staging) {
    constexpr double kCyclesOfABlock = 1000;
    tiling.column_tiles = count_boxes(geometry_.columns, tiling.columns);
    // Nothing can be read past the image, so even the last tile must fill a vector.
    const std::int64_t in_last = (geometry_.columns.back() - 1) % tiling.columns.counts.back() + 1;
    if (tiling.lanes == Lanes::kColumns && tiling.has_image_in_place && in_last < width_) return;
    const double blocks = static_cast<double>(geometry_.depth()) / static_cast<double>(tiling.depth);
    const double of_block = kCyclesOfABlock + cycles_to_multiply(tiling, staging) + cycles_for_weights(tiling) +
                            cycles_to_stage(tiling, staging);
    const double cycles = static_cast<double>(divide_up(tiling.count(), threads_)) *
                          (blocks * of_block + cycles_for_results(tiling, staging));
    if (cycles >= least_cycles_) return;
    least_cycles_ = cycles;
    best_ = tiling;
  }

  // Two multipliers take half a cycle for each vector, if the tile is large enough that loads keep up with them.
  double cycles_to_multiply(const Tiling& tiling, const Staging& staging) const {
    constexpr double kCyclesOfATotal = 2;
    const auto depth = static_cast<double>(tiling.depth);
    if (tiling.lanes == Lanes::kColumns) {
      const auto rows = static_cast<double>(tiling.rows);
      const bool is_aligned = points_within(geometry_.ks, 0) == 1;
      const double of_k = is_aligned ? std::max(0.5 * rows, 0.9) : std::max(0.56 * rows, 1.4);
      return static_cast<double>(vectors(span_of(tiling.columns.counts, staging.column_strides()))) *
             (depth * of_k + kCyclesOfATotal * rows);
    }
    const std::int64_t across = vectors(channels_of(tiling));
    const double of_k = tiling.lanes == Lanes::kGroups || across == 1 ? 0.8 : across == 2 ? 0.55 : 0.5;
    // With one tap and the channels outside, each k is in a cache line of its own.
    const bool is_scattered = points_within(geometry_.ks, 0) == 1 && geometry_.image.strides.row != 1;
    return static_cast<double>(points_within(tiling.columns.counts) * across) *
           (depth * (of_k + (is_scattered ? 0.07 : 0)) + kCyclesOfATotal);
  }

  // `line` is the innermost axis of the copy.
  double cycles_to_copy(std::int64_t values, const CopyAxis& line) const {
    const double of_vector = line.from == 0 || line.from == 1 ? 2.5 : line.from == 2 ? 3.5 : 5;
    const auto count = static_cast<double>(line.count);
    const double of_line = 1.5 + of_vector * static_cast<double>(vectors(line.count));
    return static_cast<double>(values) * std::min(of_line / count, 1.5);
  }

  // Strided positions are copied one by one, unless there are channels side by side to transpose them with.
  double cycles_to_stage(const Tiling& tiling, const Staging& staging) const {
    const bool can_transpose = tiling.lanes == Lanes::kGroups ||
                               (geometry_.image.strides.row == 1 && geometry_.ks[0] >= 4) ||
                               (geometry_.image.strides.points[0] == 1 && tiling.columns.counts[0] >= 4);
    if (std::abs(staging.innermost().from) > 2 && !can_transpose) return 2.5 * static_cast<double>(staging.size());
    return cycles_to_copy(staging.size(), staging.innermost());
  }

  double cycles_for_weights(const Tiling& tiling) const {
    const GroupStrides& strides = geometry_.weight.strides;
    const std::int64_t values = tiling.groups * tiling.rows * tiling.depth;
    if (tiling.lanes == Lanes::kRows)
      return (strides.row == 1 ? 1 : 2) * cycles_to_copy(values, {tiling.rows, strides.row});
    if (tiling.lanes == Lanes::kGroups) return cycles_to_copy(values, {tiling.groups, strides.group});
    if (has_dense_weights(geometry_, size_)) return static_cast<double>(vectors(values));
    return cycles_to_copy(values, {geometry_.ks.back(), strides.points.back()});
  }

  double cycles_for_results(const Tiling& tiling, const Staging& staging) const {
    constexpr std::int64_t kTransposed = 3;
    const Point& counts = tiling.columns.counts;
    const std::int64_t columns = points_within(counts);
    const std::int64_t channels = tiling.groups * tiling.rows;
    const bool along_columns = tiling.lanes == Lanes::kColumns;
    if (geometry_.channel_axis == ChannelAxis::kLast) {
      return cycles_to_copy(columns * channels, {channels, along_columns ? kTransposed : 1});
    }
    const bool has_gaps = along_columns && span_of(counts, staging.column_strides()) > columns;
    return cycles_to_copy(columns * channels,
                          {has_gaps ? counts.back() : points_within(counts, 0), along_columns ? 1 : kTransposed});
  }

  const Geometry& geometry_;
  std::int64_t width_;
  std::int64_t size_;
  int threads_;
  Tiling best_;
  double least_cycles_ = std::numeric_limits<double>::infinity();
};

}  // namespace

GroupBox Tiling::tile(const Geometry& geometry, std::int64_t index) const {
  const std::int64_t row = index % row_tiles * rows;
  const std::int64_t box = index / row_tiles % column_tiles;
  const std::int64_t group = index / row_tiles / column_tiles * groups;
  return {{group, std::min(groups, geometry.groups - group)},
          {row, std::min(rows, geometry.rows - row)},
          box_of(geometry.columns, columns, box)};
}

Staging Tiling::staging(const Geometry& geometry, std::int64_t width) const {
  if (has_image_in_place) return {geometry, ks.counts};
  return {geometry, lanes, width, groups, columns.counts, ks.counts};
}

Tiling choose_tiling(const Geometry& geometry, std::int64_t width, std::int64_t size, int threads) {
  return TilingChooser(geometry, width, size, threads).choose();
}

bool has_dense_weights(const Geometry& geometry, std::int64_t size) {
  constexpr std::int64_t kLongestRow = 1 << 20;  // So that the offsets of a tile's rows fit in 32 bits.
  const GroupView& weight = geometry.weight;
  const GroupBox one_row{{0, 1}, {0, 1}, {{}, geometry.ks}};
  if (!weight.strides.agree_within(one_row, {.points = dense_strides(geometry.ks)})) return false;
  return size_of(weight.dtype) == size && std::abs(weight.strides.row) <= kLongestRow;
}

}  // namespace warpsmith::cpu::convolution
