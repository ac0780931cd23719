// The innermost loops between attention's products.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpsmith::cpu {

// For one row of attention's scores. They may read and overwrite it to the end of its last group.
struct ScoreRoutines {
  // Applies `count` adjacent elements of a mask, if there is one, and gives the maximum.
  float (*mask)(float* scores, std::int64_t count, const std::byte* mask);
  // scores = exp(scores - maximum). Then, unless they are null, gradients = scores * (gradients - delta).
  void (*weigh)(float* scores, std::int64_t count, float maximum, float* gradients, float delta);
};

}  // namespace warpsmith::cpu
