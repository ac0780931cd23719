#include "sass/isa/scan.h"

#include <charconv>

#include "core/fail.h"
#include "sass/isa/errors.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::array<bool, 256> kNameLetters = [] {
  std::array<bool, 256> letters{};
  for (int c = 0; c < 128; ++c)
    letters[c] = is_digit(c) || c == '_' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
  return letters;
}();
constexpr auto is_name_letter = [](char c) { return kNameLetters[static_cast<unsigned char>(c)]; };

constexpr auto is_dotted_letter = [](char c) { return is_name_letter(c) || c == '.'; };

struct RegisterSpelling {
  std::string_view prefix;
  OperandKind kind;
  int count;
  char blank;  // The letter that stands for the number `count`.
};
constexpr std::array<RegisterSpelling, 6> kRegisterSpellings{{
    {"R", OperandKind::kRegister, kZeroRegister, 'Z'},
    {"P", OperandKind::kPredicate, kTruePredicate, 'T'},
    {"UR", OperandKind::kUniform, kZeroUniform, 'Z'},
    {"UP", OperandKind::kUniformPredicate, kTruePredicate, 'T'},
    {"B", OperandKind::kConvergence, 16, 0},
    {"SB", OperandKind::kScoreboard, kScoreboards, 0},
}};

// Nothing if the name is not shaped like a register's. Throws if it is, but there is no such register.
std::optional<Operand> register_named(std::string_view name) {
  for (const RegisterSpelling& spelling : kRegisterSpellings) {
    if (name.size() <= spelling.prefix.size() || name[0] != spelling.prefix[0] || !name.starts_with(spelling.prefix))
      continue;
    const std::string_view digits = name.substr(spelling.prefix.size());
    if (digits.size() == 1 && digits[0] == spelling.blank) return numbered(spelling.kind, spelling.count);
    int number = 0;
    for (const char digit : digits) {
      if (!is_digit(digit)) return std::nullopt;
      number = std::min(number * 10 + (digit - '0'), spelling.count);
    }
    if (number == spelling.count) {
      fail(errors::kFieldOverflow, "there is no {0}; those registers are {1}0 to {1}{2}", name, spelling.prefix,
           spelling.count - 1);
    }
    return numbered(spelling.kind, number);
  }
  return std::nullopt;
}

class Scanner {
 public:
  Scanner(std::string_view text, Scanned& scanned) : rest_(text), scanned_(scanned) {}

  void run() {
    if (accept('@')) {
      const bool negated = accept('!');
      scanned_.guard = expect_register(OperandKind::kPredicate, OperandKind::kUniformPredicate, "a predicate");
      if (negated) scanned_.guard = !scanned_.guard;
    }
    scan_mnemonic();
    for (bool more = !at_end(); more; more = at_next_operand()) {
      if (scanned_.name[0] == 'T' && accept_keyword()) continue;  // Only textures have any.
      if (scanned_.operand_count == Scanned::kMaxOperands) expected("the end of the instruction");
      scan_operand(scanned_.operands[scanned_.operand_count++]);
    }
    if (accept('{')) scan_hidden_field();
    accept(';');
    if (peek() != 0 || !rest_.empty()) expected("the end of the instruction");
  }

