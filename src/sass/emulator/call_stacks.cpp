#include "sass/emulator/call_stacks.h"

#include <algorithm>

#include "core/format.h"
#include "sass/emulator/program.h"
#include "sass/isa/demangle.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t kMostKeptCalls = 1024;
constexpr std::size_t kMostShownCalls = 4;

}  // namespace

bool is_in_library(const Program& program, std::uint32_t index) {
  const std::optional<sass::SourceLine> line = program.kernel().source.line_at(index * sass::kWordBytes);
  return line ? line->file->is_library : !program.kernel().source.empty();
}

void CallStacks::call(Mask lanes, std::uint32_t index) {
  for_lanes(lanes, [&](int lane) {
    const std::uint32_t depth = depths_[lane]++;
    if (depth >= kMostKeptCalls) return;
    if (depth == calls_.size()) calls_.emplace_back();
    calls_[depth][lane] = index;
  });
}

void CallStacks::leave(Mask lanes) {
  for_lanes(lanes, [&](int lane) { depths_[lane] -= depths_[lane] > 0 ? 1 : 0; });
}

std::array<std::uint32_t, 2> CallStacks::innermost(int lane) const {
  const std::uint32_t depth = std::min(depths_[lane], kMostKeptCalls);
  return {depth > 0 ? calls_[depth - 1][lane] : 0, depth > 1 ? calls_[depth - 2][lane] : 0};
}

// A recursive call is shown once. So is a library, by the call that enters it.
std::string CallStacks::describe(const Program& program, int lane, std::uint32_t index) const {
  std::string text;
  if (const CodeSpace::Function& function = program.space().function_of(index); function.first != 0) {
    text = strf(" in {}+{:#x}", sass::brief_name(function.name), (index - function.first) * sass::kWordBytes);
  }
  std::vector<std::uint32_t> shown;
  for (std::uint32_t depth = std::min(depths_[lane], kMostKeptCalls); depth-- > 0;) {
    const std::uint32_t call = calls_[depth][lane];
    if (std::ranges::count(shown, call) != 0 || (depth > 0 && is_in_library(program, call))) continue;
    if (shown.size() == kMostShownCalls) shown.pop_back();
    shown.push_back(call);
  }
  for (const std::uint32_t call : shown) text += ", called from " + program.describe(call);
  return text;
}

}  // namespace warpsmith::emulator
