// Plans a program, compiles its loops, has the checker prove them, and runs them on the emulator with perturbed MUFU
// results. Unlike the runtime, it lets a test force what a kernel must be right for: any grid, 64-bit indices, and so
// on.
#pragma once

#include <gtest/gtest.h>
#include <array>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"
#include "kernels/compile.h"
#include "ops/graph/reference.h"
#include "sass/emulator/profile.h"

namespace warpsmith::kernels::harness {

using Inputs = std::map<std::string, ops::Argument, std::less<>>;

// Which of the inputs' lengths are launch arguments.
enum class RunTime : std::uint8_t { kNothing, kRows, kEverything };

struct Setting {
  std::size_t target = 0;  // An index into kTargetNames, which wraps round.
  Math math = Math::kExact;
  RunTime run_time = RunTime::kNothing;
  bool wide = false;
  std::optional<std::uint32_t> grid{};
  std::int64_t widest_row = ops::kMaxRowWidth;
  bool in_place = false;  // An output that is also an input overwrites it.
  bool profile = false;
  std::uint64_t mufu_seed = 1;
  std::function<LoopKernel(const ops::Loop&)> compile{};  // In place of compile_loop for `target`.
};

// sm_103 and sm_121 differ too little from these to be worth their time here. tests/random draws from them all.
inline constexpr std::array kTargetNames{"sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"};
inline constexpr std::size_t kTargets = kTargetNames.size();

inline const sass::Target& target_at(std::size_t index) { return sass::target_named(kTargetNames[index % kTargets]); }

struct Outcome {
  Tensors outputs;
  Tensor status;  // See ops::Lookup.
  std::vector<LoopKernel> kernels;
  std::vector<emulator::Profile> profiles;  // One for each kernel, if they were asked for.
};

Outcome run(std::string_view text, const Inputs& inputs, const Setting& setting = {});

// One loop, with its buffers and size arguments. It writes its results there.
Outcome run(const ops::Loop& loop, std::vector<Tensor> buffers, Shape sizes, const Setting& setting = {});

testing::AssertionResult matches_reference(std::string_view text, const Inputs& inputs, const Setting& setting = {});

// How many of the kernel's instructions have `part` in their text.
int count_instructions(const sass::Kernel& kernel, std::string_view part);

}  // namespace warpsmith::kernels::harness
