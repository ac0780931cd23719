#include "sass/listing/parser.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include "core/fail.h"
#include "core/text.h"
#include "sass/listing/data_parser.h"
#include "sass/listing/errors.h"
#include "sass/listing/function_parser.h"
#include "sass/listing/listing.h"

namespace warpsmith::sass::listing {
namespace {

// clang-format off
constexpr auto kDirectives = std::to_array<std::string_view>({
    ".target", ".extern", ".global", ".bank", ".kernel", ".function", ".param", ".param_base", ".shared", ".local",
    ".calls", ".max_threads", ".info", ".required_threads", ".min_registers", ".min_barriers", ".raw", ".words",
    ".generic_address", ".subroutine", ".bytes", ".zeros", ".address", ".symbol", ".relocation", ".compat",
    ".reserved_shared", ".max_barriers"});
// clang-format on

// A kernel's counts must cover the functions that it calls, which have no launch of their own.
void count_in_callees(Module& module) {
  std::unordered_map<std::string_view, const Function*> by_name;
  for (const Function& function : module.functions) by_name.emplace(function.body.name, &function);
  for (Function& kernel : module.functions) {
    if (!kernel.is_kernel || kernel.calls.empty()) continue;
    std::unordered_set<const Function*> seen;
    for (std::vector<const Function*> pending{&kernel}; !pending.empty();) {
      const Function& reached = *pending.back();
      pending.pop_back();
      kernel.body.registers = std::max(kernel.body.registers, reached.body.registers);
      kernel.body.barriers = std::max(kernel.body.barriers, reached.body.barriers);
      for (const std::string& name : reached.calls) {
        const auto callee = by_name.find(name);
        if (callee == by_name.end() || callee->second->is_kernel) continue;
        if (seen.insert(callee->second).second) pending.push_back(callee->second);
      }
    }
  }
}

Record parse_compatibility(Tokens& tokens) {
  Record record = parse_record_head(tokens.number("an attribute", 0xff), tokens);
  while (record.format == Record::Format::kWords && !tokens.done())
    record.values.push_back(tokens.number("a word", UINT32_MAX));
  return record;
}

Symbol parse_reserved_shared(Tokens& tokens, const Target& target) {
  Symbol part{std::string{tokens.name("a name")}};
  part.offset = tokens.number("an offset in the reserved shared memory", target.shared_base);
  part.size = tokens.number("a count of reserved bytes", target.shared_base - part.offset);
  return part;
}

class ListingParser {
 public:
  ListingParser(std::string text, const NopsByLine& nops) : text_{std::move(text)}, nops_{nops} {}

  std::uint32_t line() const { return line_; }

