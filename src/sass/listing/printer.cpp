// Modules to text.
#include <algorithm>
#include <map>
#include <set>

#include "core/format.h"
#include "sass/cubin/records.h"
#include "sass/isa/demangle.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "sass/listing/control_text.h"
#include "sass/listing/conventions.h"
#include "sass/listing/data_printer.h"
#include "sass/listing/labels.h"
#include "sass/listing/listing.h"

namespace warpsmith::sass {
namespace listing {
namespace {

constexpr std::size_t kTypicalLineLength = 80;

std::vector<std::optional<Instruction>> decode_all(const Kernel& kernel) {
  std::vector<std::optional<Instruction>> code;
  code.reserve(kernel.code.size());
  for (const Word word : kernel.code) code.push_back(decode(*kernel.target, word));
  return code;
}

// "  /*01f0*/ "
void append_offset_comment(std::string& text, std::uint32_t offset) {
  std::array<char, 16> comment{' ', ' ', '/', '*'};
  char* end = comment.data() + 4;
  int digits = 4;
  while (digits < 8 && offset >> (4 * digits) != 0) ++digits;
  while (digits-- > 0) *end++ = "0123456789abcdef"[offset >> (4 * digits) & 0xf];
  end = std::copy_n("*/ ", 3, end);
  text.append(comment.data(), end - comment.data());
}

class FunctionPrinter {
 public:
  FunctionPrinter(std::string& text, const Function& function, SourceReader& sources)
      : text_(text),
        function_(function),
        kernel_(function.body),
        code_(decode_all(kernel_)),
        labels_(function, code_),
        owner_{kernel_.name, &labels_},
        headings_(kernel_.source, sources) {}

  // Gives the number of raw words.
  std::size_t print() {
    const std::size_t raw_words = std::count(code_.begin(), code_.end(), std::nullopt);
    text_ += strf("\n{} {}\n", function_.is_kernel ? ".kernel" : ".function", kernel_.name);
    if (const std::string name = demangle(kernel_.name); name != kernel_.name) text_ += strf("// {}\n", name);
    print_parameters();
    print_memory();
    print_counts(raw_words);
    if (!function_.calls.empty()) text_ += strf(".calls {}\n", join(function_.calls, " "));
    for (const Record& record : function_.records) print_record(record);
    for (std::size_t i = 0; i < function_.banks.size(); ++i) {
      append_bank(text_, function_.banks[i], owner_, labels_.offsets_in_bank(i));
    }
    text_ += '\n';
    print_code();
    return raw_words;
  }

 private:
  void print_parameters() {
    if (kernel_.parameter_base != kernel_.target->parameter_base) {
      text_ += strf(".param_base {:#x}\n", kernel_.parameter_base);
    }
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const auto [offset, size] = kernel_.parameters[i];
      const bool is_natural = offset == natural_offset(std::span{kernel_.parameters}.first(i), size);
      text_ += strf(".param {}{}  // c[0x0][{:#x}]\n", size, is_natural ? "" : strf(" at {}", offset),
                    kernel_.parameter_base + offset);
    }
    const auto print_shape = [&](std::string_view directive, const std::optional<Dim3>& shape) {
      if (shape) text_ += strf("{} {} {} {}\n", directive, shape->x, shape->y, shape->z);
    };
    print_shape(".max_threads", kernel_.max_block);
    print_shape(".required_threads", kernel_.required_block);
  }

  void print_memory() {
    if (function_.shared_alignment != 0) {
      text_ += strf(".shared {} align {}\n", kernel_.shared_bytes, function_.shared_alignment);
    } else if (kernel_.shared_bytes != 0) {
      text_ += strf(".shared {}\n", kernel_.shared_bytes);
    }
    if (kernel_.local_bytes != 0 || function_.unbounded_stack) {
      text_ += strf(".local {}{}\n", kernel_.local_bytes, function_.unbounded_stack ? " unbounded" : "");
    }
  }

