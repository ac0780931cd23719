#include "cli/program_flags.h"

#include "cli/errors.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "cli/tensor_files.h"
#include "core/fail.h"
#include "core/file.h"
#include "core/format.h"
#include "sass/isa/target.h"

namespace warpsmith::cli {

void ProgramFlags::add_to(CLI::App& command, const std::string& inputs_help) {
  command.add_option("arguments", positionals, "FILE.ws, unless -e is given; then the inputs: " + inputs_help);
  command.add_option_function<std::string>(
      "-e", [this](const std::string& given) { text = given; }, "The program itself, such as 'y = relu2(x)'");
  command.add_option("--math", math_name, "exact gives the same bits everywhere; fast allows a GPU's approximations")
      ->check(CLI::IsMember({"exact", "fast"}));
}

Program ProgramFlags::program(const std::string& output) const {
  if (text) return Program{*text, "-e"};
  const bool lacks_file = positionals.empty() || (split_named(positionals[0]) && !positionals[0].ends_with(".ws")) ||
                          has_archive_extension(positionals[0]);
  if (lacks_file) fail(errors::kUsage, "a program is needed: FILE.ws before the inputs, or -e 'y = x + 1'");
  require_other_file(output, positionals[0]);
  return Program{as_text(read_file(positionals[0]).bytes), positionals[0]};
}

Declarations ProgramFlags::declarations(const Program& program) const {
  Declarations declarations;
  for (const std::string& argument : inputs()) {
    const std::optional<NamedArgument> named = split_named(argument);
    if (!named) fail(errors::kUsage, "'{}' is not a declaration; write one like 'x=f32[8,576]' or 's=f32'", argument);
    note_given(program, named->name, declarations.emplace(named->name, named->value).second);
  }
  return declarations;
}

std::optional<NamedArgument> split_named(const std::string& argument) {
  const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto end = std::find_if_not(argument.begin(), argument.end(), is_of_name);
  if (end == argument.begin() || end == argument.end() || *end != '=') return std::nullopt;
  return NamedArgument{{argument.begin(), end}, {end + 1, argument.end()}};
}

void note_given(const Program& program, const std::string& name, bool is_new) {
  if (!is_new) fail(errors::kUsage, "'{}' is given twice; give each input once", name);
  if (std::ranges::count(program.inputs(), name) == 0) remark(strf("note: the program does not read '{}'", name));
}

std::string device_target_help() {
  return strf("For the emulator and the GPU: {}; for the GPU also ptx", sass::target_names());
}

}  // namespace warpsmith::cli
