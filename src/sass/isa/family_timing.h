// Each family's timing, as data. timing.cpp has the rules that all families share, and says where the figures are from.
// No member has a default, so a new family does not build until it states every one.
#pragma once

#include <array>
#include <cstdint>

#include "sass/isa/footprint.h"
#include "sass/isa/pipes.h"
#include "sass/isa/target.h"

namespace warpsmith::sass {

// The cycles until a pipe takes another instruction.
struct Intervals {
  PipeUse floats;
  std::uint8_t doubles;
  std::uint8_t tensor;
  std::uint8_t special;
  std::uint8_t uniform;
};

struct FamilyTiming {
  // Where these wait. With Queue::kNone, the latency is fixed.
  Queue doubles;
  Queue wide_conversions;
  Queue to_uniform;

  bool forwards_wide_halves;  // IMAD.WIDE gives its low word, and takes its high word, two cycles out of step.
  int double_to_double;
  int product_after_product;  // The most that a product waits to overwrite another's result.

  Intervals intervals;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// Chips with little double-precision hardware use it for the conversions that have a 64-bit side, too.
// Since GA10x there is a second pipe for floats, which on Hopper still waits for an integer product.
constexpr FamilyTiming ampere_timing(Queue wide_conversions, PipeUse floats) {
  return {.doubles = Queue::kDouble,
          .wide_conversions = wide_conversions,
          .to_uniform = Queue::kUnordered,
          .forwards_wide_halves = false,
          .double_to_double = 6,
          .product_after_product = 16,
          .intervals = {.floats = floats, .doubles = 4, .tensor = 8, .special = 4, .uniform = 2}};
}

inline constexpr FamilyTiming kHopperTiming{
    .doubles = Queue::kNone,
    .wide_conversions = Queue::kTranscendental,
    .to_uniform = Queue::kNone,
    .forwards_wide_halves = true,
    .double_to_double = 8,
    .product_after_product = 10,
    .intervals = {.floats = {Pipe::kFma, 1}, .doubles = 2, .tensor = 6, .special = 1, .uniform = 1}};

constexpr FamilyTiming blackwell_timing(Queue doubles, Queue wide_conversions) {
  return {.doubles = doubles,
          .wide_conversions = wide_conversions,
          .to_uniform = Queue::kNone,
          .forwards_wide_halves = true,
          .double_to_double = 8,
          .product_after_product = 10,
          .intervals = {.floats = {Pipe::kFma, 1}, .doubles = 2, .tensor = 6, .special = 1, .uniform = 1}};
}

// In the order of Family.
inline constexpr std::array kFamilyTimings{
    ampere_timing(Queue::kTranscendental, {Pipe::kFma, 2}), ampere_timing(Queue::kDouble, {Pipe::kAny, 1}),
    ampere_timing(Queue::kDouble, {Pipe::kAny, 1}),         kHopperTiming,
    blackwell_timing(Queue::kNone, Queue::kTranscendental), blackwell_timing(Queue::kDouble, Queue::kDouble),
    blackwell_timing(Queue::kDouble, Queue::kDouble),
};
static_assert(kFamilyTimings.size() == kFamilies);

#pragma GCC diagnostic pop

constexpr const FamilyTiming& timing_of(const Target& target) {
  return kFamilyTimings[static_cast<std::size_t>(target.family)];
}

}  // namespace warpsmith::sass
