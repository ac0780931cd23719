#include "cpu/algorithms/attention/scores.h"

#include <algorithm>
#include <array>

#include "cpu/walk.h"
#include "numeric/algorithms/attention.h"

namespace warpsmith::cpu {
namespace {

float value_for_query(const Matrix& column, std::int64_t query) {
  return reinterpret_cast<const float*>(column.data)[query * column.depth_stride];
}

}  // namespace

Softmax::Softmax(const Routines& routines, std::optional<DType> mask)
    : routines_(routines.scores(mask)), add_up_(routines.reduction(Reduction::kSum, DType::kF32).reduce) {}

float Softmax::mask_row(const ScoreBlock& block, std::int64_t query, float* scores) {
  const std::int64_t count = block.seen_by(query);
  if (!block.mask) return routines_.mask(scores, count, nullptr);
  const Matrix& mask = *block.mask;
  const int size = size_of(mask.dtype);
  const std::int64_t first = query * mask.depth_stride;
  if (mask.column_stride == 1) return routines_.mask(scores, count, unchecked_offset(mask.data, first * size));
  dense_mask_.resize(block.keys * size);
  gather(mask.data, {&first, 1, count, mask.column_stride}, size, dense_mask_.data());
  return routines_.mask(scores, count, dense_mask_.data());
}

// The sums of each level overwrite those of the last, behind where they are being read.
float Softmax::sum_of_long_row(const float* weights, std::int64_t count) {
  tile_sums_.resize(divide_up(count, kSumTile) + kReadAhead);
  std::array<float, 2 * kGroup> sum{};
  for (; count > 0; count = count > kSumTile ? divide_up(count, kSumTile) : 0, weights = tile_sums_.data()) {
    for (std::int64_t done = 0; done < count; done += kSumTile) {
      add_up_(reinterpret_cast<const std::byte*>(weights + done), 1, std::min(kSumTile, count - done),
              reinterpret_cast<std::byte*>(sum.data()));
      tile_sums_[done / kSumTile] = sum[0];
    }
  }
  return sum[0];
}

// Short rows go several at a time, so that the wait for one's maximum overlaps the work on others. They are summed
// together too, zeros and all.
void Softmax::forward(const ScoreBlock& block, const AttentionRows& scores, float* maxima, float* sums) {
  const std::int64_t together = std::max<std::int64_t>(kSumTile / scores.pitch(), 1);
  for (std::int64_t first = 0; first < block.queries; first += together) {
    const std::int64_t end = std::min(first + together, block.queries);
    for (std::int64_t query = first; query < end; ++query) {
      // A NaN stays.
      maxima[query] = std::max(mask_row(block, query, scores.row(query)), numeric::Attention::kLeastMaximum);
    }
    for (std::int64_t query = first; query < end; ++query) {
      float* row = scores.row(query);
      routines_.weigh(row, block.seen_by(query), maxima[query], nullptr, 0);
      std::fill(row + block.seen_by(query), row + scores.pitch(), 0.0F);
    }
    if (scores.pitch() > kSumTile) {
      sums[first] = sum_of_long_row(scores.row(first), block.seen_by(first));
    } else {
      add_up_(reinterpret_cast<const std::byte*>(scores.row(first)), end - first, scores.pitch(),
              reinterpret_cast<std::byte*>(sums + first));
    }
  }
}

void Softmax::backward(const ScoreBlock& block, const AttentionRows& scores, const Matrix& maxima,
                       const AttentionRows* gradients, const Matrix& deltas) {
  for (std::int64_t query = 0; query < block.queries; ++query) {
    float* row = scores.row(query);
    float* gradient = gradients != nullptr ? gradients->row(query) : nullptr;
    const std::int64_t count = block.seen_by(query);
    if (block.mask) mask_row(block, query, row);
    routines_.weigh(row, count, value_for_query(maxima, query), gradient, value_for_query(deltas, query));
    std::fill(row + count, row + block.keys, 0.0F);
    if (gradient != nullptr) std::fill(gradient + count, gradient + block.keys, 0.0F);
  }
}

}  // namespace warpsmith::cpu
