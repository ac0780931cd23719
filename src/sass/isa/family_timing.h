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

// The tensor cores' products that one warp issues.
struct ProductTiming {
  // If so, a product's port follows the size of its first factor, and the largest read their operands slowly.
  // Otherwise integers have kTensor and floats kLongTensor.
  bool by_size;
  std::array<int, 3> latencies;  // Of kShortTensor, kTensor and kLongTensor.
  int overwrite_by_product;      // The most that a product waits to overwrite another's result.
};

// R2UR and CREDUX, where their latency is fixed.
struct TransferTiming {
  int to_constant_index;
  int predicate_to_fma;
  int predicate_overwrite;

  // Until a transfer's result may be overwritten by uniform arithmetic, by a move, and by a queued instruction.
  int then_arithmetic;
  int then_move;
  int then_queued;

  // Until a transfer may overwrite the result of uniform arithmetic, and of a move.
  int after_arithmetic;
  int after_move;
};

struct FamilyTiming {
  // Where these wait. With Queue::kNone, the latency is fixed.
  Queue doubles;
  Queue wide_conversions;
  Queue to_uniform;
  Queue integer_products;

  bool forwards_wide_halves;   // IMAD.WIDE gives its low word, and takes its high word, two cycles out of step.
  bool has_dual_alu;           // The simplest instructions go to either the ALU or the FMA pipe.
  bool halves_compare_in_alu;  // So HSETP2's predicates are as quick as the ALU's.
  int double_to_double;

  ProductTiming products;
  TransferTiming transfers;
  Intervals intervals;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// Before Hopper R2UR is queued, and these are not used.
inline constexpr TransferTiming kTransfersBeforeBlackwell{.to_constant_index = 13,
                                                          .predicate_to_fma = 8,
                                                          .predicate_overwrite = 1,
                                                          .then_arithmetic = 7,
                                                          .then_move = 7,
                                                          .then_queued = 7,
                                                          .after_arithmetic = 7,
                                                          .after_move = 4};

inline constexpr TransferTiming kBlackwellTransfers{.to_constant_index = 14,
                                                    .predicate_to_fma = 13,
                                                    .predicate_overwrite = 8,
                                                    .then_arithmetic = 9,
                                                    .then_move = 11,
                                                    .then_queued = 14,
                                                    .after_arithmetic = 7,
                                                    .after_move = 1};

// Chips with little double-precision hardware use it for the conversions that have a 64-bit side, too.
// Since GA10x there is a second pipe for floats, which from Hopper on still waits for an integer product.
constexpr FamilyTiming ampere_timing(Queue wide_conversions, PipeUse floats) {
  return {.doubles = Queue::kDouble,
          .wide_conversions = wide_conversions,
          .to_uniform = Queue::kUnordered,
          .integer_products = Queue::kNone,
          .forwards_wide_halves = false,
          .has_dual_alu = false,
          .halves_compare_in_alu = false,
          .double_to_double = 6,
          .products = {.by_size = true, .latencies = {13, 16, 24}, .overwrite_by_product = 16},
          .transfers = kTransfersBeforeBlackwell,
          .intervals = {.floats = floats, .doubles = 4, .tensor = 8, .special = 4, .uniform = 2}};
}

inline constexpr FamilyTiming kHopperTiming{
    .doubles = Queue::kNone,
    .wide_conversions = Queue::kTranscendental,
    .to_uniform = Queue::kNone,
    .integer_products = Queue::kNone,
    .forwards_wide_halves = true,
    .has_dual_alu = false,
    .halves_compare_in_alu = false,
    .double_to_double = 8,
    .products = {.by_size = true, .latencies = {13, 16, 24}, .overwrite_by_product = 10},
    .transfers = kTransfersBeforeBlackwell,
    .intervals = {.floats = {Pipe::kFma, 1}, .doubles = 2, .tensor = 6, .special = 1, .uniform = 1}};

// GB110 has little hardware for doubles and for integer products.
constexpr FamilyTiming gb1xx_timing(Family family) {
  const bool is_gb110 = family == Family::kGb110;
  return {.doubles = is_gb110 ? Queue::kDouble : Queue::kNone,
          .wide_conversions = is_gb110 ? Queue::kDouble : Queue::kTranscendental,
          .to_uniform = Queue::kNone,
          .integer_products = is_gb110 ? Queue::kUnordered : Queue::kNone,
          .forwards_wide_halves = true,
          .has_dual_alu = false,
          .halves_compare_in_alu = is_gb110,
          .double_to_double = 8,
          .products = {.by_size = false, .latencies = {19, 19, 19}, .overwrite_by_product = 10},
          .transfers = kBlackwellTransfers,
          .intervals = {.floats = {Pipe::kFma, 1}, .doubles = 2, .tensor = 8, .special = 1, .uniform = 1}};
}

inline constexpr FamilyTiming kGb20xTiming{
    .doubles = Queue::kDouble,
    .wide_conversions = Queue::kDouble,
    .to_uniform = Queue::kNone,
    .integer_products = Queue::kNone,
    .forwards_wide_halves = true,
    .has_dual_alu = true,
    .halves_compare_in_alu = true,
    .double_to_double = 8,
    .products = {.by_size = false, .latencies = {26, 26, 28}, .overwrite_by_product = 10},
    .transfers = kBlackwellTransfers,
    .intervals = {.floats = {Pipe::kFma, 1}, .doubles = 2, .tensor = 8, .special = 1, .uniform = 1}};

// In the order of Family.
inline constexpr std::array kFamilyTimings{
    ampere_timing(Queue::kTranscendental, {Pipe::kFma, 2}),
    ampere_timing(Queue::kDouble, {Pipe::kAny, 1}),
    ampere_timing(Queue::kDouble, {Pipe::kAny, 1}),
    kHopperTiming,
    gb1xx_timing(Family::kGb100),
    gb1xx_timing(Family::kGb110),
    kGb20xTiming,
};
static_assert(kFamilyTimings.size() == kFamilies);

#pragma GCC diagnostic pop

constexpr const FamilyTiming& timing_of(const Target& target) {
  return kFamilyTimings[static_cast<std::size_t>(target.family)];
}

}  // namespace warpsmith::sass
