// Pools, with a plane in each lane. Planes that lie side by side are read and written in place, and others are
// transposed, a tile at a time. Where rows are long and no window is cut short, the lanes run along a row instead.
// A point's first coordinate is always 0 here.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "cpu/algorithms/algorithms.h"
#include "cpu/convolution/geometry.h"
#include "cpu/tasks.h"
#include "cpu/walk.h"

namespace warpsmith::cpu::convolution {
namespace {

using PoolResult = numeric::Pool::Result;

// The image or the result. Its rows and groups are the loop's last two axes, and its layers the others.
struct PooledTensor {
  PooledTensor(const ops::Loop& loop, const ops::CoreAccess& access, const ops::LoopArguments& arguments)
      : layers(access.start.offset.value(arguments.sizes), 1, 0) {
    const std::size_t rank = loop.extents.size();
    const auto stride = [&](std::size_t back) {
      return back > rank ? 0 : access.start.strides[rank - back].value(arguments.sizes);
    };
    view = {arguments.buffers[access.start.buffer], loop.buffers[access.start.buffer].dtype, {stride(2), stride(1)}};
    layers.add_outer_axes(std::span(loop.extents).first(rank - std::min<std::size_t>(rank, 2)), access.start.strides,
                          arguments.sizes);
    for (std::size_t given = 0; given < access.shape.size(); ++given) {
      const std::size_t axis = kLatticeAxes - access.shape.size() + given;
      lengths[axis] = access.shape[given].value(arguments.sizes);
      view.strides.points[axis] = access.strides[given].value(arguments.sizes);
    }
  }

  GroupView layer(std::int64_t number) const {
    return {view.first + layers.offset(number, 0) * size_of(view.dtype), view.dtype, view.strides};
  }

  GroupView view;
  Walk layers;
  Point lengths{1, 1, 1, 1};
};

struct PoolRun {
  PoolRun(const numeric::Pool& given, const ops::Loop& loop, const ops::LoopArguments& arguments, const Routines& table)
      : pool(given),
        routines(table),
        image(loop, loop.call.value().operands[0], arguments),
        result(loop, loop.call.value().results[0].value(), arguments) {
    for (const ops::Size& extent : loop.extents) {
      layers *= std::exchange(planes.rows, std::exchange(planes.columns, extent.value(arguments.sizes)));
    }
    // Small planes are taken many at a time, and so are those that share cache lines.
    constexpr std::int64_t kTileValues = 16 << 10;
    constexpr std::int64_t kFewestLanes = 16;
    const std::int64_t area = std::max(points_within(image.lengths), points_within(result.lengths));
    const std::int64_t least = (image.view.strides.row == 1 && planes.columns > kFewestLanes ? 8 : 1) * kFewestLanes;
    const std::int64_t lanes = std::max(kTileValues / 4 / area / kFewestLanes * kFewestLanes, least);
    const std::int64_t across = divide_up(planes.columns, lanes);
    tile.columns = std::min(planes.columns, round_up(divide_up(planes.columns, across), kFewestLanes));
    tile.rows = std::clamp<std::int64_t>(lanes / planes.columns, 1, planes.rows);
    cut = cut_into(result.lengths, divide_up(area * round_up(tile.rows * tile.columns, kFewestLanes), 2 * kTileValues));
  }

  // A task's row counts layers and then the planes' rows. Its column counts their columns and then boxes.
  Grid grid() const {
    return {layers,
            {planes.rows, divide_up(planes.columns, tile.columns) * count_boxes(result.lengths, cut)},
            {tile.rows, 1}};
  }

  PoolWindow window(int axis, std::int64_t position) const {
    const std::int64_t length = image.lengths[axis];
    const auto of = [](std::int64_t first, std::int64_t count, std::int64_t counted) {
      return PoolWindow{static_cast<std::int32_t>(first), static_cast<std::int32_t>(count),
                        static_cast<std::int32_t>(counted)};
    };
    if (pool.result == PoolResult::kAdaptiveMean) {
      const std::int64_t first = position * length / result.lengths[axis];
      const std::int64_t count = divide_up((position + 1) * length, result.lengths[axis]) - first;
      return of(first, count, count);
    }
    const std::int64_t taps = pool.taps[axis - 1];
    const std::int64_t step = pool.dilation[axis - 1];
    const std::int64_t start = position * pool.stride[axis - 1] - pool.padding[axis - 1];
    const auto before = [&](std::int64_t end) {
      return start >= end ? 0 : start + (taps - 1) * step < end ? taps : divide_up(end - start, step);
    };
    const std::int64_t skipped = before(0);
    const std::int64_t count = before(length) - skipped;
    return of(start + skipped * step, count,
              pool.result == PoolResult::kPaddedMean ? before(length + pool.padding[axis - 1]) : count);
  }

