// Proves a kernel's control codes and declared resources right along every path, from its bytes alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sass/isa/kernel.h"

namespace warpsmith::sass {

enum class FindingKind : std::uint8_t {
  kReadAfterWrite,
  kWriteAfterWrite,
  kWriteAfterRead,
  kScoreboardSetup,
  kControlCode,
  kAlignment,
  kResources,
  kControlFlow,
  kAsynchronous,
  kUnchecked,  // Not a proven fault: a word that does not decode, or a jump whose targets are unknown.
};

// Such as "read-after-write".
std::string_view name_of(FindingKind kind);

struct Finding {
  FindingKind kind = FindingKind::kUnchecked;
  std::uint32_t offset = 0;            // In bytes, of the instruction that goes wrong.
  std::optional<std::uint32_t> cause;  // Of the earlier instruction in a hazard.
  std::string message;                 // It names both instructions, by offset and text.
  std::string fix;
  int missing_cycles = 0;  // Where the fix is to stall for longer between the two.
};

// In order of offset. The kernel is proven only if there are none.
std::vector<Finding> check(const Kernel& kernel);

// "read-after-write: <message>; <fix>"
std::string describe(const Finding& finding);

// Throws an error of kind kKernelFault that lists the findings, if there is any other than kUnchecked.
void require_no_faults(const Kernel& kernel);

}  // namespace warpsmith::sass
