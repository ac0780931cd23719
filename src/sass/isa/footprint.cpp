#include "sass/isa/footprint.h"

#include <algorithm>
#include <bit>

#include "core/format.h"
#include "sass/isa/family_timing.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

using table::Unit;

constexpr int blank_of(RegisterFile file) {
  return file == RegisterFile::kGeneral   ? kZeroRegister
         : file == RegisterFile::kUniform ? kZeroUniform
                                          : kTruePredicate;
}

bool is_of_integers(const Instruction& product) { return product.has(Mod::kFromS8) || product.has(Mod::kFromU8); }

Queue queue_of(const Target& target, const table::Row& row, const Instruction& instruction) {
  switch (row.unit) {
    case Unit::kTensor:
      return is_of_integers(instruction) ? timing_of(target).integer_products : Queue::kNone;
    case Unit::kDouble:
      return timing_of(target).doubles;
    case Unit::kDoubleTensor:
      return Queue::kDouble;
    case Unit::kWarpgroup:
      return Queue::kWarpgroup;
    case Unit::kToUniform:
      return timing_of(target).to_uniform;
    case Unit::kTranscendental:
      return Queue::kTranscendental;
    case Unit::kWideConversion:
      return timing_of(target).wide_conversions;
    case Unit::kShared:
      return Queue::kShared;
    case Unit::kGlobal:
      return Queue::kGlobal;
    case Unit::kTensorMemory:
      return Queue::kTensorMemory;
    case Unit::kTexture:
      return Queue::kTexture;
    case Unit::kSurface:
      return Queue::kSurface;
    case Unit::kConstant:
      return Queue::kConstant;
    case Unit::kBarrierResult:
      return Queue::kBarrierResult;
    case Unit::kWarpReduction:
      return Queue::kWarpReduction;
    case Unit::kUniformSpecial:
      return Queue::kUniformSpecial;
    case Unit::kBulk:
      return Queue::kBulk;
    case Unit::kUniformConstant:
    case Unit::kBarrier:
    case Unit::kSystem:
      return Queue::kUnordered;
    default:
      return Queue::kNone;
  }
}

Port tensor_port(const FamilyTiming& family, const table::Row& row, const Instruction& product) {
  if (!family.products.by_size) return is_of_integers(product) ? Port::kTensor : Port::kLongTensor;
  const int width = table::width_of(row.operands[1], product);
  return width == 4 ? Port::kLongTensor : width == 2 ? Port::kTensor : Port::kShortTensor;
}

Port port_of(const FamilyTiming& family, const table::Row& row, const Instruction& instruction, Queue queue) {
  switch (row.unit) {
    case Unit::kAlu:
      return family.has_dual_alu && row.is(trait::kEitherPipe) ? Port::kDualAlu : Port::kAlu;
    case Unit::kPairAlu:
      return Port::kPairAlu;
    case Unit::kPairCompare:
      return Port::kPairCompare;
    case Unit::kFma:
    case Unit::kFloat:
    case Unit::kPairFloat:
      return Port::kFma;
    case Unit::kWideFma:
      return Port::kWideFactor;
    case Unit::kHalf:
      return Port::kHalf;
    case Unit::kHalfCompare:
      return Port::kHalfCompare;
    case Unit::kHalfToFloat:
      return Port::kHalfToFloat;
    case Unit::kHalfMma:
      return Port::kHalfMma;
    case Unit::kDouble:
      return Port::kDouble;
    case Unit::kTensor:
    case Unit::kDoubleTensor:
      return tensor_port(family, row, instruction);
    case Unit::kClock:
      return Port::kClock;
    case Unit::kUniformAlu:
      return Port::kUniformAlu;
    case Unit::kUniformMove:
      return Port::kUniformMove;
    case Unit::kUniformVote:
      return Port::kUniformVote;
    case Unit::kToUniform:
      return queue == Queue::kNone ? Port::kToUniform : Port::kTranscendental;
    case Unit::kShared:
      return row.is(trait::kSkipsAddressUnit) ? Port::kTranscendental : Port::kMemory;
    case Unit::kGlobal:
    case Unit::kWarpgroup:
      return Port::kMemory;
    default:
      return Port::kTranscendental;
  }
}

