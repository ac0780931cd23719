// Holds the counts of our code to those of ptxas's for the same PTX. Counts are the same on every machine.
#include <gtest/gtest.h>

#include <array>

#include "kernels/quality/trial.h"
#include "support/tools.h"

namespace warpsmith::quality {
namespace {

constexpr double kRounding = 1e-9;

const std::vector<Trial>& trials() {
  static const std::vector<Trial> all{workloads::all().begin(), workloads::all().end()};
  return all;
}

// Where a workload misses the general bound on a figure, it is held to this one. docs/reference/code-quality.md gives
// the reasons.
struct Allowance {
  std::string_view workload;
  std::string_view figure;
  double bound = 0;
  int first_sm = 0;  // Earlier targets do not have it. The first allowance that applies counts.
};

constexpr std::array<Allowance, 12> kAllowances{{{"matmul_split_k", "issue cycles", 1.5, 100},
                                                 {"matmul_split_k", "issue cycles", 1.4},
                                                 {"matmul_split_k", "occupancy", 0.375},
                                                 {"sort", "occupancy", 0.6},
                                                 {"scatter_add", "occupancy", 0.8},
                                                 {"scan_columns", "occupancy", 0.75},
                                                 {"max_pool", "occupancy", 0.8},
                                                 {"conv", "occupancy", 0.8},
                                                 {"scale_u8", "sectors", 1.8},
                                                 {"dropout", "sectors", 2.1},
                                                 {"matmul_f64", "conflicts", 2560},
                                                 {"attention_backward", "occupancy", 0.5, 100}}};

class Quality : public testing::TestWithParam<std::string> {
 protected:
  static const sass::Target& target() { return sass::target_named(GetParam()); }

  static double bound_on(std::string_view figure, const Trial& trial, double general) {
    for (const Allowance& each : kAllowances) {
      if (each.workload == trial.workload().name && each.figure == figure && target().sm >= each.first_sm)
        return each.bound;
    }
    return general;
  }

  static const Launches& ours(const Trial& trial) {
    static std::map<std::pair<const Trial*, std::string>, Launches> counted;
    Launches& launches = counted[{&trial, GetParam()}];
    if (launches.empty()) launches = trial.ours(target());
    return launches;
  }
};

INSTANTIATE_TEST_SUITE_P(Counts, Quality, testing::Values("sm_86", "sm_90", "sm_100", "sm_120"),
                         [](const auto& each) { return each.param; });

TEST_P(Quality, IsWithin5PercentOfPtxasOnAverageAnd25AtWorstWithNoLessOccupancy) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::map<std::string_view, std::vector<double>> ratios;
  for (const Trial& trial : trials()) {
    const Figures mine{ours(trial)};
    const Figures theirs{trial.ptxas(target())};
    const auto compare = [&](std::string_view figure, std::uint64_t our_count, std::uint64_t their_count) {
      ratios[figure].push_back(static_cast<double>(our_count) / static_cast<double>(their_count));
      EXPECT_LE(ratios[figure].back(), bound_on(figure, trial, 1.25)) << trial.workload().name << ": " << figure;
    };
    compare("in the code", mine.code, theirs.code);
    compare("executed", mine.counts.warp_instructions, theirs.counts.warp_instructions);
    compare("issue cycles", mine.counts.issue_cycles, theirs.counts.issue_cycles);
    EXPECT_GE(mine.occupancy / theirs.occupancy + kRounding, bound_on("occupancy", trial, 1))
        << trial.workload().name << ": " << mine.registers << " registers, against " << theirs.registers;
  }
  for (const auto& [figure, all] : ratios) EXPECT_LE(geometric_mean(all), 1.05) << figure;
}

TEST_P(Quality, WideIndicesCostNoOccupancyThatPtxasKeeps) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const workloads::Workload& workload : crowded_workloads()) {
    const Trial trial{workload, /*wide_indices=*/true};
    const Figures mine{trial.ours(target())};
    const Figures theirs{trial.ptxas(target())};
    const bool is_exception = workload.name == "layer_norm_any_width" && target().sm == 100;
    EXPECT_GE(mine.occupancy / theirs.occupancy + kRounding, is_exception ? 0.75 : 1)
        << workload.name << ": " << mine.registers << " registers, against " << theirs.registers;
  }
}

TEST_P(Quality, NoRegularKernelWastesSectorsOrHasBankConflicts) {
  for (const Trial& trial : trials()) {
    if (trial.workload().kind == workloads::Workload::Kind::kIrregular) continue;
    EXPECT_LE(Figures{ours(trial)}.counts.bank_conflicts, bound_on("conflicts", trial, 0)) << trial.workload().name;
    if (!trial.workload().streams()) continue;
    EXPECT_LE(trial.excess_sectors(ours(trial)), bound_on("sectors", trial, 1.05)) << trial.workload().name;
  }
}

TEST_P(Quality, TheInnerLoopOfAnF32ProductIs85PercentFfmaWithNoRegisterConflicts) {
  for (const Trial& trial : trials()) {
    if (!trial.workload().is_f32_tile()) continue;
    const InnerLoop loop = inner_loop(ours(trial).back()).value();
    EXPECT_GE(loop.ffma_share, 0.85) << trial.workload().name;
    EXPECT_EQ(loop.counts.register_conflicts, 0) << trial.workload().name;
  }
}

TEST(CudaPeers, GiveTheReferenceResults) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const Trial& trial : trials()) {
    if (!has_cuda_peer(trial.workload())) continue;
    EXPECT_NO_THROW(trial.nvcc(sass::default_target(), Math::kExact)) << trial.workload().name;
  }
}

TEST(CudaPeers, AreMatchedWithin10PercentOnAverageWhenBothSidesHaveFastMath) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<double> ratios;
  for (workloads::Workload workload : workloads::all()) {
    if (!has_cuda_peer(workload)) continue;
    workload.math = Math::kFast;
    const Trial trial{workload};
    const Figures mine{trial.ours(sass::default_target())};
    const Figures theirs{trial.nvcc(sass::default_target(), Math::kFast)};
    ratios.push_back(static_cast<double>(mine.counts.warp_instructions) /
                     static_cast<double>(theirs.counts.warp_instructions));
  }
  EXPECT_LE(geometric_mean(ratios), 1.1);
}

}  // namespace
}  // namespace warpsmith::quality