  const numeric::Pool& pool;
  const Routines& routines;
  PooledTensor image;
  PooledTensor result;
  std::int64_t layers = 1;
  Extent planes;
  Extent tile;
  Cut cut;  // Of the result.
};

template <typename T>
class PoolWorker {
 public:
  explicit PoolWorker(const PoolRun& of) : of_(of), routines_(*of.routines.products<T>().convolutions) {}

  void run(const Block& task) {
    const std::int64_t boxes = count_boxes(of_.result.lengths, of_.cut);
    const std::int64_t column = task.column / boxes * of_.tile.columns;
    const GroupBox tile{{task.row % of_.planes.rows, task.rows},
                        {column, std::min(of_.tile.columns, of_.planes.columns - column)},
                        box_of(of_.result.lengths, of_.cut, task.column % boxes)};
    lanes_ = std::max(tile.groups.count * tile.rows.count, routines_.lanes);
    if (tile.points != listed_) list_windows(tile.points);
    Values image = read(of_.image.layer(task.row / of_.planes.rows), {tile.groups, tile.rows, hull_});
    if (of_.pool.result == PoolResult::kAdaptiveMean) image = sum_each_axis(image);

    GroupView result = of_.result.layer(task.row / of_.planes.rows);
    if (has_lanes_in_place(result, tile)) {
      return pool(image, result.address_of(tile), result.strides.points);
    }
    const GroupStrides strides = with_lanes_inside(tile);
    std::byte* values = results_.room_for<std::byte>(strides.points[0] * size_of(result.dtype));
    pool(image, values, strides.points);
    // A copy keeps bits, so positions can pass for doubles.
    const bool is_wide = size_of(result.dtype) == sizeof(double);
    BoxCopy copy =
        GroupView{values, is_wide ? DType::kF64 : DType::kF32, strides}.copy_of(tile.from_zero(), result.strides);
    if (is_wide) return copy.write(reinterpret_cast<double*>(result.address_of(tile)), of_.routines);
    copy.write(reinterpret_cast<float*>(result.address_of(tile)), of_.routines);
  }

 private:
  struct Values {
    const T* first;
    Point strides;
  };

  bool has_lanes_in_place(const GroupView& view, const GroupBox& box) const {
    return view.strides.row == 1 && box.groups.count == 1 && box.rows.count >= routines_.lanes;
  }

  GroupStrides with_lanes_inside(const GroupBox& box) const {
    return {box.rows.count, 1, dense_strides(box.points.counts, round_up(lanes_, routines_.lanes))};
  }

  // They count from the start of the hull, which is the least box that holds them all.
  void list_windows(const Box& box) {
    listed_ = box;
    for (int axis = 1; axis < kLatticeAxes; ++axis) {
      std::vector<PoolWindow>& windows = windows_[axis];
      windows.resize(box.counts[axis]);
      auto first = static_cast<std::int32_t>(of_.image.lengths[axis]);
      std::int32_t last = 0;
      for (std::int64_t index = 0; index < box.counts[axis]; ++index) {
        const PoolWindow window = windows[index] = of_.window(axis, box.first[axis] + index);
        first = std::min(first, window.first);
        last = std::max(last, window.first + (window.count - 1) * of_.pool.dilation[axis - 1]);
      }
      for (PoolWindow& window : windows) window.first -= first;
      hull_.first[axis] = first;
      hull_.counts[axis] = last + 1 - first;
    }
  }

  Values read(const GroupView& image, const GroupBox& box) {
    if (image.dtype == dtype_of<T>() && has_lanes_in_place(image, box)) {
      return {reinterpret_cast<const T*>(image.address_of(box)), image.strides.points};
    }
    const GroupStrides strides = with_lanes_inside(box);
    T* values = images_[0].template room_for<T>(strides.points[0]);
    // Idle lanes are pooled too, and stale values there could be denormal and slow.
    if (box.groups.count * box.rows.count < lanes_) std::memset(values, 0, strides.points[0] * sizeof(T));
    image.copy_of(box, strides).write(values, of_.routines);
    return {values, strides.points};
  }