  // The assembler counts for itself, so only what the code does not account for is stated.
  void print_counts(std::size_t raw_words) {
    Resources used;
    for (const auto& instruction : code_) {
      if (instruction) used.add(*kernel_.target, *instruction);
    }
    if (kernel_.registers > used.registers_to_declare()) text_ += strf(".min_registers {}\n", kernel_.registers);
    if (kernel_.barriers > used.barriers) text_ += strf(".min_barriers {}\n", kernel_.barriers);
    // A barrier whose number is in a register could be any, but the compiler knew which.
    if (kernel_.barriers < used.barriers && used.barriers == kMaxBarriers) {
      text_ += strf(".max_barriers {}\n", kernel_.barriers);
    }
    text_ += strf("// instructions: {}, raw words: {}, registers: {}, barriers: {}\n", code_.size(), raw_words,
                  kernel_.registers, kernel_.barriers);
  }

  void print_record(const Record& record) {
    const std::string_view name = attribute_name(record.attribute);
    text_ += strf(".info {} {}", name.empty() ? strf("{:#x}", record.attribute) : std::string{name},
                  kRecordFormats[static_cast<int>(record.format) - 1]);
    for (std::size_t i = 0; i < record.values.size(); ++i) {
      const bool is_offset = record.format == Record::Format::kWords && holds_code_offset(record.attribute, i);
      const std::string_view label = is_offset ? labels_.at(record.values[i], Anchor::kInstruction) : "";
      text_ += label.empty() ? strf(" {:#x}", record.values[i]) : strf(" {}", label);
    }
    text_ += '\n';
  }

  std::map<std::uint32_t, std::string> notes_by_offset() const {
    std::map<std::uint32_t, std::string> notes;
    const auto note = [&](std::uint32_t offset, std::string_view kind, std::string_view text) {
      notes[offset] += strf(" {}{} {}{}", kNoteOpen, kind, text, kNoteClose);
    };
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const std::string_view own = labels_.defined(i, Anchor::kInstruction);
      const std::string_view after = labels_.defined(i + 1, Anchor::kCall);
      if (!own.empty()) note(i * kWordBytes, kLabelNote, own);
      if (!after.empty()) note(i * kWordBytes, kReturnNote, after);
    }
    for (const IndirectBranch& branch : kernel_.indirect_branches) {
      note(branch.offset, kTargetsNote, join(branch.targets, ",", [&](std::uint32_t at) { return labels_.at(at); }));
    }
    for (const Relocation& relocation : function_.relocations) {
      note(relocation.offset, kRelocationNote,
           strf("{:#x} {}", relocation.type, symbol_and_addend(relocation, owner_)));
    }
    return notes;
  }

  void print_code() {
    const std::map<std::uint32_t, std::string> notes = notes_by_offset();
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const std::uint32_t offset = i * kWordBytes;
      print_label(i);
      if (const std::string heading = headings_.at(offset); !heading.empty()) text_ += strf("  // {}\n", heading);
      append_offset_comment(text_, offset);
      if (code_[i]) {
        print_instruction(*code_[i], i);
      } else {
        text_ += strf(".raw {:#018x}, {:#018x}", kernel_.code[i].low, kernel_.code[i].high);
      }
      if (const auto note = notes.find(offset); note != notes.end()) text_ += note->second;
      text_ += " ;\n";
    }
    print_label(code_.size());
  }

  void print_label(std::size_t index) {
    const std::string_view label = labels_.defined(index, Anchor::kLine);
    if (index == 0 || label.empty()) return;
    if (labels_.starts_subroutine(index)) {
      text_.append(".subroutine ").append(label).append("\n");
    } else {
      text_.append(label).append(":\n");
    }
  }

