#include "sass/isa/table/table.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "sass/isa/errors.h"
#include "sass/isa/matrix.h"
#include "sass/isa/table/async_rows.h"
#include "sass/isa/table/blackwell_rows.h"
#include "sass/isa/table/control_rows.h"
#include "sass/isa/table/float_rows.h"
#include "sass/isa/table/integer_rows.h"
#include "sass/isa/table/matrix_rows.h"
#include "sass/isa/table/memory_rows.h"
#include "sass/isa/table/tensor_memory_rows.h"
#include "sass/isa/table/texture_rows.h"

namespace warpsmith::sass::table {
namespace {

constexpr auto kRows = concatenate(
    kIntegerRows, kUniformRows, kFloatRows, kConversionRows, kProductRowsBeforeGb20x, kProductRowsSinceGb20x,
    kOtherProductRows, kMatrixMoveRows, kSharedWarpgroupProductRows, kRegisterWarpgroupProductRows, kWarpgroupRows,
    kMemoryRows, kAmpereBranchRows, kHopperBranchRows, kControlRows, kBlackwellIntegerRows, kBlackwellFloatRows,
    kUniformFloatRows, kNarrowFloatRows, kBlackwellMemoryRows, kAsyncRows, kPlainCopyRows, kHintedCopyRows,
    kUnscaledProductRows, kTensorMemoryRows, kAmpereTextureRows, kUniformTextureRows, kSurfaceRows);

// The rows grouped by a key below kKeys, in the table's order within a group.
template <int kKeys>
class Index {
 public:
  template <typename Key>
  constexpr explicit Index(Key key) {
    for (const Row& row : kRows) ++starts_[key(row) + 2];
    for (int i = 2; i < kKeys + 2; ++i) starts_[i] += starts_[i - 1];
    for (std::size_t i = 0; i < kRows.size(); ++i) rows_[starts_[key(kRows[i]) + 1]++] = i;
  }

  std::span<const std::uint16_t> operator[](int key) const {
    return {rows_.data() + starts_[key], rows_.data() + starts_[key + 1]};
  }

