// What the parts of the parser share while they read one module: the line being read, and the names seen so far.
// Names are views of the listing's text.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sass/cubin/module.h"
#include "sass/listing/tokens.h"

namespace warpsmith::sass::listing {

class Scope {
 public:
  // `line` is the parser's own count. A late error moves it to the line at fault before it throws.
  explicit Scope(std::uint32_t& line) : line_(line) {}

  std::uint32_t line() const { return line_; }

  // Labels belong to one function. A use is given the label's offset when that function ends.
  void begin_function() { in_function_ = true; }
  void define_label(std::string_view name, std::uint32_t offset);
  void use_label(std::string_view name, std::function<void(std::uint32_t)> apply);
  void end_function();

  // Symbols belong to the module.
  void define_symbol(std::string_view name);
  void declare_extern(std::string_view name) { externs_.insert(name); }
  void use_symbol(std::string_view name) { symbol_uses_.push_back({name, line_}); }
  void end_module();

  // Reads "symbol+addend", and appends the relocation to the list that `list` gives, now and later.
  void add_relocation(Tokens& tokens, std::uint32_t offset, std::uint32_t type,
                      const std::function<std::vector<Relocation>&()>& list);

 private:
  struct Use {
    std::string_view name;
    std::uint32_t line = 0;
    std::function<void(std::uint32_t)> apply;
  };

  std::uint32_t& line_;
  bool in_function_ = false;
  std::unordered_map<std::string_view, std::uint32_t> labels_;
  std::vector<Use> label_uses_;
  std::unordered_set<std::string_view> symbols_;
  std::unordered_set<std::string_view> externs_;
  std::vector<Use> symbol_uses_;
};

}  // namespace warpsmith::sass::listing
