#include "cli/emulator_flags.h"

#include <limits>
#include <string>
#include <vector>

#include "core/format.h"
#include "core/thread_pool.h"

namespace warpsmith::cli {

void add_emulator_flags(CLI::App& command, emulator::Options& options) {
  const auto skip = [&options](const std::vector<std::string>& names) {
    for (const std::string& name : names) options.skipped.add(emulator::check_named(name));
  };
  command
      .add_option_function<std::vector<std::string>>("--skip", skip, "Checks to omit: " + join(emulator::kCheckNames))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("CHECK,...");
  command.add_flag_callback(
      "--no-check", [&options] { options.checks = false; }, "Check only bounds, alignment and deadlock");
  command.add_option("--max-faults", options.max_faults, "Go on until this many distinct faults have been found")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->capture_default_str();
  command.add_option_function<std::uint64_t>(
      "--mufu-seed", [&options](std::uint64_t seed) { options.mufu_seed = seed; },
      "Move MUFU's results within their documented error");
  const auto trace = [&options](const std::string& text) { options.trace = {emulator::parse_thread(text)}; };
  command.add_option_function<std::string>("--trace", trace, "Show each instruction of one thread, with its values")
      ->type_name("BLOCK:THREAD");
  command.add_option("--threads", options.threads, "The emulator's threads; all cores by default")
      ->check(CLI::Range(1, kMaxThreads));
  command.add_option("--budget", options.instruction_budget, "Warp instructions that a block may issue")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
}

}  // namespace warpsmith::cli
