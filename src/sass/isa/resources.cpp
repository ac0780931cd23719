#include "sass/isa/resources.h"

#include <algorithm>

#include "core/rounding.h"
#include "sass/isa/encoding.h"

namespace warpsmith::sass {
namespace {

constexpr std::size_t kLeastPadding = 8;
constexpr std::size_t kWordsPerLine = 128 / kWordBytes;

Word with_no_stall(const Target& target, Instruction instruction) {
  instruction.control.stall = 0;
  return encode(target, instruction);
}

Word closing_branch(const Target& target) {
  return with_no_stall(target, {Opcode::kBRA, {}, {}, {label(-static_cast<int>(kWordBytes))}});
}

}  // namespace

int registers_needed(const Footprint& footprint) {
  int named = 0;
  for (const Access& access : std::span{footprint.accesses.data(), footprint.count}) {
    if (access.file == RegisterFile::kGeneral) named = std::max(named, access.first + access.count);
  }
  return named + kReservedRegisters;
}

int barriers_needed(const Instruction& instruction) {
  if (instruction.opcode != Opcode::kBAR) return 0;
  const Operand& number = instruction.operands[0];
  return number.is(OperandKind::kImmediate) ? number.offset() + 1 : kMaxBarriers;
}

int registers_granted(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kRPCMOV) return kRegisterStep;
  return instruction.has(Mod::kTryAlloc) ? instruction.source(0).offset() : 0;
}

void Resources::add(const Target& target, const Instruction& instruction) {
  granted = std::max(granted, registers_granted(instruction));
  registers = std::max(registers, registers_needed(footprint(target, instruction)));
  barriers = std::max(barriers, barriers_needed(instruction));
}

Resources resources_of(const Target& target, std::span<const Word> code) {
  Resources resources;
  for (const Word& word : code) {
    if (const std::optional<Instruction> instruction = decode(target, word)) {
      resources.add(target, *instruction);
    } else {
      ++resources.unknown_words;
    }
  }
  return resources;
}

void pad(const Target& target, std::vector<Word>& code) {
  const std::size_t body = without_padding(target, code).size();
  if (body == code.size()) code.push_back(closing_branch(target));
  const std::size_t least = std::max(code.size(), body + 1 + kLeastPadding);
  code.resize(round_up(least, kWordsPerLine), with_no_stall(target, {}));
}

std::span<const Word> without_padding(const Target& target, std::span<const Word> code) {
  const Word nop = with_no_stall(target, {});
  std::size_t end = code.size();
  while (end > 0 && code[end - 1] == nop) --end;
  return end > 0 && code[end - 1] == closing_branch(target) ? code.first(end - 1) : code;
}

}  // namespace warpsmith::sass
