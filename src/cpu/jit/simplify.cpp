// Removes the instructions that nothing uses, and makes better use of AVX-512 where one instruction serves only one
// other.
//
// A comparison writes an opmask, and a blend can read one. So a comparison that serves a select moves to just before
// it, and the two then take two instructions where they took three or four. Two operations on bits become one.
#include <algorithm>
#include <utility>

#include "cpu/jit/passes.h"

namespace warpsmith::cpu::jit {
namespace {

bool gives_a_mask(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return opcode == Opcode::kCompare || opcode == Opcode::kIntEqual || opcode == Opcode::kIntGreater;
}

bool writes(const Instruction& instruction) {
  return instruction.opcode >= Opcode::kStore || instruction.into != kNoValue;
}

bool is_logic(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return (opcode == Opcode::kAnd || opcode == Opcode::kOr || opcode == Opcode::kXor) && !writes(instruction);
}

std::uint8_t truth_of(Opcode opcode, std::uint8_t a, std::uint8_t b) {
  return opcode == Opcode::kAnd ? a & b : opcode == Opcode::kOr ? a | b : a ^ b;
}

// It counts the uses that remain.
void remove_unused(const std::vector<Instruction>& values, std::vector<int>& order, std::vector<int>& uses) {
  const auto is_unused = [&](int id) { return uses[id] == 0 && !writes(values[id]); };
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    if (is_unused(*id)) continue;
    for (const int operand : values[*id].operands) {
      if (operand != kNoValue) ++uses[operand];
    }
  }
  std::erase_if(order, is_unused);
}

void fuse_logic(std::vector<Instruction>& values, std::vector<int>& order, const std::vector<int>& uses) {
  std::vector<bool> is_absorbed(values.size());
  int last_write = kNoValue;
  for (const int id : order) {
    Instruction& outer = values[id];
    if (writes(outer)) last_write = id;
    for (int side = 0; side < 2 && is_logic(outer); ++side) {
      const int operand = outer.operands[side];
      const Instruction& inner = values[operand];
      if (operand < last_write || uses[operand] != 1 || !is_logic(inner)) continue;
      const auto [first, second, third] = kTruthOfOperand;
      outer.immediate = truth_of(outer.opcode, truth_of(inner.opcode, first, second), third);
      outer.opcode = Opcode::kLogic;
      outer.operands = {inner.operands[0], inner.operands[1], outer.operands[1 - side]};
      is_absorbed[operand] = true;
    }
  }
  std::erase_if(order, [&](int id) { return is_absorbed[id]; });
}

void fuse_selects(std::vector<Instruction>& values, std::vector<int>& order, const std::vector<int>& uses) {
  std::vector<int> masks(values.size(), kNoValue);  // By blend.
  // Values are numbered in order. A comparison may not pass a write, which could be to one of its operands.
  int last_write = kNoValue;
  for (const int id : order) {
    Instruction& instruction = values[id];
    const auto [mask, yes, no] = instruction.operands;
    if (instruction.opcode == Opcode::kSelect && mask > last_write && uses[mask] == 1 && gives_a_mask(values[mask]) &&
        values[mask].wide == instruction.wide && values[mask].vector == instruction.vector) {
      values[mask].place.space = Space::kOpmask;
      instruction.opcode = Opcode::kBlend;
      instruction.operands = {no, yes, kNoValue};
      masks[id] = mask;
    }
    if (writes(instruction)) last_write = id;
  }
  std::vector<int> fused;
  fused.reserve(order.size());
  for (const int id : order) {
    if (masks[id] != kNoValue) fused.push_back(masks[id]);
    if (values[id].place.space != Space::kOpmask) fused.push_back(id);
  }
  order = std::move(fused);
}

}  // namespace

void simplify(Routine& routine) {
  std::vector<int> uses(routine.values.size());
  for (std::vector<int>& order : routine.sections.lists) remove_unused(routine.values, order, uses);
  if (!routine.vectors.are_avx512()) return;
  for (std::vector<int>& order : routine.sections.lists) {
    fuse_logic(routine.values, order, uses);
    fuse_selects(routine.values, order, uses);
  }
}

}  // namespace warpsmith::cpu::jit
