#include <algorithm>
#include <bit>
#include <charconv>

#include "sass/isa/float_text.h"
#include "sass/isa/syntax.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

// nvdisasm names the IMADs that only move, add or shift.
std::string_view imad_alias(const Instruction& imad) {
  if (imad.modifiers.which({Mod::kWIDE, Mod::kHI, Mod::kX}) != Mod::kNone) return "";
  const Operand& a = imad.operands[1];
  const Operand& b = imad.operands[2];
  const Operand& c = imad.operands[3];
  const bool adds_nothing = c.is(OperandKind::kRegister) && c.index == kZeroRegister;
  if (b.is(OperandKind::kUniform) || c.is(OperandKind::kUniform)) return "";
  if (a == kRZ || b == kRZ || b == imm(0) || (b == imm(1) && adds_nothing)) return ".MOV";
  if (b == imm(1)) return ".IADD";
  const bool shifts =
      b.is(OperandKind::kImmediate) && std::has_single_bit(b.value) && b.value != 0x10000 && b.offset() > 0;
  return shifts && adds_nothing ? ".SHL" : "";
}

class Printer {
 public:
  Printer(std::string& text, const Target& target, const Instruction& instruction, const PrintOptions& options)
      : text_(text), target_(target), instruction_(instruction), options_(options) {}

  void run() {
    const table::Match matched = table::match(target_, instruction_);
    const table::Row& row = *matched.row;
    has_uniform_guard_ = row.has_uniform_guard();
    if (instruction_.is_guarded()) put('@'), put_predicate(instruction_.guard), put(' ');
    put(name_of(instruction_.opcode));
    if (instruction_.opcode == Opcode::kIMAD) put(imad_alias(instruction_));
    put_suffixes(matched, 0);
    bool first = true;
    for (int i = 0; i < row.operands.count; ++i) {
      if (matched.operand_of_slot[i] == table::Match::kLeftOut) continue;
      const table::Slot& slot = row.operands[i];
      const Operand& operand = instruction_.operands[matched.operand_of_slot[i]];
      if (!options_.hidden_fields && is_unprinted(slot, operand)) continue;
      put(first || slot.no_comma ? " " : ", ");
      put_operand(slot, operand);
      if (slot.suffixes != 0) put_suffixes(matched, slot.suffixes);
      first = false;
    }
    if (end_ != buffer_.data() && end_[-1] == ' ') --end_;
    if (options_.hidden_fields && !hidden_name_.empty()) put_hidden();
    flush();
  }

 private:
  bool is_unprinted(const table::Slot& slot, const Operand& operand) const {
    if (slot.spelling == table::Spelling::kDistance) return operand.value == 0 && options_.label.empty();
    if (slot.spelling == table::Spelling::kMask) return operand == imm(slot.full_mask());
    return slot.optional && table::is_blank(slot, operand);
  }

  void put(char letter) { *end_++ = letter; }
  void put(std::string_view word) { end_ = std::copy(word.begin(), word.end(), end_); }
  void put_number(std::uint64_t value, int base) { end_ = std::to_chars(end_, end_ + 20, value, base).ptr; }
  void put_hex(std::uint64_t value) { put("0x"), put_number(value, 16); }

  void put_suffix(std::string_view name, int group) {
    put(group == table::kKeyword ? ", " : ".");
    for (const char letter : name) letter == '#' ? put_number(instruction_.number, 10) : put(letter);
  }

  void put_suffixes(const table::Match& matched, int group) {
    for (int field = 0; field < matched.row->modifiers.size(); ++field) {
      if (matched.row->modifiers.group(field) != group) continue;
      for (const Mod mod : matched.choices[field]->mods) {
        if (mod != Mod::kNone) put_suffix(name_of(mod), group);
      }
    }
  }

  void put_signed(std::int64_t value) {
    if (value < 0) put('-');
    put_hex(value < 0 ? -value : value);
  }

  void flush() {
    text_.append(buffer_.data(), end_);
    end_ = buffer_.data();
  }

  void put_register(int index) { put('R'), index == kZeroRegister ? put('Z') : put_number(index, 10); }
  void put_uniform(int index) { put("UR"), index == kZeroUniform ? put('Z') : put_number(index, 10); }

  void put_predicate(const Operand& operand) {
    if (operand.negated()) put('!');
    put(operand.is(OperandKind::kUniformPredicate) ? "UP" : "P");
    operand.index == kTruePredicate ? put('T') : put_number(operand.index, 10);
  }

