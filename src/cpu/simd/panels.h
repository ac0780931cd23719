// The inner loops of products with many rows. A band of rows sweeps the panels, one register tile at a time.
#pragma once

#include <span>
#include <utility>

#include "cpu/panels.h"
#include "cpu/simd/products.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// The first lanes of a vector with the tag D. No access touches the memory of the others.
template <typename D>
class FirstLanes {
 public:
  using T = hn::TFromD<D>;
  static constexpr int kAll = hn::MaxLanes(D());

  HWY_INLINE explicit FirstLanes(std::int64_t count) : mask_(hn::FirstN(D(), count)), count_(count) {}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  HWY_INLINE hn::Vec<D> read(const T* from) const { return hn::MaskedLoad(mask_, D(), from); }
  HWY_INLINE void write(hn::Vec<D> values, T* to) const { hn::BlendedStore(values, mask_, D(), to); }
#else
  HWY_INLINE hn::Vec<D> read(const T* from) const {
    if (count_ == kAll) return load(from);
    hn::Vec<D> values = splat(from[0]);
#pragma GCC unroll 2
    for (int lane = 1; lane + 1 < kAll; ++lane) {
      if (lane < count_) values = hn::InsertLane(values, lane, from[lane]);
    }
    return values;
  }
  HWY_INLINE void write(hn::Vec<D> values, T* to) const { store_first(values, count_, to); }
#endif

 private:
  hn::Mask<D> mask_;
  [[maybe_unused]] std::int64_t count_;
};

// A register tile takes three quarters of the registers: 12 of AVX2's 16, and 24 of the others' 32. It is wide and low
// because each row costs a load and an address. The product of two integers needs registers of its own.
template <typename T>
inline constexpr int kTileVectors = (HWY_TARGET == HWY_AVX3) && std::is_floating_point_v<T> ? 4 : kPanelVectors;

// The steps along k between two errands. Their scalar instructions take some of the multipliers' turns.
inline constexpr int kTurnDepth = 32;

// Gives each turn an equal share of the errands.
template <typename T>
class ErrandRunner {
 public:
  HWY_INLINE explicit ErrandRunner(const PanelProduct<T>& of) : errands_(*of.errands) {
    const std::int64_t turns_per_band =
        divide_up(of.columns, kTileVectors<T> * kLanes<T>) * divide_up(of.depth, kTurnDepth);
    const StripCopy<T>& copy = errands_.copy;
    lines_per_turn_ = divide_up(std::ssize(errands_.lines), turns_per_band * divide_up(of.rows, kBandHeight));
    strips_per_turn_ = divide_up(copy.rows * copy.columns / kStripColumns,
                                 turns_per_band * divide_up(of.rows + copy.rows_after, kBandHeight));
  }

  HWY_INLINE bool is_done() const { return errands_.lines.empty() && errands_.copy.rows == 0; }

  HWY_INLINE void take_turn() {
    if (!errands_.lines.empty()) {
      const std::size_t count = std::min<std::size_t>(lines_per_turn_, errands_.lines.size());
      for (const std::byte* line : errands_.lines.first(count)) prefetch_far(line, 0);
      errands_.lines = errands_.lines.subspan(count);
    }
    StripCopy<T>& copy = errands_.copy;
    for (std::int64_t rest = strips_per_turn_ * kStripColumns; rest > 0 && copy.rows > 0;) {
      const std::int64_t count = std::min(rest, copy.columns - copy.done);
      copy_strips(copy, count);
      rest -= count;
      if ((copy.done += count) < copy.columns) return;
      copy.done = 0;
      if (--copy.rows == 0) return;
      copy.from.first += copy.from.pitch;
      copy.to.first += copy.to.row_pitch;
    }
  }

 private:
  static HWY_INLINE void copy_strips(const StripCopy<T>& copy, std::int64_t columns) {
    constexpr std::int64_t kRowsAhead = 4;
    constexpr int kStripBytes = kStripColumns * sizeof(T);
    const std::int64_t ahead = kRowsAhead * copy.from.pitch * static_cast<std::int64_t>(sizeof(T));
    const std::int64_t pitch = copy.to.panel_pitch;
    const T* from = copy.from.first + copy.done;
    T* to = copy.to.first + static_cast<std::uint64_t>(copy.done) / kPanelColumns<T> * pitch;
    for (const T* end = from + columns; from != end;
         from += kStripColumns, to += panel_offset<T>(kStripVectors<T>, pitch)) {
#pragma GCC unroll 4
      for (int done = 0; done < kStripBytes; done += kCacheLine) prefetch_far(from, ahead + done);
#pragma GCC unroll 8
      for (int vector = 0; vector < kStripVectors<T>; ++vector) {
        store(load(from + vector * kLanes<T>), to + panel_offset<T>(vector, pitch));
      }
    }
  }

