#include "cli/commands.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "core/file.h"
#include "sass/listing/listing.h"

namespace warpsmith::cli {
namespace {

struct AsmFlags {
  std::string file;
  std::string output;
  bool no_check = false;
};

void assemble_file(const AsmFlags& flags) {
  require_other_file(flags.output, flags.file);
  output_format(flags.output, {"cubin"});
  const sass::Assembled assembled =
      sass::assemble(as_text(read_file(flags.file).bytes), {.source_name = flags.file, .check = !flags.no_check});
  write_machine_code(flags.output, assembled.image);
  for (const std::string& line : assembled.unchecked) remark_lines(line);
}

}  // namespace

void add_asm_command(CLI::App& app) {
  auto flags = std::make_shared<AsmFlags>();
  CLI::App* command = app.add_subcommand("asm", "Assemble and check SASS text, and write a cubin");
  command->add_option("file", flags->file, "A listing, as disasm prints; control codes may be left out")->required();
  command->add_option("-o,--output", flags->output, "The cubin to write; a fatbin if there are several targets")
      ->required();
  command->add_flag("--no-check", flags->no_check, "Write the code even if it has hazards, as an experiment may need");
  command->callback([flags] { assemble_file(*flags); });
}

}  // namespace warpsmith::cli
