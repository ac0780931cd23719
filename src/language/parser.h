// Text to trees. docs/reference/language.md has the grammar.
#pragma once

#include <string_view>

#include "language/assignment.h"

namespace warpsmith {

inline constexpr int kMaxBrackets = 512;
inline constexpr int kMaxDepth = 4096;

// An error begins "source_name:line:column".
Assignments parse(std::string_view text, std::string_view source_name = "program");

// Whether the parser would read all of `text` as one name.
bool is_name(std::string_view text);

// Throws if not.
void require_name(std::string_view text);

// The type that an annotation names. Throws if it is none that programs have.
DType storage_named(std::string_view name);

}  // namespace warpsmith
