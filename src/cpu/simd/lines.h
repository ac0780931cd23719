// The inner loops for operands that run along k, as in a dot product or a matrix times a vector. A chain cannot be
// shared among lanes, so each lane takes a line of its own, and the lines are transposed as they are read.
// Fetching them ahead was measured to gain nothing, from any cache.
#pragma once

#include "cpu/chains.h"
#include "cpu/simd/panels.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// A vector's worth of `count` lines, from `first` on. Each 128-bit block of lanes has neighbouring lines, and one that
// would pass the last line is moved back. So there must be a block's worth in all.
template <typename T>
class Lines {
 public:
  static constexpr int kStep = kBlockLanes<T>;
  static constexpr int kStepsPerCacheLine = kLanes<T> == 1 ? 1 : kCacheLine / sizeof(T) / kStep;

  HWY_INLINE Lines(Rows<const T> lines, std::int64_t first, std::int64_t count) : pitch_(lines.pitch) {
#pragma GCC unroll 4
    for (int block = 0; block < kBlocks; ++block) {
      blocks_[block] = lines.first + std::min(first + block * kStep, count - kStep) * lines.pitch;
    }
  }

  // For a vector with only `present` lines: the lane that has each.
  static HWY_INLINE auto lanes_of(std::int64_t present) {
    using Lane = hwy::MakeSigned<T>;
    const auto lines = hn::Iota(Tag<Lane>(), 0);
    const auto whole = static_cast<Lane>(present - present % kStep);
    const auto moved = hn::Min(hn::Add(lines, splat<Lane>(kStep - present % kStep)), splat<Lane>(kLanes<T> - 1));
    return hn::IfThenElse(hn::Lt(lines, splat(whole)), lines, moved);
  }

  // columns[i] gets value k + i of each line.
  HWY_INLINE void read(std::int64_t k, Vector<T>* columns) const {
    load_columns<T>([&](int line) { return blocks_[line / kStep] + line % kStep * pitch_ + k; }, columns);
  }

  HWY_INLINE void advance(std::int64_t count) {
#pragma GCC unroll 4
    for (const T*& block : blocks_) block = pinned(block + count);
  }

 private:
  static constexpr int kBlocks = kLanes<T> / kStep;

  const T* blocks_[kBlocks];
  std::int64_t pitch_;
};

// Takes each reader along `depth` values, calling its step(k, skipped) and advance(count). The readers take turns by
// cache lines: often enough for their chains to overlap, and so seldom that they do not evict each other's lines. The
// last step overlaps the one before it, and leaves out its first `skipped` values.
template <typename T, typename... Readers>
HWY_INLINE void read_lines(std::int64_t depth, Readers&... readers) {
  constexpr int kStep = Lines<T>::kStep;
  constexpr int kSteps = Lines<T>::kStepsPerCacheLine;
  const auto take_turn = [](auto& reader) HWY_ATTR {
#pragma GCC unroll 4
    for (int step = 0; step < kSteps; ++step) reader.step(step * kStep, 0);
    reader.advance(kSteps * kStep);
  };
  for (; depth >= kSteps * kStep; depth -= kSteps * kStep) (take_turn(readers), ...);
  for (; depth >= kStep; depth -= kStep) ((readers.step(0, 0), readers.advance(kStep)), ...);
  if (depth > 0) (readers.step(depth - kStep, static_cast<int>(kStep - depth)), ...);
}

// Adds the chains of a Lines with only `present` lines to totals that are `stride` apart.
template <typename T>
HWY_INLINE void add_to_totals(Vector<T> chains, std::int64_t present, T* totals, std::int64_t stride, bool is_first) {
  if (present < kLanes<T>) chains = permuted(chains, Lines<T>::lanes_of(present));
  present = std::min<std::int64_t>(present, kLanes<T>);
  if (stride == 1) {
    const FirstLanes<Tag<T>> lanes(present);
    return lanes.write(as_stored(is_first ? chains : hn::Add(lanes.read(totals), chains)), totals);
  }
  T sums[kLanes<T>] = {};
  for (std::int64_t i = 0; !is_first && i < present; ++i) sums[i] = totals[i * stride];
  store(as_stored(hn::Add(load(sums), chains)), sums);
  for (std::int64_t i = 0; i < present; ++i) totals[i * stride] = sums[i];
}

template <typename T>
struct LinesByLines {
  Lines<T> left;
  Lines<T> right;
  Vector<T> chains;