  Errands<T>& errands_;
  std::int64_t lines_per_turn_;
  std::int64_t strips_per_turn_;
};

// The first tiles of a band each fetch so many rows of the next band.
inline constexpr int kRowsFetchedByTile = kBandHeight / 2;

// One run along k, from the corner of a register tile.
template <typename T>
struct TileRun {
  Rows<const T> left;
  BasicPanels<const T> right;
  Rows<T> totals;
  std::int64_t depth;
  std::int64_t last_lanes;  // Of a tile of one vector.
  bool is_first;
  bool is_stored;
  ErrandRunner<T>* errands;
  const std::byte* left_ahead;  // Null, or the first of the rows to fetch.
};

// Only a tile of one vector may be partial, since a masked load takes a multiplier's turn.
template <typename T, int kRows, int kVectors>
class PanelTile {
 public:
  static HWY_NOINLINE HWY_FLATTEN void multiply(const TileRun<T>& run) {
    PanelTile tile(run);
    ErrandRunner<T>* errands = run.errands;
    const std::int64_t depth = run.depth;
    const std::byte* ahead = run.left_ahead;
    const std::int64_t turn = errands != nullptr || ahead != nullptr ? kTurnDepth : depth;
    for (std::int64_t k = 0; k < depth; k += turn) {
      if (ahead != nullptr) ahead = tile.fetch_left(ahead);
      if (errands != nullptr) errands->take_turn();
        // GCC keeps every sum in one register only if it cannot unroll this loop completely.
#pragma GCC unroll 4
      for (std::int64_t steps = std::min(turn, depth - k); steps > 0; --steps) tile.advance();
    }
    tile.finish(run);
  }

 private:
  static constexpr int kCells = kRows * kVectors;

  HWY_INLINE explicit PanelTile(const TileRun<T>& run) : left_(run.left), right_(run.right), lanes_(run.last_lanes) {
#pragma GCC unroll 24
    for (Vector<T>& sum : sums_) sum = splat(T{0});
  }

  HWY_INLINE Vector<T> read(const T* from) const { return kVectors == 1 ? lanes_.read(from) : load(from); }

  // Gives the place for the next turn.
  HWY_INLINE const std::byte* fetch_left(const std::byte* ahead) const {
    constexpr int kSize = sizeof(T);
#pragma GCC unroll 3
    for (int row = 0; row < kRowsFetchedByTile; ++row) {
#pragma GCC unroll 4
      for (int done = 0; done < kTurnDepth * kSize; done += kCacheLine)
        prefetch_far(ahead, row * left_.pitch * kSize + done);
    }
    return unchecked_offset(ahead, kTurnDepth * kSize);
  }

  HWY_INLINE void advance() {
    constexpr int kPanelAhead = 512;
    // With four lines to fetch at each step, the prefetches were measured to cost more than they save.
    if (HWY_TARGET != HWY_AVX3) prefetch_lines<kPanelBytes<T>>(right_.first, kPanelAhead);
    Vector<T> values[kVectors];
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) values[i] = read(right_.first + panel_offset<T>(i, right_.panel_pitch));
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) {
      const Vector<T> factor = splat(left_.first[cell / kVectors * left_.pitch]);
      sums_[cell] = multiply_add(factor, values[cell % kVectors], sums_[cell]);
    }
    ++left_.first;
    right_.first = pinned(right_.first + right_.row_pitch);
  }

  HWY_INLINE void finish(const TileRun<T>& run) {
    if (!run.is_first) {
      for_each_total(run.totals, [&](Vector<T>& sum, const T* total) HWY_ATTR { sum = hn::Add(read(total), sum); });
    }
    if (run.is_stored) {
#pragma GCC unroll 24
      for (Vector<T>& sum : sums_) sum = as_stored(sum);
    } else if (run.is_first) {
#pragma GCC unroll 24
      for (Vector<T>& sum : sums_) sum = hn::Add(splat(T{0}), sum);  // A chain that underflows may be -0.
    }
    for_each_total(run.totals, [&](Vector<T>& sum, T* total)
                                   HWY_ATTR { kVectors == 1 ? lanes_.write(sum, total) : store(sum, total); });
  }

  template <typename Use>
  HWY_INLINE void for_each_total(Rows<T> totals, Use use) {
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row, totals.first = pinned(totals.first + totals.pitch)) {
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector)
        use(sums_[row * kVectors + vector], totals.first + vector * kLanes<T>);
    }
  }

  Rows<const T> left_;
  BasicPanels<const T> right_;
  FirstLanes<Tag<T>> lanes_;
  Vector<T> sums_[kCells];
};

