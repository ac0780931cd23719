// Shares a scan among threads, and brings its values to the routines, which work in place where memory allows.
//
// A Block here has a row for each sequence and a column for each position, whichever of them lie side by side.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "cpu/algorithms/algorithms.h"
#include "cpu/algorithms/planes.h"
#include "numeric/properties.h"
#include "numeric/reductions.h"

namespace warpsmith::cpu {
namespace {

using numeric::kScanBlock;

// The most values that are copied at once, and the most sequences in a task.
constexpr std::int64_t kScanPiece = 4 * kScanBlock;
constexpr std::int64_t kScanStrip = kScanPiece / kScanRows;

struct ScanCode {
  const Routines* routines;
  ScanRoutines scan;
  Map step;
  std::array<Map, 2> conversions;  // From the operand's storage to the result's type. Either may be null.
  int size;
  Scalar identity;
  std::optional<Scalar> initial;
};

// A value for each sequence and each block. A block's values are whole groups, for a Map.
class BlockTable {
 public:
  BlockTable(Extent whole, int size)
      : size_(size),
        pitch_(round_up(whole.rows, kGroup)),
        values_(divide_up(whole.columns, kScanBlock) * pitch_ * size) {}

  std::byte* at(std::int64_t sequence, std::int64_t position) const {
    return values_.bytes() + (position / kScanBlock * pitch_ + sequence) * size_;
  }

 private:
  int size_;
  std::int64_t pitch_;
  Scratch values_;
};

struct ScanRun {
  const ScanCode& code;
  Planes from;
  Planes to;
  bool down_columns = false;
  const BlockTable* totals = nullptr;   // If this is there, it is filled and the result is not.
  const BlockTable* carries = nullptr;  // For tasks that start after the first block.
};

class ScanWorker {
 public:
  explicit ScanWorker(const ScanRun& run)
      : run_(run),
        code_(run.code),
        reads_in_place_(inner(run.from.at(0, 0)) == 1 && code_.conversions == std::array<Map, 2>{}),
        writes_in_place_(inner(run.to.at(0, 0)) == 1 && run.totals == nullptr),
        arrays_((2 * kScanPiece + (kScanLevels + 1) * kWaitingPitch + kGroup) * code_.size),
        offsets_(kScanStrip * sizeof(std::int64_t)) {}

  void run(const Block& task) {
    if (run_.totals != nullptr) return find_totals(task);
    if (task.column > 0) {
      std::memcpy(carries(), run_.carries->at(task.row, task.column), task.rows * code_.size);
      return scan(task);
    }
    if (code_.initial) {
      fill(*code_.initial, task.rows, carries());
      const std::int64_t start = 0;
      scatter(carries(), {&start, 1, task.rows, run_.to.across()}, code_.size, plane(run_.to, task.row, 0).first);
    }
    fill(code_.identity, task.rows, carries());
    scan(task);
  }

 private:
  // It keeps the levels out of each other's cache sets.
  static constexpr std::int64_t kWaitingPitch = kScanStrip + kGroup;

  std::byte* array(int which) const { return arrays_.bytes() + which * kScanPiece * code_.size; }
  std::byte* carries() const { return array(2) + kScanLevels * kWaitingPitch * code_.size; }

  // The sequences of a task are evenly spaced.
  static Plane plane(const Planes& side, std::int64_t sequence, std::int64_t position) {
    Plane whole = side.of_call(sequence);
    whole.first = whole.address(position, side.size());
    return whole;
  }

  // The strides within and between the rows that a routine sees.
  std::int64_t inner(const Plane& side) const { return run_.down_columns ? side.across : side.along; }
  std::int64_t pitch(const Plane& side) const { return run_.down_columns ? side.along : side.across; }

  void fill(const Scalar& value, std::int64_t count, std::byte* out) const {
    code_.routines->ramp(code_.size)(reinterpret_cast<const std::byte*>(&value.bits), 1, round_up(count, kGroup), 0,
                                     out);
  }

  // The task is whole blocks.
  void find_totals(const Block& task) {
    for (std::int64_t first = task.column; first < task.column + task.columns; first += kScanBlock) {
      fill(code_.identity, task.rows, carries());
      scan({task.row, task.rows, first, kScanBlock});
      std::memcpy(run_.totals->at(task.row, first), carries(), task.rows * code_.size);
    }
  }

