// A convolution is a matrix product for each group: its output channels by the positions of all the images, with k
// running over input channel and then taps. The patches that make its right operand are cut from the image as needed.
#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>

#include "cpu/operands.h"
#include "cpu/patches.h"
#include "cpu/products.h"
#include "cpu/tile_product.h"

namespace warpsmith::cpu {
namespace {

// Its rows are the output channels.
LeftOperand weight_operand(const Run& run, const ops::Convolution& convolution) {
  const ops::Access& weight = convolution.weight;
  LeftOperand left{run.arguments.buffers[weight.buffer], run.loop.buffers[weight.buffer].dtype,
                   Walk(run.value(weight.offset), 1, 0), Walk(0, 1, 0)};
  left.rows.add_outer_axis(run.value(run.loop.extents[1]), run.value(weight.strides[0]));
  for (std::size_t axis = convolution.axes.size(); axis-- > 0;) {
    left.depth.add_outer_axis(run.value(convolution.axes[axis].taps), run.value(weight.strides[2 + axis]));
  }
  left.depth.add_outer_axis(run.value(convolution.channels), run.value(weight.strides[1]));
  return left;
}

// Copies the weights to dense rows of T, and makes the operand that copy.
template <typename T>
Scratch pack_weights(LeftOperand& weight, Extent extent, const Routines& routines, int threads) {
  Scratch packed(extent.rows * extent.columns * sizeof(T));
  parallel_for(divide_up(extent.columns, kProductBlock), threads, [&](std::int64_t run) {
    BasicLeftReader<T> reader(weight, routines);
    std::array<T, kProductBlock> space;
    const std::int64_t k = run * kProductBlock;
    const std::int64_t depth = std::min(kProductBlock, extent.columns - k);
    cancellation_point(extent.rows * depth);
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      std::copy_n(reader.read(row, k, depth, space.data()), depth, packed.values<T>() + row * extent.columns + k);
    }
  });
  weight = {packed.bytes(), dtype_of<T>(), Walk(0, 1, 0), Walk(0, 1, 0)};
  weight.rows.add_outer_axis(extent.rows, extent.columns);
  weight.depth.add_outer_axis(extent.columns, 1);
  return packed;
}

struct ConvolutionRun {
  // Whether the loop's rows and columns are those of the product.
  bool is_one_matrix() const { return run.whole.columns == patches.columns.size(); }

  const Run& run;
  const ops::Convolution& convolution;
  LeftOperand weight;
  Patches patches;
  std::int64_t group_rows;
};

// Runs the rest of the loop on a block of output channels by columns.
class ChannelEpilogue {
 public:
  ChannelEpilogue(const Run& run, std::int64_t most_columns)
      : channels_(run.value(run.loop.extents[1])),
        width_(run.whole.columns),
        height_(run.whole.rows / channels_ / run.value(run.loop.extents[0])),
        interpreter_(run, run.block_for(std::min(width_, most_columns))) {}

  // The columns are part of a row of the loop, then whole rows, then part of another.
  template <typename T>
  void run(const Block& block, Rows<const T> values) {
    for (std::int64_t done = 0; done < block.columns;) {
      const std::int64_t column = (block.column + done) % width_;
      const std::int64_t row = (block.column + done) / width_;
      const std::int64_t first_row = (row / height_ * channels_ + block.row) * height_ + row % height_;
      const std::int64_t columns = std::min(width_ - column, block.columns - done);
      const std::int64_t rows =
          columns < width_ ? 1 : std::min((block.columns - done) / width_, height_ - row % height_);
      if (height_ == 1) {
        interpreter_.run<T>({first_row, block.rows, column, columns}, {values.first + done, values.pitch});
      } else {
        for (std::int64_t channel = 0; channel < block.rows; ++channel) {
          interpreter_.run<T>({first_row + channel * height_, rows, column, columns},
                              {values.first + channel * values.pitch + done, width_});
        }
      }
      done += rows * columns;
    }
  }

 private:
  std::int64_t channels_;
  std::int64_t width_;
  std::int64_t height_;  // The loop's rows for one channel of one image.
  Interpreter interpreter_;
};

template <typename T>
class PatchProductWorker {
 public:
  PatchProductWorker(const ConvolutionRun& of, Extent largest)
      : of_(of),
        depth_(of.patches.ks.size()),
        routines_(of.run.routines.products<T>()),
        lister_(of.patches, of.patches.runs_along_k ? std::min(depth_, kProductBlock) : largest.columns,
                std::min(of.patches.across().per_plane(), kProductBlock)),
        lines_(of.patches.runs_along_k ? kLinesAtOnce * kLeftPitch * sizeof(T) : 0),
        product_(of.weight, of.run.routines, band_routine(of), largest, depth_,
                 of.is_one_matrix() ? plain_output<T>(of.run) : Rows<T>{}),
        epilogue_(of.run, largest.columns) {
    if (!of.patches.runs_along_k) return;
    std::fill_n(lines_.values<T>(), std::min(kLinesAtOnce, round_up(largest.columns, kStripColumns)) * kLeftPitch,
                T{0});
  }

