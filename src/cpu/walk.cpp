#include "cpu/walk.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/fail.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace warpsmith::cpu {

Walk::Walk(std::int64_t offset, std::int64_t width, std::int64_t column_stride, std::span<const ops::Jump> jumps,
           std::span<const std::int64_t> sizes)
    : Walk(offset, width, column_stride) {
  if (jumps.empty()) return;
  width_ = jumps[0].period.value(sizes);
  runs_per_row_ = width / width_;
  add_jumps(width, column_stride, jumps, sizes);
}

void Walk::add_outer_axis(std::int64_t extent, std::int64_t stride, std::span<const ops::Jump> jumps,
                          std::span<const std::int64_t> sizes) {
  add_outer_axis(jumps.empty() ? extent : jumps[0].period.value(sizes), stride);
  add_jumps(extent, stride, jumps, sizes);
}

// Each jump stands for an axis, which steps from one of its periods to the next.
void Walk::add_jumps(std::int64_t extent, std::int64_t stride, std::span<const ops::Jump> jumps,
                     std::span<const std::int64_t> sizes) {
  std::int64_t inner_period = 1;
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    const std::int64_t period = jumps[i].period.value(sizes);
    stride = stride * (period / inner_period) + jumps[i].stride.value(sizes);
    add_outer_axis((i + 1 < jumps.size() ? jumps[i + 1].period.value(sizes) : extent) / period, stride);
    inner_period = period;
  }
}

void Walk::add_outer_axis(std::int64_t extent, std::int64_t stride) {
  Axis& inner = axes_[rank_ - 1];
  if (extent == 1) return;
  if (inner.extent == 1) {
    inner = {extent, stride};
  } else if (stride == inner.extent * inner.stride) {
    inner.extent *= extent;
  } else {
    WS_CHECK(rank_ < static_cast<int>(axes_.size()));
    axes_[rank_++] = {extent, stride};
  }
}

void Walk::add_outer_axes(std::span<const ops::Size> extents, std::span<const ops::Size> strides,
                          std::span<const std::int64_t> sizes) {
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    add_outer_axis(extents[axis].value(sizes), strides[axis].value(sizes));
  }
}

std::int64_t Walk::offset(std::int64_t row, std::int64_t column) const {
  std::int64_t offset = offset_ + column * column_stride_;
  for (int axis = 0; axis + 1 < rank_; ++axis) {
    offset += row % axes_[axis].extent * axes_[axis].stride;
    row /= axes_[axis].extent;
  }
  return offset + row * axes_[rank_ - 1].stride;
}

void Walk::row_offsets(const Block& block, std::int64_t* offsets) const {
  std::int64_t next = offset(block.row, block.column);
  if (rank_ == 1) {
    const std::int64_t stride = axes_[0].stride;
    for (std::int64_t row = 0, rows = block.rows; row < rows; ++row, next += stride) offsets[row] = next;
    return;
  }
  std::array<std::int64_t, kMaxRank> index;
  std::int64_t rest = block.row;
  for (int axis = 0; axis < rank_; ++axis) {
    index[axis] = rest % axes_[axis].extent;
    rest /= axes_[axis].extent;
  }
  const Axis inner = axes_[0];
  for (std::int64_t* const end = offsets + block.rows; offsets < end;) {
    const std::int64_t* const run_end = offsets + std::min<std::int64_t>(end - offsets, inner.extent - index[0]);
    for (; offsets < run_end; next += inner.stride) *offsets++ = next;
    next -= inner.extent * inner.stride;
    index[0] = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      next += axes_[axis].stride;
      if (++index[axis] < axes_[axis].extent) break;
      next -= axes_[axis].extent * axes_[axis].stride;
      index[axis] = 0;
    }
  }
}

Walk::Neighbours Walk::neighbours() const {
  std::int64_t period = 1;
  for (int axis = 0; axis < rank_; period *= axes_[axis++].extent) {
    if (axes_[axis].stride == 1) return {period, axes_[axis].extent};
  }
  return {};
}

std::uint64_t Walk::row_address_bits(const std::byte* buffer, int size) const {
  auto bits = reinterpret_cast<std::uintptr_t>(buffer + offset_ * size);
  for (int axis = 0; axis < rank_; ++axis) bits |= axes_[axis].stride * size;
  return bits;
}

