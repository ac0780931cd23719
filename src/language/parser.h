// Text to trees. docs/language.md has the grammar.
#pragma once

#include <string_view>

#include "language/assignment.h"

namespace warpsmith {

inline constexpr int kMaxBrackets = 512;

// An error begins "source_name:line:column".
Assignments parse(std::string_view text, std::string_view source_name = "program");

}  // namespace warpsmith
