#include <algorithm>

#include "sass/isa/encoding.h"
#include "sass/isa/float_text.h"
#include "sass/isa/footprint.h"
#include "sass/isa/table/fields.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

// Reads a word by one row, clearing each field as it is read. What is left must be the row's fixed bits.
class Decoder {
 public:
  Decoder(const Target& target, Word word, Instruction& instruction, table::Match& matched)
      : target_(target),
        row_(*matched.row),
        word_(word),
        instruction_(instruction),
        matched_(matched),
        left_{word.low, word.high} {}

  bool run() {
    instruction_.opcode = row_.opcode;
    take(table::kOperationBits);
    mode_ = take(table::kModeBits);
    if (!take_modifiers()) return false;
    take_guard();
    take(table::kControlBits);
    instruction_.control = control_of(word_);
    for (int i = 0; i < row_.operands.count; ++i) {
      const table::Slot& slot = row_.operands[i];
      const bool simple = slot.simple && slot.marks.select.width == 0 && table::kind_in(slot, mode_) == slot.kind;
      const Operand operand = simple ? take_simple(slot) : take_operand(slot);
      const bool left_out = is_left_out(i, operand);
      matched_.operand_of_slot[i] = left_out ? table::Match::kLeftOut : instruction_.operand_count;
      if (left_out) continue;
      slot.result ? instruction_.add_result(operand) : instruction_.add_source(operand);
    }
    return valid_ && (instruction_.control.reuse & ~ports_) == 0 &&
           Word{left_[0], left_[1]} == row_.operands.fixed_on(target_);
  }

 private:
  std::uint64_t take_run(unsigned at, unsigned width) {
    const std::uint64_t value = left_[at / 64] >> at % 64 & ((std::uint64_t{1} << width) - 1);
    left_[at / 64] ^= value << at % 64;
    return value;
  }

  std::uint64_t take(table::Bits bits) {
    const std::uint64_t low = take_run(bits.at, bits.width);
    return bits.upper_width == 0 ? low : low | take_run(bits.upper_at, bits.upper_width) << bits.width;
  }

  std::int64_t take_signed(table::Bits bits) {
    if (bits.size() == 0) return 0;
    const int spare = 64 - bits.size();
    return static_cast<std::int64_t>(take(bits) << spare) >> spare;
  }

  int take_uniform(table::Bits bits) {
    const table::Bits field = table::uniform_field(target_, bits);
    const std::uint64_t index = take(field);
    if (index == field.max()) return kZeroUniform;
    valid_ &= index < target_.uniform_registers;
    return static_cast<int>(index);
  }

  int following_uniform() {
    const int index = instruction_.operands[instruction_.operand_count - 1].uniform + 1;
    valid_ &= index < target_.uniform_registers;
    return index;
  }

  void take_flag(std::uint8_t at, Operand::Flag flag, Operand& operand) {
    if (at != 0 && take_run(at, 1) != 0) operand.flags |= flag;
  }

  bool take_modifiers() {
    for (int field = 0; field < row_.modifiers.size(); ++field) {
      const std::uint64_t value = take(row_.modifiers.bits(field));
      const auto choices = row_.modifiers.choices(field);
      const auto choice = std::find_if(choices.begin(), choices.end(), [&](const table::Choice& one) {
        return one.value == value && table::exists_on(target_, one.families);
      });
      if (choice == choices.end()) return false;
      matched_.choices[field] = &*choice;
      for (int i = 0; i < choice->stated; ++i) instruction_.modifiers.add(choice->mods[i]);
    }
    if (const table::Number& number = row_.modifiers.number(); number.bits.width != 0) {
      const std::optional<std::uint16_t> value = number.of(take(number.bits));
      instruction_.number = value.value_or(0);
      return value.has_value();
    }
    return true;
  }

  void take_guard() {
    instruction_.guard.index = take(table::kGuardBits);
    take_flag(table::kGuardNegatedBit.at, Operand::kNegate, instruction_.guard);
    if (instruction_.is_guarded() && row_.has_uniform_guard()) instruction_.guard.kind = OperandKind::kUniformPredicate;
  }

  // A blank first carry of IADD3 stays if the second is in use, which would otherwise take its place.
  bool is_left_out(int index, const Operand& operand) const {
    const table::Slot& slot = row_.operands[index];
    if (!slot.optional || !table::is_blank(slot, operand)) return false;
    if (index + 1 == row_.operands.count) return true;
    const table::Slot& next = row_.operands[index + 1];
    return !next.optional || next.kind != slot.kind || next.bits.get(word_) == next.blank();
  }

  void take_constant(const table::Slot& slot, Operand& operand) {
    operand.bank = take(table::kBankBits);
    operand.index = kZeroRegister;
    if (slot.placement != table::Placement::kFixed) {
      operand.value = take(table::kConstantWordBits) * 4;
      return;
    }
    if (slot.bits.width != 0) operand.index = take(slot.bits);
    if (slot.uniform.width != 0) {
      operand.uniform = take_uniform(slot.uniform);
      operand.flags |= Operand::kAddsUniform;
    }
    const bool indexed = operand.index != kZeroRegister || operand.has(Operand::kAddsUniform);
    operand.value = indexed || table::spans_bank(slot) ? take_signed(slot.offset) : take(slot.offset);
  }

