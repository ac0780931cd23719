// A loop as the interpreter runs it: steps that each make one array of values for a whole block.
//
// A loop with reductions takes several passes along its rows, since what follows a reduction must wait for the row's
// end. A value that a later pass needs is kept for the length of the row, so nothing is read or computed twice.
//
// In a schedule for the JIT, most steps are grouped into sweeps, whose values stay in registers. The interpreter still
// runs the rest, and what is done once for a row.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/routines.h"
#include "cpu/tuples.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

enum class Action : std::uint8_t {
  kConstant,  // `bits`.
  kNumber,    // The number `item`.
  kLoad,      // Elements as they are stored. A kWiden may follow.
  kLookup,    // Likewise, by the lookup `item`.
  kCheckId,   // The rows that the ids of the lookup `item` stand for.
  kIndex,
  kProduct,
  kWiden,
  kMap,
  kSpread,  // Repeats a value of a lower level.
  kReduce,  // Runs on elements, and has a result for each row. One with an access and no input reads them in place.
  kTuple,   // Likewise, by Schedule::tuples[item]. The result is the first part.
  kArgmax,  // A kTuple whose index counts along the row, and comes from its access.
  kPart,    // The second part of its input.
  kStore,   // Narrows by `map`, if there is one.
  kYield,   // Leaves its input for the caller. One that stands for a load has an access and a spare instead.
  kSweep,   // Schedule::sweeps[item].
};

// How often a step runs: once, once for some rows, or for each block of their elements.
enum class Level : std::uint8_t { kUniform, kRow, kElement };

// The parts of a thread's working memory, by how many values an array there holds.
enum class Home : std::uint8_t { kUniform, kRow, kBlock, kWholeRow, kPartials, kFolded };
inline constexpr int kHomes = 6;

// An array starts `offset` times its home's length into that home. So an offset counts bytes per value.
struct Slot {
  Home home = Home::kBlock;
  std::int64_t offset = 0;
};

struct BlockStep {
  Action action = Action::kMap;
  Level level = Level::kElement;
  int size = 4;                           // Of one value of the result.
  std::array<int, 3> inputs{-1, -1, -1};  // Earlier steps.
  Op op = Op::kNegate;
  Reduction reduction = Reduction::kSum;
  DType type = DType::kF32;  // Of the last operand, or in memory.
  Map map = nullptr;
  ReductionRoutines reducer;
  std::uint64_t bits = 0;
  int item = -1;
  int access = -1;     // One of Schedule::accesses.
  int positions = -1;  // Another, which gives the positions of a lookup's ids. Only a bad id needs one.
  // If all that happens to a lookup or a load is that this step stores its bits, it is made in the store's
  // buffer where it can be.
  int direct_store = -1;
  // The result must be a whole array in the step's own slot: not a repeated group, nor a view of a buffer.
  bool in_slot = false;
  // A lookup reads it, slowly enough for the processor's own prefetching. A burst of ours would only hold that up.
  bool is_of_ids = false;
  // Only sweeps use it, and they find each row for themselves. It has no slot, unless it also `has_spare`.
  bool is_borrowed = false;
  bool has_spare = false;  // Its slot is its alone, and holds any rows that cannot be read where they lie.
  Slot slot;
  Slot second_part;
  // By part: a reduction's result for each block along the row, or for each tile if its order matters.
  Tuple<Slot> partials;
  Slot folded;  // The vectors that a sweep folds a reduction to.
};

inline bool is_tuple(const BlockStep& step) { return step.action == Action::kTuple || step.action == Action::kArgmax; }
inline bool is_reduction(const BlockStep& step) { return step.action == Action::kReduce || is_tuple(step); }
inline bool reduces_in_place(const BlockStep& step) { return step.action == Action::kReduce && step.access >= 0; }
inline Level result_level(const BlockStep& step) { return is_reduction(step) ? Level::kRow : step.level; }

// What one column of an access stands for.
enum class Span : std::uint8_t { kElement, kSumTile, kRow };

