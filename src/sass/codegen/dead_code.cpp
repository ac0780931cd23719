// One sweep from the end: a step stays if it has an effect, or writes what a later step, or a later turn of a loop,
// reads.
#include "sass/codegen/passes.h"

namespace warpsmith::codegen {

void remove_dead_code(Machine& machine) {
  std::vector<std::uint8_t> needed(machine.registers.size());
  std::vector<Step>& steps = machine.steps;
  auto kept = steps.end();
  for (auto step = steps.end(); step != steps.begin();) {
    --step;
    bool live = step->result_count == 0;
    step->for_each_write([&](Register r) { live = live || needed[r] != 0 || machine.registers[r].carried; });
    if (!live) continue;
    step->for_each_read([&](Register r) { needed[r] = 1; });
    *--kept = *step;
  }
  steps.erase(steps.begin(), kept);
}

}  // namespace warpsmith::codegen