std::int64_t Walk::adjacent(const Block& block) const {
  if (width_ > 1 && column_stride_ != 1) return 0;
  const std::int64_t in_row = width_ - block.column;
  if (axes_[0].stride != width_ || (block.rows > 1 && block.columns < width_)) return block.rows == 1 ? in_row : 0;
  const std::int64_t row = rank_ == 1 ? block.row : block.row % axes_[0].extent;
  return in_row + (axes_[0].extent - row - 1) * width_;
}

namespace {

// Calls copy(byte of the buffer, byte of the dense array, bytes) for every element, in the quickest order.
template <int kSize, typename Copy>
void visit_scattered(const std::byte* buffer, const ScatteredRows place, Copy copy) {
  constexpr std::int64_t kColumnsAhead = 8;
  constexpr std::int64_t kShortRow = 8;
  const auto [offsets, rows, columns, stride] = place;
  if (stride == 1 && columns >= kShortRow) {
    for (std::int64_t row = 0; row < rows; ++row) copy(offsets[row] * kSize, row * columns * kSize, columns * kSize);
  } else if (rows > 1 && (columns < kShortRow || std::abs(offsets[1] - offsets[0]) < std::abs(stride))) {
    for (std::int64_t column = 0; column < columns; ++column) {
      prefetch(buffer, (offsets[0] + (column + kColumnsAhead) * stride) * kSize);
#pragma GCC unroll 4
      for (std::int64_t row = 0; row < rows; ++row) {
        copy((offsets[row] + column * stride) * kSize, (row * columns + column) * kSize, kSize);
      }
    }
  } else {
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t first = offsets[row];
#pragma GCC unroll 4
      for (std::int64_t column = 0; column < columns; ++column) {
        copy((first + column * stride) * kSize, (row * columns + column) * kSize, kSize);
      }
    }
  }
}

template <int kMove, typename Copy>
void visit_short_rows(const ScatteredRows place, std::int64_t size, Copy copy) {
  const std::int64_t bytes = place.columns * size;
  const std::int64_t rest = bytes - kMove;
  for (std::int64_t row = 0; row < place.rows; ++row) {
    const std::int64_t first = place.offsets[row] * size;
    copy(first, row * bytes, kMove);
    if (rest != 0) copy(first + rest, row * bytes + rest, kMove);
  }
}

template <typename Copy>
void visit_scattered(const std::byte* buffer, const ScatteredRows& place, int size, Copy copy) {
  if (place.has_short_rows(size))
    return with_move_size(place.columns * size, [&](auto move) { visit_short_rows<move()>(place, size, copy); });
  with_element_size(size, [&](auto fixed) { visit_scattered<fixed()>(buffer, place, copy); });
}

}  // namespace

void gather(const std::byte* buffer, const ScatteredRows& from, int size, std::byte* dense) {
  visit_scattered(buffer, from, size, [=](std::int64_t offset, std::int64_t index, std::size_t bytes) {
    std::memcpy(dense + index, buffer + offset, bytes);
  });
}

void scatter(const std::byte* dense, const ScatteredRows& to, int size, std::byte* buffer) {
  visit_scattered(buffer, to, size, [=](std::int64_t offset, std::int64_t index, std::size_t bytes) {
    std::memcpy(buffer + offset, dense + index, bytes);
  });
}

#if defined(__x86_64__)

// Sixteen bytes at a time keep up with memory, and suit the alignment that malloc gives.
void stream(const std::byte* from, std::int64_t bytes, std::byte* to) {
  constexpr std::int64_t kUnit = sizeof(__m128i);
  // An ordinary store would fetch its cache line, so the ends are streamed too where they can be.
  const auto copy_end = [=](std::int64_t begin, std::int64_t end) {
    for (int word = 0; begin + 4 <= end; begin += 4) {
      std::memcpy(&word, from + begin, 4);
      _mm_stream_si32(reinterpret_cast<int*>(to + begin), word);
    }
    if (begin < end) std::memcpy(to + begin, from + begin, end - begin);
  };
  std::int64_t done = std::min<std::int64_t>(bytes, -reinterpret_cast<std::uintptr_t>(to) % kUnit);
  copy_end(0, done);
#pragma GCC unroll 4
  for (; done + kUnit <= bytes; done += kUnit) {
    const __m128i values = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done));
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done), values);
  }
  copy_end(done, bytes);
}

void finish_streaming() { _mm_sfence(); }

#else

// Arm processors notice a run of whole-line writes by themselves.
void stream(const std::byte* from, std::int64_t bytes, std::byte* to) { std::memcpy(to, from, bytes); }
void finish_streaming() {}

#endif

}  // namespace warpsmith::cpu
