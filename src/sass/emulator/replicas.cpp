#include "sass/emulator/replicas.h"

#include <algorithm>
#include <array>
#include <bit>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

// What last happened to a value. An instruction whose sources all agree on this keeps it.
enum class Step : std::uint8_t { kOther, kShuffle, kJoin };

// The bits of the lane's number across which a register's value has been shuffled, and those of them after which float
// arithmetic has joined it to another.
struct Butterfly {
  std::uint8_t shuffled = 0;
  std::uint8_t joined = 0;
  Step last = Step::kOther;
};

using Butterflies = std::array<Butterfly, kSlots>;

bool rounds(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kArithmetic{kFADD,  kFMUL, kFFMA, kFADD2, kFMUL2, kFFMA2, kFHADD,
                                   kFHFMA, kDADD, kDMUL, kDFMA,  kHADD2, kHMUL2, kHFMA2};
  return std::ranges::find(kArithmetic, opcode) != kArithmetic.end();
}

// What an instruction makes of the general registers that it reads, leaving out an address.
Butterfly of_sources(const DecodedWord& decoded, const Butterflies& registers) {
  Butterfly all;
  std::array<int, 3> steps{};
  int count = 0;
  for (const sass::Access& read : decoded.footprint.reads()) {
    if (read.file != sass::RegisterFile::kGeneral || decoded.instruction.operands[read.operand].is(Kind::kAddress))
      continue;
    for (const Butterfly& source : std::span{registers}.subspan(first_slot(read), read.count)) {
      all.shuffled |= source.shuffled;
      all.joined |= source.joined;
      all.last = source.last;
      ++steps[static_cast<int>(source.last)];
      ++count;
    }
  }
  if (steps[static_cast<int>(all.last)] != count) {
    const bool joins = rounds(decoded.instruction.opcode) && steps[static_cast<int>(Step::kShuffle)] != 0;
    all.last = joins ? Step::kJoin : Step::kOther;
  }
  if (rounds(decoded.instruction.opcode)) all.joined = all.shuffled;
  return all;
}

void follow_butterflies(DecodedWord& decoded, Butterflies& registers) {
  const sass::Instruction& instruction = decoded.instruction;
  Butterfly value = of_sources(decoded, registers);
  if (instruction.opcode == Opcode::kSTS) decoded.replicas = {value.joined, value.last == Step::kJoin};
  if (instruction.has(Mod::kBFLY) && instruction.source(1).is(Kind::kImmediate)) {
    value.shuffled |= instruction.source(1).value % kWarpSize;
    value.last = Step::kShuffle;
  }
  if (instruction.find(Kind::kAddress) != nullptr) value = {};
  for (const sass::Access& write : decoded.footprint.writes()) {
    std::fill_n(&registers[first_slot(write)], write.count, value);
  }
}

// The top 16 bits of what each lane stores. In any float format, neighbouring numbers have neighbouring bits.
Words leading_bits(const Issue& issue, std::uint32_t size) {
  const Words words = issue.words(1, static_cast<int>((size - 1) / 4));
  return each([&](int l) { return size >= 4 ? words[l] >> 16 : words[l] & ((1U << 8 * size) - 1); });
}

}  // namespace

void mark_replicas(std::span<DecodedWord> code) {
  Butterflies registers{};
  for (DecodedWord& decoded : code) {
    if (decoded.touched.any()) follow_butterflies(decoded, registers);
  }
}

Mask without_replicas(const Issue& issue, const Pairs& addresses, std::uint32_t size) {
  constexpr std::uint32_t kTolerance = 2;
  const DecodedWord::Replicas& replicas = issue.decoded.replicas;
  if (replicas.lane_bits == 0) return issue.lanes;
  const Words bits = replicas.are_results ? Words{} : leading_bits(issue, size);
  Mask kept = 0;
  for_each_value(issue.lanes, addresses, [&](Mask same, int first) {
    const Mask copies = lanes_where([&](int l) {
      return ((l ^ first) & ~replicas.lane_bits) == 0 && bits[l] - bits[first] + kTolerance <= 2 * kTolerance;
    });
    kept |= (same & ~copies) == 0 ? std::bit_floor(same) : same;
  });
  return kept;
}

}  // namespace warpsmith::emulator
