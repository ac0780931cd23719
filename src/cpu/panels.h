// The work of ProductRoutines::multiply_panels, and the copies of a right operand that it reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/routines.h"

namespace warpsmith::cpu {

// The rows of a register tile.
inline constexpr std::int64_t kBandHeight = 6;

// A copy of whole strips to panels, of which a little is made between multiplications.
template <typename T>
struct StripCopy {
  Rows<const T> from;
  BasicPanels<T> to;
  std::int64_t rows = 0;  // That are left.
  std::int64_t columns = 0;
  std::int64_t done = 0;        // Columns of the first row.
  std::int64_t rows_after = 0;  // Of the left operand, that later calls will multiply while the copy goes on.
};

// A register tile leaves memory idle, and a processor has only a few fetches in flight. So what later work needs is
// sent for a few lines at a time, in the middle of the arithmetic, where that costs almost nothing.
template <typename T>
struct Errands {
  std::span<const std::byte* const> lines;  // To be fetched.
  StripCopy<T> copy;
};

// totals += left @ right, in runs of kProductBlock along k. Each value of `left` is broadcast from where it lies.
template <typename T>
struct PanelProduct {
  Rows<const T> left;
  std::int64_t left_run_pitch = kProductBlock;  // From one run of a row to the next.
  BasicPanels<const T> right;                   // A matrix with adjacent columns is panels that lie side by side.
  Rows<T> totals;                               // Nothing outside `rows` by `columns` is touched, in any of the three.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  bool is_first = false;      // The totals are taken to be +0, and are not read.
  bool is_stored = false;     // They are the loop's output, and complete, so a NaN must be the canonical one.
  bool is_left_cold = false;  // Each band of it is then fetched during the one before.
  Errands<T>* errands = nullptr;
};

// Room for some rows and columns of a right operand.
template <typename T>
class PanelSpace {
 public:
  static std::int64_t values_for(std::int64_t depth, std::int64_t columns) {
    return round_up(columns, kStripColumns) * depth;
  }

  PanelSpace() = default;
  PanelSpace(T* memory, std::int64_t depth, const ProductRoutines<T>& routines)
      : first_(memory), width_(routines.panel_columns), depth_(depth) {}

  // The column starts a panel.
  BasicPanels<T> at(std::int64_t k, std::int64_t column) const {
    return {first_ + column * depth_ + k * width_, width_, width_ * depth_};
  }
  PanelSpace from(std::int64_t k, std::int64_t column) const {
    PanelSpace part = *this;
    part.first_ = at(k, column).first;
    return part;
  }
  BasicPanels<const T> values(std::int64_t k = 0, std::int64_t column = 0) const {
    return {at(k, column).first, width_, width_ * depth_};
  }

 private:
  T* first_ = nullptr;
  std::int64_t width_ = 0;
  std::int64_t depth_ = 0;
};

}  // namespace warpsmith::cpu
