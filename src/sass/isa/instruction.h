// One instruction, decoded: a small value that owns no memory.
//
// The operands are those that nvdisasm prints, in its order, results first. So a predicate that it leaves out, such as
// the unused carry of IADD3, is left out here, and the sources keep their places whichever results there are:
//
//   Instruction{Opcode::kIADD3, {}, {reg(2), pred(0)}, {reg(4), imm(1), kRZ}}          IADD3 R2, P0, R4, 0x1, RZ
//   Instruction{Opcode::kSTG, {Mod::kE}, {}, {global_address(4, 2), reg(7)}}           STG.E desc[UR4][R2.64], R7
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "sass/isa/modifiers.h"
#include "sass/isa/opcode.h"
#include "sass/isa/operand.h"

namespace warpsmith::sass {

inline constexpr int kScoreboards = 6;
inline constexpr std::uint8_t kNoScoreboard = 7;

// The scheduling fields of a word, bits 105 to 125. timing.h says which values are legal and which are enough.
struct Control {
  std::uint8_t stall = 1;                      // Cycles until the warp's next instruction may issue.
  bool yield = true;                           // Another warp may issue next. Bit 109 is the opposite of this.
  std::uint8_t write_barrier = kNoScoreboard;  // The scoreboard that is held until the results are written.
  std::uint8_t read_barrier = kNoScoreboard;   // The scoreboard that is held until the sources are read.
  std::uint8_t wait = 0;                       // A bit for each scoreboard that must be free before this issues.
  std::uint8_t reuse = 0;                      // A bit for each operand port (A, B, C) that keeps its register.

  constexpr bool operator==(const Control&) const = default;
};

struct Instruction {
  static constexpr int kMaxOperands = 8;

  Opcode opcode = Opcode::kNOP;
  std::uint8_t result_count = 0;
  std::uint8_t operand_count = 0;
  Control control;
  std::uint16_t number = 0;  // Within a suffix, such as the 256 of HGMMA.64x256x16.
  Operand guard = kPT;       // On the uniform datapath it is a uniform predicate, unless it is this default.
  Modifiers modifiers;
  std::array<Operand, kMaxOperands> operands{};

  constexpr Instruction() = default;
  constexpr Instruction(Opcode operation, const Modifiers& suffixes = {}, std::initializer_list<Operand> outputs = {},
                        std::initializer_list<Operand> inputs = {})
      : opcode(operation), modifiers(suffixes) {
    for (const Operand& output : outputs) add_result(output);
    for (const Operand& input : inputs) add_source(input);
  }

  // Every result must be added before any source.
  constexpr void add_result(const Operand& operand) { operands.at(operand_count++) = operand, ++result_count; }
  constexpr void add_source(const Operand& operand) { operands.at(operand_count++) = operand; }

  constexpr bool has(Mod modifier) const { return modifiers.has(modifier); }
  constexpr bool is_guarded() const { return guard.index != kTruePredicate || guard.negated(); }

  constexpr std::span<const Operand> results() const { return {operands.data(), result_count}; }
  constexpr std::span<const Operand> sources() const {
    return {operands.data() + result_count, operands.data() + operand_count};
  }
  constexpr const Operand& source(int n) const { return operands[result_count + n]; }

  // The first operand of a kind, or null.
  constexpr const Operand* find(OperandKind kind) const {
    for (int i = 0; i < operand_count; ++i) {
      if (operands[i].is(kind)) return &operands[i];
    }
    return nullptr;
  }
  constexpr Operand* find(OperandKind kind) {
    return const_cast<Operand*>(static_cast<const Instruction*>(this)->find(kind));
  }

  constexpr bool operator==(const Instruction&) const = default;
};

}  // namespace warpsmith::sass
