// What Mesa's NAK leaves between two dependent instructions on Blackwell, for the instructions that we generate. It
// goes by mnemonics, and so does not trust our table's idea of each one's pipe.
#pragma once

#include "sass/check/close_pairs.h"

namespace warpsmith::test {

enum class NakUnit { kAlu, kFma, kWide, kHalf, kClear, kDouble, kProduct, kTranscendental, kMemory };

inline NakUnit nak_unit(const sass::Instruction& instruction) {
  using enum sass::Opcode;
  const auto is_one_of = [&](auto... opcodes) { return ((instruction.opcode == opcodes) || ...); };
  if (instruction.opcode == kIMAD && (instruction.has(sass::Mod::kWIDE) || instruction.has(sass::Mod::kHI)))
    return NakUnit::kWide;
  if (is_one_of(kFADD, kFMUL, kFFMA, kIMAD)) return NakUnit::kFma;
  if (is_one_of(kHADD2)) return NakUnit::kHalf;
  if (is_one_of(kCS2R)) return NakUnit::kClear;
  if (is_one_of(kDADD, kDMUL, kDFMA, kDSETP)) return NakUnit::kDouble;
  if (is_one_of(kHMMA)) return NakUnit::kProduct;
  if (is_one_of(kMUFU, kF2F, kF2I, kI2F, kLDC, kBRA, kEXIT)) return NakUnit::kTranscendental;
  if (is_one_of(kLDG, kSTG, kLDS, kSTS, kLDSM, kLDGSTS, kREDG, kSHFL, kS2R)) return NakUnit::kMemory;
  return NakUnit::kAlu;
}

// NVIDIA's figure for sm_100, from a write of a general register to a read.
inline int nak_register_latency(NakUnit write, NakUnit read, bool reads_factor) {
  using enum NakUnit;
  if (write == kProduct) return read == kProduct ? 20 : 19;
  const int to_queue = read == kTranscendental ? 4 : read == kMemory ? 5 : 0;
  if (write == kDouble) return to_queue != 0 ? to_queue + 2 : read == kDouble ? 8 : read == kProduct ? 11 : 10;
  if (to_queue != 0) return to_queue;
  if (read == kProduct) return 7;
  if (read == kDouble || write == kClear || (write == kWide && read == kWide && reads_factor)) return 6;
  const auto is_multiplier = [](NakUnit unit) { return unit == kFma || unit == kWide; };
  return (write == kAlu && read == kAlu) || (is_multiplier(write) && is_multiplier(read)) ? 4 : 5;
}

inline int nak_predicate_latency(NakUnit write, NakUnit read, bool reads_early) {
  using enum NakUnit;
  if (!reads_early && read == kAlu) return write == kDouble ? 6 : 4;
  if (write == kDouble) return read == kDouble && !reads_early ? 6 : 14;
  return 13;
}

// For RTX cards NAK adds margins, and takes the slower word of IMAD.WIDE for both.
inline int nak_distance(const ClosePair& pair, bool for_rtx) {
  using enum NakUnit;
  using enum sass::FindingKind;
  const NakUnit first = nak_unit(pair.first.instruction);
  const NakUnit second = nak_unit(pair.second.instruction);
  const sass::Access& later = pair.second_access;
  if (later.file == sass::RegisterFile::kPredicate && pair.kind == kReadAfterWrite) {
    const bool is_early =
        later.operand == sass::Access::kGuard || pair.second.instruction.opcode == sass::Opcode::kVOTE;
    return nak_predicate_latency(first, second, is_early) + (for_rtx ? 1 : 0);
  }
  if (later.file != sass::RegisterFile::kGeneral) return 1;
  const bool has_product = first == kProduct || second == kProduct;
  if (pair.kind == kReadAfterWrite) {
    const bool reads_factor = later.operand < pair.second.instruction.operand_count - 1;
    const int latency = nak_register_latency(first, second, reads_factor);
    if (for_rtx) return latency + (has_product ? 9 : 1);
    const bool is_out_of_step = pair.first_access.port == sass::Port::kWideLow || later.port == sass::Port::kWideHigh;
    return is_out_of_step ? latency - 2 : latency;
  }
  if (!has_product || !for_rtx) return 1;  // The census of ptxas's code covers these.
  if (first != kProduct) return 2 + 7;
  return (pair.kind == kWriteAfterWrite && second != kProduct ? 19 : 1) + 7;
}

}  // namespace warpsmith::test
