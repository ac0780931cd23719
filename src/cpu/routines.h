// The innermost loops, as a table of functions for each vector width. Only simd/ knows an instruction set.
//
// Values are arrays of their loop type, with no alignment promised. A bool is 32 bits, all zeros or all ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>

#include "core/dtype.h"
#include "core/rounding.h"
#include "cpu/vector_width.h"
#include "numeric/op.h"
#include "numeric/types.h"

namespace warpsmith::cpu {

// Maps work on whole groups of values, so that they have no tails. It is a multiple of every vector's length.
inline constexpr std::int64_t kGroup = 32;

constexpr int value_size(DType type) { return type == DType::kBool ? 4 : size_of(type); }
constexpr std::uint64_t register_bits(DType type, std::uint64_t bits) {
  return type == DType::kBool && bits != 0 ? ~std::uint64_t{0} : bits;
}

inline constexpr int kCacheLine = 64;

// An address that need not be valid.
inline const std::byte* unchecked_offset(const void* base, std::int64_t bytes) {
  return reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

inline std::byte* unchecked_offset(std::byte* base, std::int64_t bytes) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

// A hint, so the address need not be valid. GCC drops a call that it has not inlined, as one with no effect.
[[gnu::always_inline]] inline void prefetch(const void* base, std::int64_t bytes) {
  __builtin_prefetch(unchecked_offset(base, bytes));
}

// A vector as long as a cache line straddles two unless it is aligned, and then comes from the second cache at half the
// speed. Such loops fetch this many bytes ahead, which restores it. For shorter vectors the hardware does better.
inline constexpr int kFetchDistance = 1024;

struct Operand {
  const std::byte* data = nullptr;
  bool repeats = false;  // There is just one group, which stands for all.
};

// out[i] = f(operands[0][i], ...), with `count` rounded up to whole groups. `out` is none of the operands.
using Map = void (*)(const Operand* operands, std::int64_t count, std::byte* out);

// Reduces adjacent rows, of at most kWidestReduce values each. It may write a group past the last result.
using Reduce = void (*)(const std::byte* values, std::int64_t rows, std::int64_t width, std::byte* out);
inline constexpr std::int64_t kWidestReduce = 64 * kSumTile;

// Rows that are `pitch` elements apart, unless each has an offset of its own. Those count elements too.
struct RowStarts {
  const std::byte* first = nullptr;
  std::int64_t pitch = 0;
  const std::int64_t* offsets = nullptr;
};

// The same for rows that lie anywhere. Nothing outside them is read.
using ReduceInPlace = void (*)(RowStarts starts, std::int64_t rows, std::int64_t width, std::byte* out);

// So many values can be read past the end of a block's array.
inline constexpr std::int64_t kReadAhead = 256;

// Ends a reduction that a sweep began. A row has come down to one vector, or for a sum to one for each run of 32
// values. It overwrites `folded`, and may write a group past the last result.
using Finish = void (*)(std::byte* folded, std::int64_t rows, std::int64_t vectors_per_row, std::byte* out);

// Rows that are `pitch` elements apart.
template <typename T>
struct Rows {
  T* first = nullptr;
  std::int64_t pitch = 0;
};

// Reduces the columns of each run of kGroup rows, giving one row of `out` for each. If there are fewer than kGroup
// columns it may read that many, and with several runs it may write that many.
using Fold = void (*)(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns, Rows<std::byte> out);

struct ReductionRoutines {
  Reduce reduce = nullptr;
  ReduceInPlace reduce_in_place = nullptr;
  Finish finish = nullptr;
  Fold fold = nullptr;
};

// Each gives the greatest values, or for an argmin the least, and their positions from 0. It may write a group past the
// last position.
struct ArgmaxRoutines {
  // It may write a group past the last value, and read to the 16th byte of each row if there are several.
  void (*along_rows)(const std::byte* const* rows, std::int64_t count, std::int64_t columns, std::byte* values,
                     std::int32_t* positions);
  // It reads and writes values as a Fold of one run does.
  void (*down_columns)(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns, std::byte* values,
                       std::int32_t* positions);
};

// Whether a Fold can read such elements as they are stored, and not as the i32 values that it gives.
constexpr bool has_narrow_fold(Reduction reduction, DType stored) {
  const bool is_extreme = reduction == Reduction::kMax || reduction == Reduction::kMin;
  return stored == DType::kBool ? is_extreme || reduction == Reduction::kSum : is_extreme && is_narrow_integer(stored);
}

// Part of a scan, with pitches in values. Nothing outside `rows` by `columns` is read or written.
struct ScanPiece {
  Rows<const std::byte> from;
  Rows<std::byte> to;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

// A scan takes this many rows of vectors at a step.
inline constexpr std::int64_t kScanRows = 4;
// Down a column, so many totals wait between steps: one for each further bit of a position in a block.
inline constexpr int kScanLevels = 8;

struct ScanRoutines {
  // Each row is part of a sequence, from the start of a block on. It has a carry, which moves on with each whole block.
  // A group past the last carry can be read.
  void (*along_rows)(const ScanPiece& piece, std::byte* carries);
  // Each column is, from `position` on, which is a multiple of kScanRows. `waiting` has a row of whole groups for each
  // level, and then one for the carries.
  void (*down_columns)(const ScanPiece& piece, std::int64_t position, Rows<std::byte> waiting);
};

struct ScoreRoutines;  // In algorithms/attention/score_routines.h.

// Copies `count` elements that are a fixed stride apart, of which there are more than kGroup.
using StridedCopy = void (*)(const std::byte* first, std::int64_t count, std::byte* out);

// A table of contiguous rows. Its pitch counts bytes.
struct PickedRows {
  Rows<const std::byte> table;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;  // That are taken from each row. There are at least two.
};

// Copies rows of at least kShortestCopy bytes. The pitches count bytes.
using CopyRows = void (*)(Rows<const std::byte> from, std::int64_t rows, std::int64_t bytes, Rows<std::byte> to);
inline constexpr std::int64_t kShortestCopy = 8;

// to[row][column] = from[column][row], with pitches in elements. `to` has at least kTransposedBytes each way.
using Transpose = void (*)(Rows<const std::byte> from, std::int64_t rows, std::int64_t columns, Rows<std::byte> to);

// out[row][column] = starts[row] + column * step, in wrapping integers. It may write a group past the end.
using Ramp = void (*)(const std::byte* starts, std::int64_t rows, std::int64_t columns, std::int64_t step,
                      std::byte* out);

// Products read their right operand in strips of this many columns.
inline constexpr std::int64_t kStripColumns = 32;
inline constexpr std::int64_t kTransposedBytes = 16;
inline constexpr std::int64_t kLeastTransposed = 4;

enum class StripOrder : std::uint8_t {
  kRows,        // Element (k, column) is at k * stride + column.
  kTransposed,  // It is at column * stride + k, and a column has at least kTransposedBytes.
};

struct Strip {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  std::int64_t depth = 0;
  std::int64_t ahead = 0;  // Bytes from each element to one that should be fetched meanwhile.

  // For kTransposed columns that lie end to end: how many values of each come before `data`. The whole of the next
  // strip is then fetched in order, as this one's runs go by.
  std::optional<std::int64_t> swept;
};

// Strips that one call reads. Up to kMostStrips in the order kRows are read in step, since a core fetches three streams
// from memory far faster than one.
struct Bundle {
  static constexpr int kMostStrips = 3;

  int strips = 1;
  std::int64_t columns_apart = 0;
  std::int64_t bytes_apart = 0;
};

// Some rows' sums, by column. A run along k may come in several pieces, between which its chains wait in memory.
template <typename T>
struct BasicRowSums {
  T* chains = nullptr;
  T* totals = nullptr;
  bool starts_run = true;  // The chains are +0.
  bool ends_run = true;    // They are then added to the totals.
  std::int64_t rows = 1;   // The sums and the left operand have room for the next power of two.
  std::int64_t pitch = 0;
};

// Where a strip is copied to: panels of Routines::panel_columns. Both pitches count values.
template <typename T>
struct BasicPanels {
  T* first = nullptr;
  std::int64_t row_pitch = 0;
  std::int64_t panel_pitch = 0;
};

template <typename T>
struct BasicStripRoutines {
  // chain = fma(row[k], strip[k][column], chain), for each k in order, and each strip of the bundle. Further rows are
  // kLeftPitch apart.
  void (*chain)(const Strip& first, const Bundle& bundle, const T* row, const BasicRowSums<T>& sums);
  // Copies the strip as T.
  void (*widen)(const Strip& strip, const BasicPanels<T>& to);
};

// Rows of a product's left operand are copied this far apart, which keeps them out of each other's cache sets.
inline constexpr std::int64_t kLeftPitch = kProductBlock + 16;
// Work is cut into multiples of so many rows, which whole register tiles cover.
inline constexpr std::int64_t kTileRows = 12;

template <typename T>
struct Chains;  // In chains.h.

template <typename T>
struct PanelProduct;  // In panels.h.

template <typename T>
struct ConvolutionRoutines;  // In convolution/routines.h.

// T is a type of numeric::with_product_type. For integers, an fma is a product and a sum that wrap.
template <typename T>
struct ProductRoutines {
  BasicStripRoutines<T> (*strips)(DType stored, StripOrder order);
  std::int64_t panel_columns;
  void (*add_chains_in_place)(const Chains<T>& chains);  // Adds to each total one fma chain from +0.
  void (*multiply_panels)(const PanelProduct<T>& product);
  // Row k of `to` gets value k of each line. There are at least kLeastTransposed lines and values. The rows are written
  // in whole vectors and in order, so if there is only one, their pitch may be less.
  void (*transpose)(Rows<const T> lines, std::int64_t count, std::int64_t depth, Rows<T> to);
  std::int64_t tile_columns;  // Of the widest register tile.
  std::int64_t rows_in_step;  // That share one reading of a strip.

  const ConvolutionRoutines<T>* convolutions;  // Only floats have these.
  std::int64_t lanes;
};

using StripRoutines = BasicStripRoutines<float>;

// Some counters of one stream. The first and their count are multiples of kGroup, so no vector carries into a high
// word.
struct PhiloxRun {
  std::uint64_t seed = 0;
  std::uint64_t draw = 0;
  std::int64_t first_counter = 0;
  std::int64_t counters = 0;
};

struct SortRoutines;  // In algorithms/sort_routines.h.

// The product routines for f32 are members of its own, since convolution and attention use them too.
struct Routines : ProductRoutines<float> {
  // `type` is that of the last operand.
  Map (*operation)(Op op, DType type);
  // From and to the form in memory, as numeric::load and numeric::store. Null where that changes no bit.
  Map (*widen)(DType stored);
  Map (*narrow)(DType stored);
  ReductionRoutines (*reduction)(Reduction reduction, DType type);
  Fold (*narrow_fold)(Reduction reduction, DType stored);
  // For a narrow integer there is only `along_rows`, which reads it as it is stored and gives values as i32.
  ArgmaxRoutines (*argmax)(Reduction reduction, DType type);
  const SortRoutines* sorts;
  ScanRoutines (*scan)(Reduction reduction, DType type);
  ScoreRoutines (*scores)(std::optional<DType> mask);
  void (*philox)(const PhiloxRun& run, std::uint32_t* out);
  // Null unless vectors can shuffle elements of this size and stride into place.
  StridedCopy (*strided_copy)(int size, std::int64_t stride);
  // Bit i says whether byte i is not zero. The count is a multiple of 64.
  void (*nonzero_bits)(const std::byte* bytes, std::int64_t count, std::uint64_t* bits);
  // Copies the rows with these ids end to end. It stops and gives false at an id that is not a row's.
  bool (*pick_rows)(const PickedRows& from, const std::int64_t* ids, std::int64_t count, std::byte* out);
  CopyRows copy_rows;
  Transpose (*transpose)(int size);  // Null without vectors.
  Ramp ramp32;
  Ramp ramp64;
  Ramp ramp(int size) const { return size == 4 ? ramp32 : ramp64; }

  std::tuple<ProductRoutines<double>, ProductRoutines<std::uint32_t>, ProductRoutines<std::uint64_t>> other_products;
  template <typename T>
  const ProductRoutines<T>& products() const {
    if constexpr (std::is_same_v<T, float>) {
      return *this;
    } else {
      return std::get<ProductRoutines<T>>(other_products);
    }
  }
};

// Each fills its part of a table, and is in the file of its name in simd/table. A width is defined only for its own
// architecture, and may be used only where the processor has those instructions.
template <VectorWidth>
void add_maps(Routines& table);
template <VectorWidth>
void add_reductions(Routines& table);
template <VectorWidth>
void add_sorts(Routines& table);
template <VectorWidth>
void add_products(Routines& table);
template <VectorWidth>
void add_convolutions(Routines& table);

// The operations that few processors have as vector instructions. They go one value at a time.
constexpr bool is_scalar_only(Op op, DType type) {
  if (op == Op::kRoundBF16 || op == Op::kRoundF16 || op == Op::kToI32) return type == DType::kF64;
  if (op == Op::kFloorDivide || op == Op::kRemainder || op == Op::kUnsignedDivide) return type == DType::kI64;
  if (op == Op::kToF32 || op == Op::kToF64) return type == DType::kI64;
  return op == Op::kToI64 && is_float(type);
}
Map scalar_routine(Op op, DType type);

}  // namespace warpsmith::cpu
