// Counts what our kernels execute, beside ptxas's code for our PTX and nvcc's for good CUDA. It needs no GPU.
// docs/reference/code-quality.md explains the columns.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "core/file.h"
#include "core/format.h"
#include "kernels/quality/trial.h"

namespace warpsmith::quality {
namespace {

constexpr std::string_view kUsage =
    R"(usage: bench_code_quality [NAME...] [--target sm_86] [--math exact|fast] [--beside ptxas|nvcc|nvcc-fast]
                          [--crowded] [--dump FOLDER]
  NAME      Only the workloads that have this in their name, or with a closing $ at the end of it
  --target  Only this target, and not sm_86, sm_90, sm_100 and sm_120
  --math    With fast, every workload has fast math, and not only those that are named for it
  --beside  The peer: ptxas on our PTX (the default), nvcc on tests/kernels/quality/peers.cu, or that with -use_fast_math
  --crowded In place of the workloads, programs whose 64-bit indices leave them short of registers
  --dump    Write our PTX there, and each side's listing with its counts
)";

struct Flags {
  std::vector<std::string> names;
  std::vector<std::string> targets{"sm_86", "sm_90", "sm_100", "sm_120"};
  std::string peer = "ptxas";
  bool fast = false;
  bool crowded = false;
  std::string dump;

  bool wants(std::string_view workload) const {
    const auto matches = [&](const std::string& name) { return strf("{}$", workload).find(name) != std::string::npos; };
    return names.empty() || std::ranges::any_of(names, matches);
  }
};

Flags parse_flags(std::span<char*> arguments) {
  Flags flags;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const std::string_view value = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (!word.starts_with("-")) {
      flags.names.emplace_back(word);
      continue;
    }
    if (word == "--crowded") {
      flags.crowded = true;
      continue;
    }
    if (word == "--target" && !value.empty()) {
      flags.targets = {std::string{value}};
    } else if (word == "--beside" && (value == "ptxas" || value == "nvcc" || value == "nvcc-fast")) {
      flags.peer = value;
    } else if (word == "--math" && (value == "exact" || value == "fast")) {
      flags.fast = value == "fast";
    } else if (word == "--dump" && !value.empty()) {
      flags.dump = value;
    } else {
      throw std::runtime_error{std::string{kUsage}};
    }
    ++i;
  }
  if (flags.crowded && flags.peer != "ptxas") throw std::runtime_error{"the crowded programs have no CUDA"};
  return flags;
}

// One figure's ratios, ours over the peer's.
class Ratios {
 public:
  std::string add(std::string_view workload, std::uint64_t ours, std::uint64_t theirs) {
    const double ratio = static_cast<double>(ours) / static_cast<double>(theirs);
    if (ratios_.empty() || ratio > std::ranges::max(ratios_)) worst_ = strf("{:.2f} {}", ratio, workload);
    ratios_.push_back(ratio);
    return strf("{} / {} = {:.2f}", ours, theirs, ratio);
  }

  std::string mean() const { return strf("{:.3f}", geometric_mean(ratios_)); }
  const std::string& worst() const { return worst_; }

 private:
  std::vector<double> ratios_;
  std::string worst_;
};

// In Markdown, with the columns in line.
class Table {
 public:
  explicit Table(std::vector<std::string> heads) : rows_{std::move(heads)} {}

  void add(std::vector<std::string> row) {
    row.resize(rows_[0].size());
    rows_.push_back(std::move(row));
  }

  void print() const {
    if (rows_.size() == 1) return;
    std::vector<std::string> lines(rows_.size() + 1, "|");
    for (std::size_t column = 0; column < rows_[0].size(); ++column) {
      std::size_t width = 0;
      for (const auto& row : rows_) width = std::max(width, row[column].size());
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        const std::string& cell = rows_[row][column];
        lines[row == 0 ? 0 : row + 1] += column == 0 ? strf(" {:<{}} |", cell, width) : strf(" {:>{}} |", cell, width);
      }
      lines[1] += std::string(width + 1, '-') + (column == 0 ? "-|" : ":|");
    }
    std::puts((join(lines, "\n") + "\n").c_str());
  }

 private:
  std::vector<std::vector<std::string>> rows_;
};

