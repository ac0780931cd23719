#include <algorithm>

#include "core/fail.h"
#include "sass/isa/encoding.h"
#include "sass/isa/errors.h"
#include "sass/isa/float_text.h"
#include "sass/isa/footprint.h"
#include "sass/isa/resources.h"
#include "sass/isa/table/fields.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

using table::Bits;
using table::Slot;

[[noreturn]] void refuse_too_large(std::string_view what, std::uint64_t value, Bits bits) {
  fail(errors::kFieldOverflow, "{} is {}, but the largest is {}", what, value, bits.max());
}

// kCounts is whether to keep telemetry, which would otherwise slow every call.
template <bool kCounts>
class Encoder {
 public:
  Encoder(const Target& target, const Instruction& instruction, EncoderTelemetry* telemetry)
      : target_(target),
        instruction_(instruction),
        matched_(table::match(target, instruction)),
        telemetry_(telemetry) {}

  const table::Match& matched() const { return matched_; }

  int named_registers() const { return named_registers_; }

  Word run() {
    const table::Row& row = *matched_.row;
    word_ = row.operands.fixed_on(target_);
    put(table::kOperationBits, row.operation());
    put(table::kModeBits, matched_.mode);
    put_guard();
    for (int i = 0; i < row.modifiers.size(); ++i) {
      if (kCounts || matched_.choices[i]->value != 0) put(row.modifiers.bits(i), matched_.choices[i]->value);
    }
    if (row.modifiers.number().bits.width != 0) put_number(row.modifiers.number());
    for (int i = 0; i < row.operands.count; ++i) {
      position_ = matched_.operand_of_slot[i];
      if (position_ == table::Match::kLeftOut) {
        put_blank(row.operands[i]);
      } else if (kCounts || !put_if_simple(row.operands[i], instruction_.operands[position_])) {
        put_operand(row.operands[i], instruction_.operands[position_]);
      }
    }
    put_control(instruction_.control);
    return word_;
  }

 private:
  void put(Bits bits, std::uint64_t value) {
    bits.put(word_, value);
    if constexpr (kCounts) {
      if (bits.size() == 0) return;
      telemetry_->fields += 1;
      telemetry_->bits += bits.size();
      telemetry_->highest_bit =
          std::max({telemetry_->highest_bit, bits.at + bits.width - 1, bits.upper_at + bits.upper_width - 1});
    }
  }

  [[noreturn]] void refuse(const ErrorCode& code, std::string_view why) const {
    fail(code, "operand {} of {} {}", position_ + 1, name_of(instruction_.opcode), why);
  }

  void put_unsigned(Bits bits, std::uint64_t value, const char* what) {
    if (value > bits.max()) refuse_too_large(strf("{} of {}", what, name_of(instruction_.opcode)), value, bits);
    put(bits, value);
  }

  void put_signed(Bits bits, std::int64_t value) {
    const auto limit = static_cast<std::int64_t>(bits.max() / 2);
    if (value > limit || value < -limit - 1) {
      refuse(errors::kFieldOverflow,
             strf("has the offset {:#x}, but it must be from {:#x} to {:#x}", value, -limit - 1, limit));
    }
    put(bits, value);
  }

  void put_number(const table::Number& number) {
    std::string others;
    for (std::uint64_t field = 0; field <= number.bits.max(); ++field) {
      const std::optional<std::uint16_t> value = number.of(field);
      if (value == instruction_.number) return put(number.bits, field);
      if (value) others += strf("{}{}", others.empty() ? "" : ", ", *value);
    }
    fail(errors::kFieldOverflow, "{} has {} in a suffix, but it takes only {}", name_of(instruction_.opcode),
         instruction_.number, others);
  }

  void put_blank(const Slot& slot) {
    if (slot.complemented) return;
    put(slot.kind == OperandKind::kUniform ? table::uniform_field(target_, slot.bits) : slot.bits, slot.blank());
  }