  HWY_INLINE void step(std::int64_t k, int skipped) {
    Vector<T> a[Lines<T>::kStep];
    Vector<T> b[Lines<T>::kStep];
    left.read(k, a);
    right.read(k, b);
#pragma GCC unroll 4
    for (int i = 0; i < Lines<T>::kStep; ++i) {
      if (i >= skipped) chains = multiply_add(a[i], b[i], chains);
    }
  }
  HWY_INLINE void advance(std::int64_t count) {
    left.advance(count);
    right.advance(count);
  }
};

// For products of one row and one column.
template <typename T>
HWY_NOINLINE HWY_FLATTEN void add_dot_products(const Chains<T>& of) {
  for (std::int64_t first = 0; first < of.matrices; first += kLanes<T>) {
    LinesByLines<T> pairs{{{of.left.first, of.left.matrix_stride}, first, of.matrices},
                          {{of.right.first, of.right.matrix_stride}, first, of.matrices},
                          splat(T{0})};
    read_lines<T>(of.depth, pairs);
    add_to_totals(pairs.chains, of.matrices - first, of.totals.at(first, 0, 0), of.totals.matrix_stride, of.is_first);
  }
}

template <typename T>
struct RowByLines {
  const T* row;
  Lines<T> lines;
  Vector<T> chains;

  HWY_INLINE void step(std::int64_t k, int skipped) {
    Vector<T> columns[Lines<T>::kStep];
    lines.read(k, columns);
#pragma GCC unroll 4
    for (int i = 0; i < Lines<T>::kStep; ++i) {
      if (i >= skipped) chains = multiply_add(splat(row[k + i]), columns[i], chains);
    }
  }
  HWY_INLINE void advance(std::int64_t count) {
    row += count;
    lines.advance(count);
  }
};

// For products of one row. One vector of chains would wait for each fma in turn, so two advance together, even if they
// are of different matrices.
template <typename T>
HWY_NOINLINE HWY_FLATTEN void add_rows_by_lines(const Chains<T>& of) {
  struct Place {
    std::int64_t matrix;
    std::int64_t column;
  };
  const auto after = [&](Place at) {
    return at.column + kLanes<T> < of.columns ? Place{at.matrix, at.column + kLanes<T>} : Place{at.matrix + 1, 0};
  };
  const auto start = [&](Place at) HWY_ATTR {
    return RowByLines<T>{of.left.at(at.matrix, 0, 0),
                         {{of.right.at(at.matrix, 0, 0), of.right.column_stride}, at.column, of.columns},
                         splat(T{0})};
  };
  const auto finish = [&](Place at, const RowByLines<T>& done) HWY_ATTR {
    add_to_totals(done.chains, of.columns - at.column, of.totals.at(at.matrix, 0, at.column), 1, of.is_first);
  };
  for (Place at{0, 0}; at.matrix < of.matrices; at = after(after(at))) {
    RowByLines<T> one = start(at);
    if (after(at).matrix < of.matrices) {
      RowByLines<T> other = start(after(at));
      read_lines<T>(of.depth, one, other);
      finish(after(at), other);
    } else {
      read_lines<T>(of.depth, one);
    }
    finish(at, one);
  }
}

template <typename T, bool kIsPartial>
struct LineCopier {
  Lines<T> lines;
  Rows<T> to;
  Vector<hwy::MakeSigned<T>> lanes;

  HWY_INLINE void step(std::int64_t k, int skipped) const {
    Vector<T> columns[Lines<T>::kStep];
    lines.read(k, columns);
#pragma GCC unroll 4
    for (int i = 0; i < Lines<T>::kStep; ++i) {
      if (i >= skipped) store(kIsPartial ? permuted(columns[i], lanes) : columns[i], to.first + (k + i) * to.pitch);
    }
  }
  HWY_INLINE void advance(std::int64_t count) {
    lines.advance(count);
    to.first = pinned(to.first + count * to.pitch);
  }
};

template <typename T>
HWY_FLATTEN void transpose_lines(Rows<const T> lines, std::int64_t count, std::int64_t depth, Rows<T> to) {
  static_assert(Lines<T>::kStep <= kLeastTransposed);
  const std::int64_t whole = count - count % kLanes<T>;
  const auto lanes = Lines<T>::lanes_of(count - whole);
  for (std::int64_t first = 0; first < whole; first += kLanes<T>) {
    LineCopier<T, false> copier{{lines, first, count}, {to.first + first, to.pitch}, lanes};
    read_lines<T>(depth, copier);
  }
  if (whole == count) return;
  LineCopier<T, true> copier{{lines, whole, count}, {to.first + whole, to.pitch}, lanes};
  read_lines<T>(depth, copier);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