struct StepAccess {
  ops::Access access;
  Span span = Span::kElement;
  bool is_read = false;  // Some step reads the buffer.
};

// Lists of steps, in the order that they are used.
struct Pass {
  std::vector<int> row_steps;
  std::vector<int> recalled;  // Results from earlier passes.
  std::vector<int> element_steps;
  std::vector<int> kept;  // Results for later ones.
  std::vector<int> reductions;
};

// What a sweep does with some memory.
enum class StreamKind : std::uint8_t {
  kIn,        // Reads a value for each column.
  kRowValue,  // Reads one value for the whole row.
  kOut,       // Writes a result to its slot, and may run a stride past the row's end.
  kStore,
  kRunSums,  // Writes a vector for each run of 32 columns,
  kExtreme,  // or one for the row. ReductionRoutines::finish takes over from there.
  kAhead,    // Prefetches.
};

struct Stream {
  StreamKind kind = StreamKind::kIn;
  int step = -1;
  int size = 4;             // Bytes for each column.
  bool next_block = false;  // What kAhead fetches, if not just a little further on.
  int streamed_alignment = 0;
  // Many rows read it, and so would read whatever lies past its end, where a denormal would make each of them slow.
  bool clears_tail = false;
  bool is_fetched_ahead = false;  // By kFetchDistance.
};

// table[row * streams + stream] is where that row of that stream starts. It may be overwritten.
using SweepCode = void (*)(const std::byte** table, std::int64_t rows, std::int64_t columns, std::byte* frame);

struct Sweep {
  std::vector<int> steps;
  std::vector<Stream> streams;
  SweepCode code = nullptr;
};

struct SweepMode {
  int vector_bytes = 0;  // Zero for no sweeps.
  // Sweeps load and reduce too, a row at a time. Otherwise they take a whole block for one dense row.
  bool whole_rows = false;
  bool in_parts = false;       // A row with reductions may be several blocks.
  bool has_tails = false;      // A row may end within a stride.
  bool has_jumps = false;      // Jumps cut rows into runs, which a sweep cannot reach in place.
  bool prefetches = false;     // For operands that come from memory,
  bool fetches_ahead = false;  // and for those from the second cache.
  int streamed_alignment = 0;  // If not zero, outputs go around the caches, and their rows are aligned to this.

  // The columns that a sweep takes at once: four vectors of four-byte values.
  std::int64_t stride() const { return vector_bytes; }
  bool operator==(const SweepMode&) const = default;
};

inline constexpr std::int64_t kLongestStride = 64;

struct Schedule {
  Schedule(const ops::Loop& loop, const Routines& routines, SweepMode how = {});

  bool reduces() const { return passes.size() > 1; }
  bool is_masked(const BlockStep& load) const { return !accesses[load.access].access.mask.empty(); }

  std::vector<BlockStep> steps;
  std::vector<StepAccess> accesses;
  std::vector<TupleReducer> tuples;
  std::vector<int> uniform_steps;
  std::vector<Pass> passes;
  std::vector<int> row_stores;  // Last of all.
  // One for each store that has no buffer. Its rows are dense, unless the store `keeps_bits`: a load is then left as
  // it is stored.
  std::vector<int> yields;
  std::array<std::int64_t, kHomes> bytes_per_value{};
  double cost = 0;  // For each value, in the operations that useful_threads counts.

  SweepMode mode;
  std::vector<Sweep> sweeps;
  // The last two sweeps as one loop, with the streams of both, to be run on different blocks. It has no steps of its
  // own.
  std::optional<Sweep> overlap;
  int most_streams = 0;
  int frame_bytes = 0;  // The most that a sweep's code needs.
};

// If a kReduce is an argmax or an argmin whose index goes up by one along the row, the access that gives that index.
// Else null.
const ops::Access* counted_argmax_index(const ops::Loop& loop, const ops::Node& node);

}  // namespace warpsmith::cpu
