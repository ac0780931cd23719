// The state of one warp. Its registers start as garbage, as a GPU's do.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/convergence.h"
#include "sass/emulator/hazards.h"
#include "sass/emulator/lanes.h"
#include "sass/isa/operand.h"
#include "sass/isa/target.h"

namespace warpsmith::emulator {

// As a float this is a NaN, as an index it is out of bounds, and as an address it is misaligned.
inline constexpr std::uint32_t kGarbage = 0xFFBAD001;

struct Warp {
  // Room for the widest operand that starts at the last register.
  static constexpr int kSlack = 8;

  int index = 0;
  std::vector<Words> registers;
  std::array<std::uint32_t, sass::kMaxUniformRegisters + kSlack> uniforms{};
  std::array<Mask, sass::kTruePredicate + 1> predicates{};
  std::array<Mask, sass::kTruePredicate + 1> uniform_predicates{};  // Each is no lanes or all.
  std::uint64_t cycles = 0;
  std::uint32_t barrier_result = 0;  // Of the last BAR.RED.
  Convergence flow;
  Hazards hazards;

  Mask predicate(const sass::Operand& operand) const {
    const auto& file = operand.is(sass::OperandKind::kPredicate) ? predicates : uniform_predicates;
    return operand.negated() ? ~file[operand.index] : file[operand.index];
  }
};

}  // namespace warpsmith::emulator