class FootprintBuilder {
 public:
  FootprintBuilder(const Target& target, const Instruction& instruction, const table::Match& matched,
                   Footprint& footprint)
      : instruction_(instruction),
        matched_(matched),
        row_(*matched_.row),
        queue_(queue_of(target, row_, instruction)),
        port_(port_of(timing_of(target), row_, instruction, queue_)),
        footprint_(footprint) {
    footprint_.write_count = footprint_.count = 0;
    footprint_.queue = queue_;
    footprint_.variable_latency = footprint_.queue != Queue::kNone;
  }

  void run() {
    for (int i = 0; i < row_.operands.count; ++i) {
      if (matched_.operand_of_slot[i] == table::Match::kLeftOut) continue;
      operand_ = static_cast<std::int8_t>(matched_.operand_of_slot[i]);
      add_operand(row_.operands[i], instruction_.operands[operand_]);
      if (row_.operands[i].result) footprint_.write_count = footprint_.count;
    }
    operand_ = Access::kGuard;
    const bool uniform = instruction_.guard.is(OperandKind::kUniformPredicate);
    add(uniform ? RegisterFile::kUniformPredicate : RegisterFile::kPredicate, instruction_.guard.index, 1, Port::kGuard,
        false);
  }

 private:
  void add(RegisterFile file, int first, int count, Port port, bool late) {
    if (first == blank_of(file)) return;
    footprint_.accesses[footprint_.count++] = {
        file, port, static_cast<std::uint16_t>(first), static_cast<std::uint8_t>(count), operand_, late};
  }

  void add_registers(const table::Slot& slot, const Operand& operand) {
    const int first = operand.index;
    const int width = table::width_of(slot, instruction_, operand);
    if (row_.unit != Unit::kWideFma || (width == 1 && !slot.result)) {
      add(RegisterFile::kGeneral, first, width, port_, footprint_.variable_latency);
    } else if (first != kZeroRegister) {
      if (width == 2) add(RegisterFile::kGeneral, first, 1, Port::kWideLow, false);
      add(RegisterFile::kGeneral, first + width - 1, 1, Port::kWideHigh, false);
    }
  }

  Port predicate_port(const table::Slot& slot) const {
    if (slot.result) return row_.is(trait::kPredicateFromAlu) ? Port::kAlu : port_;
    if (row_.unit == Unit::kBranch && slot.kind == OperandKind::kUniformPredicate) return Port::kBranchCondition;
    const bool votes = row_.is(trait::kVotes) || row_.unit == Unit::kUniformVote;
    return votes || row_.unit == Unit::kBranch ? Port::kGuard : port_;
  }

  // Predicates are read at issue, even by a variable-latency instruction.
  void add_predicate(const table::Slot& slot, RegisterFile file, int index) {
    add(file, index, 1, predicate_port(slot), slot.result && footprint_.variable_latency);
    if (slot.result && index != kTruePredicate && row_.is(trait::kPredicateWithSources))
      footprint_.accesses[footprint_.count - 1].with_sources = true;
  }

  // P2R and R2P touch the predicates in their mask, or any if that is not an immediate.
  void add_masked_predicates() {
    const Operand& mask = instruction_.operands[instruction_.operand_count - 1];
    const RegisterFile file = row_.has_uniform_guard() ? RegisterFile::kUniformPredicate : RegisterFile::kPredicate;
    std::uint32_t left = (mask.is(OperandKind::kImmediate) ? mask.value : ~0U) & ((1U << kTruePredicate) - 1);
    while (left != 0) {
      const int first = std::countr_zero(left);
      const int count = std::countr_one(left >> first);
      add(file, first, count, row_.is(trait::kSlowPredicates) ? Port::kDualAlu : port_, false);
      left &= ~0U << (first + count);
    }
  }

