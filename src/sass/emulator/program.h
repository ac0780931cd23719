// A kernel's code, decoded once so that a warp can run it without looking anything up.
// After the last word comes one more entry, which faults, so no instruction counter needs a bounds check.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/code_space.h"
#include "sass/emulator/excuses.h"
#include "sass/emulator/slots.h"
#include "sass/isa/footprint.h"
#include "sass/isa/instruction.h"
#include "sass/isa/kernel.h"
#include "sass/isa/matrix.h"
#include "sass/isa/reuse.h"

namespace warpsmith::emulator {

class Issue;
using Handler = void (*)(const Issue&);

inline constexpr int kStackPointer = 1;  // R1, by NVIDIA's calling convention.

struct DecodedWord {
  Handler run = nullptr;
  sass::Instruction instruction;
  sass::Operand result = sass::kRZ;  // The first result that is a register.
  std::array<sass::Operand, 2> predicate_results{sass::kPT, sass::kPT};
  sass::MatrixForm matrix;
  std::uint32_t index = 0;
  std::uint8_t cycles = 0;
  std::uint8_t access_bytes = 0;  // That a load, a store or an atomic moves for each lane.
  bool is_known = false;          // The word is in the instruction table.

  // A load that is meant to see the writes of others: it feeds a compare-and-swap, or a loop spins on it.
  bool polls = false;

  // A load whose races are all those of a later store too. See updates.h.
  bool starts_update = false;

  // A store of arithmetic on what was just loaded from the same address. See updates.h.
  bool accumulates = false;

  // For a store of what may be copies of one reduction. See replicas.h.
  struct Replicas {
    std::uint8_t lane_bits = 0;  // The numbers of lanes that hold copies differ only in these.
    bool are_results = false;    // Or else other registers have gone into them too.
  };
  Replicas replicas;

  // For the checks alone.
  bool legal_control = true;
  bool is_runnable = false;     // Its registers are all there, and are in the sets below.
  bool may_keep_stale = false;  // A register that a reuse flag keeps may be written before its port is done with it.
  int registers = 0;            // That a thread must have to run it.
  sass::Footprint footprint;
  sass::PortReads ports;
  SlotSet touched;
  SlotSet written;
  SlotSet late_reads;
  SlotSet late_writes;
};

inline SlotSet slots_read(const DecodedWord& decoded) {
  SlotSet slots;
  for (const sass::Access& read : decoded.footprint.reads()) add_slots(slots, read);
  return slots;
}

// Whether all that it does is to write registers, each lane from its own sources.
bool stays_in_lane(const DecodedWord& decoded);

class Program {
 public:
  Program(const sass::Kernel& kernel, const LoadedModule& module);

  const sass::Kernel& kernel() const { return kernel_; }
  const sass::Target& target() const { return *kernel_.target; }
  const std::vector<DecodedWord>& code() const { return code_; }
  const CodeSpace& space() const { return space_; }
  const Excuse& excuse() const { return excuse_; }

  // One more than the highest general register that any runnable instruction touches.
  int registers() const { return registers_; }

  bool uses(sass::Opcode opcode) const { return opcodes_[static_cast<std::size_t>(opcode)]; }

  // Whether the code may take the generic address of a parameter.
  bool addresses_parameters() const { return addresses_parameters_; }
  bool uses_library_shared() const { return uses_library_shared_; }
  bool reads_grid_workspace() const { return reads_grid_workspace_; }
  bool has_fences() const { return has_fences_; }
  bool uses_heap() const { return uses_heap_; }

  // Whether it may need more stack than it declares, for calls or for `alloca`.
  bool grows_stack() const { return grows_stack_; }
  bool has_warpgroup_products() const { return has_warpgroup_products_; }

  // Such as "0x0120 `FADD R0, R2, R3` (add.cu:7)".
  std::string describe(std::uint32_t index) const;

 private:
  void prepare(DecodedWord& decoded);
  void note_calls();

  sass::Kernel kernel_;
  Excuse excuse_ = excuse_for(kernel_.name);
  CodeSpace space_;
  std::vector<DecodedWord> code_;
  int registers_ = 0;
  bool has_warpgroup_products_ = false;
  int allowed_registers_ = 0;  // As declared, or as setmaxnreg may raise that.
  bool addresses_parameters_ = false;
  bool uses_library_shared_ = false;
  bool reads_grid_workspace_ = false;
  bool has_fences_ = false;
  bool uses_heap_ = false;
  bool grows_stack_ = false;
  std::bitset<static_cast<std::size_t>(sass::Opcode::kCount)> opcodes_;
};

}  // namespace warpsmith::emulator
