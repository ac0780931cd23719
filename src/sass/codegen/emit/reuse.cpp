// An instruction that reads three registers needs more than the two banks give in a cycle. If the arithmetic before it
// has one of them in the same port, a reuse flag there saves that read.
#include <algorithm>

#include "sass/codegen/emit/emit.h"
#include "sass/isa/control_choices.h"

namespace warpsmith::codegen {
namespace {

bool overwrites(const Line& line, Slot slot) {
  return std::ranges::count(std::span{line.slots}.first(line.form->write_count), slot) != 0;
}

}  // namespace

void flag_reuse(std::span<Line> lines) {
  for (std::size_t i = 2; i < lines.size(); ++i) {
    const Line& line = lines[i];
    if (!line.form->has_three_ports || line.label != Line::kNoTarget) continue;
    // As in ptxas's code, a load from shared memory may come between.
    const Line& previous = lines[i - 1];
    const bool passes_load = previous.form->opcode == Opcode::kLDS && previous.label == Line::kNoTarget;
    Line& keeper = lines[passes_load ? i - 2 : i - 1];
    if (keeper.delay > std::min<int>(sass::kLongestEagerStall, keeper.form->yields_above)) continue;
    for (int port = 0; port < sass::kOperandPorts; ++port) {
      const Slot slot = line.slots[line.form->port_refs[port]];
      const int ref = keeper.form->port_refs[port];
      if (ref == 0 || keeper.slots[ref] != slot || overwrites(keeper, slot)) continue;
      if (!passes_load || !overwrites(previous, slot)) keeper.control.reuse |= 1 << port;
    }
  }
}

}  // namespace warpsmith::codegen
