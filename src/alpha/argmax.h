// The Alpha greedy argmax over a row of f32 logits, by one block of 256 lanes that reads it in slots of 256.
//
// The source gives only how a lane loads from a partial slot. The validation, the candidate update and the rest of the
// kernel are ours, and follow the language's rule: the first NaN, or else the first largest.
#pragma once

#include <cstdint>

#include "alpha/image.h"
#include "sass/isa/kernel.h"

namespace warpsmith::alpha {

inline constexpr std::uint32_t kArgmaxLanes = 256;
inline constexpr std::uint32_t kMostLogits = 1 << 20;

// Lanes up to `last_lane` take their logit of the slot as a candidate, and the others take -inf.
// It expects the lane in R0 and 4 in R4, and keeps the best logit in R11, its index in R12, and in P1 whether any was
// not finite. It overwrites R3, R10, R28, R29, P0 and P2, and uses scoreboard 0.
Program argmax_partial_slot(std::uint32_t slot, std::uint32_t last_lane);

// Of (std::int64_t* index, const float* logits, std::int32_t* non_finite), for a grid of one block.
Program argmax_program(std::uint64_t length);
Image build_argmax(std::uint64_t length);
sass::Kernel argmax_kernel(std::uint64_t length);

}  // namespace warpsmith::alpha
