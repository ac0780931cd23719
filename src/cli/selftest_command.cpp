// Each case runs in a process of its own, because one fault on a GPU spoils everything after it in that process.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "cli/program_flags.h"
#include "cli/selftest_cases.h"
#include "core/fail.h"
#include "core/process.h"
#include "runtime/proof/proof.h"

namespace warpsmith::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct SelftestFlags {
  std::string device = "auto";
  std::string target;
  std::string vectors;
  std::string only;
  int seconds = 0;  // For all the cases. Zero sets no limit.
  bool proof = false;
  bool json = false;
};

struct CaseOutcome {
  bool passed = false;
  std::string detail;  // The hash of the results, or what went wrong.
};

// A kernel that hangs ends its own process, and not the whole test.
constexpr int kMostCaseSeconds = 120;
constexpr const char* kNoTimeLeft = "there was no time left to run it";

Device device_for(const SelftestFlags& flags) {
  if (flags.vectors.empty()) return device_under_test(flags.device, flags.target);
  if (flags.device != "cpu") fail(errors::kUsage, "only the CPU has vectors; add --device cpu, or leave --vectors out");
  return Device::cpu(flags.vectors);
}

void run_one_case(const SelftestFlags& flags) {
  ::alarm(flags.seconds > 0 ? flags.seconds : kMostCaseSeconds);
  const std::string& name = flags.only;
  const Device device = device_for(flags);
  const std::vector<SelftestCase> cases = selftest_cases(device);
  const auto found = std::ranges::find(cases, name, &SelftestCase::name);
  if (found == cases.end()) {
    fail(errors::kUsage, "there is no case '{}'; the cases are {}", name,
         join(cases, ", ", [](const auto& each) { return each.name; }));
  }
  print(found->run(device) + "\n");
}

CaseOutcome run_case_in_child(const std::string& name, const Device& device, const SelftestFlags& flags, int seconds) {
  if (seconds <= 0) return {false, kNoTimeLeft};
  std::vector<std::string> words{"/proc/self/exe", "selftest", "--case=" + name, strf("--device={}", device.name())};
  words.push_back(strf("--seconds={}", seconds));
  if (!flags.target.empty()) words.push_back("--target=" + flags.target);
  if (!flags.vectors.empty()) words.push_back("--vectors=" + flags.vectors);
  const std::optional<EndedChild> ended = run_child(words);
  if (!ended) return {false, "its process could not be started"};
  std::string said = ended->status == 0 ? ended->out : ended->out + ended->err;
  if (said.ends_with('\n')) said.pop_back();
  if (ended->signal != 0)
    said += strf("({})", ended->signal == SIGALRM ? "it did not finish" : strsignal(ended->signal));
  return {ended->status == 0, said};
}

// No case may take more than an eighth of the time, so that a few which hang leave some for the rest.
int seconds_for_case(const SelftestFlags& flags, Clock::time_point start) {
  const auto spent = std::chrono::floor<std::chrono::seconds>(Clock::now() - start).count();
  const int left = flags.seconds - static_cast<int>(spent);
  return flags.seconds == 0 ? kMostCaseSeconds : std::min(left, std::max(flags.seconds / 8, 1));
}

// Prints each outcome as it comes, or all of them at the end as JSON.
class SelftestReport {
 public:
  explicit SelftestReport(bool is_json) : is_json_{is_json} {}

  void add(const std::string& name, const CaseOutcome& outcome) {
    const auto& [passed, detail] = outcome;
    if (!passed) failed_.push_back(name);
    records_.push_back({{"name", name}, {"passed", passed}});
    if (!detail.empty()) records_.back()[passed ? "sha256" : "failure"] = detail;
    if (!is_json_) print(passed ? strf("ok    {}\n", name) : strf("FAIL  {}: {}\n", name, detail));
  }

  // Throws if a case has failed.
  void finish(const std::string& device, std::string_view advice) const {
    const std::size_t passes = records_.size() - failed_.size();
    if (is_json_) {
      print_json({{"device", device}, {"passed", passes}, {"failed", failed_.size()}, {"cases", records_}});
    } else {
      print(strf("{} of {} cases give the reference's bits on {}\n", passes, records_.size(), device));
    }
    if (!failed_.empty()) fail(errors::kSelftestFailed, "these failed on {}: {}{}", device, join(failed_), advice);
  }

 private:
  bool is_json_;
  Json records_ = Json::array();
  std::vector<std::string> failed_;
};

// The proof on first use stops at its first failure. This goes on, in a new child if the last one has ended.
void run_whole_proof(const SelftestFlags& flags) {
  const Clock::time_point start = Clock::now();
  const driver::GpuInfo gpu = driver::describe_gpu(0);
  const sass::Target* target =
      flags.target.empty() ? sass::target_for_gpu(gpu.major, gpu.minor) : &sass::generated_target_named(flags.target);
  if (target == nullptr) fail(errors::kUsage, "{} runs only PTX, which has no proof; leave --proof out", gpu.name);

  SelftestReport report{flags.json};
  std::optional<driver::IsolatedGpu> isolated;
  const auto outcome_of = [&](const runtime::ProofCase& each) -> CaseOutcome {
    if (seconds_for_case(flags, start) <= 0) return {false, kNoTimeLeft};
    try {
      if (!isolated || isolated->has_ended()) isolated.emplace(gpu);
      runtime::prove_case(each, *target, runtime::launch_on(*isolated));
      return {true};
    } catch (const Error& error) {
      return {false, error.what()};
    }
  };
  for (const runtime::ProofCase& each : runtime::proof_cases()) report.add(each.name, outcome_of(each));
  report.finish(strf("cuda ({}, {})", gpu.name, target->name), "");
}

void run_selftest(const SelftestFlags& flags) {
  if (flags.proof) return run_whole_proof(flags);
  if (!flags.only.empty()) return run_one_case(flags);
  const Clock::time_point start = Clock::now();
  const Device device = device_for(flags);
  SelftestReport report{flags.json};
  for (const SelftestCase& each : selftest_cases(device))
    report.add(each.name, run_case_in_child(each.name, device, flags, seconds_for_case(flags, start)));
  report.finish(device.description(), "; run one with --case");
}

}  // namespace

void add_selftest_command(CLI::App& app) {
  auto flags = std::make_shared<SelftestFlags>();
  CLI::App* command = app.add_subcommand("selftest", "Run every kind of kernel on a device, against the reference");
  command->add_option("--device", flags->device, "auto, cpu, emulator or cuda");
  command->add_option("--target", flags->target, device_target_help());
  command->add_option("--vectors", flags->vectors, "For the CPU: one of the widths that `devices` lists");
  command->add_option("--seconds", flags->seconds, "Stop after this long, and fail the cases that were not reached")
      ->check(CLI::PositiveNumber);
  command->add_option("--case", flags->only, "Run just this case, in this process, and print the hash of its results");
  command->add_flag("--proof", flags->proof, "Run every case of the first GPU's proof instead, and keep no verdict")
      ->excludes("--device", "--vectors", "--case");
  command->add_flag("--json", flags->json, "Print the outcomes as JSON");
  command->callback([flags] { run_selftest(*flags); });
}

}  // namespace warpsmith::cli