  void require_placed(int index, int width, int registers) const {
    if (width == 1 || (index % table::alignment_of(width) == 0 && index + width <= registers)) return;
    refuse(errors::kMisalignedRegister, "is misplaced: " + alignment_fault(target_, footprint(target_, instruction_)));
  }

  void put_register(Bits bits, int index, int width) {
    put_unsigned(bits, index, "a register's number");
    if (index == kZeroRegister) return;
    named_registers_ = std::max(named_registers_, index + width);
    require_placed(index, width, kZeroRegister);
  }

  void put_uniform(Bits bits, int index, int width) {
    put(table::uniform_field(target_, bits), index);
    if (index == kZeroUniform) return;
    if (index >= target_.uniform_registers) {
      fail(errors::kFieldOverflow, "there is no UR{} on {}; those registers are UR0 to UR{}", index, target_.name,
           target_.uniform_registers - 1);
    }
    require_placed(index, width, target_.uniform_registers);
  }

  void put_guard() {
    const Operand& guard = instruction_.guard;
    const OperandKind kind =
        matched_.row->has_uniform_guard() ? OperandKind::kUniformPredicate : OperandKind::kPredicate;
    if (instruction_.is_guarded() && !guard.is(kind)) {
      fail(errors::kNoSuchForm, "the guard of {} is {}, but it must be {}", name_of(instruction_.opcode),
           table::name_of(guard.kind), table::name_of(kind));
    }
    put_unsigned(table::kGuardBits, guard.index, "the guard");
    put(table::kGuardNegatedBit, guard.negated());
  }

  void put_control(const Control& control) {
    if ((control.reuse & ~ports_) != 0) {
      fail(errors::kNoSuchForm, "{} has the reuse flags {:#x}, but its registers allow only {:#x}",
           name_of(instruction_.opcode), control.reuse, ports_);
    }
    set_control(word_, control);
    if constexpr (kCounts) {
      for (const Bits field : table::kControlFields) put(field, 0);
    }
  }

  void put_flag(std::uint8_t at, bool set, const char* otherwise) {
    if (at != 0) {
      put(table::bit(at), set);
    } else if (set) {
      refuse(errors::kNoSuchForm, otherwise);
    }
  }

  void put_marks(const Slot& slot, const table::Marks& marks, const Operand& operand) {
    put_flag(marks.negate, operand.negated(), "cannot be negated");
    put_flag(marks.absolute, operand.absolute(), "cannot take an absolute value");
    std::uint64_t select = 0;
    if (operand.select != slot.selects[0]) {
      select = std::find(slot.selects.begin(), slot.selects.end(), operand.select) - slot.selects.begin();
      if (operand.select == Select::kNone)
        refuse(errors::kNoSuchForm, strf("needs .{}", table::name_of(slot.selects[0])));
      if (select == slot.selects.size() || select > marks.select.max()) {
        refuse(errors::kNoSuchForm, strf("cannot take .{}", table::name_of(operand.select)));
      }
    }
    if (marks.select.width != 0) put(marks.select, select);
  }

  void put_constant(const Slot& slot, const Operand& operand) {
    put_unsigned(table::kBankBits, operand.bank, "the constant bank");
    const bool is_load = slot.placement == table::Placement::kFixed;
    if (is_load && slot.bits.width != 0) {
      put_register(slot.bits, operand.index, 1);
    } else if (operand.index != kZeroRegister) {
      refuse(errors::kNoSuchForm, "cannot be indexed by a register; load it with LDC");
    }
    if (slot.uniform.width != 0) {
      put_uniform(slot.uniform, operand.uniform, 1);
    } else if (operand.has(Operand::kAddsUniform)) {
      refuse(errors::kNoSuchForm, "cannot be indexed by a uniform register; load it with ULDC");
    }
    if (operand.offset() < (table::spans_bank(slot) ? -0x10000 : -0x8000) || operand.offset() > 0xffff ||
        (!is_load && operand.value % 4 != 0)) {
      refuse(errors::kFieldOverflow, strf("is at {:#x} in its bank, but must be {}below 0x10000", operand.offset(),
                                          is_load ? "" : "a multiple of 4, and "));
    }
    put(is_load ? slot.offset : table::kConstantWordBits, is_load ? operand.value : operand.value / 4);
  }

