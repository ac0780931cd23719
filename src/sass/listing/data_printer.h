// The contents of a bank or a variable, as directives.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sass/cubin/module.h"
#include "sass/listing/labels.h"

namespace warpsmith::sass::listing {

// The function that some data or code belongs to. Data of the module has none.
struct Owner {
  std::string_view name;
  const Labels* labels = nullptr;
};

// "symbol", "symbol+0x4", or "function+label".
std::string symbol_and_addend(const Relocation& relocation, const Owner& owner);

// `code_offsets` says which 32-bit words to write as labels.
void append_bank(std::string& text, const Bank& bank, const Owner& owner = {},
                 const std::vector<bool>& code_offsets = {});
void append_variable(std::string& text, const Variable& variable);

}  // namespace warpsmith::sass::listing
