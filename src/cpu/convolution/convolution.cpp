// For each block of a tile, a thread stages the image, lays the weights out, and multiplies the two. Fetching the
// next block meanwhile was measured to slow the products by as much as it saved.
//
// | Lanes    | The left operand, which is broadcast | The right operand, in vectors          |
// | kRows    | The staged image                     | The weights, transposed into a panel   |
// | kColumns | The weights, where they lie          | The staged image, at shifted addresses |
// | kGroups  | Neither: both are transposed, so that each lane has a group                   |
#include "cpu/convolution/convolution.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <variant>

#include "cpu/convolution/results.h"
#include "cpu/convolution/staging.h"
#include "cpu/convolution/tiling.h"
#include "cpu/tasks.h"
#include "ops/loop/per_row.h"

namespace warpsmith::cpu::convolution {
namespace {

// What all threads share.
template <typename T>
struct ConvolutionRun {
  ConvolutionRun(const Geometry& of, int threads)
      : geometry(of),
        routines(*of.run.routines.products<T>().convolutions),
        width(routines.lanes),
        tiling(choose_tiling(of, width, sizeof(T), threads)),
        staging(tiling.staging(of, width)),
        has_weights_in_place(tiling.lanes == Lanes::kColumns && has_dense_weights(of, sizeof(T))) {
    const Point& counts = tiling.columns.counts;
    const auto spread_out = [&](std::int64_t count) { return (divide_up(count, width) | 1) * width; };
    if (tiling.lanes == Lanes::kColumns) {
      totals = {0, spread_out(span_of(counts, staging.column_strides())), staging.column_strides()};
      totals_size = tiling.rows * totals.row;
      const std::int64_t pitch = has_weights_in_place ? of.weight.strides.row : spread_out(run_depth());
      weights = {0, pitch, dense_strides(of.ks)};
      weights_size = has_weights_in_place ? 0 : tiling.rows * pitch;
    } else if (tiling.lanes == Lanes::kRows) {
      totals = {0, 1, dense_strides(counts, spread_out(tiling.rows))};
      totals_size = points_within(counts) * totals.points.back();
      const std::int64_t panel = std::min(round_up(tiling.rows, width), routines.tile_vectors * width);
      weights = {0, 1, dense_strides(of.ks, panel)};
      weights_size = run_depth() * panel;
    } else {
      const std::int64_t pitch = round_up(tiling.groups, width);
      totals = {1, points_within(counts) * pitch, dense_strides(counts, pitch)};
      totals_size = tiling.rows * totals.row;
      weights = {1, run_depth() * pitch, dense_strides(of.ks, pitch)};
      weights_size = tiling.rows * weights.row;
    }
  }

  std::int64_t run_depth() const { return std::min(geometry.depth(), kProductBlock); }

  const Geometry& geometry;
  const ConvolutionRoutines<T>& routines;
  std::int64_t width;
  Tiling tiling;
  Staging staging;
  bool has_weights_in_place;
  GroupStrides totals;   // Of a tile.
  GroupStrides weights;  // Of one run, as the product reads them.
  std::int64_t totals_size = 0;
  std::int64_t weights_size = 0;
};

template <typename T>
class ConvolutionWorker {
 public:
  explicit ConvolutionWorker(const ConvolutionRun<T>& of)
      : of_(of),
        geometry_(of.geometry),
        tiling_(of.tiling),
        results_(geometry_, {tiling_.groups * tiling_.rows, points_within(tiling_.columns.counts)}),
        memory_(carve(nullptr)) {
    carve(memory_.bytes());
    // Idle lanes are multiplied too, and stale values there could be denormal and slow.
    std::memset(staged_, 0, reinterpret_cast<std::byte*>(totals_) - reinterpret_cast<std::byte*>(staged_));
    of.staging.list_ks(box_ks_);
    for (std::int64_t k = 0; k < of.run_depth(); ++k) {
      weight_ks_[k] = static_cast<std::int32_t>(k * of.weights.points.back());
    }
    const bool has_rows = tiling_.lanes == Lanes::kColumns;
    const Point strides = has_rows ? Point{of.weights.row} : of.staging.column_strides();
    list_offsets(
        has_rows ? Point{tiling_.rows, 1, 1, 1} : tiling_.columns.counts,
        [&](int axis, std::int64_t index) { return index * strides[axis]; }, left_rows_);
  }

