// What the printer and the parser must agree on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sass/cubin/module.h"
#include "sass/isa/instruction.h"

namespace warpsmith::sass::listing {

// After a label, for its offset from the start of the function. The spelling is nvdisasm's, as is that of the notes.
inline constexpr std::string_view kOffsetSuffix = "@srel";

// A note follows its instruction: (*"BRANCH_TARGETS .L_x_1,.L_x_2"*).
inline constexpr std::string_view kNoteOpen = "(*\"";
inline constexpr std::string_view kNoteClose = "\"*)";
inline constexpr std::string_view kTargetsNote = "BRANCH_TARGETS";
inline constexpr std::string_view kRelocationNote = "RELOCATION";
inline constexpr std::string_view kLabelNote = "LABEL";
inline constexpr std::string_view kReturnNote = "RETURN_ADDRESS";

// In the order of Record::Format.
inline constexpr std::array<std::string_view, 4> kRecordFormats{"flag", "byte", "half", "words"};

// The value of a MOV or UMOV of an immediate, which is the only place for a label with that suffix.
inline std::optional<std::uint32_t> moved_immediate(const Instruction& instruction) {
  const bool moves = instruction.opcode == Opcode::kMOV || instruction.opcode == Opcode::kUMOV;
  if (!moves || !instruction.source(0).is(OperandKind::kImmediate)) return std::nullopt;
  return instruction.source(0).value;
}

// Where a parameter lies unless the listing says otherwise: after the last, aligned as a scalar of its size would be.
inline std::uint32_t natural_offset(std::span<const Parameter> earlier, std::uint32_t size) {
  const std::uint32_t end = earlier.empty() ? 0 : earlier.back().offset + earlier.back().size;
  const std::uint32_t alignment = std::clamp(size & -size, 1U, 8U);
  return (end + alignment - 1) / alignment * alignment;
}

// Calls `visit` with each name that the module defines.
template <typename Visit>
void for_each_defined_name(const Module& module, Visit visit) {
  const auto visit_banks = [&](const std::vector<Bank>& banks) {
    for (const Bank& bank : banks) {
      for (const Symbol& symbol : bank.symbols) visit(symbol.name);
    }
  };
  visit_banks(module.banks);
  for (const Variable& variable : module.variables) visit(variable.name);
  for (const Function& function : module.functions) {
    visit(function.body.name);
    visit_banks(function.banks);
    for (const Symbol& subroutine : function.subroutines) visit(subroutine.name);
  }
}

}  // namespace warpsmith::sass::listing
