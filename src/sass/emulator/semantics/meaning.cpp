#include "sass/emulator/semantics/meaning.h"

#include <array>

namespace warpsmith::emulator {
namespace {

const Meaning* meaning_of(Opcode opcode) {
  static const auto by_opcode = [] {
    std::array<const Meaning*, static_cast<std::size_t>(Opcode::kCount)> table{};
    for (const std::span<const Meaning> family :
         {move_meanings(), integer_meanings(), float_meanings(), mufu_meanings(), half_meanings(),
          float_pack_meanings(), conversion_meanings(), tensor_meanings(), warpgroup_meanings(), matrix_move_meanings(),
          transfer_meanings(), atomic_meanings(), collective_meanings(), control_meanings(), mbarrier_meanings(),
          bulk_copy_meanings(), tensor_copy_meanings(), cluster_meanings()}) {
      for (const Meaning& meaning : family) {
        table[static_cast<std::size_t>(meaning.opcode)] = table[static_cast<std::size_t>(meaning.twin)] = &meaning;
      }
    }
    return table;
  }();
  return by_opcode[static_cast<std::size_t>(opcode)];
}

void refuse_instruction(const Issue& issue) {
  std::string name{sass::name_of(issue.opcode())};
  if (const Meaning* meaning = meaning_of(issue.opcode())) {
    for (int number = 1; number < static_cast<int>(Mod::kCount); ++number) {
      const auto modifier = static_cast<Mod>(number);
      if (issue.has(modifier) && !meaning->modifiers.has(modifier)) name += strf(".{}", sass::name_of(modifier));
    }
  }
  issue.fail(errors::kNotEmulated, "the emulator lacks {}; run this kernel on a GPU", name);
}

}  // namespace

Handler handler_for(const sass::Instruction& instruction) {
  const Meaning* meaning = meaning_of(instruction.opcode);
  return meaning != nullptr && meaning->modifiers.contains(instruction.modifiers) ? meaning->run : refuse_instruction;
}

#if defined(__x86_64__)
bool processor_has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}
#endif

Mask comparison_holds(const Issue& issue, Mask less, Mask equal, Mask greater) {
  const Mask unordered = ~(less | equal | greater);
  if (issue.has(Mod::kLT)) return less;
  if (issue.has(Mod::kGE)) return greater | equal;
  if (issue.has(Mod::kEQ)) return equal;
  if (issue.has(Mod::kNE)) return less | greater;
  if (issue.has(Mod::kGT)) return greater;
  if (issue.has(Mod::kLE)) return less | equal;
  if (issue.has(Mod::kLTU)) return unordered | less;
  if (issue.has(Mod::kGEU)) return ~less;
  if (issue.has(Mod::kEQU)) return unordered | equal;
  if (issue.has(Mod::kNEU)) return ~equal;
  if (issue.has(Mod::kGTU)) return unordered | greater;
  if (issue.has(Mod::kLEU)) return ~greater;
  if (issue.has(Mod::kNUM)) return ~unordered;
  if (issue.has(Mod::kNan)) return unordered;
  return issue.has(Mod::kT) ? kAllLanes : 0;
}

}  // namespace warpsmith::emulator
