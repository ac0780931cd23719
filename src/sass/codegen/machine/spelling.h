// From the machine IR to an instruction of the table. The IR spells each instruction in one way, and leaves it to this
// file to add what only some targets write out.
#pragma once

#include "sass/codegen/machine/machine.h"
#include "sass/isa/instruction.h"
#include "sass/isa/target.h"

namespace warpsmith::codegen {

// The instruction with zero for each number that its form leaves open. Any results that it has beyond those of `instr`
// are PT, and come after them.
sass::Instruction blank_instruction(const sass::Target& target, const MachineInstr& instr);

}  // namespace warpsmith::codegen
