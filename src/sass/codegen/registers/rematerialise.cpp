// Rematerialisation. A constant, a parameter or a thread's index takes one instruction to compute, so it need not stay
// live where registers are short. This pass recomputes such a value before each use. It uses the last copy again if
// that is in the same basic block, and no crowded instruction has come since. An instruction is crowded if more than
// `room` registers are live after it. The pass never raises the pressure at any instruction.
#include <algorithm>

#include "sass/codegen/registers/pressure.h"

namespace warpsmith::codegen {
namespace {

bool is_rematerialisable(const MachineInstr& instr) {
  const bool only_fetches =
      instr.opcode == Opcode::kMOV || instr.opcode == Opcode::kLDC || instr.opcode == Opcode::kS2R;
  if (instr.role != Role::kInstruction || !only_fetches || instr.is_guarded()) return false;
  bool reads = false;
  instr.for_each_read([&](Register /*r*/) { reads = true; });
  return !reads;
}

class Rematerialiser {
 public:
  Rematerialiser(const Machine& machine, std::span<const LiveRange> ranges, int room)
      : machine_{machine},
        ranges_{ranges},
        room_{room},
        live_{live_after_each_instr(machine, ranges)},
        definitions_(ranges.size()) {}

  // Chooses the values to recompute, and says whether that leaves no instruction crowded.
  bool choose_values() {
    Recycled<int> crowded_before(live_.size() + 1);
    for (std::size_t i = 0; i < live_.size(); ++i)
      crowded_before[i + 1] = crowded_before[i] + (live_[i] > room_ ? 1 : 0);
    for (Register r = 0; r < definitions_.size(); ++r) {
      const LiveRange& range = ranges_[r];
      if (crowded_before[range.end.instr_of_death()] == crowded_before[range.start.instr()]) continue;
      const MachineInstr& first = machine_.instrs[range.start.instr()];
      if (machine_.registers[r].bundle_width == 1 && is_rematerialisable(first)) definitions_[r] = &first;
    }
    if (!leaves_room()) return false;  // Most attempts end here, with no walk over the instructions.
    for (const MachineInstr& instr : machine_.instrs) {
      instr.for_each_write([&](Register r) {
        if (definitions_[r] != nullptr && definitions_[r] < &instr) definitions_[r] = nullptr;
      });
    }
    return leaves_room();
  }

  Machine rewrite() const {
    Machine result = machine_.without_instrs();
    result.instrs.reserve(machine_.instrs.size() + machine_.instrs.size() / 8);
    std::vector<StandIn> stand_ins;
    const auto stand_in_for = [&](Register value) {
      const auto found = std::ranges::find(stand_ins, value, &StandIn::value);
      if (found != stand_ins.end()) return found->holder;
      const Register holder = result.new_register().value;
      result.instrs.emplace_back(*definitions_[value]).args[0].value = holder;
      stand_ins.push_back({value, holder});
      return holder;
    };
    for (std::size_t i = 0; i < machine_.instrs.size(); ++i) {
      MachineInstr instr = machine_.instrs[i];
      if (instr.result_count == 1 && instr.args[0].is_virtual() && definitions_[instr.args[0].value] != nullptr)
        continue;
      instr.rename([&](Register r) { return definitions_[r] == nullptr ? r : stand_in_for(r); });
      result.instrs.push_back(instr);
      if (instr.ends_basic_block() || live_[i] > room_) stand_ins.clear();
    }
    return result;
  }

 private:
  struct StandIn {
    Register value = kNoRegister;
    Register holder = kNoRegister;
  };

  bool leaves_room() const {
    Recycled<int> growth(live_.size());  // Of the count of values that would no longer be live.
    for (Register r = 0; r < definitions_.size(); ++r) {
      if (definitions_[r] == nullptr) continue;
      ++growth[ranges_[r].start.instr()];
      --growth[ranges_[r].end.instr_of_death()];
    }
    int saved = 0;
    for (std::size_t i = 0; i < live_.size(); ++i) {
      saved += growth[i];
      if (live_[i] - saved > room_) return false;
    }
    return true;
  }

  const Machine& machine_;
  std::span<const LiveRange> ranges_;
  int room_;
  Recycled<int> live_;
  std::vector<const MachineInstr*> definitions_;  // For each register that is to be recomputed, and otherwise null.
};

}  // namespace

std::optional<Machine> rematerialise(const Machine& machine, std::span<const LiveRange> ranges, int room) {
  Rematerialiser rematerialiser{machine, ranges, room};
  if (!rematerialiser.choose_values()) return std::nullopt;
  return rematerialiser.rewrite();
}

}  // namespace warpsmith::codegen
