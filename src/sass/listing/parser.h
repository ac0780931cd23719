// Text to modules, with labels resolved and resources counted. Nothing here runs the checker.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "sass/cubin/module.h"

namespace warpsmith::sass::listing {

// What the listing says of one function's instructions.
struct Lines {
  std::vector<std::uint32_t> numbers;  // The line of each. Padding that the assembler adds has the last instruction's.
  std::vector<bool> open;              // Whether its control code was left out.
  bool is_movable = true;              // No offset is written as a number, so instructions can be inserted.
};

// How many NOPs, with open control codes, to put before the instruction on a line.
using NopsByLine = std::map<std::uint32_t, int>;

struct ParsedModule {
  Module module;
  std::uint32_t line = 0;    // Of its `.target`.
  std::vector<Lines> lines;  // For each function.
};

// Never empty. An error begins "source_name:line: ".
std::vector<ParsedModule> parse_listing(std::string_view text, std::string_view source_name, const NopsByLine& nops);

}  // namespace warpsmith::sass::listing