  void run(const Block& tile, TileProgress& progress, const std::optional<Block>& /*next*/) {
    const auto fill = [&](std::int64_t k, std::int64_t depth) {
      of_.patches.runs_along_k ? fill_by_transposing(tile, {k, depth}) : fill_directly(tile, {k, depth});
    };
    product_.compute(tile, progress, fill, [&](const Block& rows, Rows<const T> sums) { epilogue_.run(rows, sums); });
  }

 private:
  static constexpr std::int64_t kLinesAtOnce = 4 * kStripColumns;

  static BasicMultiplyBand<T> band_routine(const ConvolutionRun& of) {
    if constexpr (std::is_same_v<T, float>) {
      if (of.convolution.rounds_products) return of.run.routines.add_rounded_products;
    }
    return of.run.routines.products<T>().add_fma_chain;
  }

  // Zeros follow the places, up to a whole vector.
  void cut(const Block& tile, Stretch places, Stretch lines, const BasicPanels<T>& to) {
    const auto routine = routines_.patches(of_.patches.dtype, of_.patches.lane_step()).cut;
    lister_.for_each_part(tile.row / of_.group_rows, places, lines,
                          [&](const PatchSource& source, const PatchLines& part, std::int64_t done) {
                            routine(source, part, {to.first + done * to.row_pitch, to.row_pitch, to.panel_pitch});
                          });
  }

  // The columns that round the last panel up are multiplied too, and stale values there could be denormal and slow.
  void fill_directly(const Block& tile, Stretch run) {
    const std::int64_t width = routines_.panel_columns;
    if (round_up(tile.columns, routines_.lanes) % width != 0) {
      std::fill_n(product_.panels(0, tile.columns / width * width).first, run.count * width, T{0});
    }
    cut(tile, {tile.column, tile.columns}, run, product_.panels(0, 0));
  }

  void fill_by_transposing(const Block& tile, Stretch run) {
    const BasicStripRoutines<T> routines = routines_.strips(dtype_of<T>(), StripOrder::kTransposed);
    for (std::int64_t done = 0; done < tile.columns; done += kLinesAtOnce) {
      const std::int64_t lines = std::min(kLinesAtOnce, tile.columns - done);
      T* first = lines_.values<T>();
      cut(tile, run, {tile.column + done, lines}, {first, kLeftPitch, routines_.panel_columns});
      for (std::int64_t line = 0; line < lines; line += kStripColumns) {
        routines.widen({reinterpret_cast<const std::byte*>(first + line * kLeftPitch), kLeftPitch,
                        std::max<std::int64_t>(run.count, kTransposedBytes / sizeof(T))},
                       product_.panels(0, done + line));
      }
    }
  }

  const ConvolutionRun& of_;
  std::int64_t depth_;
  const ProductRoutines<T>& routines_;
  PatchLister lister_;
  Scratch lines_;
  BasicTileProduct<T> product_;
  ChannelEpilogue epilogue_;
};

// For groups with so few output channels that a copy of their patches would not pay. A tile's rows count groups.
template <typename T>
class DepthwiseWorker {
 public:
  DepthwiseWorker(const ConvolutionRun& of, Extent largest)
      : of_(of),
        depth_(of.patches.ks.size()),
        run_(std::min(depth_, kProductBlock)),
        pitch_(round_up(largest.columns, kGroup) + kGroup / 2),
        groups_at_once_(kMostPlanes * (depth_ > kProductBlock && of.patches.runs_along_k ? 4 : 1)),
        weights_(of.weight, of.run.routines),
        routines_(of.run.routines.products<T>()),
        lister_(of.patches, of.patches.runs_along_k ? run_ : largest.columns,
                of.patches.runs_along_k ? largest.columns : run_),
        memory_(values() * sizeof(T)),
        epilogue_(of.run, largest.columns) {
    std::fill_n(memory_.values<T>(), values(), T{0});
  }

  void run(const Block& tile) {
    for (std::int64_t done = 0; done < tile.rows; done += groups_at_once_) {
      const Block groups{tile.row + done, std::min(groups_at_once_, tile.rows - done), tile.column, tile.columns};
      const Block channels{groups.row * of_.group_rows, groups.rows * of_.group_rows, tile.column, tile.columns};
      for (std::int64_t k = 0; k < depth_; k += kProductBlock) {
        const Stretch run{k, std::min(kProductBlock, depth_ - k)};
        cancellation_point(channels.count() * run.count);
        copy_weights({channels.row, channels.rows, run.first, run.count});
        multiply(groups, run);
      }
      epilogue_.run<T>(channels, {totals(), pitch_});
    }
  }

