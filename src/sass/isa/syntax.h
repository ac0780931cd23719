// One instruction as text, in nvdisasm's spelling: "@!P0 LDG.E R2, desc[UR4][R2.64+0x10]".
// The control code is not part of the text, but for the `.reuse` marks; nor is the closing semicolon.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sass/isa/instruction.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"

namespace warpsmith::sass {

struct PrintOptions {
  std::uint32_t address = 0;  // Of the instruction. A branch prints the address of its target,
  std::string_view label;     // or, if this is given, `(label).

  // Adds what nvdisasm hides, so that parsing the text gives the same word: "LDG.E R2, [R2.64] {desc=UR4}".
  bool hidden_fields = false;
};

// Appends to `text`. Throws if the target has no such form.
void print_to(std::string& text, const Target& target, const Instruction& instruction,
              const PrintOptions& options = {});
std::string print(const Target& target, const Instruction& instruction, const PrintOptions& options = {});

struct Parsed {
  Instruction instruction;  // Its control code is the default, but for `reuse`.

  // The name, within the text, of a branch target written `(name) or as a bare name. The kLabel operand is then 0, for
  // the caller to set. A target written as a number is an address, and is resolved here.
  std::string_view label;

  Word word;          // The instruction, encoded as it stands.
  int registers = 0;  // Those that it needs, counted as Resources counts them.
};

// Takes either kind of printed text, with or without a semicolon. What it accepts can be encoded. An error says what is
// wrong but not where, which the caller adds with Error::at.
Parsed parse(const Target& target, std::string_view text, std::uint32_t address = 0);

}  // namespace warpsmith::sass
