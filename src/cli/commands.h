// The commands. Each is one file, which declares its flags and then does its work in a callback:
//
//   auto flags = std::make_shared<Flags>();
//   CLI::App* command = app.add_subcommand("name", "What it does");
//   command->add_option("file", flags->file, "What it is")->required();
//   command->callback([flags] { do_the_work(*flags); });
//
// A command that fails throws Error, which is printed and decides the exit status.
#pragma once

#include <CLI/CLI.hpp>

namespace warpsmith::cli {

void add_run_command(CLI::App& app);
void add_compile_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_disasm_command(CLI::App& app);
void add_asm_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_launch_command(CLI::App& app);
void add_exec_command(CLI::App& app);
void add_alpha_command(CLI::App& app);
void add_generate_command(CLI::App& app);
void add_devices_command(CLI::App& app);
void add_selftest_command(CLI::App& app);
void add_measure_command(CLI::App& app);

// In the order that --help lists them.
inline void add_commands(CLI::App& app) {
  add_run_command(app);
  add_compile_command(app);
  add_explain_command(app);
  add_disasm_command(app);
  add_asm_command(app);
  add_check_command(app);
  add_launch_command(app);
  add_exec_command(app);
  add_alpha_command(app);
  add_generate_command(app);
  add_devices_command(app);
  add_selftest_command(app);
  add_measure_command(app);
}

}  // namespace warpsmith::cli
