// The distances have two sources: the least that ptxas 12.4 and 13.0 leave between such a pair, over ordinary kernels
// and thousands of random dependent chains; and the figures that Mesa's NAK has from NVIDIA for Ampere, Ada and sm_100.
// None is less than NAK's, except where a comment says that ptxas leaves less. None was confirmed on a GPU.
//
// NAK asks for more between two writes if the first has a guard. Like ptxas, we ask that much with no guard too,
// except in the one pair where ptxas is seen not to.
#include "sass/isa/timing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.h"
#include "sass/isa/cautions.h"
#include "sass/isa/family_timing.h"

namespace warpsmith::sass {
namespace {

constexpr bool is_tensor(Port port) {
  return port == Port::kShortTensor || port == Port::kTensor || port == Port::kLongTensor;
}
constexpr bool is_wide(Port port) {
  return port == Port::kWideFactor || port == Port::kWideLow || port == Port::kWideHigh;
}
constexpr bool is_fma(Port port) { return port == Port::kFma || is_wide(port); }
constexpr bool is_half(Port port) {
  return port == Port::kHalf || port == Port::kHalfCompare || port == Port::kHalfToFloat;
}
constexpr bool is_queued(Port port) { return port == Port::kMemory || port == Port::kTranscendental; }

// HFMA2.MMA has the timing of double precision.
constexpr bool is_like_double(Port port) { return port == Port::kDouble || port == Port::kHalfMma; }

// These pass through the uniform datapath sooner than its arithmetic does.
constexpr bool is_quick_uniform(Port port) { return port == Port::kUniformMove || port == Port::kUniformVote; }

constexpr bool is_pair(Port port) { return port == Port::kPairAlu || port == Port::kPairCompare; }
constexpr bool is_alu(Port port) { return port == Port::kAlu || port == Port::kDualAlu || is_pair(port); }

constexpr int tensor_latency(const FamilyTiming& family, Port port) {
  return family.products.latencies.at(static_cast<int>(port) - static_cast<int>(Port::kShortTensor));
}

// To the ALU, the FMA pipe or half precision. A result comes back to its own pipe a cycle sooner.
constexpr int arithmetic_distance(const FamilyTiming& family, Port write, Port read) {
  if (write == Port::kClock) return 6;
  if (is_pair(write)) return write == read ? 4 : read == Port::kAlu ? 5 : 6;
  if (is_wide(write) && is_wide(read))
    return family.forwards_wide_halves && (write == Port::kWideLow || read != Port::kWideFactor) ? 4 : 6;
  const bool to_alu = read == Port::kAlu || read == Port::kDualAlu;
  if (family.forwards_wide_halves && write == Port::kWideLow && to_alu) return 3;
  const bool forwards = write != Port::kHalfToFloat && write != Port::kDualAlu;
  const int distance = (write == read && forwards) || (is_fma(write) && is_fma(read)) ? 4 : 5;
  return family.forwards_wide_halves && read == Port::kWideHigh ? distance - 2 : distance;
}

constexpr int distance_from_product(const FamilyTiming& family, Port write, Port read, int head_start) {
  const int latency = tensor_latency(family, write);
  if (!family.products.by_size) return latency + (is_tensor(read) ? 1 : 0);
  return is_tensor(read) ? std::max(latency, 14) : latency - head_start;
}

constexpr int register_distance(const FamilyTiming& family, Port write, Port read) {
  // A queued instruction collects its operands a little after it issues.
  const int head_start = read == Port::kTranscendental ? 2 : read == Port::kMemory ? 1 : 0;
  if (is_tensor(write)) return distance_from_product(family, write, read, head_start);
  if (is_like_double(write)) {
    if (is_tensor(read)) return 11;
    if (is_queued(read)) return 8 - head_start;
    if (is_like_double(read)) return family.double_to_double;
    return family.forwards_wide_halves && write == Port::kHalfMma && read == Port::kWideHigh ? 8 : 10;
  }
  const int second_word = is_pair(write) ? 1 : 0;
  if (is_tensor(read)) return 7 + second_word;
  if (is_like_double(read)) return 6 + second_word;
  if (is_queued(read)) return 6 + second_word - head_start;
  if (read == Port::kToUniform) return arithmetic_distance(family, write, Port::kAlu);
  return arithmetic_distance(family, write, read);
}

// The ALU and the FMA pipe see a predicate soon. Any other reader sees it as late as a guard does, unless it wrote it.
constexpr int predicate_distance(const FamilyTiming& family, Port write, Port read) {
  if (family.halves_compare_in_alu && write == Port::kHalfCompare) write = Port::kAlu;
  if (family.halves_compare_in_alu && read == Port::kHalfCompare) read = Port::kDualAlu;
  if (is_alu(read) || read == Port::kToUniform || is_fma(read)) {
    if (write == Port::kToUniform) return is_fma(read) ? family.transfers.predicate_to_fma : 8;
    if (write == Port::kDouble) return 6;
    if (is_pair(write)) return read == Port::kAlu ? 5 : 6;
    return (write == read && write != Port::kDualAlu) || (is_fma(write) && is_fma(read)) ? 4 : 5;
  }
  if (write == Port::kDouble) return read == Port::kDouble ? 6 : 14;
  return is_half(write) && is_half(read) ? 5 : is_pair(write) ? 14 : 13;
}

// On Blackwell, ptxas lets LDCU follow R2UR a cycle sooner than NAK does.
constexpr int uniform_distance(const FamilyTiming& family, Port write, Port read) {
  if (write == Port::kToUniform) return read == Port::kConstantIndex ? family.transfers.to_constant_index : 13;
  const bool quick = is_quick_uniform(write);
  if (read == Port::kConstantIndex) return quick ? 5 : 12;
  if (read == Port::kGuard) return quick ? 3 : 10;
  if (quick) return 2;
  if (is_queued(read) || read == Port::kDouble) return 9;
  return read == Port::kUniformAlu ? 4 : is_quick_uniform(read) ? 7 : 6;
}

constexpr int uniform_predicate_distance(const FamilyTiming& family, Port write, Port read) {
  if (is_queued(read)) read = Port::kGuard;
  if (write == Port::kUniformVote) return read == Port::kGuard ? 5 : read == Port::kBranchCondition ? 2 : 1;
  return read == Port::kGuard ? 11 : read == Port::kBranchCondition ? 9 : uniform_distance(family, write, read);
}

constexpr int read_distance(const FamilyTiming& family, RegisterFile file, Port write, Port read) {
  if (file == RegisterFile::kGeneral) return register_distance(family, write, read);
  if (file == RegisterFile::kPredicate) return predicate_distance(family, write, read);
  return file == RegisterFile::kUniform ? uniform_distance(family, write, read)
                                        : uniform_predicate_distance(family, write, read);
}

// Where a product's latency does not depend on its size.
constexpr int overwrite_after_even_product(const FamilyTiming& family, int latency, Port second, bool second_is_late) {
  if (second_is_late) return latency;
  if (is_tensor(second)) return family.products.overwrite_by_product;
  if (second == Port::kDouble) return latency - 6;
  return latency - (is_fma(second) ? 2 : second == Port::kClock || is_pair(second) ? 4 : 3);
}

// On Hopper, which NAK does not cover, ptxas lets a product or IMAD.WIDE follow sooner.
constexpr int overwrite_after_product(const FamilyTiming& family, Port first, Port second, bool second_is_late) {
  const int latency = tensor_latency(family, first);
  if (!family.products.by_size) return overwrite_after_even_product(family, latency, second, second_is_late);
  if (is_queued(second)) return std::max(latency - 1, 13);
  if (is_tensor(second))
    return first == Port::kShortTensor ? 4 : std::min(latency - 8, family.products.overwrite_by_product);
  if (second == Port::kWideLow && !family.forwards_wide_halves) return latency - 2;
  if (second == Port::kDouble) return latency - 6;
  return latency - (second == Port::kClock || second == Port::kHalfToFloat || second == Port::kHalfMma ? 5 : 4);
}

constexpr int overwrite_after_double(Port first, Port second) {
  if (is_queued(second)) return 10;
  if (first == Port::kDouble && second == Port::kHalfMma) return 3;
  if (is_like_double(second) || is_tensor(second)) return 2;
  return second == Port::kWideLow ? 8 : 6;
}

constexpr int register_overwrite(const FamilyTiming& family, Port first, Port second, bool second_is_late) {
  if (is_tensor(first)) return overwrite_after_product(family, first, second, second_is_late);
  if (is_like_double(first)) return overwrite_after_double(first, second);
  if (second == Port::kDouble) return first == Port::kClock && second_is_late ? 4 : 1;
  if (second_is_late) return 6;
  if (is_tensor(second)) return 2;
  if (second == Port::kWideLow)
    return first == second ? 1 : is_fma(first) || is_pair(first) ? 2 : first == Port::kClock ? 4 : 3;
  if (is_pair(first)) return 2;
  if (first == Port::kClock) return second == Port::kClock ? 1 : 2;
  return first == Port::kWideHigh && second == Port::kFma ? 2 : 1;
}

// Before HSETP2, ptxas leaves a cycle less than NAK asks for after a guarded write.
constexpr int predicate_overwrite(const FamilyTiming& family, Port first, Port second) {
  if (first == Port::kDouble) return is_queued(second) ? 13 : is_half(second) ? 9 : second == first ? 1 : 2;
  if (is_queued(second)) return 12;
  if (second == Port::kDouble) return 7;
  if (first == Port::kToUniform && second != first && !is_half(second)) return family.transfers.predicate_overwrite;
  return is_half(second) && !is_half(first) && !family.halves_compare_in_alu ? 8 : 1;
}

constexpr int uniform_overwrite(const FamilyTiming& family, Port first, Port second) {
  const TransferTiming& transfers = family.transfers;
  if (first == Port::kToUniform) {
    if (second == first) return 1;
    return is_queued(second)          ? transfers.then_queued
           : is_quick_uniform(second) ? transfers.then_move
                                      : transfers.then_arithmetic;
  }
  if (second == Port::kToUniform) return is_quick_uniform(first) ? transfers.after_move : transfers.after_arithmetic;
  if (is_queued(second)) return is_quick_uniform(first) ? 4 : 11;
  return first == Port::kUniformAlu && is_quick_uniform(second) ? 7 : 1;
}

// The second write must land after the first, so it waits for as long as the first is the slower.
constexpr int overwrite_distance(const FamilyTiming& family, RegisterFile file, Port first, Port second,
                                 bool second_is_late) {
  if (file == RegisterFile::kGeneral) return register_overwrite(family, first, second, second_is_late);
  return file == RegisterFile::kPredicate ? predicate_overwrite(family, first, second)
                                          : uniform_overwrite(family, first, second);
}

// Only a product may overwrite another's result before that could be read.
constexpr void lengthen(Distances::Entry& entry, const Cautions& cautions, RegisterFile file, Port first, Port later) {
  const bool has_product =
      cautions.product_read_margin != 0 && file == RegisterFile::kGeneral && (is_tensor(first) || is_tensor(later));
  // NAK has one ALU, and takes the slower of the two words of IMAD.WIDE.
  const Port write = is_alu(first) ? Port::kAlu : first == Port::kWideLow ? Port::kWideHigh : first;
  const Port read = is_alu(later) ? Port::kAlu : later == Port::kWideHigh ? Port::kWideLow : later;
  const int published = read_distance(kFamilyTimings[static_cast<std::size_t>(Family::kGb100)], file, write, read);
  entry.read =
      std::max<int>(entry.read, published + (has_product ? cautions.product_read_margin : cautions.read_margin));
  if (is_pair(first) && entry.write > 1) ++entry.write;  // Its second word comes a cycle later.
  if (file == RegisterFile::kPredicate) {
    // ptxas has not been seen to put these closer than it puts a guard.
    const bool pair_to_alu = is_pair(first) && later == Port::kAlu;
    if (pair_to_alu) entry.read = predicate_distance(kGb20xTiming, first, Port::kGuard);
    if (pair_to_alu || later == Port::kDouble) entry.write = std::max(entry.write, entry.read);
  }
  if (has_product)
    entry.write = std::max<int>(entry.write, is_tensor(later) ? cautions.product_write_distance : entry.read);
}

}  // namespace

int read_after_write(const Target& target, const Access& write, const Access& read) {
  return write.late ? 1 : read_distance(timing_of(target), write.file, write.port, read.port);
}

int write_after_write(const Target& target, const Access& first, const Access& second, bool first_is_guarded) {
  // ptxas leaves a dead P2R just before an IMAD.WIDE that overwrites it, and NAK allows that too.
  if (!first_is_guarded && (first.port == Port::kAlu || first.port == Port::kDualAlu) && second.port == Port::kWideLow)
    return 1;
  return first.late ? 1 : overwrite_distance(timing_of(target), first.file, first.port, second.port, second.late);
}

int write_after_read(const Target& target, const Access& read, const Access& write) {
  if (read.late) return 1;
  // The largest products read their operands over several cycles. A queued write comes later than that, though NAK
  // makes an exception of BMOV's.
  if (read.port == Port::kLongTensor && !is_tensor(write.port) && !write.late && timing_of(target).products.by_size)
    return kLongestReadDistance - (write.port == Port::kDouble);
  if (is_tensor(read.port) || read.port == Port::kDouble) return 1;
  if (read.file == RegisterFile::kGeneral) return is_queued(write.port) || is_tensor(write.port) ? 2 : 1;
  if (read.file == RegisterFile::kPredicate || !is_quick_uniform(write.port)) return 1;
  if (read.file == RegisterFile::kUniformPredicate)
    return read.port == Port::kGuard || read.port == Port::kBranchCondition ? 1 : 2;
  return read.port == Port::kUniformAlu ? 3 : 1;
}

Distances::Distances(const FamilyTiming& family, const Cautions& cautions) {
  std::array<int, kRows> shortest{};
  for (int row = 0; row < kRows; ++row) {
    const auto file = static_cast<RegisterFile>(row / (kPorts + 1));
    const auto first = static_cast<Port>(row % (kPorts + 1));
    shortest[row] = kLongestDistance;
    for (int column = 0; column < 2 * kPorts; ++column) {
      Entry& entry = entries_[row][column];
      const auto later = static_cast<Port>(column % kPorts);
      if (row % (kPorts + 1) != kPorts) {
        entry.read = read_distance(family, file, first, later);
        entry.write = overwrite_distance(family, file, first, later, column >= kPorts);
        if (cautions.read_margin != 0) lengthen(entry, cautions, file, first, later);
      }
      longest_[row] = std::max({longest_[row], entry.read, entry.write});
      shortest[row] = std::min<int>(shortest[row], entry.read);
    }
  }
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < 2 * kPorts; ++column) {
      const int second = row - row % (kPorts + 1) + std::min(column, kPorts);
      Entry& entry = entries_[row][column];
      entry.guarded_write = std::max<int>(entry.write, second == row ? 1 : longest_[row] - shortest[second]);
    }
  }
}

