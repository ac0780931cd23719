#include "sass/listing/function_parser.h"

#include <algorithm>

#include "core/fail.h"
#include "sass/cubin/records.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"
#include "sass/listing/control_text.h"
#include "sass/listing/conventions.h"
#include "sass/listing/errors.h"

namespace warpsmith::sass::listing {
namespace {

constexpr std::uint32_t kMostParameterBytes = 32764;

Dim3 parse_block_shape(Tokens& tokens) {
  Dim3 shape;
  for (std::uint32_t* length : {&shape.x, &shape.y, &shape.z}) {
    *length = tokens.number("a count of threads", UINT32_MAX);
    if (tokens.done()) break;
  }
  return shape;
}

std::uint8_t parse_attribute(Tokens& tokens) {
  const Value given = tokens.value("an attribute", 0xff);
  const std::optional<std::uint8_t> attribute = given.label.empty() ? given.number : attribute_named(given.label);
  if (!attribute) {
    fail(errors::kListingSyntax, "'{}' is not a known attribute; give its number", excerpt(given.label));
  }
  if (is_derived_attribute(*attribute)) {
    fail(errors::kListingSyntax, "attribute {:#x} is derived from the code and directives; remove the line",
         *attribute);
  }
  return *attribute;
}

Record::Format parse_record_format(Tokens& tokens) {
  for (std::size_t i = 0; i < kRecordFormats.size(); ++i) {
    if (tokens.accept(kRecordFormats[i])) return static_cast<Record::Format>(i + 1);
  }
  fail(errors::kListingSyntax, "expected the record's format, one of {}", join(kRecordFormats));
}

// The label of "MOV R4, label@srel", if there is one.
std::string_view offset_label(std::string_view text) {
  const std::size_t end = text.find(kOffsetSuffix, 1);
  if (end == std::string_view::npos) return {};
  std::size_t start = end;
  while (start > 0 && is_name_character(text[start - 1])) --start;
  return text.substr(start, end - start);
}

}  // namespace

Record parse_record_head(std::uint8_t attribute, Tokens& tokens) {
  using enum Record::Format;
  Record record{attribute, parse_record_format(tokens)};
  if (record.format == kByte || record.format == kHalf) {
    record.values.push_back(tokens.number("the record's value", record.format == kByte ? 0xff : 0xffff));
  }
  return record;
}

void FunctionParser::parse_directive(std::string_view directive, Tokens& tokens) {
  Kernel& kernel = function_.body;
  if (directive == ".param") {
    parse_parameter(tokens);
  } else if (directive == ".param_base") {
    kernel.parameter_base = tokens.number("an offset in bank 0", 0xffff);
  } else if (directive == ".shared") {
    kernel.shared_bytes = tokens.number("a count of shared bytes", kernel.target->max_shared_bytes);
    function_.shared_alignment = tokens.alignment(kernel.shared_bytes == 0 ? 16 : 0);
  } else if (directive == ".local") {
    kernel.local_bytes = tokens.number("a count of local bytes", UINT32_MAX - 1);
    function_.unbounded_stack = tokens.accept("unbounded");
  } else if (directive == ".max_threads") {
    kernel.max_block = parse_block_shape(tokens);
  } else if (directive == ".required_threads") {
    kernel.required_block = parse_block_shape(tokens);
  } else if (directive == ".min_registers") {
    kernel.registers = static_cast<int>(tokens.number("a count of registers", kMaxRegisters));
  } else if (directive == ".max_barriers") {
    max_barriers_ = static_cast<int>(tokens.number("a count of barriers", kMaxBarriers));
  } else if (directive == ".min_barriers") {
    kernel.barriers = static_cast<int>(tokens.number("a count of barriers", kMaxBarriers));
  } else if (directive == ".calls") {
    while (!tokens.done()) {
      const std::string_view callee = tokens.name("a function's name");
      scope_.use_symbol(callee);
      function_.calls.emplace_back(callee);
    }
  } else if (directive == ".info") {
    parse_record(tokens);
  } else if (directive == ".subroutine") {
    parse_subroutine(tokens);
  } else {
    WS_UNREACHABLE();
  }
}

void FunctionParser::parse_parameter(Tokens& tokens) {
  std::vector<Parameter>& parameters = function_.body.parameters;
  const std::uint32_t size = tokens.number("a parameter's size", kMostParameterBytes);
  const std::uint32_t offset = tokens.accept("at") ? tokens.number("a parameter's offset", kMostParameterBytes)
                                                   : natural_offset(parameters, size);
  if (size == 0 || offset + size > kMostParameterBytes) {
    fail(errors::kListingRange, "a parameter of {} bytes at {} is empty, or ends past the {} bytes allowed", size,
         offset, kMostParameterBytes);
  }
  parameters.push_back({offset, size});
}

void FunctionParser::parse_record(Tokens& tokens) {
  const std::size_t index = function_.records.size();
  Record& record = function_.records.emplace_back(parse_record_head(parse_attribute(tokens), tokens));
  while (record.format == Record::Format::kWords && !tokens.done()) {
    const Value value = tokens.value("a word", UINT32_MAX);
    const std::size_t position = record.values.size();
    record.values.push_back(value.number);
    if (value.label.empty()) continue;
    scope_.use_label(value.label,
                     [this, index, position](std::uint32_t at) { function_.records[index].values[position] = at; });
  }
}

void FunctionParser::parse_subroutine(Tokens& tokens) {
  const std::string_view name = tokens.name("a subroutine's name");
  if (next_offset() == 0)
    fail(errors::kListingSyntax, "a subroutine must come after the function's own first instruction");
  define_label(name);
  scope_.define_symbol(name);
  function_.subroutines.push_back({.name = std::string{name}, .offset = next_offset()});
}

void FunctionParser::parse_note(Tokens tokens) {
  if (tokens.accept(kTargetsNote)) {
    std::vector<IndirectBranch>& branches = function_.body.indirect_branches;
    const std::size_t index = branches.size();
    branches.push_back({.offset = next_offset()});
    while (!tokens.done()) {
      scope_.use_label(tokens.name("a label"),
                       [&branches, index](std::uint32_t at) { branches[index].targets.push_back(at); });
    }
  } else if (tokens.accept(kRelocationNote)) {
    const std::uint32_t type = tokens.number("a relocation's type", UINT32_MAX);
    scope_.add_relocation(tokens, next_offset(), type,
                          [this]() -> std::vector<Relocation>& { return function_.relocations; });
  } else if (tokens.accept(kLabelNote)) {
    define_label(tokens.name("a label"));
  } else if (tokens.accept(kReturnNote)) {
    scope_.define_label(tokens.name("a label"), next_offset() + kWordBytes);
  } else {
    fail(errors::kListingSyntax, "a note must begin with {}, {}, {} or {}", kTargetsNote, kRelocationNote, kLabelNote,
         kReturnNote);
  }
  tokens.finish();
}

// Gives the text before the notes.
std::string_view FunctionParser::take_notes(std::string_view text) {
  if (!text.ends_with(kNoteClose)) return text;
  const std::size_t first = std::min(text.find(kNoteOpen), text.size());
  for (std::string_view notes = text.substr(first); !notes.empty();) {
    const std::size_t close = notes.find(kNoteClose, kNoteOpen.size());
    if (!notes.starts_with(kNoteOpen) || close == std::string_view::npos) {
      fail(errors::kListingSyntax, "expected a note in {} and {}, but found '{}'", kNoteOpen, kNoteClose,
           excerpt(notes));
    }
    parse_note(Tokens{notes.substr(kNoteOpen.size(), close - kNoteOpen.size())});
    notes = trimmed(notes.substr(close + kNoteClose.size()));
  }
  return text.substr(0, first);
}

Word FunctionParser::encode_instruction(std::string_view text) {
  const Target& target = *function_.body.target;
  const std::uint32_t offset = next_offset();
  // An open code starts as the closing padding's, which is then recognised, and is left as it is.
  Control control = text.starts_with('[') ? take_control(text) : Control{.stall = 0};
  text = trimmed(text);

  const std::string_view loaded = offset_label(text);
  std::string with_number;
  if (!loaded.empty()) {
    with_number = text;
    with_number.replace(loaded.data() - text.data(), loaded.size() + kOffsetSuffix.size(), "0x0");
  }
  Parsed parsed = parse(target, loaded.empty() ? text : with_number, offset);
  Instruction& instruction = parsed.instruction;
  control.reuse = instruction.control.reuse;
  instruction.control = control;
  used_.registers = std::max(used_.registers, parsed.registers);
  if (instruction.opcode == Opcode::kBAR || registers_granted(instruction) != 0) used_.add(target, instruction);

  if (instruction.find(OperandKind::kLabel) != nullptr && parsed.label.empty()) lines_.is_movable = false;
  returns_ = returns_ || (instruction.opcode == Opcode::kRET && !instruction.has(Mod::kABS));
  loads_label_ = loads_label_ || !loaded.empty() || instruction.opcode == Opcode::kLEPC;

  const OperandKind kind = loaded.empty() ? OperandKind::kLabel : OperandKind::kImmediate;
  if (!loaded.empty() && moved_immediate(instruction) != 0U) {
    fail(errors::kListingSyntax, "a label with {} can only be the source of a MOV or a UMOV", kOffsetSuffix);
  }
  if (const std::string_view label = loaded.empty() ? parsed.label : loaded; !label.empty()) {
    scope_.use_label(label, [this, instruction, kind, offset](std::uint32_t at) mutable {
      instruction.find(kind)->value = kind == OperandKind::kLabel ? at - (offset + kWordBytes) : at;
      function_.body.code[offset / kWordBytes] = encode(*function_.body.target, instruction);
    });
  }
  set_control(parsed.word, control);
  return parsed.word;
}

void FunctionParser::parse_instruction(std::string_view line) {
  if (const std::size_t semicolon = line.find(';'); semicolon != std::string_view::npos) {
    if (semicolon + 1 != line.size()) {
      fail(errors::kListingSyntax, "'{}' follows the semicolon; put each instruction on its own line",
           excerpt(trimmed(line.substr(semicolon + 1))));
    }
    line = trimmed(line.substr(0, semicolon));
  }
  line = take_notes(line);
  Word word;
  if (Tokens tokens{line}; line.starts_with('.') && tokens.accept(".raw")) {
    word = {tokens.number("the low 64 bits", UINT64_MAX), tokens.number("the high 64 bits", UINT64_MAX)};
    tokens.finish();
    const Target& target = *function_.body.target;
    if (const std::optional<Instruction> known = decode(target, word)) used_.add(target, *known);
    lines_.is_movable = false;
  } else {
    word = encode_instruction(line);
  }
  if (used_.registers > kMaxRegisters) {
    fail(errors::kListingRange, "the instruction reaches R{}, but R{} is the last that the hardware leaves to a kernel",
         used_.registers - kReservedRegisters - 1, kMaxRegisters - kReservedRegisters - 1);
  }
  function_.body.code.push_back(word);
  lines_.numbers.push_back(scope_.line());
  lines_.open.push_back(!line.starts_with('[') && !line.starts_with('.'));
}

void FunctionParser::finish() {
  Kernel& kernel = function_.body;
  scope_.end_function();
  pad(*kernel.target, kernel.code);
  lines_.numbers.resize(kernel.code.size(), lines_.numbers.back());
  lines_.open.resize(kernel.code.size());
  if (returns_ && !loads_label_) lines_.is_movable = false;  // Its return addresses are numbers.
  kernel.registers = kernel.registers == 0 ? used_.registers : std::max(kernel.registers, used_.registers_to_declare());
  kernel.barriers = std::max(kernel.barriers, std::min(used_.barriers, max_barriers_));
  std::vector<Symbol>& subroutines = function_.subroutines;
  for (std::size_t i = 0; i < subroutines.size(); ++i) {
    subroutines[i].size =
        (i + 1 < subroutines.size() ? subroutines[i + 1].offset : next_offset()) - subroutines[i].offset;
  }
}

}  // namespace warpsmith::sass::listing
