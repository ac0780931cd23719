// The passes, in the order that compile.cpp runs them. Each has a file of its own, and takes time in proportion to the
// length of the code.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/codegen/ir.h"
#include "sass/codegen/machine.h"
#include "sass/isa/encoding.h"
#include "sass/isa/footprint.h"
#include "sass/isa/target.h"
#include "sass/isa/timing.h"
#include "sass/isa/word.h"

namespace warpsmith::codegen {

// For each operation, whether its result may differ among the threads of a warp. For a kIf or kLoop, whether they may
// take different ways through it.
std::vector<std::uint8_t> find_divergence(const ir::Program& program);

// Chooses instructions, in only those forms that ptxas emits for the target.
Machine select_instructions(const sass::Target& target, const ir::Program& program);

void remove_dead_code(Machine& machine);

// Gives both sides of a copy the same register wherever their values never differ.
void coalesce_copies(Machine& machine);

// Turns short branches into guarded instructions.
void flatten_short_branches(Machine& machine);

// When a register holds a value. Step i reads at time 2i and writes at 2i + 1. A range that reaches into a loop lasts
// to the loop's end.
struct LiveRange {
  static constexpr std::uint32_t kNever = ~std::uint32_t{0};

  std::uint32_t start = kNever;
  std::uint32_t end = 0;
  std::uint32_t last_write = 0;

  bool exists() const { return start != kNever; }
};
std::vector<LiveRange> find_live_ranges(const Machine& machine);

// Reorders each straight run to hide latency, aiming to use no more than `max_registers`.
Machine schedule(const Machine& machine, int max_registers);

struct Allocation {
  std::vector<std::uint8_t> places;  // The hardware's number for each virtual register.
  int registers = 0;                 // One more than the highest general register.
};
inline constexpr int kStackPointer = 1;

// Nothing if `max_registers` are too few. Predicates never run out: they are spilled, which changes the code.
std::optional<Allocation> allocate_registers(Machine& machine, int max_registers);

// Moves predicates into general registers until the rest fit the hardware's.
void spill_predicates(Machine& machine, std::span<const LiveRange> ranges);

// An instruction in its final place, encoded but for its control code and its target.
struct Line {
  static constexpr int kNoTarget = -1;

  sass::Footprint footprint;
  sass::Word word;
  sass::Control control;
  Opcode opcode;
  bool guarded;
  int target = kNoTarget;  // The line that a BRA or BSSY names.
  int delay;               // Cycles until the next line. What a stall cannot hold becomes NOPs.

  Line(const sass::Target& gpu, const sass::Instruction& instruction)
      : word{sass::encode(gpu, instruction, footprint)},
        opcode{instruction.opcode},
        guarded{instruction.is_guarded()},
        delay{sass::least_stall(gpu, instruction)} {}

  bool branches() const { return opcode == Opcode::kBRA; }
};

// Adds the prologue, and turns markers into branches and the instructions that bring a warp together again.
std::vector<Line> lay_out(const sass::Target& target, const Machine& machine, const Allocation& allocation);

// Covers variable latencies with barriers and waits, along every path.
void assign_scoreboards(std::span<Line> lines, int registers);

// Covers fixed latencies with delays, along every path.
void assign_delays(const sass::Target& target, std::span<Line> lines);

std::vector<sass::Word> encode_lines(const sass::Target& target, std::span<const Line> lines);

// One numbering for the hardware's registers: predicates, general registers, and then uniform ones.
inline constexpr int kFirstGeneralSlot = 8;
inline constexpr int kFirstUniformSlot = kFirstGeneralSlot + 256;
inline constexpr int kSlots = kFirstUniformSlot + 64;

// Calls visit(access, slot) for each register of each access.
template <typename Visit>
void for_each_slot(std::span<const sass::Access> accesses, Visit visit) {
  using enum sass::RegisterFile;
  for (const sass::Access& access : accesses) {
    const int first = access.first + (access.file == kGeneral   ? kFirstGeneralSlot
                                      : access.file == kUniform ? kFirstUniformSlot
                                                                : 0);
    const int end = first + access.count;
    for (int slot = first; slot != end; ++slot) visit(access, slot);
  }
}

}  // namespace warpsmith::codegen
