#include "sass/listing/scope.h"

#include "core/fail.h"
#include "sass/listing/errors.h"

namespace warpsmith::sass::listing {

void Scope::define_label(std::string_view name, std::uint32_t offset) {
  if (!labels_.emplace(name, offset).second) {
    fail(errors::kListingName, "the label '{}' is already defined in this function", excerpt(name));
  }
}

void Scope::use_label(std::string_view name, std::function<void(std::uint32_t)> apply) {
  if (!in_function_) {
    fail(errors::kListingName, "'{}' is not a number, and labels can be used only within a kernel", excerpt(name));
  }
  label_uses_.push_back({name, line_, std::move(apply)});
}

void Scope::end_function() {
  const std::uint32_t resume = line_;
  for (const Use& use : label_uses_) {
    line_ = use.line;
    const auto found = labels_.find(use.name);
    if (found == labels_.end()) {
      fail(errors::kListingName, "the label '{0}' is not defined in this function; write '{0}:' before its instruction",
           excerpt(use.name));
    }
    use.apply(found->second);
  }
  line_ = resume;
  labels_ = {};
  label_uses_.clear();
  in_function_ = false;
}

void Scope::define_symbol(std::string_view name) {
  if (!symbols_.insert(name).second) fail(errors::kListingName, "'{}' is already defined", excerpt(name));
}

void Scope::end_module() {
  for (const Use& use : symbol_uses_) {
    if (symbols_.contains(use.name) || externs_.contains(use.name)) continue;
    line_ = use.line;
    fail(errors::kListingName, "'{0}' is not defined; if the driver supplies it, write '.extern {0}'",
         excerpt(use.name));
  }
  symbols_ = {};
  externs_ = {};
  symbol_uses_.clear();
}

void Scope::add_relocation(Tokens& tokens, std::uint32_t offset, std::uint32_t type,
                           const std::function<std::vector<Relocation>&()>& list) {
  const std::string_view symbol = tokens.name("a symbol");
  use_symbol(symbol);
  const Value addend = tokens.addend();
  const std::size_t index = list().size();
  list().push_back({offset, type, std::string{symbol}, addend.number});
  if (!addend.label.empty()) use_label(addend.label, [list, index](std::uint32_t at) { list()[index].addend = at; });
}

}  // namespace warpsmith::sass::listing
