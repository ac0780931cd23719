// Records the definitions and uses of each instruction as it is selected, for simplify.h.
#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {

// Records the latest instruction's reads of all but the first register of an operand.
[[gnu::noinline]] void Selector::note_upper_reads(Arg source) {
  if (!source.is_virtual()) return;
  for (int component = 1; component < source.count(); ++component)
    machine_.registers[source.number() + component].def_use.note_read(now_);
}

[[gnu::noinline]] void Selector::note_writes(Arg result) {
  Register r = result.number();
  const Register end = r + result.count();
  do {
    DefUse& def_use = machine_.registers[r].def_use;
    if (!def_use.is_written()) {
      def_use.start = now_.write();
    } else {
      journal_.rewrites.push_back({r, now_.write()});
    }
  } while (++r != end);
}

// Guards the latest instruction.
void Selector::set_guard(MachineInstr& instr, Arg guard) {
  instr.set_guard(guard);
  machine_.registers[guard.number()].def_use.note_read(now_);
}

}  // namespace warpsmith::codegen
