#include "cpu/convolution/results.h"

#include <algorithm>

namespace warpsmith::cpu::convolution {

template <typename T>
ResultWriter<T>::ResultWriter(const Geometry& geometry, Extent largest) : geometry_(geometry), largest_(largest) {
  const Run& run = geometry.run;
  const ops::Loop& loop = run.loop;
  if (loop.nodes.size() == 1 && loop.stores.size() == 1 &&
      loop.buffers[loop.stores[0].access.buffer].dtype == dtype_of<T>()) {
    output_ = geometry.view_of(loop.stores[0].access);
    return;
  }
  const std::int64_t widest = geometry.channel_axis == ChannelAxis::kLast ? largest.rows : largest.columns;
  interpreter_.emplace(run, run.block_for(std::min(run.whole.columns, widest)));
}

template <typename T>
void ResultWriter<T>::write(const GroupBox& tile, const GroupView& totals) {
  const Routines& routines = geometry_.run.routines;
  const GroupBox all = tile.from_zero();
  if (output_) {
    return totals.copy_of(all, output_->strides).write(reinterpret_cast<T*>(output_->address_of(tile)), routines);
  }
  // A tile of several groups has all their rows, so its channels follow on from each other.
  const Stretch channels{tile.groups.first * geometry_.rows + tile.rows.first, tile.groups.count * tile.rows.count};
  const Stretch columns{offset_at(tile.points.first, dense_strides(geometry_.columns)), tile.points.size()};
  const bool is_by_column = geometry_.channel_axis == ChannelAxis::kLast;
  const auto strides_for = [&](std::int64_t pitch) {
    return is_by_column ? GroupStrides{tile.rows.count, 1, dense_strides(tile.points.counts, pitch)}
                        : GroupStrides{tile.rows.count * pitch, pitch, dense_strides(tile.points.counts)};
  };
  Rows<const T> values{reinterpret_cast<const T*>(totals.first),
                       is_by_column ? totals.strides.points.back() : totals.strides.row};
  if (!totals.strides.agree_within(all, strides_for(values.pitch))) {
    const std::int64_t width = is_by_column ? channels.count : columns.count;
    const std::int64_t pitch = width < kGroup ? width : round_up(width, kGroup / 2);
    T* room = rearranged_.room_for<T>((largest_.rows + kGroup) * (largest_.columns + kGroup));
    std::fill_n(room + channels.count * columns.count / width * pitch, kGroup, T{0});
    totals.copy_of(all, strides_for(pitch)).write(room, routines);
    values = {room, pitch};
  }
  if (is_by_column)
    return interpreter_.value().run({columns.first, columns.count, channels.first, channels.count}, values);
  run_channel_rows({channels.first, channels.count, columns.first, columns.count}, values);
}

// The block is of channels by columns. Those are part of a row of the loop, then whole rows, then part of another.
template <typename T>
void ResultWriter<T>::run_channel_rows(const Block& block, Rows<const T> values) {
  const Run& run = geometry_.run;
  Interpreter& interpreter = interpreter_.value();
  const std::int64_t channels = geometry_.groups * geometry_.rows;
  const std::int64_t width = run.whole.columns;
  const std::int64_t height = run.whole.rows / channels / run.value(run.loop.extents[0]);  // Of one channel's image.
  for (std::int64_t done = 0; done < block.columns;) {
    const std::int64_t column = (block.column + done) % width;
    const std::int64_t row = (block.column + done) / width;
    const std::int64_t first_row = (row / height * channels + block.row) * height + row % height;
    const std::int64_t columns = std::min(width - column, block.columns - done);
    const std::int64_t rows = columns < width ? 1 : std::min((block.columns - done) / width, height - row % height);
    if (height == 1) {
      interpreter.run<T>({first_row, block.rows, column, columns}, {values.first + done, values.pitch});
    } else {
      for (std::int64_t channel = 0; channel < block.rows; ++channel) {
        interpreter.run<T>({first_row + channel * height, rows, column, columns},
                           {values.first + channel * values.pitch + done, width});
      }
    }
    done += rows * columns;
  }
}

template class ResultWriter<float>;
template class ResultWriter<double>;

}  // namespace warpsmith::cpu::convolution
