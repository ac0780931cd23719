// Structured control flow needs no dataflow for this: a value lives from its first mention to its last, and through
// every loop that it enters.
#include <algorithm>

#include "sass/codegen/passes.h"

namespace warpsmith::codegen {
namespace {

// In order of their starts.
std::vector<LiveRange> find_loops(const Machine& machine) {
  std::vector<LiveRange> loops;
  std::vector<std::size_t> open;
  for (std::uint32_t i = 0; i < machine.steps.size(); ++i) {
    if (machine.steps[i].role == Role::kLoop) {
      open.push_back(loops.size());
      loops.push_back({.start = 2 * i});
    } else if (machine.steps[i].role == Role::kEndLoop) {
      loops[open.back()].end = 2 * i;
      open.pop_back();
    }
  }
  return loops;
}

}  // namespace

std::vector<LiveRange> find_live_ranges(const Machine& machine) {
  const std::vector<LiveRange> loops = find_loops(machine);
  auto next_loop = loops.begin();
  std::vector<LiveRange> open;  // Outermost first.
  std::vector<LiveRange> ranges(machine.registers.size());
  const auto mention = [&](Register r, std::uint32_t time) {
    LiveRange& range = ranges[r];
    range.start = std::min(range.start, time);
    if (range.end >= time) return;
    const auto entered = [&](const LiveRange& loop) { return loop.start > range.start; };
    range.end = open.empty() || !entered(open.back()) ? time : std::find_if(open.begin(), open.end(), entered)->end;
  };
  std::uint32_t time = 0;
  for (const Step& step : machine.steps) {
    if (step.role == Role::kLoop) open.push_back(*next_loop++);
    if (step.role == Role::kEndLoop) open.pop_back();
    for_each_register(step.reads(), [&](Register r) { mention(r, time); });
    for_each_register(step.writes(), [&](Register r) { mention(r, time + 1); });
    time += 2;
  }
  return ranges;
}

}  // namespace warpsmith::codegen
