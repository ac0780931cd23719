#include <charconv>
#include <vector>

#include "core/fail.h"
#include "core/text.h"
#include "sass/isa/encoding.h"
#include "sass/isa/errors.h"
#include "sass/isa/float_text.h"
#include "sass/isa/footprint.h"
#include "sass/isa/scan.h"
#include "sass/isa/syntax.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

// Where nvdisasm hides the descriptor and the text does not add it, this is the register that ptxas mostly uses.
constexpr int kUsualDescriptor = 4;

// The number that `suffix` has where `name` has a #, if they are otherwise the same.
std::optional<std::uint16_t> number_in(std::string_view suffix, std::string_view name) {
  const std::size_t at = name.find('#');
  if (at == std::string_view::npos || !suffix.starts_with(name.substr(0, at))) return std::nullopt;
  std::uint16_t number = 0;
  const char* const end = suffix.data() + suffix.size();
  const std::from_chars_result read = std::from_chars(suffix.data() + at, end, number);
  if (read.ec != std::errc{} || std::string_view{read.ptr, end} != name.substr(at + 1)) return std::nullopt;
  return number;
}

// Fits scanned text to one row. A wrong shape gives false, so that the next row can be tried; a wrong value throws.
class RowReader {
 public:
  RowReader(const Target& target, const table::Row& row, const Scanned& text, std::uint32_t address, Parsed& parsed)
      : target_(target), row_(row), text_(text), address_(address), parsed_(parsed), instruction_(parsed.instruction) {}

  bool run() {
    instruction_.opcode = row_.opcode;
    instruction_.guard = text_.guard;
    if (!read_modifiers()) return false;
    for (int i = 0; i < row_.operands.count; ++i) {
      const table::Slot& slot = row_.operands[i];
      if (next_ < text_.operand_count && could_fill(slot, text_.operands[next_])) {
        const Operand operand = read_operand(slot, text_.operands[next_++]);
        slot.result ? instruction_.add_result(operand) : instruction_.add_source(operand);
      } else if (slot.spelling == table::Spelling::kDistance) {
        instruction_.add_source(label(0));
      } else if (slot.spelling == table::Spelling::kMask) {
        instruction_.add_source(imm(slot.full_mask()));
      } else if (!slot.optional) {
        return false;
      }
    }
    if (next_ != text_.operand_count) return false;
    if (!used_hidden_field_ && (text_.descriptor || text_.float_bits || text_.hint)) {
      fail(errors::kInstructionSyntax, "this {} hides no such field; remove the braces", text_.name);
    }
    return true;
  }

 private:
  bool is_numbered() const { return row_.modifiers.number().bits.width != 0; }

  bool spells(std::string_view suffix, Mod modifier) const {
    const std::string_view name = name_of(modifier);
    if (is_numbered() && number_in(suffix, name)) return true;
    return suffix.size() == name.size() && suffix[0] == name[0] && suffix == name;
  }

  // How many suffixes from `first` on spell the choice, or -1. Its implied ones may be left out.
  int spelled_length(const table::Choice& choice, int first) const {
    int length = 0;
    while (length < 3 && choice.mods[length] != Mod::kNone && first + length < text_.suffix_count &&
           spells(text_.suffixes[first + length], choice.mods[length])) {
      ++length;
    }
    return length >= choice.stated && table::exists_on(target_, choice.families) ? length : -1;
  }

  bool read_modifiers() {
    const std::string_view first = text_.suffixes[0];
    int next = row_.opcode == Opcode::kIMAD && (first == "MOV" || first == "SHL" || first == "IADD") ? 1 : 0;
    for (int field = 0; field < row_.modifiers.size(); ++field) {
      const table::Choice* best = nullptr;
      int longest = -1;
      const auto choices = row_.modifiers.choices(field);
      for (const table::Choice& choice : next == text_.suffix_count ? choices.last(1) : choices) {
        const int length = spelled_length(choice, next);
        if (length > longest) best = &choice, longest = length;
      }
      if (best == nullptr) return false;
      for (int i = 0; i < best->stated; ++i) instruction_.modifiers.add(best->mods[i]);
      for (int i = 0; is_numbered() && i < longest; ++i) {
        instruction_.number = number_in(text_.suffixes[next + i], name_of(best->mods[i])).value_or(instruction_.number);
      }
      next += longest;
    }
    return next == text_.suffix_count;
  }