void dump_listing(const std::string& path, const Launches& launches) {
  write_file(path, join(launches, "\n", [](const ProfiledKernel& launch) {
               return summary(launch.kernel, launch.profile) + "\n" + annotated_listing(launch.kernel, launch.profile);
             }));
}

class Report {
 public:
  void add(const workloads::Workload& workload, const Trial& trial, const Launches& our_code,
           const Launches& their_code) {
    const std::string name{workload.name};
    const Figures ours{our_code};
    const Figures theirs{their_code};
    const auto both = [](auto first, auto second) { return strf("{} / {}", first, second); };
    const auto excess = [&](const Launches& code) { return strf("{:.2f}", trial.excess_sectors(code)); };
    counts_.add(
        {name, code_.add(name, ours.code, theirs.code),
         executed_.add(name, ours.counts.warp_instructions, theirs.counts.warp_instructions),
         cycles_.add(name, ours.counts.issue_cycles, theirs.counts.issue_cycles),
         both(ours.registers, theirs.registers), strf("{:.0f} / {:.0f}", 100 * ours.occupancy, 100 * theirs.occupancy),
         both(ours.sectors(), theirs.sectors()), workload.streams() ? both(excess(our_code), excess(their_code)) : "",
         both(ours.counts.bank_conflicts, theirs.counts.bank_conflicts)});
    if (!workload.is_f32_tile()) return;
    const InnerLoop our_loop = inner_loop(our_code.back()).value_or(InnerLoop{});
    const InnerLoop their_loop = inner_loop(their_code.back()).value_or(InnerLoop{});
    loops_.add({name, strf("{:.1f} / {:.1f}", 100 * our_loop.ffma_share, 100 * their_loop.ffma_share),
                both(our_loop.counts.bank_conflicts, their_loop.counts.bank_conflicts),
                both(our_loop.counts.register_conflicts, their_loop.counts.register_conflicts)});
  }

  void print() && {
    counts_.add({"geometric mean", code_.mean(), executed_.mean(), cycles_.mean()});
    counts_.add({"worst", code_.worst(), executed_.worst(), cycles_.worst()});
    counts_.print();
    loops_.print();
  }

 private:
  Table counts_{{"workload", "in the code", "executed", "issue cycles", "registers", "occupancy %", "sectors",
                 "over least", "conflicts"}};
  Table loops_{{"inner loop", "FFMA %", "shared conflicts", "register conflicts"}};
  Ratios code_, executed_, cycles_;
};

void run(const Flags& flags) {
  std::vector<Report> reports(flags.targets.size());
  bool any = false;
  const auto listed = flags.crowded ? crowded_workloads() : workloads::all();
  for (workloads::Workload workload : listed) {
    if (!flags.wants(workload.name) || (flags.peer != "ptxas" && !has_cuda_peer(workload))) continue;
    any = true;
    if (flags.fast) workload.math = Math::kFast;
    const Trial trial{workload, flags.crowded};
    for (std::size_t i = 0; i < reports.size(); ++i) {
      const sass::Target& target = sass::target_named(flags.targets[i]);
      const Launches ours = trial.ours(target);
      const Launches theirs = flags.peer == "ptxas"
                                  ? trial.ptxas(target)
                                  : trial.nvcc(target, flags.peer == "nvcc" ? Math::kExact : Math::kFast);
      reports[i].add(workload, trial, ours, theirs);
      if (flags.dump.empty()) continue;
      const std::string stem = strf("{}/{}.{}", flags.dump, workload.name, target.name);
      std::filesystem::create_directories(flags.dump);
      write_file(stem + ".ptx", trial.ptx(target));
      dump_listing(stem + ".ours.txt", ours);
      dump_listing(strf("{}.{}.txt", stem, flags.peer), theirs);
    }
  }
  if (!any)
    throw std::runtime_error{"the workloads are " + join(listed, ", ", [](const auto& each) { return each.name; })};
  for (std::size_t i = 0; i < reports.size(); ++i) {
    std::puts(strf("Counts for {}, ours / {}'s:\n", flags.targets[i], flags.peer).c_str());
    std::move(reports[i]).print();
  }
}

}  // namespace
}  // namespace warpsmith::quality

int main(int count, char** arguments) {
  try {
    warpsmith::quality::run(warpsmith::quality::parse_flags({arguments, static_cast<std::size_t>(count)}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