  void put_select(Select select) {
    if (select != Select::kNone) put('.'), put(table::name_of(select));
  }

  void hide(std::string_view name, const Operand& value) { hidden_name_ = name, hidden_value_ = value; }

  void put_hidden() {
    put(" {"), put(hidden_name_), put('=');
    hidden_value_.is(OperandKind::kUniform) ? put_uniform(hidden_value_.index) : put_hex(hidden_value_.value);
    put('}');
  }

  void put_float(FloatFormat format, std::uint32_t bits, const Operand& whole) {
    end_ = write_float(end_, format, bits);
    if (has_hidden_payload(format, bits)) hide("bits", whole);
  }

  void put_set(std::uint32_t members) {
    put('{');
    for (int member = kScoreboards - 1; member >= 0; --member) {
      if ((members >> member & 1) == 0) continue;
      if (end_[-1] != '{') put(',');
      put_number(member, 10);
    }
    put('}');
  }

  bool is_signed(const table::Slot& slot) const {
    if (slot.spelling != table::Spelling::kIntegerOfSourceType) return slot.spelling == table::Spelling::kSigned;
    return !instruction_.has(Mod::kFromU32) && !instruction_.has(Mod::kFromU64);
  }

  void put_immediate(const table::Slot& slot, const Operand& operand) {
    const FloatFormat format = float_format(slot.spelling, instruction_.modifiers);
    if (is_pair(format)) {
      put_float(half_of(format), operand.value >> 16, operand);
      put(", ");
      put_float(half_of(format), operand.value & 0xffff, operand);
    } else if (format != FloatFormat::kNotFloat) {
      put_float(format, operand.value, operand);
    } else if (slot.spelling == table::Spelling::kSet) {
      put_set(operand.value);
    } else if (slot.offset.width != 0) {
      const std::uint64_t bits = std::uint64_t{operand.high()} << 32 | operand.value;
      is_signed(slot) ? put_signed(static_cast<std::int64_t>(bits)) : put_hex(bits);
    } else {
      is_signed(slot) ? put_signed(operand.offset()) : put_hex(operand.value);
    }
    put_select(operand.select);
  }

  void put_constant(const table::Slot& slot, const Operand& operand) {
    const bool has_parts = slot.selects != table::Selects{};
    put("c["), put_hex(operand.bank), put(has_parts ? "] [" : "][");
    const std::int32_t offset = table::spans_bank(slot) ? operand.offset() : static_cast<std::int16_t>(operand.value);
    if (operand.has(Operand::kAddsUniform)) {
      put_uniform(operand.uniform);
    } else if (operand.index != kZeroRegister ||
               (offset == 0 && slot.placement == table::Placement::kFixed && slot.bits.width != 0)) {
      put_register(operand.index);
    }
    if (end_[-1] == '[' && offset == 0 && table::spans_bank(slot)) put_uniform(kZeroUniform);
    if (end_[-1] == '[') {
      put_signed(offset);
    } else if (offset != 0) {
      put('+'), put_signed(offset);
    }
    put(']');
  }

  void put_descriptor(const Operand& operand) {
    const bool always_shown = target_.shows_descriptors;
    if (always_shown || operand.has(Operand::kShownDescriptor)) {
      put("desc["), put_uniform(operand.uniform), put(']');
      if (always_shown && operand.has(Operand::kShownDescriptor)) hide("hint", imm(1));
    } else {
      hide("desc", ureg(operand.uniform));
    }
  }

  void put_address(const table::Slot& slot, const Operand& operand) {
    const bool adds_uniform = operand.has(Operand::kAddsUniform);
    const bool narrow = adds_uniform && slot.wide != 0 && !operand.has(Operand::kWide);
    const bool scaled =
        operand.select != Select::kNone && (operand.index != kZeroRegister || adds_uniform || options_.hidden_fields);
    if (operand.has(Operand::kDescriptor)) put_descriptor(operand);
    put(table::space_of(slot)), put('[');
    if (operand.index != kZeroRegister || scaled || narrow || operand.has(Operand::kDescriptor) ||
        (!adds_uniform && operand.value == 0)) {
      put_register(operand.index);
      put(narrow ? ".U32" : operand.has(Operand::kWide) || slot.spelling == table::Spelling::kPair ? ".64" : "");
      if (scaled) put_select(operand.select);
    }
    const bool only_offset = !table::space_of(slot).empty() && operand.uniform == kZeroUniform && operand.value != 0;
    if (only_offset) return put_signed(operand.offset()), put(']');
    if (adds_uniform) put(end_[-1] == '[' ? "" : "+"), put_uniform(operand.uniform);
    if (end_[-1] == '[') {
      is_signed(slot) ? put_signed(operand.offset()) : put_hex(operand.value & slot.offset.max());
    } else if (operand.value != 0) {
      put('+'), put_signed(operand.offset());
    }
    put(']');
  }

