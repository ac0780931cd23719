// Text to modules, with labels resolved and resources counted. Nothing here runs the checker.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sass/cubin/module.h"

namespace warpsmith::sass::listing {

// The source line of each instruction of a function. Padding that the assembler adds has the last instruction's.
using Lines = std::vector<std::uint32_t>;

struct ParsedModule {
  Module module;
  std::uint32_t line = 0;    // Of its `.target`.
  std::vector<Lines> lines;  // For each function.
};

// Never empty. An error begins "source_name:line: ".
std::vector<ParsedModule> parse_listing(std::string_view text, std::string_view source_name);

}  // namespace warpsmith::sass::listing
