// One run of a loop: its sizes and accesses with the arguments filled in, which all its threads share.
#pragma once

#include <cstdint>
#include <vector>

#include "core/recycled.h"
#include "cpu/mask.h"
#include "cpu/routines.h"
#include "cpu/schedule.h"
#include "cpu/tasks.h"
#include "cpu/walk.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

// A block is one tile of a sum, so a reduction has one partial result for each.
inline constexpr std::int64_t kBlockValues = kSumTile;
// From this width on a block is one row, which lets it read any row in place and repeat a row's values for free.
inline constexpr std::int64_t kWideRow = 256;

// The axis that jumps are along. It is the last but one in the loops of stages.h.
enum class JoinedAxis : std::uint8_t { kLast, kBeforeLast };

struct Run {
  Run(const ops::Loop& of, JoinedAxis joined, const Schedule& steps, const Routines& table,
      const ops::LoopArguments& given);

  std::int64_t value(const ops::Size& size) const { return size.value(arguments.sizes); }
  // The most rows and columns to take at once, in regions this wide.
  Extent block_for(std::int64_t columns) const;
  // Whether a store's output is better written around the caches.
  bool is_streamed(const BlockStep& store) const;

  const ops::Loop& loop;
  const Schedule& schedule;
  const Routines& routines;
  const ops::LoopArguments& arguments;
  Extent whole;
  Recycled<Walk> walks;                // One for each of schedule.accesses.
  std::vector<Mask> masks;             // Likewise, as far as the last that has a mask.
  const Schedule* compiled = nullptr;  // To run in place of `schedule`. It has the same accesses.
};

}  // namespace warpsmith::cpu