 private:
  // The memory has the weights of some groups, and then their totals.
  std::int64_t values() const { return groups_at_once_ * of_.group_rows * (kLeftPitch + pitch_) + kGroup; }
  T* totals() const { return memory_.values<T>() + groups_at_once_ * of_.group_rows * kLeftPitch; }

  void copy_weights(const Block& block) {
    weights_.copy(block, memory_.values<T>());
    for (std::int64_t row = 0; of_.patches.runs_along_k && row < block.rows; ++row) {
      T* first = memory_.values<T>() + row * kLeftPitch;
      std::fill(first + block.columns, first + round_up(block.columns, kGroup), T{0});
    }
  }

  void multiply(const Block& groups, Stretch run) {
    const Stretch columns{groups.column, groups.columns};
    const bool along_k = of_.patches.runs_along_k;
    const Stretch lines = along_k ? columns : run;
    const PatchRoutines<T> routines = routines_.patches(of_.patches.dtype, of_.patches.lane_step());
    const auto chain = along_k ? routines.chain_along_lines : routines.chain_across_lines;
    for (std::int64_t done = 0; done < groups.rows; done += kMostPlanes) {
      const PatchSource source = lister_.groups_from(groups.row + done, along_k ? run : columns, lines);
      for (std::int64_t row = done * of_.group_rows; row < (done + 1) * of_.group_rows; ++row) {
        chain(source, {.planes = std::min(kMostPlanes, groups.rows - done),
                       .lines = lines.count,
                       .weights = {memory_.values<T>() + row * kLeftPitch, of_.group_rows * kLeftPitch},
                       .totals = {totals() + row * pitch_, of_.group_rows * pitch_},
                       .is_first = run.first == 0});
      }
    }
  }

  const ConvolutionRun& of_;
  std::int64_t depth_;
  std::int64_t run_;
  std::int64_t pitch_;           // Of the totals.
  std::int64_t groups_at_once_;  // More, where each run along k needs a list of its own.
  BasicLeftReader<T> weights_;
  const ProductRoutines<T>& routines_;
  PatchLister lister_;
  Scratch memory_;
  ChannelEpilogue epilogue_;
};

// A tile has as many groups as leave work for every thread, since they share its list of loads.
Grid cut_depthwise(Extent whole, std::int64_t most_columns, int threads) {
  const std::int64_t across = divide_up(whole.columns, most_columns);
  const std::int64_t down = threads == 1 ? 1 : divide_up(std::int64_t{4} * threads, across);
  return {1,
          whole,
          {round_up(divide_up(whole.rows, down), kMostPlanes),
           std::min(round_up(divide_up(whole.columns, across), kGroup), whole.columns)}};
}

template <typename T>
void convolve(const Run& run, const ops::Convolution& convolution, int threads) {
  constexpr std::int64_t kFewestTiledRows = 8;
  constexpr std::int64_t kDepthwiseColumns = 1024;
  constexpr std::int64_t kMostPackedWeights = 1 << 24;
  ConvolutionRun whole{run, convolution, weight_operand(run, convolution),
                       Patches(run, convolution, run.routines.products<T>().lanes), run.value(convolution.group_rows)};
  const std::int64_t groups = run.value(convolution.groups);
  const std::int64_t columns = whole.patches.columns.size();
  const double count = static_cast<double>(run.whole.rows) * static_cast<double>(run.whole.columns);
  threads = useful_threads(count * static_cast<double>(whole.patches.ks.size()), threads);
  if (whole.group_rows < std::min(kFewestTiledRows, 2 * groups - 1)) {
    const Grid grid =
        cut_depthwise({groups, columns}, whole.patches.runs_along_k ? kProductBlock : kDepthwiseColumns, threads);
    return run_tiles<DepthwiseWorker<T>>(grid, threads, whole, grid.tile);
  }
  const Grid grid = cut_product(groups, {whole.group_rows, columns}, kLargestTileOf<T>, threads);

  // Each tile across reads all the weights, and those of a transposed convolution are scattered.
  const Extent weights{groups * whole.group_rows, whole.patches.ks.size()};
  std::optional<Scratch> packed;
  if (grid.across() > 1 && whole.weight.depth.adjacent({}) < std::min(kGroup, weights.columns) &&
      weights.rows * weights.columns <= kMostPackedWeights) {
    packed = pack_weights<T>(whole.weight, weights, run.routines, threads);
  }
  share_tiles<PatchProductWorker<T>>(grid, threads, whole, grid.tile);
}

}  // namespace

void run_convolution(const Run& run, const ops::Convolution& convolution, int threads) {
  const bool is_f64 = run.loop.buffers[convolution.image.buffer].dtype == DType::kF64;
  (is_f64 ? convolve<double> : convolve<float>)(run, convolution, threads);
}

}  // namespace warpsmith::cpu
