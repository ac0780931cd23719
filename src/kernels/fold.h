// Reduces values that are spread over the lanes of a warp, with no shared memory.
//
// The contract's sum adds values whose positions differ by 16, then by 8, 4, 2 and 1, which folds each run of 32; then
// by 512, 256, 128, 64 and 32, which folds a tile. So each bit of a position is folded in turn, by an addition within
// the thread or by a shuffle, depending on where that bit lies. Other reductions take whichever order is cheapest.
//
// Missing values are the identity, which for a float sum is -0. The contract pads with +0; see finish_sum.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/values.h"
#include "numeric/op.h"

namespace warpsmith::kernels {

class Reducer {
 public:
  Reducer(Builder& b, Reduction reduction, Type type);

  Builder& builder() const { return *b_; }
  const AnyValue& identity() const { return identity_; }
  bool is_ordered() const { return reduction_ == Reduction::kSum && is_float(identity_.type()); }
  AnyValue combine(const AnyValue& x, const AnyValue& y) const;

  // Adds the +0 that the contract's padding would have, unless `count` values need none.
  AnyValue finish_sum(const AnyValue& total, const U32& count) const;

 private:
  Builder* b_;
  Reduction reduction_;
  AnyValue identity_;
};

// Up to 32 values in each of a group of lanes.
class Partials {
 public:
  // `lanes` neighbouring lanes, a power of two, have neighbouring vectors of `width` values. A lane's own vectors start
  // `step` positions apart, and `values` has them one after another.
  Partials(const Reducer& reducer, std::vector<AnyValue> values, int lanes, int width, std::int64_t step);

  // The result, in every lane of the group. For an ordered sum, positions are below 1,024 and `step` is a power of two.
  AnyValue fold_all();

  // With all 32 lanes: leaves each with the result of one run of 32 positions. Several lanes may have the same run.
  AnyValue fold_runs();
  U32 run_start() const;
  Pred is_first_with_run() const;

  // Leaves each lane with the result of its own values, in any order.
  AnyValue fold_own();

 private:
  friend class TileFold;

  void fold(std::int64_t step);
  void fold_slot_bit(std::size_t bit);
  void fold_lane_bit(int bit);

  const Reducer* reducer_;
  std::vector<AnyValue> values_;
  // How far a position moves with each bit of the index into `values_`, and of the lane. Zero once folded.
  std::vector<std::int64_t> slot_steps_;
  std::array<std::int64_t, 5> lane_steps_{};
};

// Reduces a tile that a whole warp reads a chunk at a time, in a loop. It takes one variable: a sum keeps each of the
// tile's 32 runs in a lane of its own.
class TileFold {
 public:
  explicit TileFold(const Reducer& reducer);

  // Called once, in the loop. The chunk has `length` positions, a power of two, from `start`.
  void add(Partials chunk, const U32& start, std::int64_t length);

  // After the loop: the result, in every lane.
  AnyValue finish();

 private:
  Variable total_;
  Partials lanes_;
};

}  // namespace warpsmith::kernels