  void take_address(const table::Slot& slot, Operand& operand) {
    operand.index = slot.bits.width == 0 ? kZeroRegister : take(slot.bits);
    operand.value = take_signed(slot.offset) * slot.step;
    valid_ &= !slot.never_blank || operand.index != kZeroRegister;
    if (!slot.follows && (slot.uniform.width == 0 || mode_ < table::kUniformBit)) return;
    operand.uniform = slot.follows ? following_uniform() : take_uniform(slot.uniform);
    valid_ &= !slot.follows || slot.descriptor == 0 || table::bit(slot.descriptor).get(word_) != 0;
    take_flag(slot.wide, Operand::kWide, operand);
    take_flag(slot.descriptor, Operand::kDescriptor, operand);
    if (operand.has(Operand::kDescriptor)) {
      take_flag(table::kShownDescriptorBit.at, Operand::kShownDescriptor, operand);
    } else {
      operand.flags |= Operand::kAddsUniform;
    }
    valid_ &= table::is_real_address(target_, row_, slot, operand);
  }

  std::uint32_t take_label(const table::Slot& slot) {
    const std::int64_t distance = take_signed(slot.bits) * slot.step;
    valid_ &= take(slot.offset) == (distance < 0 ? slot.offset.max() : 0);
    valid_ &= distance == static_cast<std::int32_t>(distance);
    return distance;
  }

  // The commonest operand: a single register or predicate.
  Operand take_simple(const table::Slot& slot) {
    const bool at_c = table::is_at_c(slot, mode_);
    const table::Marks& marks = at_c ? slot.marks_at_c : slot.marks;
    Operand operand = numbered(slot.kind, take_run(at_c ? 64 : slot.bits.at, slot.bits.width));
    take_flag(marks.negate, Operand::kNegate, operand);
    take_flag(marks.absolute, Operand::kAbsolute, operand);
    if (slot.port != table::Slot::kNoPort) ports_ |= 1 << slot.port;
    return operand;
  }

  Operand take_operand(const table::Slot& slot) {
    if (slot.placement == table::Placement::kEcho) return instruction_.operands[instruction_.operand_count - 1];
    const table::Layout layout = table::layout_of(slot, mode_);
    Operand operand{.kind = layout.kind, .select = slot.selects[0]};
    take_flag(layout.marks.negate, Operand::kNegate, operand);
    take_flag(layout.marks.absolute, Operand::kAbsolute, operand);
    if (const std::uint64_t select = layout.marks.select.width == 0 ? 0 : take(layout.marks.select); select != 0) {
      operand.select = select < slot.selects.size() ? slot.selects[select] : Select::kNone;
      valid_ &= operand.select != Select::kNone;
    }
    switch (layout.kind) {
      case OperandKind::kImmediate:
        operand.value = take(layout.bits);
        if (slot.offset.width != 0)
          operand = imm64(static_cast<std::uint64_t>(take_signed(slot.offset)) << 32 | operand.value);
        valid_ &= operand.value <= 0xffff || !is_single_half(float_format(slot.spelling, instruction_.modifiers));
        break;
      case OperandKind::kConstant:
        take_constant(slot, operand);
        break;
      case OperandKind::kAddress:
        take_address(slot, operand);
        break;
      case OperandKind::kLabel:
        operand.value = take_label(slot);
        break;
      case OperandKind::kUniform:
      case OperandKind::kMatrixDescriptors:
        operand.index = take_uniform(layout.bits);
        valid_ &= !slot.never_blank || slot.kind != OperandKind::kUniform || operand != kURZ;
        break;
      default:
        operand.index = take(layout.bits) ^ (slot.complemented ? layout.bits.max() : 0);
    }
    if (layout.kind == OperandKind::kRegister && slot.port != table::Slot::kNoPort) ports_ |= 1 << slot.port;
    if (layout.kind == OperandKind::kSpecial) valid_ &= !table::special_name(target_, operand.index).empty();
    if (layout.kind == OperandKind::kScoreboard) valid_ &= operand.index < kScoreboards;
    if (layout.kind == OperandKind::kGroupScoreboard)
      valid_ &= operand.index == 0 || (slot.optional && table::is_blank(slot, operand));
    valid_ &= !slot.never_blank || (operand != kRZ && operand != kPT);
    return operand;
  }

  const Target& target_;
  const table::Row& row_;
  const Word word_;
  Instruction& instruction_;
  table::Match& matched_;
  std::array<std::uint64_t, 2> left_;
  int mode_ = 0;
  int ports_ = 0;
  bool valid_ = true;
};

// `instruction` starts as a default one, and is left so on failure.
bool decode_by_any_row(const Target& target, Word word, Instruction& instruction, table::Match& matched) {
  matched.mode = table::kModeBits.get(word);
  for (const std::uint16_t index : table::rows_of_operation(table::kOperationBits.get(word))) {
    matched.row = &table::all_rows()[index];
    if (!table::exists_on(target, matched.row->families) || !matched.row->has_mode(target, matched.mode)) continue;
    if (Decoder{target, word, instruction, matched}.run()) return true;
    instruction = {};
  }
  return false;
}

}  // namespace

Control control_of(Word word) {
  const auto field = [word](table::Bits bits) { return static_cast<std::uint8_t>(bits.get(word)); };
  return {.stall = field(table::kStallBits),
          .yield = field(table::kKeepIssuingBit) == 0,
          .write_barrier = field(table::kWriteBarrierBits),
          .read_barrier = field(table::kReadBarrierBits),
          .wait = field(table::kWaitBits),
          .reuse = field(table::kReuseBits)};
}

std::optional<Instruction> decode(const Target& target, Word word) {
  std::optional<Instruction> instruction{std::in_place};
  table::Match matched;
  if (!decode_by_any_row(target, word, *instruction, matched)) instruction.reset();
  return instruction;
}

bool decode(const Target& target, Word word, Instruction& instruction, Footprint& footprint) {
  instruction = {};
  table::Match matched;
  const bool decoded = decode_by_any_row(target, word, instruction, matched);
  table::fill_footprint(target, instruction, decoded ? matched : table::match(target, instruction), footprint);
  return decoded;
}

}  // namespace warpsmith::sass