  // Each window is left with one element, its sum, and its count.
  Values sum_each_axis(Values image) {
    Point counts = hull_.counts;
    int turn = 0;
    for (int axis = 1; axis < kLatticeAxes; ++axis) {
      if (of_.image.lengths[axis] == of_.result.lengths[axis]) continue;
      counts[axis] = listed_.counts[axis];
      const Point strides = dense_strides(counts, round_up(lanes_, routines_.lanes));
      T* sums = images_[++turn % 2].template room_for<T>(strides[0]);
      const int outer = axis == 1 ? 2 : 1;
      const int inner = axis == 3 ? 2 : 3;
      for (std::int64_t i = 0; i < counts[outer]; ++i) {
        for (std::int64_t j = 0; j < counts[inner]; ++j) {
          routines_.pool({.image = image.first + i * image.strides[outer] + j * image.strides[inner],
                          .stride = image.strides[axis],
                          .windows = windows_[axis],
                          .lanes = lanes_,
                          .results = sums + i * strides[outer] + j * strides[inner],
                          .result_stride = strides[axis]},
                         PoolStep::kSum);
        }
      }
      image = {sums, strides};
      for (std::int32_t index = 0; PoolWindow & window : windows_[axis]) window = {index++, 1, window.counted};
    }
    listed_ = {};
    return image;
  }

  void pool(const Values& image, std::byte* results, const Point& strides) {
    const PoolResult wanted = of_.pool.result;
    const PoolStep step = wanted == PoolResult::kMaximum    ? PoolStep::kMaximum
                          : wanted == PoolResult::kPosition ? PoolStep::kPosition
                                                            : PoolStep::kMean;
    const Point numbering = dense_strides(of_.image.lengths);
    const std::int64_t first_position = offset_at(hull_.first, numbering);
    for (std::size_t z = 0; z < windows_[1].size(); ++z) {
      for (std::size_t y = 0; y < windows_[2].size(); ++y) {
        const PoolWindow& deep = windows_[1][z];
        const PoolWindow& high = windows_[2][y];
        std::size_t rows = 0;
        for (std::int64_t i = 0; i < deep.count; ++i) {
          for (std::int64_t j = 0; j < high.count; ++j) {
            const Point start{0, deep.first + i * of_.pool.dilation[0], high.first + j * of_.pool.dilation[1]};
            rows_[rows++] = {offset_at(start, image.strides), first_position + offset_at(start, numbering)};
          }
        }
        const Point place{0, static_cast<std::int64_t>(z), static_cast<std::int64_t>(y)};
        routines_.pool({.image = image.first,
                        .stride = image.strides[3],
                        .dilation = of_.pool.dilation[2],
                        .windows = windows_[3],
                        .rows = {rows_.data(), rows},
                        .counted = std::int64_t{deep.counted} * high.counted,
                        .lanes = lanes_,
                        .results = results + offset_at(place, strides) * size_of(of_.result.view.dtype),
                        .result_stride = strides[3]},
                       step);
      }
    }
  }

  const PoolRun& of_;
  const ConvolutionRoutines<T>& routines_;
  std::int64_t lanes_ = 0;
  Box listed_;
  Box hull_{.counts = {1}};
  std::array<std::vector<PoolWindow>, kLatticeAxes> windows_;
  std::array<PoolRow, kProductBlock> rows_;
  std::array<GrowingScratch, 2> images_;
  GrowingScratch results_;
};

// Windows that are all whole differ only in where they start, so a lane can take each of a row's, in place.
template <typename T>
class RowPool {
 public:
  static bool suits(const PoolRun& run) {
    constexpr std::int64_t kFewestResults = 128;  // Of a plane. Smaller ones are better taken many at a time.
    constexpr std::int64_t kMostTaps = 16;        // With more, aligned loads repay the transposing.
    const numeric::Pool& pool = run.pool;
    if (std::int64_t{pool.taps[0]} * pool.taps[1] * pool.taps[2] > kMostTaps) return false;
    if (pool.result == PoolResult::kPosition || pool.result == PoolResult::kAdaptiveMean) return false;
    const Point& lengths = run.result.lengths;
    for (int axis = 1; axis < kLatticeAxes; ++axis) {
      if (pool.padding[axis - 1] > 0 || run.window(axis, lengths[axis] - 1).count < pool.taps[axis - 1]) return false;
    }
    return run.image.view.dtype == dtype_of<T>() && pool.stride[2] <= 2 && run.image.view.strides.points[3] == 1 &&
           run.result.view.strides.points[3] == 1 && lengths[3] >= run.routines.products<T>().convolutions->lanes &&
           lengths[2] * lengths[3] >= kFewestResults;
  }