 private:
  std::array<std::uint16_t, kKeys + 2> starts_{};
  std::array<std::uint16_t, kRows.size()> rows_{};
};

constexpr Index<static_cast<int>(Opcode::kCount)> kByOpcode{
    [](const Row& row) { return static_cast<int>(row.opcode); }};
constexpr Index<512> kByOperation{[](const Row& row) { return row.operation(); }};

// What all of an opcode's rows have, and what any has.
struct SharedTraits {
  Traits of_all = ~Traits{0};
  Traits of_any = 0;
};
constexpr auto kTraits = [] {
  std::array<SharedTraits, static_cast<std::size_t>(Opcode::kCount)> traits;
  for (const Row& row : kRows) {
    traits[static_cast<std::size_t>(row.opcode)].of_all &= row.traits;
    traits[static_cast<std::size_t>(row.opcode)].of_any |= row.traits;
  }
  return traits;
}();

// The mode that an operand of this kind asks for in a B or C slot, or 0 if it cannot go there.
int mode_for(const Slot& slot, OperandKind kind, int plain_mode) {
  const bool is_b = slot.placement == Placement::kB;
  if (kind == OperandKind::kImmediate) return (plain_mode & kUniformBit) | (is_b ? kImmediateB : kImmediateC);
  if (kind == OperandKind::kConstant) return is_b ? kConstantB : kConstantC;
  if (kind == OperandKind::kUniform) return is_b ? kUniformB : kUniformC;
  return 0;
}

bool takes(const Row& row, const Slot& slot, const Operand& operand, int& mode) {
  if (operand.kind != slot.kind) {
    if (slot.placement == Placement::kFixed || slot.placement == Placement::kEcho || mode != row.plain_mode())
      return false;
    mode = mode_for(slot, operand.kind, mode);
    return mode != 0;
  }
  if (slot.kind != OperandKind::kAddress && slot.kind != OperandKind::kConstant) return true;
  const bool has_uniform = operand.has(Operand::kAddsUniform) || operand.has(Operand::kDescriptor);
  if (slot.follows) return operand.has(slot.descriptor != 0 ? Operand::kDescriptor : Operand::kAddsUniform);
  if (slot.uniform.width == 0) return !has_uniform;
  if (row.plain_mode() >= kUniformBit) return has_uniform;
  if (has_uniform) mode = kUniformAddress;
  return true;
}

bool match_operands(const Target& target, const Row& row, const Instruction& instruction, Match& matched) {
  std::uint8_t next = 0;
  matched.mode = row.plain_mode();
  for (int i = 0; i < row.operands.count; ++i) {
    const Slot& slot = row.operands[i];
    if (next < instruction.operand_count && takes(row, slot, instruction.operands[next], matched.mode)) {
      matched.operand_of_slot[i] = next++;
    } else if (slot.optional) {
      matched.operand_of_slot[i] = Match::kLeftOut;
    } else {
      return false;
    }
  }
  return next == instruction.operand_count && row.has_mode(target, matched.mode);
}

bool states_only(const Choice& choice, const Modifiers& modifiers) {
  for (int i = 0; i < choice.stated; ++i) {
    if (!modifiers.has(choice.mods[i])) return false;
  }
  return true;
}

bool match_modifiers(const Target& target, const Row& row, Modifiers left, Match& matched) {
  const Families family = only(target.family);
  bool any_left = !left.empty();
  for (int field = 0; field < row.modifiers.size(); ++field) {
    const std::span<const Choice> choices = row.modifiers.choices(field);
    const Choice* choice = any_left ? choices.data() : &choices.back();
    while (!states_only(*choice, left) || (choice->families & family) == 0) {
      if (choice++ == &choices.back()) return false;
    }
    matched.choices[field] = choice;
    if (!any_left || choice->mods[0] == kNone) continue;
    for (int i = 0; i < 3 && choice->mods[i] != kNone; ++i) left.remove(choice->mods[i]);
    any_left = !left.empty();
  }
  return !any_left;
}

// A gather or a scatter has a column and four rows.
int coordinate_count(const Instruction& copy) {
  if (copy.modifiers.which({kAxes5, kGATHER4, kSCATTER4}) != kNone) return 5;
  return copy.has(kAxes4) ? 4 : copy.has(kAxes3) ? 3 : copy.has(kAxes2) ? 2 : 1;
}

std::string describe_kinds(const Instruction& instruction) {
  std::string text{name_of(instruction.opcode)};
  for (int mod = 1; mod < static_cast<int>(Mod::kCount); ++mod) {
    if (instruction.has(static_cast<Mod>(mod))) text.append(".").append(name_of(static_cast<Mod>(mod)));
  }
  for (int i = 0; i < instruction.operand_count; ++i) {
    text.append(i == 0 ? " " : ", ").append(name_of(instruction.operands[i].kind));
  }
  return text;
}

}  // namespace

std::span<const Row> all_rows() { return kRows; }
std::span<const std::uint16_t> rows_of(Opcode opcode) { return kByOpcode[static_cast<int>(opcode)]; }
std::span<const std::uint16_t> rows_of_operation(int operation) { return kByOperation[operation]; }

Match match(const Target& target, const Instruction& instruction) {
  Match matched;
  for (const std::uint16_t index : rows_of(instruction.opcode)) {
    const Row& row = kRows[index];
    matched.row = &row;
    if (exists_on(target, row.families) && match_operands(target, row, instruction, matched) &&
        match_modifiers(target, row, instruction.modifiers, matched)) {
      return matched;
    }
  }
  throw Error{errors::kNoSuchForm,
              strf("{} has no '{}'; {}", target.name, describe_kinds(instruction), usage(target, instruction.opcode))};
}

int width_of(const Slot& slot, const Instruction& instruction) {
  const Modifiers& has = instruction.modifiers;
  switch (slot.width) {
    case Width::kOne:
      return 1;
    case Width::kTwo:
    case Width::kBySelect:
      return 2;
    case Width::kFour:
      return 4;
    case Width::kCoordinates:
      return coordinate_count(instruction);
    case Width::kTile:
      return 1 + coordinate_count(instruction);
    case Width::kSignalledTile:
      return 2 + coordinate_count(instruction);
    case Width::kByType:
      return registers_of_type(has);
    case Width::kBySourceType:
      return has.which({kFromF64, kFromS64, kFromU64}) != kNone ? 2 : 1;
    case Width::kByLowMask:
    case Width::kByHighMask: {
      const std::uint32_t mask = instruction.operands[instruction.operand_count - 1].value;
      return std::max(std::popcount(mask & (slot.width == Width::kByLowMask ? 0x0f : 0xf0)), 1);
    }
    case Width::kByRepeats:
      return tensor_memory_registers(instruction);
    case Width::kFirstTexels:
    case Width::kLastTexels:
      return std::max(texel_registers(instruction)[slot.width == Width::kLastTexels], 1);
    case Width::kFirstArguments:
    case Width::kLastArguments:
      return std::max(texture_arguments(instruction)[slot.width == Width::kLastArguments], 1);
    case Width::kImageCoordinates:
      return image_coordinates(has);
    case Width::kByChannels:
      return has.has(kR) ? 1 : has.has(kRG) ? 2 : 4;
    case Width::kByCount:
      return (has.has(kCount4) ? 4 : has.has(kCount2) ? 2 : 1) * (has.has(kMT1616) ? 2 : 1);
    case Width::kMatrixA:
      return matrix_form(instruction).a_registers();
    case Width::kMatrixB:
      return matrix_form(instruction).b_registers();
    case Width::kMatrixC:
      return matrix_form(instruction).sum_registers();
  }
  WS_UNREACHABLE();
}

bool is_real_address(const Target& target, const Row& row, const Slot& slot, const Operand& address) {
  const bool wide = address.has(Operand::kWide);
  const bool adds_uniform = address.has(Operand::kAddsUniform);
  if (address.has(Operand::kDescriptor) && (!wide || adds_uniform)) return false;
  if (row.is(kNoZeroAddend) && adds_uniform && address.uniform == kZeroUniform) return false;
  if (slot.wide == 0) return true;
  if (address.index != kZeroRegister || (!adds_uniform && !wide)) return true;
  if (target.shows_descriptors) return !(wide && adds_uniform);
  return wide && (slot.wide != kAtomicAddress.wide || (adds_uniform && !row.is(kNoZeroAddend)));
}

int base_width(const Slot& slot, const Instruction& instruction, const Operand& address) {
  if (slot.width == Width::kImageCoordinates) return width_of(slot, instruction);
  const bool offset_from_uniform = address.has(Operand::kAddsUniform) && !address.has(Operand::kWide);
  return slot.width == Width::kTwo && !offset_from_uniform ? 2 : 1;
}

}  // namespace warpsmith::sass::table

namespace warpsmith::sass {

Traits traits_of(Opcode opcode) { return table::kTraits[static_cast<std::size_t>(opcode)].of_all; }

Traits traits_of(const Target& target, const Instruction& instruction) {
  const table::SharedTraits& shared = table::kTraits[static_cast<std::size_t>(instruction.opcode)];
  return shared.of_all == shared.of_any ? shared.of_all : table::match(target, instruction).row->traits;
}

}  // namespace warpsmith::sass
