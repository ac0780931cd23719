// A branch costs more than a few idle instructions, and a straight run gives the scheduler more to work with.
#include <algorithm>

#include "sass/codegen/passes.h"

namespace warpsmith::codegen {
namespace {

constexpr std::size_t kLongestGuardedBody = 8;  // Both sides together.

// The index of the kEndIf, if everything between can take the condition as its guard; or 0.
std::size_t end_of_short_branch(std::span<const Step> steps, std::size_t opener) {
  const Arg& condition = steps[opener].guard();
  std::size_t length = 0;
  for (std::size_t i = opener + 1; length <= kLongestGuardedBody; ++i) {
    const Step& step = steps[i];
    if (step.role == Role::kEndIf) return i;
    if (step.role == Role::kElse) continue;
    bool changes_condition = false;
    step.for_each_write([&](Register r) { changes_condition |= r == condition.value; });
    if (step.ends_run() || step.is_guarded() || step.is_collective() || changes_condition) break;
    ++length;
  }
  return 0;
}

}  // namespace

void flatten_short_branches(Machine& machine) {
  std::vector<Step>& steps = machine.steps;
  auto kept = steps.begin();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t end = steps[i].role == Role::kIf ? end_of_short_branch(steps, i) : 0;
    if (end == 0) {
      *kept++ = steps[i];
      continue;
    }
    Arg condition = steps[i].guard();
    while (++i < end) {
      if (steps[i].role == Role::kElse) {
        condition = !condition;
      } else {
        steps[i].set_guard(condition);
        *kept++ = steps[i];
      }
    }
  }
  steps.erase(kept, steps.end());
}

}  // namespace warpsmith::codegen