  void put_label(const table::Slot& slot, const Operand& operand) {
    if (!options_.label.empty()) {
      put("`("), flush();
      text_.append(options_.label);
      put(')');
    } else if (slot.spelling == table::Spelling::kDistance) {
      put_signed(operand.offset());
    } else {
      put_signed(static_cast<std::int32_t>(options_.address + kWordBytes + operand.value));
    }
  }

  // The bars close before a register's reuse mark or swizzle, but after any other suffix.
  void put_value(const table::Slot& slot, const Operand& operand) {
    const std::string_view bar = operand.absolute() ? "|" : "";
    if (operand.negated()) put(slot.inverts ? '~' : '-');
    put(bar);
    if (!operand.is(OperandKind::kRegister) ||
        (operand.absolute() && operand.select == Select::kH1 && slot.port == table::Slot::kNoPort)) {
      if (operand.is(OperandKind::kConstant)) put_constant(slot, operand);
      if (operand.is(OperandKind::kUniform)) put_uniform(operand.index);
      if (operand.is(OperandKind::kRegister)) put_register(operand.index);
      put_select(operand.select), put(bar);
      return;
    }
    put_register(operand.index), put(bar);
    const Control& control = instruction_.control;
    const bool reused = slot.port != table::Slot::kNoPort && (control.reuse >> slot.port & 1) != 0;
    const bool shown = !control.yield && slot.port != table::Slot::kUnprintedPort;
    if (reused && (shown || options_.hidden_fields)) put(".reuse");
    put_select(operand.select);
    if (slot.spelling == table::Spelling::kRow) put(".ROW");
    if (slot.spelling == table::Spelling::kColumn) put(".COL");
  }

  void put_operand(const table::Slot& slot, const Operand& operand) {
    switch (operand.kind) {
      case OperandKind::kPredicate:
      case OperandKind::kUniformPredicate:
        return put_predicate(operand);
      case OperandKind::kImmediate:
        return put_immediate(slot, operand);
      case OperandKind::kAddress:
        return put_address(slot, operand);
      case OperandKind::kLabel:
        return put_label(slot, operand);
      case OperandKind::kSpecial:
        return put(table::special_name(target_, operand.index));
      case OperandKind::kConvergence:
        return put('B'), put_number(operand.index, 10);
      case OperandKind::kScoreboard:
        return put("SB"), put_number(operand.index, 10);
      case OperandKind::kGroupScoreboard:
        return put("gsb0");
      case OperandKind::kMatrixDescriptors:
        return put("gdesc["), put_uniform(operand.index), put(']');
      case OperandKind::kAllPredicates:
        return put(has_uniform_guard_ ? "UPR" : "PR");
      case OperandKind::kReturnAddress:
        return put(operand.index == 0 ? "Rpc.LO" : "Rpc.HI");
      default:
        if (slot.spelling == table::Spelling::kPolicy) return put("desc["), put_uniform(operand.index), put(']');
        return put_value(slot, operand);
    }
  }

  std::string& text_;
  const Target& target_;
  const Instruction& instruction_;
  const PrintOptions& options_;
  bool has_uniform_guard_ = false;

  // Room for the longest mnemonic and eight of the longest operand. A label, which has no limit, goes around it.
  std::array<char, 256 + Instruction::kMaxOperands*(2 * kLongestFloatText + 4)> buffer_;
  char* end_ = buffer_.data();

  std::string_view hidden_name_;  // No instruction hides more than one field.
  Operand hidden_value_;
};

}  // namespace

void print_to(std::string& text, const Target& target, const Instruction& instruction, const PrintOptions& options) {
  Printer{text, target, instruction, options}.run();
}

std::string print(const Target& target, const Instruction& instruction, const PrintOptions& options) {
  std::string text;
  print_to(text, target, instruction, options);
  return text;
}

}  // namespace warpsmith::sass