  std::vector<ParsedModule> parse() {
    if (const std::size_t open = blank_out_comments(text_); open != std::string::npos) {
      line_ = 1 + std::count(text_.data(), text_.data() + open, '\n');
      fail(errors::kListingSyntax, "this comment is never closed with */");
    }
    for (std::string_view rest = text_; !rest.empty();) {
      const std::size_t end = std::min(rest.find('\n'), rest.size());
      ++line_;
      if (const std::string_view line = trimmed(rest.substr(0, end)); !line.empty()) parse_line(line);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    line_ = std::max(line_, 1U);
    if (!has_format_) parse_format("");
    if (modules_.empty()) fail(errors::kListingSyntax, "the listing has no .target line, such as '.target sm_86'");
    end_module();
    return std::move(modules_);
  }

 private:
  void parse_format(std::string_view line) {
    Tokens tokens{line};
    if (!tokens.accept(".format")) {
      fail(errors::kListingFormat, "a listing begins with '.format {}', but this has {}; 'warpsmith disasm' makes one",
           kListingVersion, line.empty() ? "nothing" : strf("'{}'", excerpt(line)));
    }
    const std::uint64_t version = tokens.number("the format's version", UINT32_MAX);
    if (version != kListingVersion) {
      fail(errors::kListingFormat, "the listing has format {}, but this release reads format {}", version,
           kListingVersion);
    }
    tokens.finish();
    has_format_ = true;
  }

  void parse_line(std::string_view line) {
    if (!has_format_) return parse_format(line);
    while (!line.empty()) {
      if (line[0] == '[') return parse_instruction(line);
      const std::string_view first{line.begin(), std::find_if_not(line.begin(), line.end(), is_name_character)};
      const std::string_view rest = line.substr(first.size());
      if (rest.starts_with(':') && is_symbol_name(first)) {
        code("a label").define_label(first);
        line = trimmed(rest.substr(1));
      } else if (first.starts_with('.') && first != ".raw") {
        Tokens tokens{rest};
        parse_directive(first, tokens);
        return tokens.finish();
      } else if (!function_) {
        fail(errors::kListingSyntax,
             "'{}' is no directive, and an instruction must come after a .kernel or .function line", excerpt(line));
      } else {
        return parse_instruction(line);
      }
    }
  }

  void parse_instruction(std::string_view line) {
    FunctionParser& function = code("an instruction");
    if (const auto wanted = nops_.find(line_); wanted != nops_.end()) {
      for (int i = 0; i < wanted->second; ++i) function.parse_instruction("NOP");
    }
    function.parse_instruction(line);
  }

  FunctionParser& code(std::string_view what) {
    if (!function_) fail(errors::kListingSyntax, "{} must come after a .kernel or .function line", what);
    if (data_.is_open()) data_.close();
    return *function_;
  }

  void parse_directive(std::string_view directive, Tokens& tokens) {
    if (data_.parse(directive, tokens)) return;
    data_.close();
    if (directive == ".target") return begin_module(tokens.name("a target"));
    if (std::find(kDirectives.begin(), kDirectives.end(), directive) == kDirectives.end()) {
      const std::string shown = excerpt(directive);
      fail(errors::kListingSyntax, "'{}' is not a directive here{}", shown, suggestion(shown, kDirectives));
    }
    if (modules_.empty()) fail(errors::kListingSyntax, "{} must come after a line such as '.target sm_86'", directive);
    Module& module = modules_.back().module;
    if (directive == ".kernel" || directive == ".function") {
      begin_function(tokens.name("a name"), directive == ".kernel");
    } else if (directive == ".extern") {
      scope_.declare_extern(tokens.name("a symbol"));
    } else if (directive == ".compat") {
      module.compatibility.push_back(parse_compatibility(tokens));
    } else if (directive == ".reserved_shared") {
      module.reserved_shared.push_back(parse_reserved_shared(tokens, *module.target));
    } else if (directive == ".global") {
      data_.open_variable(tokens, module.variables);
    } else if (directive == ".bank") {
      data_.open_bank(tokens, function_ ? module.functions.back().banks : module.banks);
    } else {
      code(directive).parse_directive(directive, tokens);
    }
  }

  void begin_module(std::string_view name) {
    end_module();
    modules_.push_back({.module = {.target = &target_named(name), .variant = variant_named(name)}, .line = line_});
  }

  void end_module() {
    if (modules_.empty()) return;
    end_function();
    scope_.end_module();
    count_in_callees(modules_.back().module);
  }

  void begin_function(std::string_view name, bool is_kernel) {
    end_function();
    ParsedModule& parsed = modules_.back();
    const Target* target = parsed.module.target;
    parsed.module.functions.push_back(
        {.body = {.name = std::string{name}, .target = target, .parameter_base = target->parameter_base},
         .is_kernel = is_kernel});
    function_line_ = line_;
    scope_.define_symbol(name);
    scope_.begin_function();
    function_.emplace(scope_, parsed.module.functions.back(), parsed.lines.emplace_back()).define_label(name);
  }

  void end_function() {
    data_.close();
    if (!function_) return;
    if (const Kernel& body = modules_.back().module.functions.back().body; body.code.empty()) {
      line_ = function_line_;
      fail(errors::kListingSyntax, "'{}' has no instructions; it needs at least an EXIT", excerpt(body.name));
    }
    function_->finish();
    function_.reset();
  }

  std::string text_;  // Without its comments.
  const NopsByLine& nops_;
  std::uint32_t line_ = 0;
  std::uint32_t function_line_ = 0;
  bool has_format_ = false;
  std::vector<ParsedModule> modules_;
  Scope scope_{line_};
  DataParser data_{scope_};
  std::optional<FunctionParser> function_;
};

}  // namespace

std::vector<ParsedModule> parse_listing(std::string_view text, std::string_view source_name, const NopsByLine& nops) {
  ListingParser parser{decode_text(text, source_name), nops};
  try {
    return parser.parse();
  } catch (const Error& error) {
    throw error.at(strf("{}:{}", source_name, parser.line()));
  }
}

}  // namespace warpsmith::sass::listing
