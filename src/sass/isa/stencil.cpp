#include "sass/isa/stencil.h"

#include <bit>

#include "core/fail.h"
#include "sass/isa/encoding.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

Word weight_of_bit(int at) {
  Word weight;
  table::Bits{static_cast<std::uint8_t>(at), 1}.put(weight, 1);
  return weight;
}

// The field leaves out the value's lowest `dropped` bits, which must be zero.
std::array<ValueGap, 2> gaps_in(table::Bits bits, int dropped = 0, bool is_signed = false) {
  const auto all = static_cast<std::uint32_t>(bits.max() << dropped);
  const auto low = static_cast<std::uint32_t>(table::Bits{0, bits.width}.max() << dropped);
  const std::uint32_t bias = is_signed ? all / 2 + 1 : 0;
  std::array<ValueGap, 2> gaps{{{weight_of_bit(bits.at - dropped), low, bias, ~all}}};
  if (all != low) gaps[1] = {weight_of_bit(bits.upper_at - bits.width - dropped), all & ~low, bias, ~all};
  return gaps;
}

OperandGaps gaps_of(const table::Slot& slot, int mode) {
  const table::Layout layout = table::layout_of(slot, mode);
  switch (layout.kind) {
    case OperandKind::kImmediate:
      return {.value = gaps_in(layout.bits)};
    case OperandKind::kConstant:
      return {.value = slot.placement == table::Placement::kFixed ? gaps_in(slot.offset)
                                                                  : gaps_in(table::kConstantWordBits, 2)};
    case OperandKind::kAddress:
      return {.number = weight_of_bit(slot.bits.at), .value = gaps_in(slot.offset, std::countr_zero(slot.step), true)};
    case OperandKind::kLabel:
      return {};
    case OperandKind::kSpecial:
    case OperandKind::kConvergence:
    case OperandKind::kScoreboard:
      return {.value = gaps_in(layout.bits)};
    default:
      return {.number = weight_of_bit(layout.bits.at)};
  }
}

}  // namespace

Stencil stencil_of(const Target& target, const Instruction& instruction) {
  Stencil stencil{.guard = weight_of_bit(table::kGuardBits.at)};
  stencil.word = encode(target, instruction, stencil.footprint);
  set_control(stencil.word, {.stall = 0, .yield = true, .write_barrier = 0, .read_barrier = 0});
  const table::Match matched = table::match(target, instruction);
  for (int i = 0; i < matched.row->operands.count; ++i) {
    if (matched.operand_of_slot[i] == table::Match::kLeftOut) continue;
    stencil.operands[matched.operand_of_slot[i]] = gaps_of(matched.row->operands[i], matched.mode);
  }
  return stencil;
}

void fill_label(const Target& target, Opcode opcode, Word& word, std::int32_t bytes_from_next) {
  for (const std::uint16_t index : table::rows_of(opcode)) {
    const table::Row& row = table::all_rows()[index];
    if (!table::exists_on(target, row.families)) continue;
    const table::Slot& slot = row.operands[row.operands.count - 1];
    slot.bits.put(word, bytes_from_next >> std::countr_zero(slot.step));
    slot.offset.put(word, bytes_from_next < 0 ? slot.offset.max() : 0);
    return;
  }
  WS_UNREACHABLE();
}

}  // namespace warpsmith::sass
