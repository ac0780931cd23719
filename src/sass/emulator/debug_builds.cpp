#include "sass/emulator/debug_builds.h"

#include <algorithm>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

bool comes_from_library(const sass::SourceLine& line) { return line.file->is_library; }

sass::InlineStack lines_of(const Program& program, std::uint32_t index) {
  return program.kernel().source.stack_at(index * sass::kWordBytes);
}

// Of a LOP3 with an immediate: whether it keeps only the low byte or the low half.
bool narrows(const sass::Instruction& logic) {
  constexpr std::uint32_t kAnd = 0xC0;
  return logic.source(3).value == kAnd && (logic.source(1).value == 0xFF || logic.source(1).value == 0xFFFF);
}

}  // namespace

bool repacks_bytes(const DecodedWord& decoded) {
  constexpr std::uint32_t kMerge = 0xE2;  // The first source where the second has ones, and elsewhere the third.
  const sass::Instruction& instruction = decoded.instruction;
  const bool shifts = instruction.opcode == Opcode::kSHF;
  if (!is_from_debug_build(decoded) || (!shifts && instruction.opcode != Opcode::kLOP3)) return false;
  if (!instruction.source(1).is(Kind::kImmediate)) return false;
  return shifts ? instruction.source(1).value % 8 == 0 : instruction.source(3).value == kMerge || narrows(instruction);
}

// CUB applies an operator, its own or the user's, to values that it then discards. Optimised, that is a selection, and
// here it is a branch. It also packs structs into words, padding and all, and those pass through the stack.
bool is_harmless_in_debug_build(const Issue& issue, int lane, const Origin& origin) {
  if (!is_from_debug_build(issue.decoded) || origin.kind == Origin::kLane) return false;
  const Program& program = issue.block.program();
  const auto is_within_library = [&](std::uint32_t index) {
    return std::ranges::any_of(lines_of(program, index), comes_from_library);
  };
  if (issue.opcode() == Opcode::kBRA) {
    const auto calls = issue.warp.calls.innermost(lane);
    return is_within_library(issue.decoded.index) ||
           std::ranges::any_of(calls, [&](std::uint32_t call) { return call != 0 && is_within_library(call); });
  }
  return origin.kind == Origin::kLocal && is_within_library(origin.index) && is_within_library(issue.decoded.index);
}

}  // namespace warpsmith::emulator
