// What a cubin must declare about code, derived from the code itself; and the padding that ends it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/isa/footprint.h"
#include "sass/isa/instruction.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"

namespace warpsmith::sass {

// The hardware keeps two registers above the highest one that a kernel names.
inline constexpr int kReservedRegisters = 2;
inline constexpr int kMaxRegisters = 255;
inline constexpr int kRegisterStep = 8;  // A thread gets a multiple of this many.
inline constexpr int kMaxBarriers = 16;

// What one instruction needs, counted as Resources counts it.
int registers_needed(const Footprint& footprint);
int barriers_needed(const Instruction& instruction);

// The registers that a thread has once this setmaxnreg has given it more; 0 for most other instructions. Around RPCMOV,
// ptxas borrows R2 without declaring it, since no thread is given less than one step of registers.
int registers_granted(const Instruction& instruction);

struct Resources {
  int registers = 0;      // Those named, and the reserved ones.
  int barriers = 0;       // All of them, if a BAR takes its number from a register.
  int unknown_words = 0;  // Those that do not decode, and so may need more than is counted here.
  int granted = 0;        // The most registers that any instruction is granted.

  void add(const Target& target, const Instruction& instruction);

  // Code that takes its registers with setmaxnreg does not show how many it starts with.
  int registers_to_declare() const { return registers <= granted ? 0 : registers; }
};

Resources resources_of(const Target& target, std::span<const Word> code);

// Ends the code as ptxas does, unless it ends so already: a branch to itself, then at least eight NOPs, up to a
// multiple of 128 bytes.
void pad(const Target& target, std::vector<Word>& code);

// The code before that closing branch; all of it, if it has none.
std::span<const Word> without_padding(const Target& target, std::span<const Word> code);

}  // namespace warpsmith::sass