  // What has to be copied is taken in pieces that stay in the near caches.
  void scan(const Block& task) {
    if (run_.from.length() == 0) return;
    if (reads_in_place_ && writes_in_place_) return scan_piece(task, carries());
    const std::int64_t columns =
        std::min(task.columns,
                 run_.down_columns ? std::min(kScanPiece / task.rows / kScanRows * kScanRows, kScanStrip) : kScanPiece);
    const std::int64_t rows = kScanPiece / columns;
    for (std::int64_t row = 0; row < task.rows; row += rows) {
      for (std::int64_t column = 0; column < task.columns; column += columns) {
        scan_piece({task.row + row, std::min(rows, task.rows - row), task.column + column,
                    std::min(columns, task.columns - column)},
                   carries() + row * code_.size);
      }
    }
  }

  void scan_piece(const Block& block, std::byte* row_carries) {
    ScanPiece piece{.rows = block.rows, .columns = block.columns};
    if (run_.down_columns) std::swap(piece.rows, piece.columns);
    const Plane from = plane(run_.from, block.row, block.column);
    const Plane to = plane(run_.to, block.row, block.column + (code_.initial ? 1 : 0));
    piece.from = {reads_in_place_ ? from.first : converted(from, piece), reads_in_place_ ? pitch(from) : piece.columns};
    piece.to = {writes_in_place_ ? to.first : array(1), writes_in_place_ ? pitch(to) : piece.columns};
    if (run_.down_columns) {
      code_.scan.down_columns(piece, block.column, {array(2), kWaitingPitch});
    } else {
      code_.scan.along_rows(piece, row_carries);
    }
    if (writes_in_place_ || run_.totals != nullptr) return;
    scatter(array(1), scattered(to, piece), code_.size, to.first);
  }

  // Rows that follow on from each other are taken as one.
  ScatteredRows scattered(const Plane& side, const ScanPiece& piece) const {
    const bool are_joined = pitch(side) == piece.columns * inner(side);
    const std::int64_t rows = are_joined ? 1 : piece.rows;
    auto* offsets = reinterpret_cast<std::int64_t*>(offsets_.bytes());
    for (std::int64_t row = 0; row < rows; ++row) offsets[row] = row * pitch(side);
    return {offsets, rows, piece.rows * piece.columns / rows, inner(side)};
  }

  // The values go back and forth between the first two arrays, and end in the first.
  const std::byte* converted(const Plane& from, const ScanPiece& piece) const {
    int held = std::ranges::count(code_.conversions, nullptr) == 1 ? 1 : 0;
    gather(from.first, scattered(from, piece), run_.from.size(), array(held));
    for (const Map conversion : code_.conversions) {
      if (conversion == nullptr) continue;
      const Operand values{array(held)};
      held = 1 - held;
      conversion(&values, piece.rows * piece.columns, array(held));
    }
    return array(0);
  }

