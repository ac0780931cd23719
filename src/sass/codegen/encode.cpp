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
  return sass::never_yields(line.opcode) ? sass::kMaxStallWithoutYield : std::min(line.delay, sass::kMaxStall);
}

// Like ptxas, let another warp go next only where this one has to wait anyway.
sass::Control with_stall(sass::Control control, Opcode opcode, int stall) {
  const bool is_jump = opcode == Opcode::kBRA || opcode == Opcode::kEXIT;
  control.stall = static_cast<std::uint8_t>(stall);
  control.yield = stall > sass::kMaxStallWithoutYield || (stall > 2 && !is_jump && !sass::never_yields(opcode));
  return control;
}

}  // namespace

std::vector<sass::Word> encode_lines(const sass::Target& target, std::span<const Line> lines) {
  std::vector<sass::Word> words;
  std::vector<int> starts;  // Of each line, in words.
  words.reserve(lines.size());
  starts.reserve(lines.size());
  for (const Line& line : lines) {
    const int stall = own_stall(line);
    starts.push_back(static_cast<int>(words.size()));
    sass::set_control(words.emplace_back(line.word), with_stall(line.control, line.opcode, stall));
    for (int rest = line.delay - stall; rest > 0; rest -= sass::kMaxStall) {
      sass::Instruction nop{Opcode::kNOP};
      nop.control = with_stall({}, Opcode::kNOP, std::min(rest, sass::kMaxStall));
      words.push_back(sass::encode(target, nop));
    }
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].target == Line::kNoTarget) continue;
    sass::Instruction jump = sass::decode(target, words[starts[i]]).value_or(sass::Instruction{});
    const int distance = starts[lines[i].target] - starts[i] - 1;
    *jump.find(OperandKind::kLabel) = sass::label(distance * static_cast<int>(sass::kWordBytes));
    words[starts[i]] = sass::encode(target, jump);
  }
  return words;
}

}  // namespace warpsmith::codegen