 private:
  // The next character after any spaces, or 0 at the end.
  char peek() {
    if (!rest_.empty() && rest_[0] > ' ') return rest_[0];
    take_while([](char c) { return c == ' ' || c == '\t'; });
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool accept(char wanted) { return peek() == wanted && (rest_.remove_prefix(1), true); }
  bool accept_dot() { return rest_.starts_with('.') && accept('.'); }

  void expect(char wanted) {
    if (!accept(wanted)) expected(strf("'{}'", wanted));
  }

  [[noreturn]] void expected(std::string_view what) {
    if (peek() == 0 && rest_.empty()) fail(errors::kInstructionSyntax, "expected {}, but the instruction ends", what);
    fail(errors::kInstructionSyntax, "expected {}, but found '{}'", what, rest_.substr(0, 24));
  }

  // A space alone parts a branch's register from its target.
  bool at_next_operand() {
    if (accept(',')) return true;
    if (at_end()) return false;
    if (scanned_.name != "RET" && scanned_.name != "CALL" && !scanned_.name.starts_with("BRX")) expected("','");
    return true;
  }

  // A brace opens a hidden field, unless it opens DEPBAR's set of numbers.
  bool at_end() {
    const char next = peek();
    return next == 0 || next == ';' || (next == '{' && (rest_.size() == 1 || !is_digit(rest_[1])));
  }

  template <typename Belongs>
  std::string_view take_while(Belongs belongs) {
    const std::string_view text = rest_;
    std::size_t size = 0;
    while (size < text.size() && belongs(text[size])) ++size;
    rest_.remove_prefix(size);
    return {text.data(), size};
  }

  std::string_view take_name() { return peek(), take_while(is_name_letter); }

  std::uint32_t take_integer() {
    const bool negative = accept('-');
    if (!is_digit(peek())) expected("a number");
    const std::uint32_t magnitude = read_integer(take_while(is_name_letter));
    if (negative && magnitude > 0x8000'0000) fail(errors::kFieldOverflow, "-{:#x} does not fit in 32 bits", magnitude);
    return negative ? 0U - magnitude : magnitude;
  }

  Operand expect_register(OperandKind kind, OperandKind other_kind, const char* what) {
    const std::string_view before = rest_;
    const std::optional<Operand> found = register_named(take_name());
    if (found && (found->is(kind) || found->is(other_kind))) return *found;
    rest_ = before;
    expected(what);
  }

  int expect_uniform() {
    return expect_register(OperandKind::kUniform, OperandKind::kUniform, "a uniform register").index;
  }

  void scan_mnemonic() {
    scanned_.name = take_name();
    if (scanned_.name.empty()) expected("a mnemonic");
    scan_modifiers();
    scanned_.mnemonic = {scanned_.name.data(), rest_.data()};
  }

  void scan_modifiers() {
    while (scanned_.suffix_count < Scanned::kMaxSuffixes && accept_dot()) {
      scanned_.suffixes[scanned_.suffix_count++] = take_while(is_name_letter);
    }
  }

  bool accept_keyword() {
    const std::string_view before = rest_;
    const std::string_view name = take_name();
    if (scanned_.suffix_count == Scanned::kMaxSuffixes || !table::is_keyword(scanned_.name, name)) {
      rest_ = before;
      return false;
    }
    scanned_.suffixes[scanned_.suffix_count++] = name;
    return true;
  }

  void scan_hidden_field() {
    const std::string_view name = take_name();
    if (name != "desc" && name != "bits" && name != "hint") {
      fail(errors::kInstructionSyntax, "'{}' is not a hidden field; those are desc, bits and hint", name);
    }
    expect('=');
    if (name == "desc") scanned_.descriptor = expect_uniform();
    if (name == "bits") scanned_.float_bits = take_integer();
    if (name == "hint") scanned_.hint = take_integer() != 0;
    expect('}');
  }

  void scan_suffixes(ScannedOperand& scanned) {
    Operand& operand = scanned.operand;
    const bool in_address = operand.is(OperandKind::kAddress);
    while (accept_dot()) {
      std::string_view suffix = take_while(is_name_letter);
      if (!in_address && suffix.starts_with("F32")) suffix = {suffix.data(), take_while(is_dotted_letter).end()};
      if (suffix == "reuse") {
        scanned.reuse = true;
      } else if (in_address && suffix == "64") {
        operand.flags |= Operand::kWide;
      } else if (in_address && suffix == "U32") {
        scanned.narrow = true;
      } else if (const std::optional<Select> select = table::select_named(suffix);
                 select && operand.select == Select::kNone) {
        operand.select = *select;
      } else if (in_address || (suffix != "ROW" && suffix != "COL")) {
        fail(errors::kInstructionSyntax,
             "'.{}' is not a suffix that an operand can have here, such as .reuse, .H0_H0 or .X4", suffix);
      }
    }
  }

  // What follows a '[': a register, a uniform register and an offset, in that order, of which any may be missing.
  void scan_sum(ScannedOperand& scanned) {
    Operand& operand = scanned.operand;
    operand.index = kZeroRegister;
    bool more = true;
    if (peek() == 'R') {
      operand.index = expect_register(OperandKind::kRegister, OperandKind::kRegister, "a register").index;
      scan_suffixes(scanned);
      more = accept('+') || peek() == '-';
    }
    if (more && peek() == 'U' && !operand.has(Operand::kDescriptor)) {
      operand.uniform = expect_uniform();
      operand.flags |= Operand::kAddsUniform;
      more = accept('+') || peek() == '-';
    }
    if (more) operand.value = take_integer();
    expect(']');
  }

  void scan_set(Operand& operand) {
    operand = imm(0);
    do {
      const std::uint32_t member = take_integer();
      if (member >= kScoreboards) fail(errors::kFieldOverflow, "there is no scoreboard {}; they are 0 to 5", member);
      operand.value |= 1U << member;
    } while (accept(','));
    expect('}');
  }

  bool at_number() {
    const std::string_view digits = rest_.substr(peek() == '-' || peek() == '+' ? 1 : 0);
    if (digits.empty()) return false;
    return is_digit(digits[0]) || digits == "INF" ||
           (digits.size() < rest_.size() && (digits.starts_with("INF") || digits.substr(1).starts_with("NAN")));
  }

  void scan_number(ScannedOperand& scanned) {
    scanned.operand = imm(0);
    scanned.text = take_while([](char c) { return is_dotted_letter(c) || c == '-' || c == '+'; });
    const std::size_t part = std::min(scanned.text.find(".H"), scanned.text.find(".B"));
    if (part != std::string_view::npos) {
      rest_ = {scanned.text.data() + part, rest_.end()};
      scanned.text = scanned.text.substr(0, part);
    }
    // The spelling of an infinity or a NaN ends with a space.
    if (rest_.starts_with(" .")) peek();
    scan_suffixes(scanned);
  }

  void scan_constant(ScannedOperand& scanned) {
    const std::uint32_t bank = take_integer();
    if (bank > 0x1f) fail(errors::kFieldOverflow, "there is no constant bank {:#x}; the last is 0x1f", bank);
    scanned.operand = cbank(bank, 0);
    expect(']'), expect('[');
    scan_sum(scanned);
  }

  // What follows "desc[": a cache policy, which is an operand of its own unless an address follows.
  void scan_described(ScannedOperand& scanned) {
    const int policy = expect_uniform();
    expect(']');
    scanned.operand = ureg(policy);
    if (!accept('[')) return;
    scanned.operand = address(0).with(Operand::kDescriptor).with(Operand::kShownDescriptor);
    scanned.operand.uniform = policy;
    scan_sum(scanned);
  }

  void scan_named(ScannedOperand& scanned) {
    const char* start = rest_.data();
    const std::string_view name = take_name();
    if (const std::optional<Operand> found = register_named(name)) {
      scanned.operand = *found;
    } else if (name == "c" && accept('[')) {
      scan_constant(scanned);
    } else if (name == "desc" && accept('[')) {
      scan_described(scanned);
    } else if (name == "gdesc" && accept('[')) {
      scanned.operand = numbered(OperandKind::kMatrixDescriptors, expect_uniform());
      expect(']');
      scan_modifiers();
    } else if ((name == "tmem" || name == "idesc") && accept('[')) {
      scanned.operand = address(0);
      scanned.text = name;
      scan_sum(scanned);
      scan_modifiers();
    } else if (name == "gsb0") {
      scanned.operand.kind = OperandKind::kGroupScoreboard;
    } else if (name == "PR" || name == "UPR") {
      scanned.operand.kind = OperandKind::kAllPredicates;
    } else {
      take_while([](char c) { return is_name_letter(c) || c == '.' || c == '$'; });
      scanned.text = {start, rest_.data()};
      if (scanned.text.empty()) expected("an operand");
      const std::optional<int> number = table::special_named(scanned.text);
      scanned.operand = number ? numbered(OperandKind::kSpecial, *number) : label(0);
      if (scanned.text == "Rpc.LO" || scanned.text == "Rpc.HI") {
        scanned.operand = numbered(OperandKind::kReturnAddress, scanned.text == "Rpc.HI" ? 1 : 0);
      }
    }
  }

  // The commonest operand: R or P, one or two digits or the blank's letter, and then a comma or the end.
  bool scan_if_plain(Operand& operand) {
    const std::string_view text = rest_;
    if (text.size() < 2 || (text[0] != 'R' && text[0] != 'P')) return false;
    const RegisterSpelling& spelling = kRegisterSpellings[text[0] == 'P'];
    const std::size_t size = text.size() > 2 && is_digit(text[1]) && is_digit(text[2]) ? 3 : 2;
    const int number = !is_digit(text[1]) ? spelling.count
                       : size == 3        ? text[1] * 10 + text[2] - '0' * 11
                                          : text[1] - '0';
    if ((number >= spelling.count && text[1] != spelling.blank) || (size < text.size() && text[size] != ','))
      return false;
    operand = numbered(spelling.kind, number);
    rest_.remove_prefix(size);
    return true;
  }

  void scan_operand(ScannedOperand& scanned) {
    peek();
    if (scan_if_plain(scanned.operand)) return;
    if (at_number()) {
      scan_number(scanned);
    } else if (accept('[')) {
      scanned.operand = address(0);
      scan_sum(scanned);
    } else if (accept('{')) {
      scan_set(scanned.operand);
    } else if (accept('`')) {
      expect('(');
      scanned.operand = label(0);
      scanned.text = take_while([](char c) { return c != ')'; });
      if (scanned.text.empty()) expected("a label");
      expect(')');
    } else {
      scan_marked(scanned);
    }
  }

  void scan_marked(ScannedOperand& scanned) {
    const char mark = peek();
    if ((mark == '-' || mark == '~' || mark == '!') && accept(mark)) scanned.negation = mark;
    const bool absolute = accept('|');
    peek();
    scan_named(scanned);
    scan_suffixes(scanned);
    if (absolute) {
      expect('|');
      scan_suffixes(scanned);
      scanned.operand.flags |= Operand::kAbsolute;
    }
    if (scanned.negation != 0) scanned.operand.flags |= Operand::kNegate;
  }

  std::string_view rest_;
  Scanned& scanned_;
};

}  // namespace

Scanned scan(std::string_view text) {
  Scanned scanned;
  Scanner{text, scanned}.run();
  return scanned;
}

std::uint64_t read_long_integer(std::string_view text, int bits) {
  std::string_view digits = text;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  std::uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const std::from_chars_result read = std::from_chars(digits.data(), end, value, hexadecimal ? 16 : 10);
  if (read.ec == std::errc::invalid_argument || read.ptr != end) {
    fail(errors::kInstructionSyntax, "expected an integer, such as 16 or 0x10, but found '{}'", text);
  }
  if (read.ec != std::errc{} || value > (negative ? std::uint64_t{1} << (bits - 1) : ~std::uint64_t{0} >> (64 - bits)))
    fail(errors::kFieldOverflow, "{} does not fit in {} bits", text, bits);
  return negative ? 0U - value : value;
}

}  // namespace warpsmith::sass