  static bool could_fill(const table::Slot& slot, const ScannedOperand& scanned) {
    const OperandKind kind = scanned.operand.kind;
    const int implied = slot.spelling == table::Spelling::kPair ? Operand::kWide : 0;
    if (kind == OperandKind::kAddress && slot.uniform.width == 0 && !slot.follows &&
        (scanned.operand.flags & ~implied) != 0)
      return false;
    if (kind == slot.kind) return kind != OperandKind::kAddress || scanned.text == table::space_of(slot);
    if (slot.kind == OperandKind::kLabel) return kind == OperandKind::kImmediate;
    if (slot.placement == table::Placement::kFixed || slot.placement == table::Placement::kEcho) return false;
    return kind == OperandKind::kImmediate || kind == OperandKind::kConstant || kind == OperandKind::kUniform;
  }

  // In hexadecimal, it is the bits themselves.
  static std::uint32_t float_bits(std::string_view number, FloatFormat format) {
    if (number.starts_with("0x")) {
      const std::uint32_t bits = read_integer(number);
      if (is_single_half(format) && bits > 0xffff)
        fail(errors::kFieldOverflow, "{} does not fit in a half's 16 bits", number);
      return bits;
    }
    if (const std::optional<std::uint32_t> bits = read_float(number, format)) return *bits;
    fail(errors::kFieldOverflow, "'{}' is not a number that this operand can hold: {}", number,
         format == FloatFormat::kF64High ? "a double whose low 32 bits are zero"
                                         : "a finite value of its type, +INF or +QNAN");
  }

  std::uint32_t read_immediate(const table::Slot& slot, const ScannedOperand& scanned) {
    if (scanned.text.empty()) return scanned.operand.value;
    const FloatFormat format = float_format(slot.spelling, instruction_.modifiers);
    if (format == FloatFormat::kNotFloat) return read_integer(scanned.text);
    std::uint32_t bits = float_bits(scanned.text, is_pair(format) ? half_of(format) : format);
    bool has_nan = scanned.text.ends_with("NAN");
    if (is_pair(format)) {
      if (next_ == text_.operand_count || !text_.operands[next_].operand.is(OperandKind::kImmediate)) {
        fail(errors::kInstructionSyntax, "{} takes a number for each half, such as '{}, 1'", text_.name, scanned.text);
      }
      has_nan |= text_.operands[next_].text.ends_with("NAN");
      bits = bits << 16 | float_bits(text_.operands[next_++].text, half_of(format));
    }
    if (!has_nan || !text_.float_bits) return bits;
    used_hidden_field_ = true;
    return *text_.float_bits;
  }

  Operand read_address(const table::Slot& slot, const ScannedOperand& scanned) {
    Operand operand = scanned.operand;
    if (!scanned.text.empty() && !operand.has(Operand::kAddsUniform)) {
      operand.uniform = kZeroUniform;
      return operand.with(Operand::kAddsUniform);
    }
    const bool adds_uniform = operand.has(Operand::kAddsUniform);
    if (slot.spelling == table::Spelling::kPair) return operand.flags = 0, operand;
    if (operand.index == kZeroRegister && !adds_uniform && !operand.has(Operand::kWide) && slot.offset.width != 0 &&
        operand.value <= slot.offset.max()) {
      const int spare = 32 - slot.offset.size();  // An address that is only an offset is written without a sign.
      operand.value = static_cast<std::int32_t>(operand.value << spare) >> spare;
    }
    if (operand.index == kZeroRegister && adds_uniform && slot.wide != 0 && !scanned.narrow)
      operand.flags |= Operand::kWide;
    if (operand.has(Operand::kDescriptor) && target_.shows_descriptors) {
      if (!text_.hint) operand.flags &= ~Operand::kShownDescriptor;
      used_hidden_field_ |= text_.hint;
    } else if (operand.has(Operand::kWide) && !adds_uniform && !operand.has(Operand::kDescriptor)) {
      operand.flags |= Operand::kDescriptor;
      operand.uniform = text_.descriptor.value_or(kUsualDescriptor);
      used_hidden_field_ |= text_.descriptor.has_value();
    }
    return operand;
  }

