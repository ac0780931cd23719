#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "cli/commands.h"
#include "cli/emulator_flags.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "core/fail.h"
#include "exec/device/settings.h"
#include "private/location.h"

namespace warpsmith::cli {
namespace {

// The later release comes first, for a program whose references have no version.
constexpr std::array kPreloaded{"libwarpsmith-cudart13.so", "libwarpsmith-cudart12.so", "libwarpsmith-cuda.so"};

struct ExecFlags {
  std::vector<std::string> command;
  std::string target;
  bool prints_stubs = false;
  exec::Settings settings;
};

std::filesystem::path exec_library_folder() {
  std::filesystem::path folder = private_library_folder() / "cuda";
  if (!exists(folder / kPreloaded.back()))
    fail(errors::kCannotExecute, "{} is not in {}; install Warpsmith again", kPreloaded.back(), folder.string());
  return folder;
}

void put_first_in(const char* variable, const std::string& item) {
  const char* rest = std::getenv(variable);
  setenv(variable, rest != nullptr && *rest != 0 ? strf("{}:{}", item, rest).c_str() : item.c_str(), 1);
}

// The loader takes a library that it already has for any that has the same soname, so preloading wins over an RPATH.
void preload_exec_libraries() {
  const std::filesystem::path folder = exec_library_folder();
  // LD_PRELOAD is split at spaces too, so such a folder has to be searched.
  const bool has_space = folder.string().find(' ') != std::string::npos;
  if (has_space) put_first_in("LD_LIBRARY_PATH", folder);
  put_first_in("LD_PRELOAD",
               join(kPreloaded, ":", [&](const char* name) { return has_space ? name : (folder / name).string(); }));
  // AddressSanitizer would refuse to start behind them, although they replace nothing of the C library's.
  put_first_in("ASAN_OPTIONS", "verify_asan_link_order=0");
}

// The program takes this process's place, so its output, signals and status need no passing on.
void execute_program(ExecFlags flags) {
  if (flags.prints_stubs) return print((exec_library_folder() / "stubs").string() + "\n");
  if (flags.command.empty()) fail(errors::kUsage, "a program is needed, as in 'warpsmith exec -- ./program'");
  if (!flags.target.empty()) flags.settings.sm = sass::target_named(flags.target).sm;
  setenv(exec::kSettingsVariable, to_text(flags.settings).c_str(), 1);
  preload_exec_libraries();
  std::signal(SIGXFSZ, SIG_DFL);
  std::vector<char*> arguments;
  arguments.reserve(flags.command.size() + 1);
  for (std::string& argument : flags.command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const std::string reason = std::strerror(errno);
  const std::string& program = flags.command[0];
  const bool is_here = program.find('/') == std::string::npos && access(program.c_str(), X_OK) == 0;
  fail(errors::kCannotExecute, "cannot run '{}': {}{}", program, reason, is_here ? strf("; write ./{}", program) : "");
}

}  // namespace

void add_exec_command(CLI::App& app) {
  auto flags = std::make_shared<ExecFlags>();
  exec::Settings& settings = flags->settings;
  CLI::App* command =
      app.add_subcommand("exec", "Run a CUDA program that was built with -cudart shared, on the emulator");
  command->positionals_at_end();
  command->add_option("program", flags->command, "The program and its arguments, after --");
  command->add_option("--target", flags->target,
                      "The GPU to emulate, such as sm_90; by default, what the program holds");
  command->add_option("--multiprocessors", settings.options.multiprocessors, "How many the GPU has")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  command->add_option("--memory", settings.memory_mebibytes, "The GPU's memory, in MiB")
      ->check(CLI::Range(1, 1 << 20))
      ->capture_default_str();
  command->add_flag("--return-errors", settings.returns_errors,
                    "Let a misused call, such as a double free, give its CUDA error and not end the run");
  command->add_flag("--check-copies", settings.checks_copies, "Report a copy of unwritten device memory to the host");
  add_emulator_flags(*command, settings.options);
  command->add_flag("--stubs", flags->prints_stubs, "Print the folder of a libcuda.so to link with, and run nothing");
  command->callback([flags] { execute_program(*flags); });
}

}  // namespace warpsmith::cli
