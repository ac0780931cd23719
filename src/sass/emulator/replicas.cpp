#include "sass/emulator/replicas.h"

#include <algorithm>
#include <array>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

// The bits of the lane's number across which a register's value has been shuffled, and those of them after which float
// arithmetic has joined it to another.
struct Butterfly {
  std::uint8_t shuffled = 0;
  std::uint8_t joined = 0;
};

using Butterflies = std::array<Butterfly, SlotSet{}.size()>;

bool rounds(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kArithmetic{kFADD,  kFMUL, kFFMA, kFADD2, kFMUL2, kFFMA2, kFHADD,
                                   kFHFMA, kDADD, kDMUL, kDFMA,  kHADD2, kHMUL2, kHFMA2};
  return std::ranges::find(kArithmetic, opcode) != kArithmetic.end();
}

Butterfly of_sources(const DecodedWord& decoded, const Butterflies& registers) {
  Butterfly all;
  for (const sass::Access& read : decoded.footprint.reads()) {
    if (read.file != sass::RegisterFile::kGeneral) continue;
    for (const Butterfly& source : std::span{registers}.subspan(first_slot(read), read.count)) {
      all.shuffled |= source.shuffled;
      all.joined |= source.joined;
    }
  }
  return all;
}

void follow_butterflies(DecodedWord& decoded, Butterflies& registers) {
  const sass::Instruction& instruction = decoded.instruction;
  Butterfly value = of_sources(decoded, registers);
  if (instruction.opcode == Opcode::kSTS) decoded.replica_bits = value.joined;
  if (instruction.has(Mod::kBFLY) && instruction.source(1).is(Kind::kImmediate)) {
    value.shuffled |= instruction.source(1).value % kWarpSize;
  }
  if (rounds(instruction.opcode)) value.joined = value.shuffled;
  if (instruction.find(Kind::kAddress) != nullptr) value = {};
  for (const sass::Access& write : decoded.footprint.writes()) {
    std::fill_n(&registers[first_slot(write)], write.count, value);
  }
}

}  // namespace

void mark_replicas(std::span<DecodedWord> code) {
  Butterflies registers{};
  for (DecodedWord& decoded : code) {
    if (decoded.touched.any()) follow_butterflies(decoded, registers);
  }
}

}  // namespace warpsmith::emulator
