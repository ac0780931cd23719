// The part of the command line that `run`, `compile` and `explain` share: the program, and NAME=VALUE arguments.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program.h"

namespace warpsmith::cli {

struct ProgramFlags {
  static constexpr const char* kDeclarationsHelp =
      "'x=f32[8,576]', 'x=f32[?,576]' with a run-time length, or 's=f32' for a number";

  std::optional<std::string> text;
  std::vector<std::string> positionals;  // The program's file, unless there is text; then the inputs.
  std::string math_name = "exact";

  void add_to(CLI::App& command, const std::string& inputs_help);

  // Refuses a program whose file is `output`.
  Program program(const std::string& output) const;
  std::span<const std::string> inputs() const { return std::span{positionals}.subspan(text ? 0 : 1); }
  Declarations declarations(const Program& program) const;  // The inputs, read as such.
  Math math() const { return math_name == "fast" ? Math::kFast : Math::kExact; }
};

struct NamedArgument {
  std::string name;
  std::string value;
};

// Nothing unless the argument is a name, '=' and more.
std::optional<NamedArgument> split_named(const std::string& argument);

// Refuses a name that is given twice, and says so if the program does not read it.
void note_given(const Program& program, const std::string& name, bool is_new);

// The help for a `--target` that goes with a `--device`.
std::string device_target_help();

}  // namespace warpsmith::cli
