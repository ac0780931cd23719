// The three kinds of product in attention, for a block of queries and keys, in matmul's order.
//
// Query i and key j of a block meet only if j <= i + diagonal. Bands of rows skip the pairs that do not.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/kernel.h"
#include "cpu/operands.h"
#include "cpu/panels.h"
#include "cpu/routines.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// The panels of a whole right factor, which all the tiles of a head's queries share.
class HeldFactor {
 public:
  const PanelSpace<float>& panels_of(const Matrix& whole, const Routines& routines);

 private:
  std::optional<Matrix> matrix_;
  GrowingScratch memory_;
  PanelSpace<float> panels_;
};

// Each thread has its own. Every row of totals must have room for whole strips.
class AttentionProducts {
 public:
  // Null, or panels that start with the right factor.
  using Held = const PanelSpace<float>*;

  explicit AttentionProducts(const Routines& routines) : routines_(routines) {}

  // totals = by_query @ by_key.T. Those of pairs that do not meet are anything.
  void of_pairs(const Matrix& by_query, const Matrix& by_key, std::int64_t diagonal, Rows<float> totals,
                Held held = nullptr);

  // totals += weights @ by_key, and totals += weights.T @ by_query. The weights of pairs that do not meet are zeros.
  // The sums are in runs of kProductBlock from the start of the block.
  void add_over_keys(Rows<const float> weights, std::int64_t queries, const Matrix& by_key, std::int64_t diagonal,
                     Rows<float> totals, Held held = nullptr);
  void add_over_queries(Rows<const float> weights, std::int64_t keys, const Matrix& by_query, std::int64_t diagonal,
                        Rows<float> totals);

 private:
  // Row i of a product has the terms from i + first_term up to i + end_term, and needs the columns up to
  // i + end_column.
  struct Staircase {
    static constexpr std::int64_t kFar = std::int64_t{1} << 61;

    std::int64_t first_term = -kFar;
    std::int64_t end_term = kFar;
    std::int64_t end_column = kFar;
  };

  void multiply(const Matrix& left, const Matrix& right, Held held, const Staircase& stairs, Rows<float> totals,
                bool adds);
  void multiply_row(const Matrix& left, const Matrix& right, const Staircase& stairs, float* totals, bool adds);
  bool are_finite(const PanelSpace<float>& panels, std::int64_t first_term, std::int64_t end_term,
                  std::int64_t columns) const;
  Rows<const float> rows_along_k(const Matrix& left);
  void multiply_run(const Matrix& left, const PanelSpace<float>& panels, std::int64_t columns, const Staircase& stairs,
                    Rows<float> totals, bool adds);

  const Routines& routines_;
  GrowingScratch panels_;
  GrowingScratch left_rows_;
};

}  // namespace warpsmith::cpu
