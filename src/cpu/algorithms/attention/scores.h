// A thread's rows of scores, and the work on them between attention's products.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/algorithms/attention/score_routines.h"
#include "cpu/kernel.h"
#include "cpu/routines.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// Rows of floats, with the room after each that the routines ask for.
class AttentionRows {
 public:
  AttentionRows(std::int64_t rows, std::int64_t columns)
      : pitch_(pitch_for(columns)), memory_((rows * pitch_ + kReadAhead) * sizeof(float)) {}

  // To no more than it was made with. The values are lost.
  void set_columns(std::int64_t columns) { pitch_ = pitch_for(columns); }

  std::int64_t pitch() const { return pitch_; }
  float* row(std::int64_t number) const { return memory_.floats() + number * pitch_; }
  Rows<float> from(std::int64_t first) const { return {row(first), pitch_}; }
  Rows<const float> values() const { return {row(0), pitch_}; }
  void clear(std::int64_t rows) const { std::fill(row(0), row(rows), 0.0F); }

 private:
  // An odd cache line keeps long rows out of each other's sets.
  static std::int64_t pitch_for(std::int64_t columns) {
    constexpr std::int64_t kLine = kCacheLine / sizeof(float);
    return round_up(std::max<std::int64_t>(columns, 1), kStripColumns) + (columns >= kProductBlock ? kLine : 0);
  }

  std::int64_t pitch_;
  Scratch memory_;
};

// Some queries and keys. Query i meets the keys up to i + diagonal.
struct ScoreBlock {
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t diagonal = 0;
  std::optional<Matrix> mask;  // From the block's first query and key on.

  std::int64_t seen_by(std::int64_t query) const { return std::clamp<std::int64_t>(query + diagonal + 1, 0, keys); }
};

// Each function turns a block's products into weights, which are zeros for the pairs that do not meet.
class Softmax {
 public:
  Softmax(const Routines& routines, std::optional<DType> mask);

  // For whole rows. It may write a group past the last sum.
  void forward(const ScoreBlock& block, const AttentionRows& scores, float* maxima, float* sums);

  // If `gradients` are given, they are those for the weights, and become those for the scores.
  void backward(const ScoreBlock& block, const AttentionRows& scores, const Matrix& maxima,
                const AttentionRows* gradients, const Matrix& deltas);

 private:
  // Gives the row's maximum.
  float mask_row(const ScoreBlock& block, std::int64_t query, float* scores);
  float sum_of_long_row(const float* weights, std::int64_t count);

  ScoreRoutines routines_;
  Reduce add_up_;
  std::vector<std::byte> dense_mask_;
  std::vector<float> tile_sums_;
};

}  // namespace warpsmith::cpu