  // If A is in registers, which come before the descriptors, only B's is read.
  void add_matrix_descriptors(const table::Slot& slot, int first) {
    if (row_.unit != Unit::kWarpgroup)
      return add(RegisterFile::kUniform, first, table::width_of(slot, instruction_), port_, false);
    const int unread = operand_ == 1 || first == kZeroUniform ? 0 : 2;
    add(RegisterFile::kUniform, first + unread, 4 - unread, port_, false);
  }

  void add_operand(const table::Slot& slot, const Operand& operand) {
    const bool late = footprint_.variable_latency;
    const bool has_uniform = operand.has(Operand::kAddsUniform) || operand.has(Operand::kDescriptor);
    switch (operand.kind) {
      case OperandKind::kRegister:
        return add_registers(slot, operand);
      case OperandKind::kUniform:
        return add(RegisterFile::kUniform, operand.index, table::width_of(slot, instruction_, operand),
                   row_.unit == Unit::kBranch ? Port::kGuard : port_,
                   late && (slot.result || row_.unit == Unit::kBulk));
      case OperandKind::kPredicate:
        return add_predicate(slot, RegisterFile::kPredicate, operand.index);
      case OperandKind::kUniformPredicate:
        return add_predicate(slot, RegisterFile::kUniformPredicate, operand.index);
      case OperandKind::kMatrixDescriptors:
        return add_matrix_descriptors(slot, operand.index);
      case OperandKind::kAllPredicates:
        return add_masked_predicates();
      case OperandKind::kConstant:
        if (has_uniform) add(RegisterFile::kUniform, operand.uniform, 1, Port::kConstantIndex, false);
        return add(RegisterFile::kGeneral, operand.index, 1, port_, late);
      case OperandKind::kAddress:
        if (has_uniform) {
          add(RegisterFile::kUniform, operand.uniform, table::uniform_width(slot, instruction_), port_,
              row_.unit == Unit::kBulk);
        }
        return add(RegisterFile::kGeneral, operand.index, table::base_width(slot, instruction_, operand), port_, late);
      default:
        return;
    }
  }

  const Instruction& instruction_;
  const table::Match& matched_;
  const table::Row& row_;
  const Queue queue_;
  const Port port_;
  Footprint& footprint_;
  std::int8_t operand_ = 0;
};

}  // namespace

void table::fill_footprint(const Target& target, const Instruction& instruction, const Match& matched,
                           Footprint& footprint) {
  FootprintBuilder{target, instruction, matched, footprint}.run();
}

Footprint footprint(const Target& target, const Instruction& instruction) {
  Footprint made;
  table::fill_footprint(target, instruction, table::match(target, instruction), made);
  return made;
}

std::string alignment_fault(const Target& target, const Footprint& footprint) {
  for (const Access& access : std::span{footprint.accesses.data(), footprint.count}) {
    if (access.file != RegisterFile::kGeneral && access.file != RegisterFile::kUniform) continue;
    const int width = access.port == Port::kWideLow ? 2 : access.count;
    const int alignment = table::alignment_of(width);
    if (access.first % alignment != 0) {
      return strf("a {}-bit operand starts at {}, but must start at {}, such as {}", width * 32,
                  register_name(access.file, access.first), width == 2 ? "an even register" : "a multiple of four",
                  register_name(access.file, access.first / alignment * alignment));
    }
    const int registers = access.file == RegisterFile::kUniform ? target.uniform_registers : kZeroRegister;
    if (access.first + width > registers) {
      return strf("a {}-bit operand starts at {}, but must end by {}", width * 32,
                  register_name(access.file, access.first), register_name(access.file, registers - 1));
    }
  }
  return {};
}

std::string register_name(RegisterFile file, int index) {
  constexpr std::array<std::string_view, 4> kPrefixes{"R", "UR", "P", "UP"};
  return strf("{}{}", kPrefixes[static_cast<int>(file)], index);
}

}  // namespace warpsmith::sass
