#include "sass/codegen/machine/spelling.h"

namespace warpsmith::codegen {
namespace {

sass::Operand blank_operand(const Arg& arg) {
  sass::Operand operand{.kind = arg.kind};
  const int base = arg.is_virtual() ? 0 : sass::kZeroRegister;
  if (arg.is(OperandKind::kConstant)) operand = sass::cbank(0, 0);
  if (arg.is(OperandKind::kRegister)) operand = sass::reg(base);
  if (arg.is(OperandKind::kPredicate) && !arg.is_virtual()) operand = sass::kPT;
  if (arg.is(OperandKind::kAddress)) {
    operand = arg.width == 1 ? sass::address(base) : sass::global_address(kDescriptorUniform, base);
  }
  operand.flags |= arg.flags;
  return operand.with(arg.select);
}

// Blackwell always writes out the two carries of IADD3. Its large chips also give VIMNMX two predicates.
int spelled_results(const sass::Target& target, const MachineInstr& instr) {
  const bool has_predicates =
      instr.opcode == Opcode::kIADD3 || (instr.opcode == Opcode::kVIMNMX && !target.has_wide_integers);
  return target.shows_unused_results && has_predicates ? 3 : instr.result_count;
}

void add_implied_modifiers(const sass::Target& target, sass::Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::kVIMNMX && target.has_wide_integers && !instruction.has(Mod::kU32))
    instruction.modifiers.add(Mod::kS32);
  if ((opcode == Opcode::kBSSY || opcode == Opcode::kBSYNC) && target.has_reconvergent)
    instruction.modifiers.add(Mod::kRECONVERGENT);
}

}  // namespace

sass::Instruction blank_instruction(const sass::Target& target, const MachineInstr& instr) {
  sass::Instruction instruction{instr.opcode};
  for (const Mod modifier : instr.mods) instruction.modifiers.add(modifier);
  add_implied_modifiers(target, instruction);
  for (int i = 0; i < instr.result_count; ++i) instruction.add_result(blank_operand(instr.args[i]));
  while (instruction.result_count < spelled_results(target, instr)) instruction.add_result(sass::kPT);
  for (int i = instr.result_count; i < instr.operand_count; ++i) instruction.add_source(blank_operand(instr.args[i]));
  instruction.guard = blank_operand(instr.guard());
  return instruction;
}

}  // namespace warpsmith::codegen