  const ScanRun& run_;
  const ScanCode& code_;
  bool reads_in_place_;
  bool writes_in_place_;
  Scratch arrays_;
  Scratch offsets_;
};

void run_scan_tasks(const ScanRun& run, const Grid& grid, int threads) {
  run_stretches<ScanWorker>(grid, threads, grid.tile.rows * grid.tile.columns, run);
}

// Threads find the totals of the blocks, one thread adds those up in order, and threads then scan from each carry.
void scan_by_blocks(ScanRun run, const Grid& grid, int threads) {
  const Extent whole{grid.groups * grid.group.rows, grid.group.columns};
  const BlockTable totals(whole, run.code.size);
  const BlockTable carries(whole, run.code.size);
  Grid all_but_last = grid;
  all_but_last.group.columns = (grid.across() - 1) * grid.tile.columns;
  run.totals = &totals;
  run_scan_tasks(run, all_but_last, threads);

  std::memcpy(carries.at(0, kScanBlock), totals.at(0, 0), whole.rows * run.code.size);
  for (std::int64_t first = kScanBlock; first < all_but_last.group.columns; first += kScanBlock) {
    const std::array operands{Operand{carries.at(0, first)}, Operand{totals.at(0, first)}};
    run.code.step(operands.data(), whole.rows, carries.at(0, first + kScanBlock));
  }
  run.totals = nullptr;
  run.carries = &carries;
  run_scan_tasks(run, grid, threads);
}

// A task's sequences lie along one axis of the loop. That is the last, unless it would leave a task next to nothing to
// do.
std::size_t axis_of_sequences(const ops::Loop& loop, const ops::LoopArguments& arguments) {
  constexpr std::int64_t kFewSequences = 8;
  constexpr std::int64_t kFewValues = 256;
  const auto extent = [&](std::size_t axis) { return loop.extents[axis].value(arguments.sizes); };
  std::size_t chosen = loop.extents.size() - 1;
  const std::int64_t length = loop.call->operands[0].shape[0].value(arguments.sizes);
  if (extent(chosen) > kFewSequences || extent(chosen) * length > kFewValues) return chosen;
  for (std::size_t axis = chosen; axis-- > 0;) {
    if (extent(axis) > 2 * extent(chosen)) chosen = axis;
  }
  return chosen;
}

void run_scan(const ScanCode& code, const ops::Loop& loop, const ops::LoopArguments& arguments, int threads) {
  constexpr std::int64_t kTaskValues = 1 << 15;
  constexpr std::int64_t kNarrowestStrip = 128;
  constexpr std::int64_t kMostUncutValues = 1 << 27;  // Even one thread cuts more, so that it can be cancelled.
  const ops::Call& call = *loop.call;
  const std::size_t axis = axis_of_sequences(loop, arguments);
  ScanRun run{code, {loop, call.operands[0], arguments, axis}, {loop, *call.results[0], arguments, axis}};
  const Extent calls = calls_of(loop, arguments);
  const std::int64_t sequences = loop.extents[axis].value(arguments.sizes);
  const std::int64_t length = run.from.length();
  Grid grid{.groups = calls.rows * calls.columns / sequences, .group = {sequences, length}};
  run.down_columns = sequences > 1 && run.to.is_closer_across();
  threads = useful_threads(0.5 * static_cast<double>(grid.groups * sequences * length), threads);

  const std::int64_t strip =
      run.down_columns ? std::max(round_up(divide_up(sequences * grid.groups, threads), kGroup), kNarrowestStrip)
                       : divide_up(kTaskValues, length + 1);
  grid.tile = {std::min({strip, sequences, kScanStrip}), length};
  // An empty sequence still needs a task, for its initial value.
  if (length == 0) grid.group.columns = grid.tile.columns = 1;
  const std::int64_t cut = round_up(divide_up(kTaskValues, grid.tile.rows), kScanBlock);
  const bool leaves_threads_idle = 2 * grid.count() <= threads;
  if (length <= cut || (!leaves_threads_idle && grid.tile.rows * length <= kMostUncutValues)) {
    return run_scan_tasks(run, grid, threads);
  }
  grid.tile.columns = cut;
  scan_by_blocks(run, grid, threads);
}

}  // namespace

CallKernel compile_call(const numeric::Scan& scan, const ops::Loop& loop, const CodeOptions& options) {
  const Routines& routines = options.routines;
  const DType stored = loop.buffers[loop.call->operands[0].start.buffer].dtype;
  const DType type = loop_type(loop.buffers[loop.call->results[0]->start.buffer].dtype);
  const DType loaded = loop_type(stored);
  const ScanCode code{
      .routines = &routines,
      .scan = routines.scan(scan.reduction, type),
      .step = routines.operation(numeric::row_of(scan.reduction).step.value(), type),
      .conversions = {routines.widen(stored), loaded == type ? nullptr : routines.operation(cast_to(type), loaded)},
      .size = value_size(type),
      .identity = numeric::identity(scan.reduction, type),
      .initial = scan.include_initial ? std::optional{numeric::padding(scan.reduction, type)} : std::nullopt};
  return [code, &loop](const ops::LoopArguments& arguments, int threads) { run_scan(code, loop, arguments, threads); };
}

}  // namespace warpsmith::cpu