template <std::size_t kFamily, std::size_t kCare>
const Distances& Distances::table() {
  static const Distances kTable{
      kFamilyTimings[kFamily],
      kCare == kNoCautions ? Cautions{} : cautions_of(static_cast<Family>(kFamily), kCare == kAllCautions)};
  return kTable;
}

const Distances& Distances::of(const Target& target, Care care) {
  static constexpr auto kTables = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&table<kIndex / kCares, kIndex % kCares>...};
  }
  (std::make_index_sequence<std::size_t{kFamilies} * kCares>{});
  return kTables[static_cast<std::size_t>(target.family) * kCares + care]();
}

const Distances& Distances::of(const Target& target) { return of(target, kNoCautions); }

const Distances& Distances::to_generate(const Target& target, bool has_products) {
  if (cautions_of(target.family).read_margin == 0) return of(target);
  return of(target, has_products ? kAllCautions : kAllButProducts);
}

// Shared and global accesses leave by one path, though they come back by two.
bool reads_in_order(Queue earlier, Queue later) {
  const auto is_memory = [](Queue queue) { return queue == Queue::kGlobal || queue == Queue::kShared; };
  if (is_memory(earlier) && is_memory(later)) return true;
  return earlier == later && earlier != Queue::kNone && earlier != Queue::kUnordered;
}

