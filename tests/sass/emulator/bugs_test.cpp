// The classic mistakes of kernels/bugs.cu, as nvcc compiles them: what is reported, where, and how often.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "core/file.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/launcher.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::test {
namespace {

struct Bug {
  std::string_view kernel;
  std::string_view code;
  std::string_view check;  // That finds it, unless it is always sought.
  std::uint32_t threads = 64;
  int n = 0;
  std::uint32_t blocks = 1;
};

constexpr Bug kBugs[] = {
    {"missing_barrier", "WS-EMU-012", "unwritten-shared"},
    {"missing_barrier_in_reduction", "WS-EMU-013", "shared-races", 128},
    {"missing_second_barrier", "WS-EMU-013", "shared-races", 64, 256},
    {"scan_in_place", "WS-EMU-013", "shared-races"},
    {"syncwarp_for_a_block", "WS-EMU-013", "shared-races"},
    {"barrier_inside_condition", "WS-EMU-027", "divergent-barriers", 64, 32},
    {"barrier_in_both_branches", "WS-EMU-027", "divergent-barriers", 64, 3},
    {"barrier_for_one_warp", "WS-EMU-027", "divergent-barriers", 64, 32},
    {"barrier_in_uneven_loop", "WS-EMU-027", "divergent-barriers", 64, 140},
    {"barrier_counts_too_many", "WS-EMU-015", ""},
    {"no_bounds_check", "WS-EMU-010", "", 96, 256, 3},
    {"off_by_one", "WS-EMU-010", "", 32, 256},
    {"negative_index", "WS-EMU-010", ""},
    {"index_from_an_overrun", "WS-EMU-010", "", 64, 200},
    {"shared_overrun", "WS-EMU-010", ""},
    {"too_little_dynamic_shared", "WS-EMU-010", ""},
    {"local_overrun", "WS-EMU-010", "", 32, 40},
    {"null_pointer", "WS-EMU-010", ""},
    {"misaligned_vector", "WS-EMU-011", "", 32, 1},
    {"misaligned_shared", "WS-EMU-011", "", 32, 1},
    {"lost_update_in_a_warp", "WS-EMU-014", "global-races", 32},
    {"lost_update_in_shared_bins", "WS-EMU-013", "shared-races", 32, 200},
    {"lost_update_across_warps", "WS-EMU-014", "global-races"},
    {"lost_update_across_blocks", "WS-EMU-014", "global-races", 32, 0, 8},
    {"forgotten_block_offset", "WS-EMU-014", "global-races", 64, 0, 4},
    {"stencil_in_place", "WS-EMU-014", "global-races", 32, 256, 8},
    {"missing_threadfence", "WS-EMU-014", "global-races", 32, 0, 8},
    {"missing_copy_wait", "WS-EMU-013", "shared-races"},
    {"missing_syncwarp", "WS-EMU-013", "shared-races", 32, 5},
    {"shuffle_from_an_exited_lane", "WS-EMU-026", "inactive-lanes", 32, 20},
    {"reduction_of_a_partial_warp", "WS-EMU-026", "inactive-lanes", 32, 20},
    {"full_mask_in_a_branch", "WS-EMU-026", "inactive-lanes", 32, 16},
    {"ballot_mask_too_narrow", "WS-EMU-026", "inactive-lanes", 32, 20},
    {"uninitialised_shared_sum", "WS-EMU-012", "unwritten-shared"},
    {"uninitialised_halo", "WS-EMU-012", "unwritten-shared"},
    {"uninitialised_tail_of_a_reduction", "WS-EMU-012", "unwritten-shared", 64, 50},
    {"uninitialised_local_array", "WS-EMU-025", "unwritten-local", 32, 10},
    {"accumulates_into_fresh_memory", "WS-EMU-024", "unwritten-global"},
    {"counts_in_fresh_memory", "WS-EMU-024", "unwritten-global"},
    {"endless_loop", "WS-EMU-016", "", 32},
    {"counter_cleared_with_no_barrier", "WS-EMU-013", "shared-races"},
    {"sum_cleared_by_the_first_block", "WS-EMU-014", "global-races", 64, 0, 4},
    {"unwritten_bit_field", "WS-EMU-012", "unwritten-shared"},
    {"unwritten_channel", "WS-EMU-012", "unwritten-shared"},
    {"sets_bits_in_fresh_memory", "WS-EMU-024", "unwritten-global"},
    {"masks_fresh_memory", "WS-EMU-024", "unwritten-global"},
    {"sum_cleared_before_a_fence", "WS-EMU-014", "global-races", 64, 0, 4},
    {"half_stored_under_an_atomic", "WS-EMU-014", "global-races", 64, 0},
    {"half_stored_under_an_atomic", "WS-EMU-014", "global-races", 64, 1},
    {"bitmap_never_cleared", "WS-EMU-012", "unwritten-shared"},
    {"tests_and_sets_an_unwritten_bit", "WS-EMU-012", "unwritten-shared"},
    {"prints_fresh_memory", "WS-EMU-024", "unwritten-global"},
};

constexpr Bug kFourMistakes{.kernel = "four_mistakes", .n = 200, .blocks = 3};

class BugsOn : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_NVIDIA_TOOLS();
    kernels_ = sass::read_kernels(read_file(strf("{}/bugs.{}.cubin", BUGS_FOLDER, GetParam())).bytes);
  }

  std::vector<Error> faults_of(const Bug& bug, emulator::Options options = {}, std::string_view suffix = "") {
    const sass::Kernel& kernel = *std::ranges::find(kernels_, strf("{}{}", bug.kernel, suffix), &sass::Kernel::name);
    // The gaps keep an overrun of one array out of the next.
    const Tensor memory = Tensor::zeros(DType::kI32, {4096});
    const auto array = [&](std::size_t first) { return Tensor::view(memory.data() + 4 * first, DType::kI32, {256}); };
    const Tensor in = array(2048);
    std::iota(in.values<std::int32_t>().begin(), in.values<std::int32_t>().end(), 0);
    Launch launch{kernel, {array(1024), in, array(3072), Tensor::from<int>({}, {bug.n})}};
    written_.assign(1024, 0);
    launch.regions[2].written = written_;
    options.instruction_budget = 100'000;
    try {
      const std::uint32_t dynamic_shared = kernel.shared_bytes <= 16 ? 64 : 0;
      emulator::Executable{kernel}.launch({{bug.blocks}, {bug.threads}, dynamic_shared}, launch.parameters,
                                          launch.regions, options);
    } catch (const emulator::KernelFaults& error) {
      return error.faults();
    }
    return {};
  }

  static std::string text_of(const std::vector<Error>& faults) {
    return join(faults, "\n", [](const Error& fault) { return fault.what(); });
  }
  static std::string codes_of(const std::vector<Error>& faults) {
    return join(faults, " ", [](const Error& fault) { return fault.code(); });
  }

  // Such as "(bugs.cu:12)", for each line of the kernel that is marked.
  static std::vector<std::string> marked_lines(std::string_view kernel) {
    std::istringstream source{read_text_file(BUGS_SOURCE)};
    std::vector<std::string> places;
    bool is_inside = false;
    std::string line;
    for (int number = 1; std::getline(source, line); ++number) {
      is_inside = (is_inside && line != "}") || line.starts_with(strf("BUG({})", kernel)) ||
                  line.find(strf("void {}(", kernel)) != std::string::npos;
      if (is_inside && line.ends_with("// Fault")) places.push_back(strf("(bugs.cu:{})", number));
    }
    EXPECT_FALSE(places.empty()) << kernel;
    return places;
  }

  std::vector<sass::Kernel> kernels_;
  std::vector<std::uint8_t> written_;  // Of `fresh`, after the last launch.
};