  Operand read_label(const table::Slot& slot, const ScannedOperand& scanned) {
    if (scanned.operand.is(OperandKind::kLabel)) {
      parsed_.label = scanned.text;
      return scanned.operand;
    }
    const std::uint32_t number = read_integer(scanned.text);
    return label(slot.spelling == table::Spelling::kDistance ? number : number - address_ - kWordBytes);
  }

  Operand read_operand(const table::Slot& slot, const ScannedOperand& scanned) {
    Operand operand = scanned.operand;
    const bool is_predicate = operand.is(OperandKind::kPredicate) || operand.is(OperandKind::kUniformPredicate);
    const char negation = is_predicate ? '!' : slot.inverts ? '~' : '-';
    if (scanned.negation != 0 && scanned.negation != negation && slot.marks.negate != 0) {
      fail(errors::kInstructionSyntax, "operand {} of {} has '{}', but takes only '{}'", next_, text_.mnemonic,
           scanned.negation, negation);
    }
    if (scanned.reuse) {
      if (slot.port == table::Slot::kNoPort || !operand.is(OperandKind::kRegister)) {
        fail(errors::kNoSuchForm, "operand {} of {} cannot take .reuse", next_, text_.mnemonic);
      }
      instruction_.control.reuse |= 1 << slot.port;
    }
    if (slot.kind == OperandKind::kLabel) return read_label(slot, scanned);
    if (operand.is(OperandKind::kAddress)) return read_address(slot, scanned);
    if (operand.is(OperandKind::kImmediate) && slot.offset.width != 0) return imm64(read_long_integer(scanned.text));
    if (operand.is(OperandKind::kImmediate)) operand.value = read_immediate(slot, scanned);
    if (operand.is(OperandKind::kConstant) && table::spans_bank(slot) && operand.uniform == kZeroUniform)
      return cbank(operand.bank, operand.value, operand.index);
    if (operand.is(OperandKind::kConstant) && operand.index == kZeroRegister && !operand.has(Operand::kAddsUniform) &&
        !table::spans_bank(slot) && operand.offset() < 0 && operand.offset() >= -0x8000) {
      operand.value &= 0xffff;  // nvdisasm writes the upper half of a bank with a sign.
    }
    return operand;
  }

  const Target& target_;
  const table::Row& row_;
  const Scanned& text_;
  const std::uint32_t address_;
  Parsed& parsed_;
  Instruction& instruction_;
  int next_ = 0;
  bool used_hidden_field_ = false;
};

[[noreturn]] void refuse_mnemonic(std::string_view name) {
  std::vector<std::string_view> known(static_cast<int>(Opcode::kCount));
  for (std::size_t i = 0; i < known.size(); ++i) known[i] = name_of(static_cast<Opcode>(i));
  fail(errors::kNoSuchForm, "'{}' is not a known mnemonic{}", name, suggestion(name, known));
}

}  // namespace

Parsed parse(const Target& target, std::string_view text, std::uint32_t address) {
  const Scanned scanned = scan(text);
  const std::optional<Opcode> opcode = table::opcode_named(scanned.name);
  if (!opcode) refuse_mnemonic(scanned.name);
  Parsed parsed;
  for (const std::uint16_t index : table::rows_of(*opcode)) {
    const table::Row& row = table::all_rows()[index];
    if (!table::exists_on(target, row.families)) continue;
    if (RowReader{target, row, scanned, address, parsed}.run()) {
      parsed.word = encode_counting_registers(target, parsed.instruction, parsed.registers);
      return parsed;
    }
    parsed = {};
  }
  const std::span operands{scanned.operands.data(), static_cast<std::size_t>(scanned.operand_count)};
  const std::string kinds = join(operands, ", ", [](const ScannedOperand& one) {
    return one.operand.is(OperandKind::kLabel) ? one.text : table::name_of(one.operand.kind);
  });
  throw Error{errors::kNoSuchForm, strf("{} has no '{}{}{}'; {}", target.name, scanned.mnemonic,
                                        kinds.empty() ? "" : " ", kinds, table::usage(target, *opcode))};
}

}  // namespace warpsmith::sass