bool writes_in_order(Queue earlier, Queue later) {
  return earlier == later && earlier != Queue::kGlobal && reads_in_order(earlier, later);
}

bool drains_shared_reads(const Instruction& instruction) {
  return instruction.opcode == Opcode::kBAR && instruction.has(Mod::kSYNC) && !instruction.has(Mod::kDeferBlocking) &&
         !instruction.is_guarded();
}

int least_stall(const Target& target, const Instruction& instruction) {
  const Traits traits = traits_of(target, instruction);
  if ((traits & trait::kTransfers) != 0 || ((traits & trait::kCalls) != 0 && !instruction.is_guarded())) return 5;
  return (traits & trait::kDrains) != 0 ? 4 : 1;
}

// The two odd cases were timed on hardware by Huerta et al., "Analyzing Modern NVIDIA GPU cores": 45 cycles, and 1
// or 2.
int cycles(const Control& control) {
  if (control.yield) return control.stall == 0 ? kLongestDistance : control.stall;
  return control.stall == 0 || control.stall > kMaxStallWithoutYield ? 1 : control.stall;
}

std::string control_fault(const Target& target, const Instruction& instruction) {
  const Control& control = instruction.control;
  const std::string_view name = name_of(instruction.opcode);
  const Traits traits = traits_of(target, instruction);
  const bool takes_read_barrier = (traits & trait::kNoReadBarrier) == 0;
  if (!control.yield && (control.stall == 0 || control.stall > kMaxStallWithoutYield)) {
    return strf("a stall of {} needs a yield; add one, or stall for 1 to {}", control.stall, kMaxStallWithoutYield);
  }
  if (control.write_barrier == kScoreboards || control.read_barrier == kScoreboards) {
    return strf("there is no scoreboard {}; use 0 to {}", kScoreboards, kScoreboards - 1);
  }
  if (control.write_barrier != kNoScoreboard && (traits & trait::kNoWriteBarrier) != 0) {
    return strf("{} cannot take a write barrier; {}", name, takes_read_barrier ? "use a read barrier" : "remove it");
  }
  if (control.read_barrier != kNoScoreboard && !takes_read_barrier) {
    return strf("{} cannot take a read barrier; remove it", name);
  }
  if (const int least = least_stall(target, instruction); cycles(control) < least) {
    return strf("{} has a stall of {}; raise it to {}", name, control.stall, least);
  }
  return {};
}

}  // namespace warpsmith::sass
