// A loop as the interpreter runs it: steps that each make one array of values for a whole block.
//
// A loop with reductions takes several passes along its rows, since what follows a reduction must wait for the row's
// end. A value that a later pass needs is kept for the length of the row, so nothing is read or computed twice.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cpu/routines.h"
#include "ops/loop.h"

namespace warpsmith::cpu {

enum class Action : std::uint8_t {
  kConstant,  // `bits`.
  kNumber,    // The number `item`.
  kLoad,      // Elements as they are stored. A kMap widens them.
  kLookup,    // Likewise, by the lookup `item`.
  kIndex,
  kProduct,
  kMap,
  kSpread,  // Repeats a value of a lower level.
  kReduce,  // Runs on elements, and has a result for each row.
  kStore,   // Narrows by `map`, if there is one.
};

// How often a step runs: once, once for some rows, or for each block of their elements.
enum class Level : std::uint8_t { kUniform, kRow, kElement };

// The parts of a thread's working memory, by how many values an array there holds.
enum class Home : std::uint8_t { kUniform, kRow, kBlock, kWholeRow, kPartials };
inline constexpr int kHomes = 5;

// An array starts `offset` times its home's length into that home. So an offset counts bytes per value.
struct Slot {
  Home home = Home::kBlock;
  std::int64_t offset = 0;
};

struct Step {
  Action action = Action::kMap;
  Level level = Level::kElement;
  int size = 4;                           // Of one value of the result.
  std::array<int, 3> inputs{-1, -1, -1};  // Earlier steps.
  Map map = nullptr;
  Reduce reduce = nullptr;
  std::uint64_t bits = 0;
  int item = -1;
  int access = -1;  // One of Schedule::accesses.
  // The result must be a whole array in the step's own slot: not a repeated group, nor a view of a buffer.
  bool in_slot = false;
  Slot slot;
  Slot partials;  // A reduction's result for each block along the row.
};

inline Level result_level(const Step& step) { return step.action == Action::kReduce ? Level::kRow : step.level; }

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

struct Schedule {
  Schedule(const ops::Loop& loop, const Routines& routines);

  bool reduces() const { return passes.size() > 1; }

  std::vector<Step> steps;
  std::vector<StepAccess> accesses;
  std::vector<int> uniform_steps;
  std::vector<Pass> passes;
  std::vector<int> row_stores;  // Last of all.
  std::array<std::int64_t, kHomes> bytes_per_value{};
};

}  // namespace warpsmith::cpu
