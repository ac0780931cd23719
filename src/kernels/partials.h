// Reduces values that are spread over the lanes of a warp, with no shared memory.
//
// The contract's sum adds values whose positions differ by 16, then by 8, 4, 2 and 1, which reduces each run of 32;
// then by 512, 256, 128, 64 and 32, which reduces a tile; and so on, five bits at a time. So each bit of a position is
// reduced in turn, by an addition within the thread or by a shuffle, depending on where that bit lies. Other
// reductions, and sums under fast math, take whichever order is cheapest.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/reducer.h"

namespace warpsmith::kernels {

inline constexpr int kRunBits = 5;
inline constexpr int kRun = 1 << kRunBits;

// How far a position moves with each bit of some number: a power of two, or zero if it does not move.
using BitSteps = std::array<std::int64_t, 5>;

// Those of `count` things, a power of two, that lie `step` apart.
BitSteps even_steps(std::int64_t count, std::int64_t step);

// The sum of steps[bit] over the set bits of this lane's number.
U32 lane_position(Builder& b, const BitSteps& steps);

// Where values lie: by their slot, which is their index within a thread, by lane and by warp. No two steps are equal.
struct Spread {
  BitSteps slots{};
  BitSteps lanes{};
  BitSteps warps{};

  // Only for a reduction that only_locates. If this is there, each index is given as a distance from it, which
  // is mostly a constant. Distances grow from each slot to the next.
  std::optional<AnyValue> first_index{};
};

// Up to 32 values in each of a group of threads. Any one of the reductions is called, once. It asks for each value just
// before it needs it, so that few are alive at a time.
class Partials {
 public:
  using Source = std::function<Parts(int slot)>;

  Partials(const Reducer& reducer, int count, Source source, const Spread& spread)
      : reducer_{&reducer}, count_{count}, source_{std::move(source)}, spread_{spread} {}

  const Reducer& reducer() const { return *reducer_; }

  // The bits that are not reduced yet.
  const Spread& spread() const { return spread_; }

  // Reduces until a bit of the warp's number has to come next. With no such bits, that gives the result, in every lane
  // of the group. With some, the group must be whole warps.
  Parts reduce_within_warp();

  // With all 32 lanes: leaves each with the result of one run of 32 positions. Several lanes may have the same run.
  Parts reduce_runs();

  // Leaves each lane with the result of its own values, in any order.
  Parts reduce_own();

 private:
  // Combines the slots that differ in one bit, or the lanes that do. With both, each of two lanes takes one of two
  // slots.
  struct Move {
    int slot_bit = -1;
    int lane_bit = -1;
  };

  void plan_own();
  void plan(std::int64_t step);
  void add(Move move);
  Parts result() const;
  Parts locate(Reduction extreme) const;
  Parts value_after(int moves, int slot) const;

  const Reducer* reducer_;
  int count_;
  Source source_;
  Spread spread_;
  std::array<Move, 10> moves_;
  int planned_ = 0;
};

// The total of each, where no team has more than a warp.
std::vector<Parts> reduce_within_warp(std::span<Partials> partials);

// Reduces a tile that a whole warp reads a chunk at a time, in a loop. It takes one variable: a sum keeps each of the
// tile's 32 runs in a lane of its own.
class TileAccumulator {
 public:
  explicit TileAccumulator(const Reducer& reducer);

  // Called once, in the loop. The chunk has `length` positions, a power of two, from `start`.
  void add(Partials& chunk, const U32& start, std::int64_t length);

  // After the loop: the result, in every lane.
  Parts finish() const;

 private:
  const Reducer* reducer_;
  Accumulator total_;
  BitSteps lanes_ = even_steps(kWarp, 1);
};

}  // namespace warpsmith::kernels