TEST_P(BugsOn, EachIsReportedAtItsLines) {
  for (const Bug& bug : kBugs) {
    const std::vector<Error> faults = faults_of(bug);
    EXPECT_EQ(codes_of(faults), bug.code) << bug.kernel << ": " << text_of(faults);
    for (const std::string& line : marked_lines(bug.kernel)) {
      EXPECT_THAT(text_of(faults), testing::HasSubstr(line)) << bug.kernel;
    }
  }
}

TEST_P(BugsOn, EachIsReportedOnceWhenTheRunGoesOn) {
  for (const Bug& bug : kBugs) {
    const std::vector<Error> faults = faults_of(bug, {.threads = 4, .max_faults = 100});
    EXPECT_EQ(text_of(faults), text_of(faults_of(bug, {.threads = 1}))) << bug.kernel;
  }
}

TEST_P(BugsOn, TheMendedTwinsAreSilent) {
  for (const Bug& bug : kBugs) EXPECT_EQ(text_of(faults_of(bug, {}, "_mended")), "");
}

TEST_P(BugsOn, SoundKernelsThatLookLikeThemAreSilent) {
  for (const char* kernel :
       {"returns_before_a_barrier", "warps_have_their_own_barriers", "lanes_meet_at_a_groups_barrier",
        "lanes_set_one_flag", "discards_what_idle_lanes_give", "reduces_in_step_with_volatile", "copies_padding",
        "copies_padding_from_shared", "lanes_agree_on_an_update", "exits_before_a_syncwarp",
        "copies_padding_within_words", "copies_padding_word_by_word", "sets_bit_fields_in_fresh_memory",
        "adds_to_an_odd_number_of_halves", "tests_a_halo_only_where_it_has_one", "sleeps_until_a_flag_is_set"}) {
    EXPECT_EQ(text_of(faults_of({.kernel = kernel, .n = 21})), "");
  }
  EXPECT_EQ(text_of(faults_of({.kernel = "adds_to_a_sum_once_it_is_cleared", .blocks = 4})), "");
}

