#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "core/fail.h"
#include "core/file.h"
#include "sass/listing/listing.h"
#include "sass/listing/picture/picture.h"

namespace warpsmith::cli {
namespace {

struct DisasmFlags {
  std::string file;
  std::string kernel;
  std::string target;
  std::string output;
  std::string emit;
  bool by_line = false;
};

std::vector<sass::Module> chosen_modules(const DisasmFlags& flags) {
  const sass::Target* target = flags.target.empty() ? nullptr : &sass::target_named(flags.target);
  const FileContents file = read_file(flags.file);
  try {
    std::vector<sass::Module> modules = sass::read_modules(file.bytes, target);
    return flags.kernel.empty() ? modules : sass::select_kernel(std::move(modules), flags.kernel);
  } catch (const Error& error) {
    throw error.at(flags.file);
  }
}

void disasm(const DisasmFlags& flags) {
  require_other_file(flags.output, flags.file);
  const bool draws = output_format(flags.output, {"sass", "svg"}, flags.emit) == "svg";
  if (flags.by_line && !draws) fail(errors::kUsage, "--by-line is for a picture; give an output that ends in .svg");
  const std::vector<sass::Module> modules = chosen_modules(flags);
  const std::string text = draws ? sass::draw_control_flow(sass::only_kernel(modules), {.by_line = flags.by_line})
                                 : sass::disassemble(modules);
  if (flags.output.empty()) return print(text);
  write_file(flags.output, text);
}

}  // namespace

void add_disasm_command(CLI::App& app) {
  auto flags = std::make_shared<DisasmFlags>();
  CLI::App* command = app.add_subcommand("disasm", "Print a cubin as SASS text that asm takes, or draw a kernel");
  command->add_option("file", flags->file, "A cubin, a fatbin, or a host object that holds one")->required();
  command->add_option("--kernel", flags->kernel, "Only this kernel, by any part of its name");
  command->add_option("--target", flags->target, "Only a fatbin's code for this target, such as sm_86");
  command->add_option("-o,--output", flags->output, "Where to write the listing; by default, standard output");
  command
      ->add_option("--emit", flags->emit,
                   "A listing, or a picture of a kernel's control flow; by default as -o is named")
      ->check(CLI::IsMember({"sass", "svg"}));
  command->add_flag("--by-line", flags->by_line, "Draw each block's source lines, without its instructions");
  command->callback([flags] { disasm(*flags); });
}

}  // namespace warpsmith::cli