  // The block's row is the number of a tile.
  void run(const Block& number) {
    const GroupBox tile = tiling_.tile(geometry_, number.row);
    const Rows<T> totals = place_totals(tile);
    for (std::int64_t k = 0; k < geometry_.depth(); k += tiling_.depth) {
      const Stretch block{k, std::min(tiling_.depth, geometry_.depth() - k)};
      cancellation_point(tile.groups.count * tile.rows.count * tile.points.size() * block.count);
      stage(tile, block);
      for (std::int64_t done = 0; done < block.count; done += kProductBlock) {
        multiply(tile, {k + done, std::min(kProductBlock, block.count - done)}, image_ks_ + done, totals);
      }
    }
    if (totals.first == totals_)
      results_.write(tile, {reinterpret_cast<std::byte*>(totals_), dtype_of<T>(), of_.totals});
  }

 private:
  // Gives each array its place in the memory, and counts the bytes.
  std::size_t carve(std::byte* memory) {
    std::int64_t bytes = 0;
    const auto take = [&]<typename U>(U*& array, std::int64_t count) {
      array = reinterpret_cast<U*>(unchecked_offset(memory, bytes));
      bytes += round_up(count * static_cast<std::int64_t>(sizeof(U)), kCacheLine);
    };
    take(staged_, (tiling_.ks.axis > 0 ? 2 : 1) * of_.staging.size() + of_.width);
    take(weights_, of_.weights_size);
    take(totals_, of_.totals_size + kGroup);
    take(box_ks_, points_within(tiling_.ks.counts));
    take(joined_ks_, tiling_.ks.axis > 0 ? tiling_.depth : 0);
    take(weight_ks_, of_.run_depth());
    take(left_rows_, tiling_.lanes == Lanes::kColumns ? tiling_.rows : points_within(tiling_.columns.counts));
    return bytes;
  }

  // One or two boxes cover the block. Each starts at a whole step, and so may have ks before those that are wanted.
  void stage(const GroupBox& tile, Stretch block) {
    if (block == staged_block_ && tile.groups == staged_tile_.groups && tile.points == staged_tile_.points) return;
    staged_tile_ = tile;
    staged_block_ = block;
    const std::int64_t step = points_within(geometry_.ks, tiling_.ks.axis);
    for (std::int64_t done = 0, wanted = 0; done < block.count; done += wanted) {
      const std::int64_t skipped = (block.first + done) % step;
      const std::int64_t steps = divide_up(skipped + block.count - done, step);
      const Box box = box_from(geometry_.ks, block.first + done, tiling_.ks.axis, steps);
      const T* first = of_.staging.stage(tile.groups, tile.points, box, staged_ + (done == 0 ? 0 : of_.staging.size()));
      if (done == 0) image_ = first;
      const auto start = static_cast<std::int32_t>(first - image_);
      wanted = std::min(box.size() - skipped, block.count - done);
      image_ks_ = wanted == block.count ? box_ks_ + skipped : joined_ks_;
      if (wanted == block.count) return;
      for (std::int64_t k = 0; k < wanted; ++k) joined_ks_[done + k] = start + box_ks_[skipped + k];
    }
  }

