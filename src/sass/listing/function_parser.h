// Reads one kernel or function: its own directives, its labels and its instructions.
#pragma once

#include <string_view>
#include <vector>

#include "sass/cubin/module.h"
#include "sass/isa/resources.h"
#include "sass/listing/parser.h"
#include "sass/listing/scope.h"
#include "sass/listing/tokens.h"

namespace warpsmith::sass::listing {

// Reads a record's format, and its value if that is a byte or a half. Any words are left for the caller.
Record parse_record_head(std::uint8_t attribute, Tokens& tokens);

class FunctionParser {
 public:
  // It fills in `function` and `lines`, which must stay where they are until `finish`.
  FunctionParser(Scope& scope, Function& function, Lines& lines) : scope_(scope), function_(function), lines_(lines) {}

  // The directive must be one of a function's own.
  void parse_directive(std::string_view directive, Tokens& tokens);

  void define_label(std::string_view name) { scope_.define_label(name, next_offset()); }

  // A line that has an instruction, with or without its control code, or `.raw`.
  void parse_instruction(std::string_view line);

  // Resolves labels, pads the code and counts its resources.
  void finish();

 private:
  std::uint32_t next_offset() const { return function_.body.code.size() * kWordBytes; }

  void parse_parameter(Tokens& tokens);
  void parse_record(Tokens& tokens);
  void parse_subroutine(Tokens& tokens);
  void parse_note(Tokens tokens);
  std::string_view take_notes(std::string_view text);
  Word encode_instruction(std::string_view text);

  Scope& scope_;
  Function& function_;
  Lines& lines_;
  int max_barriers_ = kMaxBarriers;
  Resources used_;
  bool returns_ = false;  // From a subroutine within its own code.
  bool loads_label_ = false;
};

}  // namespace warpsmith::sass::listing