TEST_P(BugsOn, EachNeedsItsOwnCheckAndNoOther) {
  for (const Bug& bug : kBugs) {
    emulator::CheckSet others;
    for (const std::string_view name : emulator::kCheckNames) {
      if (name != bug.check) others.add(emulator::check_named(name));
    }
    EXPECT_EQ(codes_of(faults_of(bug, {.skipped = others})), bug.code) << bug.kernel;
    if (bug.check.empty()) continue;
    EXPECT_THAT(codes_of(faults_of(bug, {.skipped = {emulator::check_named(bug.check)}, .max_faults = 100})),
                testing::Not(testing::HasSubstr(std::string{bug.code})))
        << bug.kernel;
  }
}

TEST_P(BugsOn, DistinctFaultsAreGatheredInOrderOnAnyNumberOfThreads) {
  const std::vector<Error> all = faults_of(kFourMistakes, {.threads = 1, .max_faults = 10});
  ASSERT_EQ(codes_of(all), "WS-EMU-010 WS-EMU-024 WS-EMU-013 WS-EMU-014") << text_of(all);
  const std::vector<std::string> lines = marked_lines(kFourMistakes.kernel);
  for (int count = 1; count <= 4; ++count) {
    EXPECT_THAT(all[count - 1].what(), testing::HasSubstr(lines[count - 1]));
    EXPECT_EQ(text_of(faults_of(kFourMistakes, {.threads = 3, .max_faults = count})),
              text_of({all.begin(), all.begin() + count}));
  }
  EXPECT_EQ(codes_of(faults_of(kFourMistakes, {.skipped = {emulator::Check::kSharedRaces}, .max_faults = 10})),
            "WS-EMU-010 WS-EMU-024 WS-EMU-014");
  EXPECT_EQ(codes_of(faults_of(kFourMistakes, {.checks = false, .max_faults = 10})), "WS-EMU-010");
}

TEST_P(BugsOn, ALaunchMarksWhatItWritesButNotThePaddingThatItCopies) {
  ASSERT_EQ(text_of(faults_of({.kernel = "copies_padding"})), "");
  for (std::size_t byte = 0; byte < written_.size(); ++byte) ASSERT_EQ(written_[byte] != 0, byte % 16 < 12) << byte;
}

TEST_P(BugsOn, ProgressIsToldFromTheStartToTheEnd) {
  std::vector<emulator::LaunchProgress> calls;
  const auto note = [&](const emulator::LaunchProgress& progress) { calls.push_back(progress); };
  faults_of({.kernel = "no_bounds_check", .n = 256, .blocks = 20'000}, {.threads = 2, .progress = note}, "_mended");
  ASSERT_GT(calls.size(), 2U);
  EXPECT_EQ(calls.front().finished_blocks, 0U);
  EXPECT_TRUE(std::ranges::is_sorted(calls, {}, &emulator::LaunchProgress::warp_instructions));
  EXPECT_EQ(std::ranges::count(calls, true, &emulator::LaunchProgress::is_over), 1);
  EXPECT_EQ(calls.back().finished_blocks, 20'000U);

  faults_of(kFourMistakes, {.progress = note});
  EXPECT_EQ(std::ranges::count(calls, true, &emulator::LaunchProgress::is_over), 2);
}

TEST_P(BugsOn, BadOptionsAreRefused) {
  EXPECT_TRUE(fails_with([] { emulator::check_named("races"); }, "WS-EMU-005", {"'races'", "shared-races"}));
  EXPECT_TRUE(fails_with([&] { faults_of(kFourMistakes, {.max_faults = 0}); }, "WS-EMU-005", {"at least 1"}));
}

INSTANTIATE_TEST_SUITE_P(Targets, BugsOn, testing::Values("sm_86", "sm_90"),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace warpsmith::test
