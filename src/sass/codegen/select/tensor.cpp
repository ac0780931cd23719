// Selection for tensor.h. The forms are those of ptxas for mma.m16n8k16, ldmatrix.x4 and cp.async.cg.
#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {
namespace {

Arg as_address(Arg base) {
  base.kind = OperandKind::kAddress;
  return base;
}

}  // namespace

Location Selector::tensor(const Operation& operation) {
  using enum ir::Code;
  switch (operation.code) {
    case kLoadMatrices:
      return load_matrices(operation);
    case kAccumulator: {
      const Arg sums = machine_.new_register(4);
      clear(sums);
      return {sums};
    }
    case kAddProduct:
      add_product(operation);
      break;
    case kReadAccumulator: {
      const Arg sums = machine_.new_register(4);
      copy(sums, word(operation, 0));
      return location_of(sums);
    }
    case kStartCopy:
      start_copy(operation);
      break;
    case kCommitCopies:
      emit(Opcode::kLDGDEPBAR, {}, {}, {});
      break;
    default: {
      const Arg scoreboard{.kind = OperandKind::kScoreboard, .value = kCopyScoreboard};
      const Arg pending = immediate(static_cast<std::uint32_t>(operation.immediate));
      emit(Opcode::kDEPBAR, {Mod::kLE}, {}, {scoreboard, pending});
    }
  }
  return {};
}

Location Selector::load_matrices(const Operation& operation) {
  const Arg row = as_address(in_register(word(operation, 0)));
  const Arg matrices = machine_.new_register(4);
  const MachineInstr::Mods mods{Mod::kElement16, operation.mode != 0 ? Mod::kMT88 : Mod::kM88, Mod::kCount4};
  emit(Opcode::kLDSM, mods, {matrices}, {row}).offset = static_cast<std::int32_t>(operation.immediate);
  return location_of(matrices);
}

void Selector::add_product(const Operation& operation) {
  const Arg a = in_quad(definition(operation.operands[1]));
  const Location& halves = location(operation, 2);
  const Arg b = halves.is_zero() ? materialise(halves, 2) : in_pair(halves);
  const Arg sums = word(operation, 0);
  const Mod format = static_cast<Half>(operation.mode) == Half::kBF16 ? Mod::kFromBF16 : Mod::kNone;
  emit(Opcode::kHMMA, {Mod::kShape16816, Mod::kF32, format}, {sums}, {a, b, sums});
  machine_.has_products = true;
}

void Selector::start_copy(const Operation& operation) {
  const Arg to = as_address(in_register(word(operation, 0)));
  const Location& source = location(operation, 1);
  const Arg from = as_address(source.is_zero() ? materialise(source, 2) : in_pair(source));
  const Arg exists = word(operation, 2);
  machine_.uniforms_read[kDescriptorUniform] = true;
  const MachineInstr::Mods mods{Mod::kE, Mod::kBYPASS, Mod::kBits128};
  MachineInstr& instr = exists == kTrueArg ? emit(Opcode::kLDGSTS, mods, {}, {to, from})
                                           : emit(Opcode::kLDGSTS, mods, {}, {to, from, exists});
  instr.offset = static_cast<std::int32_t>(operation.immediate);
}

}  // namespace warpsmith::codegen