  void print_instruction(const Instruction& instruction, std::size_t index) {
    append_control(text_, instruction.control);
    text_ += ' ';
    const std::optional<std::int64_t> target = branch_target(instruction, index);
    const std::size_t start = text_.size();
    print_to(text_, *kernel_.target, instruction,
             {.address = static_cast<std::uint32_t>(index * kWordBytes),
              .label = target ? labels_.at(*target, anchor_of_target(instruction)) : "",
              .hidden_fields = true});
    const std::optional<Anchor> anchor = labels_.loads_offset(index);
    if (!anchor) return;
    const std::uint32_t offset = instruction.source(0).value;
    const std::string number = strf("{:#x}", offset);
    if (const std::size_t at = text_.find(number, start); at != std::string::npos) {
      text_.replace(at, number.size(), strf("{}{}", labels_.at(offset, *anchor), kOffsetSuffix));
    }
  }

  std::string& text_;
  const Function& function_;
  const Kernel& kernel_;
  const std::vector<std::optional<Instruction>> code_;
  const Labels labels_;
  const Owner owner_;
  SourceHeadings headings_;
};

std::set<std::string_view> undefined_names(const Module& module) {
  std::set<std::string_view> names;
  const auto add = [&](const std::vector<Relocation>& relocations) {
    for (const Relocation& relocation : relocations) names.insert(relocation.symbol);
  };
  for (const Bank& bank : module.banks) add(bank.relocations);
  for (const Variable& variable : module.variables) add(variable.relocations);
  for (const Function& function : module.functions) {
    names.insert(function.calls.begin(), function.calls.end());
    add(function.relocations);
    for (const Bank& bank : function.banks) add(bank.relocations);
  }
  for_each_defined_name(module, [&](std::string_view name) { names.erase(name); });
  return names;
}

void append_module_data(std::string& text, const Module& module) {
  text += strf(".target {}\n", name_of(*module.target, module.variant));
  for (const Record& record : module.compatibility) {
    text += strf(".compat {:#x} {}", record.attribute, kRecordFormats[static_cast<int>(record.format) - 1]);
    for (const std::uint32_t value : record.values) text += strf(" {:#x}", value);
    text += '\n';
  }
  for (const Symbol& part : module.reserved_shared)
    text += strf(".reserved_shared {} {} {}\n", part.name, part.offset, part.size);
  for (const std::string_view name : undefined_names(module)) text += strf(".extern {}\n", name);
  for (const Variable& variable : module.variables) append_variable(text, variable);
  for (const Bank& bank : module.banks) append_bank(text, bank);
}

}  // namespace
}  // namespace listing

std::string disassemble(std::span<const Module> modules) {
  std::size_t instructions = 0;
  for (const Module& module : modules) {
    for (const Function& function : module.functions) instructions += function.body.code.size();
  }
  std::string text = strf(".format {}\n", kListingVersion);
  text.reserve(instructions * listing::kTypicalLineLength);
  std::size_t raw_words = 0;
  SourceReader sources;
  for (const Module& module : modules) {
    if (&module != modules.data()) text += '\n';
    listing::append_module_data(text, module);
    for (const Function& function : module.functions)
      raw_words += listing::FunctionPrinter{text, function, sources}.print();
  }
  text += strf("\n// In all: {} instructions, {} raw words.\n", instructions, raw_words);
  return text;
}

std::string disassemble(std::span<const Kernel> kernels) {
  if (kernels.empty()) return disassemble(std::span<const Module>{});
  const Module module = module_of(kernels);
  return disassemble(std::span{&module, 1});
}

std::string disassemble(const Kernel& kernel) { return disassemble(std::span{&kernel, 1}); }

std::vector<Module> select_kernel(std::vector<Module> modules, std::string_view name) {
  const std::string mangled = resolve_kernel_name(modules, name);
  for (Module& module : modules) {
    std::erase_if(module.functions, [&](const Function& f) { return f.is_kernel && f.body.name != mangled; });
  }
  std::erase_if(modules, [](const Module& module) {
    return std::none_of(module.functions.begin(), module.functions.end(),
                        [](const Function& f) { return f.is_kernel; });
  });
  return modules;
}

}  // namespace warpsmith::sass