  void put_address(const Slot& slot, const Operand& operand) {
    if (slot.bits.width != 0) {
      put_register(slot.bits, operand.index, table::base_width(slot, instruction_, operand));
    } else if (operand.index != kZeroRegister) {
      refuse(errors::kNoSuchForm, "takes only a uniform register and an offset");
    }
    if (slot.never_blank && operand.index == kZeroRegister) refuse(errors::kNoSuchForm, "cannot be RZ");
    if (slot.offset.width == 0 && operand.value != 0) refuse(errors::kNoSuchForm, "takes no offset");
    put_scaled(slot.offset, slot.step, operand.offset());
    const bool descriptor = operand.has(Operand::kDescriptor);
    if (!descriptor && !operand.has(Operand::kAddsUniform)) {
      if (operand.has(Operand::kWide)) refuse(errors::kNoSuchForm, "takes no .64 in this form");
      return;
    }
    if (!table::is_real_address(target_, *matched_.row, slot, operand)) {
      refuse(errors::kNoSuchForm, "is no form of address; the usual one is desc[UR4][R2.64+offset]");
    }
    slot.follows ? require_following(operand)
                 : put_uniform(slot.uniform, operand.uniform, table::uniform_width(slot, instruction_));
    put_flag(slot.wide, operand.has(Operand::kWide), "takes no .64");
    put_flag(slot.descriptor, descriptor, "takes no descriptor");
    if (descriptor) put(table::kShownDescriptorBit, operand.has(Operand::kShownDescriptor));
  }

  void require_following(const Operand& operand) const {
    if (operand.uniform != instruction_.operands[position_ - 1].uniform + 1 ||
        operand.uniform >= target_.uniform_registers)
      refuse(errors::kNoSuchForm, "must name the uniform register after that of the operand before");
  }

  void put_immediate(const Slot& slot, Bits bits, const Operand& operand) {
    if (is_single_half(float_format(slot.spelling, instruction_.modifiers))) bits.width = 16;
    put_unsigned(bits, operand.value, "an immediate");
    const auto high = static_cast<std::int32_t>(operand.high());
    if (slot.offset.size() < 32 && high != 0 && (slot.offset.size() == 0 || high != -1))
      refuse(errors::kFieldOverflow, strf("does not fit in {} bits", 32 + slot.offset.size()));
    put(slot.offset, high);
  }

  void put_scaled(Bits bits, int step, std::int32_t bytes) {
    if (bytes % step != 0)
      refuse(errors::kFieldOverflow, strf("is {} bytes away, which is not a multiple of {}", bytes, step));
    put_signed(bits, bytes / step);
  }

  void put_label(const Slot& slot, std::int32_t distance) {
    put_scaled(slot.bits, slot.step, distance);
    put(slot.offset, distance < 0 ? slot.offset.max() : 0);
  }

  // The commonest operand: a single register or predicate, with no mark.
  bool put_if_simple(const Slot& slot, const Operand& operand) {
    if (!slot.simple) return false;
    const unsigned blank = (1U << slot.bits.width) - 1;
    if (operand.kind != slot.kind || operand.flags != 0 || operand.select != Select::kNone || operand.index > blank)
      return false;
    const int at = table::is_at_c(slot, matched_.mode) ? 64 : slot.bits.at;
    (at < 64 ? word_.low : word_.high) |= std::uint64_t{operand.index} << at % 64;
    if (slot.port != Slot::kNoPort) ports_ |= 1 << slot.port;
    if (blank == kZeroRegister && operand.index != blank)
      named_registers_ = std::max(named_registers_, operand.index + 1);
    return true;
  }