  // They are summed in the output, if the tile lies there in evenly spaced rows that vectors can cover.
  Rows<T> place_totals(const GroupBox& tile) const {
    const bool has_rows = tiling_.lanes == Lanes::kColumns;
    const auto pitch_of = [&](const GroupStrides& strides) { return has_rows ? strides.row : strides.points.back(); };
    const std::optional<GroupView>& output = results_.output();
    const bool fits_vectors = has_rows ? lanes_of(tile) >= of_.width : lanes_of(tile) % of_.width == 0;
    if (output && fits_vectors && (tiling_.lanes != Lanes::kGroups || tile.rows.count == 1)) {
      const std::int64_t pitch = pitch_of(output->strides);
      const GroupStrides wanted{1, has_rows ? pitch : 1, dense_strides(tile.points.counts, has_rows ? 1 : pitch)};
      if (output->strides.agree_within(tile, wanted) && (!has_rows || lanes_of(tile) == tile.points.size())) {
        return {reinterpret_cast<T*>(output->address_of(tile)), pitch};
      }
    }
    return {totals_, pitch_of(of_.totals)};
  }

  std::int64_t lanes_of(const GroupBox& tile) const {
    return tiling_.lanes == Lanes::kRows     ? tile.rows.count
           : tiling_.lanes == Lanes::kGroups ? tile.groups.count
                                             : span_of(tile.points.counts, of_.totals.points);
  }

  std::int64_t left_rows_of(const GroupBox& tile) const {
    return tiling_.lanes == Lanes::kColumns ? tile.rows.count : tile.points.size();
  }

  const T* lay_out_weights(Stretch groups, Stretch rows, Stretch run) {
    if (of_.has_weights_in_place) {
      return reinterpret_cast<const T*>(geometry_.weight.address_of({groups, rows, {}})) + run.first;
    }
    if (const std::array wanted{groups, rows, run}; std::exchange(laid_out_, wanted) == wanted) return weights_;
    for_each_box(geometry_.ks, run, [&](const Box& box, std::int64_t done) {
      geometry_.weight.copy_of({groups, rows, box}, of_.weights)
          .write(weights_ + done * of_.weights.points.back(), geometry_.run.routines);
    });
    return weights_;
  }

  // The product's rows are these columns. If it has one vector, the second half of the box are twins of the first.
  void multiply_columns(const Box& columns, const IndexedProduct<T>& whole, Terms terms) const {
    if (whole.lanes > of_.width || columns.size() <= kIndexedRows) return of_.routines.multiply(whole, terms);
    int axis = 0;
    while (columns.counts[axis] == 1) ++axis;
    const std::int64_t half = columns.counts[axis] / 2 * points_within(columns.counts, axis);
    IndexedProduct<T> part = whole;
    part.rows = whole.rows.first(half);
    part.twins = whole.rows[half] - whole.rows[0];
    of_.routines.multiply(part, terms);
    if (2 * half == columns.size()) return;
    part = whole;
    part.rows = whole.rows.subspan(2 * half);
    part.totals.first += 2 * half * whole.totals.pitch;
    Box rest = columns;
    rest.counts[axis] = 1;
    multiply_columns(rest, part, terms);
  }

  void multiply(const GroupBox& tile, Stretch run, const std::int32_t* image_ks, Rows<T> totals) {
    const Terms terms = geometry_.rounds_products ? Terms::kRounded : Terms::kFused;
    IndexedProduct<T> product{.left = image_,
                              .rows = {left_rows_, static_cast<std::size_t>(left_rows_of(tile))},
                              .left_ks = image_ks,
                              .right_ks = weight_ks_,
                              .lanes = round_up(lanes_of(tile), of_.width),
                              .depth = run.count,
                              .totals = totals,
                              .is_first = run.first == 0,
                              .is_stored = run.end() == geometry_.depth() && results_.output().has_value()};
    if (tiling_.lanes == Lanes::kColumns) {
      product.left = lay_out_weights(tile.groups, tile.rows, run);
      product.right = image_;
      std::swap(product.left_ks, product.right_ks);
      if (totals.first != totals_ || tiling_.has_image_in_place) product.lanes = lanes_of(tile);
      of_.routines.multiply(product, terms);
    } else if (tiling_.lanes == Lanes::kGroups) {
      product.right = lay_out_weights(tile.groups, tile.rows, run);
      for (std::int64_t row = 0; row < tile.rows.count; ++row) {
        product.totals.first = totals.first + row * of_.totals.row;
        multiply_columns(tile.points, product, Terms::kLanewise);
        product.right += of_.weights.row;
      }
    } else {
      for (std::int64_t left = product.lanes / of_.width; left > 0; left -= product.lanes / of_.width) {
        product.lanes = divide_up(left, divide_up(left, of_.routines.tile_vectors)) * of_.width;
        const std::int64_t done = product.totals.first - totals.first;
        const Stretch rows{tile.rows.first + done, std::min(product.lanes, tile.rows.count - done)};
        product.right = lay_out_weights(tile.groups, rows, run);
        multiply_columns(tile.points, product, terms);
        product.totals.first += rows.count;
      }
    }
  }

