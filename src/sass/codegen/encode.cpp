// The last pass: delays become stalls and NOPs, targets become distances, and instructions become words.
#include <algorithm>

#include "sass/codegen/passes.h"
#include "sass/isa/encoding.h"
#include "sass/isa/timing.h"

namespace warpsmith::codegen {
namespace {

// The part of the line's delay that its own control code holds.
int own_stall(const Line& line) {
  if (line.delay <= sass::kMaxStallWithoutYield) return line.delay;
  return sass::never_yields(line.instruction.opcode) ? sass::kMaxStallWithoutYield
                                                     : std::min(line.delay, sass::kMaxStall);
}

// Like ptxas, let another warp go next only where this one has to wait anyway.
void set_stall(sass::Instruction& instruction, int stall) {
  const bool is_control = instruction.opcode == Opcode::kBRA || instruction.opcode == Opcode::kEXIT;
  instruction.control.stall = static_cast<std::uint8_t>(stall);
  instruction.control.yield =
      stall > sass::kMaxStallWithoutYield || (stall > 2 && !is_control && !sass::never_yields(instruction.opcode));
}

}  // namespace

std::vector<sass::Word> encode_lines(const sass::Target& target, std::span<Line> lines) {
  std::vector<int> starts;  // In words.
  starts.reserve(lines.size());
  int count = 0;
  for (const Line& line : lines) {
    starts.push_back(count);
    count += 1 + (line.delay - own_stall(line) + sass::kMaxStall - 1) / sass::kMaxStall;
  }

  std::vector<sass::Word> words;
  words.reserve(count);
  for (Line& line : lines) {
    if (line.target != Line::kNoTarget) {
      const int distance = starts[line.target] - static_cast<int>(words.size()) - 1;
      *line.instruction.find(OperandKind::kLabel) = sass::label(distance * static_cast<int>(sass::kWordBytes));
    }
    set_stall(line.instruction, own_stall(line));
    words.push_back(sass::encode(target, line.instruction));
    for (int rest = line.delay - own_stall(line); rest > 0; rest -= sass::kMaxStall) {
      sass::Instruction nop{Opcode::kNOP};
      set_stall(nop, std::min(rest, sass::kMaxStall));
      words.push_back(sass::encode(target, nop));
    }
  }
  return words;
}

}  // namespace warpsmith::codegen
