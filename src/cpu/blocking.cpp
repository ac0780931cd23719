#include "cpu/blocking.h"

#include <unistd.h>

#include <algorithm>

#include "cpu/products.h"
#include "cpu/tile_sharing.h"

namespace warpsmith::cpu {
namespace {

// What the choice of a method knows of an operand.
struct Factor {
  std::int64_t lines;  // Its length across k.
  bool is_in_place;    // It can be broadcast from where it lies.
};

// In multiply-adds of one lane. Copying a value from memory was measured to take as long as about thirty.
double cost_of(Factor broadcast, Factor copied, std::int64_t depth, std::int64_t lanes) {
  constexpr std::int64_t kCopy = 32;
  // A tile of one vector waits for its chains, and so takes as long as one with a third more.
  const std::int64_t width = std::max(round_up(copied.lines, lanes), lanes * 4 / 3);
  const auto rows = static_cast<double>(broadcast.lines);
  return static_cast<double>(depth) * (rows * static_cast<double>(width + (broadcast.is_in_place ? 0 : kCopy)) +
                                       static_cast<double>(kCopy * copied.lines));
}

}  // namespace

std::int64_t half_of_second_cache() {
  constexpr std::int64_t kLeast = 256 << 10;
  constexpr std::int64_t kMost = 768 << 10;
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const std::int64_t bytes = std::clamp<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE) / 2, kLeast, kMost);
  return bytes;
#else
  return kLeast;
#endif
}

template <typename T>
Blocking choose_blocking(const MatmulRun& matmul, int threads) {
  constexpr std::int64_t kSize = sizeof(T);
  constexpr double kTransposingCost = 12;  // Of a result, in the units of cost_of.
  constexpr std::int64_t kMostRows = 2112;
  constexpr std::int64_t kMostRowsCopyingAhead = 640;  // With more, the copy is too small a share to be worth hiding.
  constexpr std::int64_t kMostKeptBytes = 4 << 20;
  const ProductRoutines<T>& routines = matmul.run.routines.products<T>();
  const Extent group = matmul.group();
  const Matrix& right = matmul.right.first;
  const std::int64_t depth = right.depth;
  const bool is_left_even = matmul.left.rows.row_pitch({0, group.rows}).has_value();
  const bool is_right_plain = matmul.packed == nullptr && size_of(right.dtype) == kSize;
  const Factor a{group.rows, is_left_even && size_of(matmul.left.dtype) == kSize && matmul.left.depth_stride == 1};
  const Factor b{group.columns, is_right_plain && right.depth_stride == 1};
  const double results = static_cast<double>(group.rows) * static_cast<double>(group.columns);

  Blocking made;
  made.is_transposed =
      is_left_even && matmul.packed == nullptr &&
      cost_of(b, a, depth, routines.lanes) + kTransposingCost * results < cost_of(a, b, depth, routines.lanes);
  const Factor& broadcast = made.is_transposed ? b : a;
  const Extent computed{broadcast.lines, (made.is_transposed ? a : b).lines};
  const std::int64_t room = half_of_second_cache() / kSize;
  made.is_broadcast_cold = computed.rows * depth > room / 2;
  made.is_result_cold = group.rows * group.columns > room;
  made.copies_rows = !broadcast.is_in_place;
  made.copies_ahead = !made.is_transposed && is_right_plain && right.column_stride == 1 &&
                      computed.rows <= kMostRowsCopyingAhead && depth * computed.columns > room;

  // Panels that have all of k finish each total at once, which is better unless they are then very narrow.
  const std::int64_t usual_width = 1024 / kSize;
  const std::int64_t fitting = room / depth - room / depth % routines.lanes;
  std::int64_t width = fitting >= usual_width / 2 ? std::min(fitting, 2 * usual_width) : usual_width;
  // Totals that wait in the output cost no more, so there the widest panels are best.
  const bool is_summed_in_output = !made.is_transposed && plain_output<T>(matmul.run).first != nullptr;
  if (is_summed_in_output) width = std::min(2 * usual_width, room / std::min(depth, kProductBlock));
  if (made.copies_ahead) width = std::min(usual_width, room / kProductBlock / 2);

  // A transposed step is a stretch of each of the loop's rows, and so should be long.
  made.rows_per_step = made.is_transposed ? 6 * kStripColumns : made.copies_rows ? 4 * kTileRows : 2 * kTileRows;
  const Extent unit{made.is_transposed ? 3 * kStripColumns : kTileRows, std::max(routines.tile_columns, kStripColumns)};
  const std::int64_t most_rows = made.copies_rows ? kMostRows / 2 : kMostRows;
  made.grid = cut_product(matmul.run.whole.rows / group.rows, computed, {most_rows, width}, threads, unit);
  made.rows_per_step = std::min(made.rows_per_step, round_up(made.grid.tile.rows, unit.rows));

  const std::int64_t runs = divide_up(depth, kProductBlock);
  const std::int64_t runs_that_fit = std::max<std::int64_t>(room / made.grid.tile.columns / kProductBlock, 1);
  const std::int64_t most_runs = made.copies_ahead ? 1 : std::min<std::int64_t>(runs_that_fit, 8);
  made.depth = std::min(depth, divide_up(runs, divide_up(runs, most_runs)) * kProductBlock);
  made.are_totals_cold = made.grid.tile.rows * made.grid.tile.columns > room;
  made.keeps_rows =
      made.copies_rows && made.grid.across() > 1 && made.grid.tile.rows * runs * kLeftPitch * kSize <= kMostKeptBytes;
  return made;
}

template Blocking choose_blocking<float>(const MatmulRun&, int);
template Blocking choose_blocking<double>(const MatmulRun&, int);
template Blocking choose_blocking<std::uint32_t>(const MatmulRun&, int);
template Blocking choose_blocking<std::uint64_t>(const MatmulRun&, int);

}  // namespace warpsmith::cpu