  // To the routine, each tap is a row of one element, and each row of results is a window.
  explicit RowPool(const PoolRun& of) : of_(of) {
    const numeric::Pool& pool = of.pool;
    for (std::int64_t z = 0; z < pool.taps[0]; ++z) {
      for (std::int64_t y = 0; y < pool.taps[1]; ++y) {
        for (std::int64_t x = 0; x < pool.taps[2]; ++x) {
          const Point tap{0, z * pool.dilation[0], y * pool.dilation[1], x * pool.dilation[2]};
          taps_.push_back({offset_at(tap, of.image.view.strides.points), 0});
        }
      }
    }
    constexpr std::int64_t kTileValues = 8 << 10;
    windows_.resize(std::min(of.result.lengths[2], divide_up(kTileValues, of.result.lengths[3])));
    for (std::int32_t row = 0; PoolWindow & window : windows_) window = {row++, 1, 1};
  }

  // The grid has a group for each slice of each plane.
  void run(int threads) const {
    const Point& lengths = of_.result.lengths;
    const Grid grid{of_.layers * of_.planes.rows * of_.planes.columns * lengths[1],
                    {lengths[2], lengths[3]},
                    {std::ssize(windows_), lengths[3]}};
    const std::int64_t operations = grid.tile.rows * grid.tile.columns * std::ssize(taps_);
    for_each_tile_by_stretches(grid, threads, operations, [this](const Block& task) { run_task(task); });
  }

 private:
  void run_task(const Block& task) const {
    const Point& lengths = of_.result.lengths;
    const Point planes{of_.layers, of_.planes.rows, of_.planes.columns, lengths[1]};
    const auto [layer, row, column, z] = box_from(planes, task.row / lengths[2], kLatticeAxes - 1, 1).first;
    const std::int64_t y = task.row % lengths[2];
    const numeric::Pool& pool = of_.pool;
    const GroupBox from{{row, 1}, {column, 1}, {{0, z * pool.stride[0], y * pool.stride[1]}}};
    of_.routines.products<T>().convolutions->pool(
        {.image = reinterpret_cast<const T*>(of_.image.layer(layer).address_of(from)),
         .stride = pool.stride[1] * of_.image.view.strides.points[2],
         .windows = std::span{windows_}.first(task.rows),
         .rows = taps_,
         .counted = std::ssize(taps_),
         .lanes = lengths[3],
         .lane_stride = pool.stride[2],
         .results = of_.result.layer(layer).address_of({from.groups, from.rows, {{0, z, y}}}),
         .result_stride = of_.result.view.strides.points[2]},
        pool.result == PoolResult::kMaximum ? PoolStep::kMaximum : PoolStep::kMean);
  }

  const PoolRun& of_;
  std::vector<PoolRow> taps_;
  std::vector<PoolWindow> windows_;
};

template <typename T>
void run_pool(const PoolRun& run, int threads) {
  const std::int64_t values = run.layers * run.planes.rows * run.planes.columns *
                              (points_within(run.image.lengths) + points_within(run.result.lengths));
  threads = useful_threads(static_cast<double>(values), threads);
  if (RowPool<T>::suits(run)) return RowPool<T>(run).run(threads);
  const Grid grid = run.grid();
  run_stretches<PoolWorker<T>>(grid, threads, values / grid.count(), run);
}

}  // namespace
}  // namespace warpsmith::cpu::convolution

namespace warpsmith::cpu {

CallKernel compile_call(const numeric::Pool& pool, const ops::Loop& loop, const CodeOptions& options) {
  return [&pool, &loop, &routines = options.routines](const ops::LoopArguments& arguments, int threads) {
    const convolution::PoolRun run(pool, loop, arguments, routines);
    (run.image.view.dtype == DType::kF64 ? convolution::run_pool<double> : convolution::run_pool<float>)(run, threads);
  };
}

}  // namespace warpsmith::cpu
