// The passes, in the order that compile.cpp runs them. Each has a file of its own, and takes time in proportion to the
// length of the code.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/codegen/ir.h"
#include "sass/codegen/machine.h"
#include "sass/isa/footprint.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"

namespace warpsmith::codegen {

// For each operation, whether its result may differ among the threads of a warp. For a kIf or kLoop, whether they may
// take different ways through it.
std::vector<bool> find_divergence(const ir::Program& program);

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

// An instruction in its final place.
struct Line {
  static constexpr int kNoTarget = -1;

  sass::Instruction instruction;
  sass::Footprint footprint;
  int target = kNoTarget;  // The line that a BRA or BSSY names.
  int delay = 1;           // Cycles until the next line. What a stall cannot hold becomes NOPs.

  Line(const sass::Target& gpu, const sass::Instruction& placed)
      : instruction{placed}, footprint{sass::footprint(gpu, placed)} {}

  bool branches() const { return instruction.opcode == Opcode::kBRA; }
};

// Adds the prologue, and turns markers into branches and the instructions that bring a warp together again.
std::vector<Line> lay_out(const sass::Target& target, const Machine& machine, const Allocation& allocation);

// Covers variable latencies with barriers and waits, along every path.
void assign_scoreboards(std::span<Line> lines);

// Covers fixed latencies with delays, along every path.
void assign_delays(const sass::Target& target, std::span<Line> lines);

std::vector<sass::Word> encode_lines(const sass::Target& target, std::span<Line> lines);

// One numbering for the hardware's registers of every file.
inline constexpr int kSlots = 256 + 64 + 8;
inline int first_slot(const sass::Access& access) {
  using enum sass::RegisterFile;
  return access.first + (access.file == kGeneral ? 0 : access.file == kUniform ? 256 : 256 + 64);
}

}  // namespace warpsmith::codegen
