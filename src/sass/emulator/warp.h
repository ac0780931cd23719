// The state of one warp. Its registers start as garbage, as a GPU's do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/emulator/call_stacks.h"
#include "sass/emulator/convergence.h"
#include "sass/emulator/hazards.h"
#include "sass/emulator/lanes.h"
#include "sass/emulator/product_groups.h"
#include "sass/isa/operand.h"
#include "sass/isa/target.h"

namespace warpsmith::emulator {

// As a float this is a NaN, as an index it is out of bounds, and as an address it is misaligned.
inline constexpr std::uint32_t kGarbage = 0xFFBAD001;

// A test that failed, and that the warp is likely to repeat until it passes.
struct Poll {
  std::uint32_t index = 0;  // Of the instruction.
  int lane = 0;
  std::optional<std::uint32_t> mbarrier;  // Its place in the cluster's shared memory. Without one, it is for registers.
  bool is_for_grid = false;               // Or for the grid's barrier.
};

struct Warp {
  // Room for the widest operand that starts at the last register.
  static constexpr int kSlack = 8;

  int index = 0;  // In its block.
  int id = 0;     // In its cluster.
  std::vector<Words> registers;
  std::array<std::uint32_t, sass::kMaxUniformRegisters + kSlack> uniforms{};
  std::array<Mask, sass::kTruePredicate + 1> predicates{};
  std::array<Mask, sass::kTruePredicate + 1> uniform_predicates{};  // Each is no lanes or all.
  std::uint64_t cycles = 0;
  std::uint32_t barrier_result = 0;       // Of the last BAR.RED.
  int register_limit = 0;                 // For each thread, as setmaxnreg has left it.
  std::array<Words, 2> return_address{};  // Rpc, which ptxas borrows when it needs a spare register.
  std::optional<Poll> poll;
  Convergence flow;
  CallStacks calls;
  Hazards hazards;
  ProductGroups products;

  Mask predicate(const sass::Operand& operand) const {
    const auto& file = operand.is(sass::OperandKind::kPredicate) ? predicates : uniform_predicates;
    return operand.negated() ? ~file[operand.index] : file[operand.index];
  }
};

}  // namespace warpsmith::emulator