template <typename T>
HWY_INLINE void multiply_register_tile(const TileRun<T>& run, std::int64_t rows, std::int64_t vectors) {
  static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{PanelTile<T, kIndex % kBandHeight + 1, kIndex / kBandHeight + 1>::multiply...};
  }
  (std::make_integer_sequence<int, kBandHeight * kTileVectors<T>>{});
  kTiles[(vectors - 1) * kBandHeight + rows - 1](run);
}

template <typename T>
HWY_INLINE void sweep_panels(TileRun<T> run, std::int64_t rows, std::int64_t columns) {
  const auto [right, totals] = std::pair{run.right.first, run.totals.first};
  const std::int64_t whole = columns / kLanes<T>;
  for (std::int64_t done = 0, vectors = 0; done * kLanes<T> < columns; done += vectors) {
    // A tile of one vector has too few chains to keep the multipliers busy, so five are taken as two and three.
    const std::int64_t left = whole - done;
    vectors = left == kTileVectors<T> + 1 ? kPanelVectors : std::clamp<std::int64_t>(left, 1, kTileVectors<T>);
    run.right.first = right + panel_offset<T>(done, run.right.panel_pitch);
    run.totals.first = totals + done * kLanes<T>;
    run.last_lanes = std::min<std::int64_t>(columns - done * kLanes<T>, kLanes<T>);
    if (run.errands != nullptr && run.errands->is_done()) run.errands = nullptr;
    multiply_register_tile(run, rows, vectors);
    if (run.left_ahead == nullptr) continue;
    const std::int64_t bytes = kRowsFetchedByTile * run.left.pitch * static_cast<std::int64_t>(sizeof(T));
    run.left_ahead = done == 0 ? unchecked_offset(run.left_ahead, bytes) : nullptr;
  }
}

template <typename T>
HWY_NOINLINE void multiply_bands(const PanelProduct<T>& of, ErrandRunner<T>* errands) {
  for (std::int64_t row = 0, rows = 0; row < of.rows; row += rows) {
    // Two low bands are faster than a full one and a very low one.
    const std::int64_t rest = of.rows - row;
    rows = rest <= kBandHeight ? rest : rest <= kBandHeight + 3 ? divide_up(rest, 2) : kBandHeight;
    const T* band = of.left.first + row * of.left.pitch;
    const std::int64_t band_bytes = rows * of.left.pitch * static_cast<std::int64_t>(sizeof(T));
    for (std::int64_t k = 0; k < of.depth; k += kProductBlock) {
      const T* left = band + k / kProductBlock * of.left_run_pitch;
      const bool is_last = k + kProductBlock >= of.depth;
      sweep_panels<T>({.left = {left, of.left.pitch},
                       .right = {of.right.first + k * of.right.row_pitch, of.right.row_pitch, of.right.panel_pitch},
                       .totals = {of.totals.first + row * of.totals.pitch, of.totals.pitch},
                       .depth = std::min(kProductBlock, of.depth - k),
                       .is_first = of.is_first && k == 0,
                       .is_stored = of.is_stored && is_last,
                       .errands = errands,
                       .left_ahead = of.is_left_cold ? unchecked_offset(left, band_bytes) : nullptr},
                      rows, of.columns);
    }
  }
}

template <typename T>
HWY_NOINLINE void multiply_panels(const PanelProduct<T>& of) {
  if (of.errands == nullptr) return multiply_bands<T>(of, nullptr);
  ErrandRunner<T> errands(of);
  multiply_bands(of, &errands);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