  void put_operand(const Slot& slot, const Operand& operand) {
    const table::Layout layout = table::layout_of(slot, matched_.mode);
    const bool marked = operand.negated() || operand.absolute() || operand.select != slot.selects[0];
    if (kCounts || marked) put_marks(slot, layout.marks, operand);
    if (slot.never_blank && operand == kPT) refuse(errors::kNoSuchForm, "cannot be PT");
    switch (layout.kind) {
      case OperandKind::kRegister:
        if (slot.placement == table::Placement::kEcho) {
          if (operand != instruction_.operands[position_ - 1])
            refuse(errors::kNoSuchForm, "must be the same register as the one before");
          return;
        }
        if (slot.never_blank && operand == kRZ) refuse(errors::kNoSuchForm, "cannot be RZ");
        if (slot.port != Slot::kNoPort) ports_ |= 1 << slot.port;
        return put_register(layout.bits, operand.index, table::width_of(slot, instruction_, operand));
      case OperandKind::kUniform:
      case OperandKind::kMatrixDescriptors:
        if (layout.bits.width == 0 && operand != kURZ) refuse(errors::kNoSuchForm, "must be URZ");
        if (slot.never_blank && slot.kind == OperandKind::kUniform && operand == kURZ)
          refuse(errors::kNoSuchForm, "cannot be URZ");
        return put_uniform(layout.bits, operand.index, table::width_of(slot, instruction_, operand));
      case OperandKind::kImmediate:
        return put_immediate(slot, layout.bits, operand);
      case OperandKind::kConstant:
        return put_constant(slot, operand);
      case OperandKind::kAddress:
        return put_address(slot, operand);
      case OperandKind::kLabel:
        return put_label(slot, operand.offset());
      case OperandKind::kSpecial:
        if (table::special_name(target_, operand.index).empty())
          refuse(errors::kNoSuchForm, strf("is no special register of {}", target_.name));
        [[fallthrough]];
      default:
        return put_unsigned(layout.bits, operand.index ^ (slot.complemented ? layout.bits.max() : 0),
                            "a register's number");
    }
  }

  const Target& target_;
  const Instruction& instruction_;
  const table::Match matched_;
  EncoderTelemetry* telemetry_;
  Word word_;
  int named_registers_ = 0;
  int position_ = 0;  // Of the operand in hand.
  int ports_ = 0;     // Those that a register uses, and so may reuse.
};

}  // namespace

Word encode(const Target& target, const Instruction& instruction) {
  return Encoder<false>{target, instruction, nullptr}.run();
}

Word encode(const Target& target, const Instruction& instruction, EncoderTelemetry& telemetry) {
  return Encoder<true>{target, instruction, &telemetry}.run();
}

Word encode(const Target& target, const Instruction& instruction, Footprint& footprint) {
  Encoder<false> encoder{target, instruction, nullptr};
  table::fill_footprint(target, instruction, encoder.matched(), footprint);
  return encoder.run();
}

Word encode_counting_registers(const Target& target, const Instruction& instruction, int& registers) {
  Encoder<false> encoder{target, instruction, nullptr};
  const Word word = encoder.run();
  registers = encoder.named_registers() + kReservedRegisters;
  return word;
}

void set_control(Word& word, const Control& control) {
  Word bits;
  const auto put = [&bits](Bits field, std::uint64_t value, const char* what) {
    if (value > field.max()) refuse_too_large(what, value, field);
    field.put(bits, value);
  };
  put(table::kStallBits, control.stall, "the stall");
  put(table::kKeepIssuingBit, !control.yield, "");
  put(table::kWriteBarrierBits, control.write_barrier, "the write barrier");
  put(table::kReadBarrierBits, control.read_barrier, "the read barrier");
  put(table::kWaitBits, control.wait, "the wait mask");
  put(table::kReuseBits, control.reuse, "the reuse mask");
  word.high = (word.high & ~(table::kControlBits.max() << table::kControlBits.at % 64)) | bits.high;
}

}  // namespace warpsmith::sass