  const ConvolutionRun<T>& of_;
  const Geometry& geometry_;
  const Tiling& tiling_;
  ResultWriter<T> results_;
  T* staged_ = nullptr;
  T* weights_ = nullptr;
  T* totals_ = nullptr;
  std::int32_t* box_ks_ = nullptr;     // The offsets of ks in one staged box,
  std::int32_t* joined_ks_ = nullptr;  // and of a block that takes two.
  std::int32_t* weight_ks_ = nullptr;
  std::int32_t* left_rows_ = nullptr;
  Scratch memory_;
  const T* image_ = nullptr;  // Of the staged block, as the next is.
  const std::int32_t* image_ks_ = nullptr;
  GroupBox staged_tile_;
  Stretch staged_block_;
  std::array<Stretch, 3> laid_out_;  // The groups, rows and ks of the weights.
};

template <typename T>
void convolve(const Geometry& geometry, int threads) {
  // A multiply-add takes far less time than the operations of other loops.
  constexpr double kProductsPerOperation = 8;
  const Extent& whole = geometry.run.whole;
  const double results = static_cast<double>(whole.rows) * static_cast<double>(whole.columns);
  threads = useful_threads(results * (1 + static_cast<double>(geometry.depth()) / kProductsPerOperation), threads);
  const ConvolutionRun<T> shared(geometry, threads);
  run_stretches<ConvolutionWorker<T>>({.group = {shared.tiling.count(), 1}}, threads, 0, shared);
}

bool stores_channels_last(const ops::Loop& loop) {
  const std::vector<ops::Size>& strides = loop.stores[0].access.strides;
  return strides[1].is(1) && !loop.extents[1].is(1) && (!strides.back().is(1) || loop.extents.back().is(1));
}

ops::Loop with_channels_last(ops::Loop loop) {
  const auto move = [](std::vector<ops::Size>& sizes) {
    std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  };
  move(loop.extents);
  for (ops::Access& access : loop.accesses) move(access.strides);
  for (ops::Lookup& lookup : loop.lookups) move(lookup.table.strides);
  for (ops::Store& store : loop.stores) move(store.access.strides);
  ops::mark_per_row_nodes(loop);
  return loop;
}

}  // namespace
}  // namespace warpsmith::cpu::convolution

namespace warpsmith::cpu {

std::unique_ptr<const ConvolutionKernel> ConvolutionKernel::make(const ops::Loop& loop, const CodeOptions& options) {
  if (!std::holds_alternative<ops::Convolution>(loop.product)) return nullptr;
  return std::make_unique<const ConvolutionKernel>(loop, options);
}

ConvolutionKernel::ConvolutionKernel(const ops::Loop& loop, const CodeOptions& options)
    : has_channels_last_(convolution::stores_channels_last(loop)),
      compiled_(has_channels_last_ ? convolution::with_channels_last(loop) : loop, options) {}

void ConvolutionKernel::run(const ops::LoopArguments& arguments, int threads) const {
  using namespace convolution;
  const Run run = compiled_.prepare(arguments);
  const Geometry geometry(run, std::get<ops::Convolution>(run.loop.product),
                          has_channels_last_ ? ChannelAxis::kLast : ChannelAxis::kSecond);
  (geometry.image.dtype == DType::kF64 ? convolve<double> : convolve<float>)(geometry, threads);
}

}  // namespace warpsmith::cpu
