#include "sass/emulator/program.h"

#include <algorithm>
#include <array>

#include "sass/emulator/debug_builds.h"
#include "sass/emulator/issue.h"
#include "sass/emulator/polling.h"
#include "sass/emulator/replicas.h"
#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/updates.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {
namespace {

// The driver's routines take arguments in the registers below this.
constexpr int kRoutineRegisters = 16;

int registers_touched(const sass::Footprint& footprint) {
  return sass::registers_needed(footprint) - sass::kReservedRegisters;
}

void leave_the_code(const Issue& issue) {
  issue.fail(errors::kIllegalInstruction, "the thread ran past the last instruction; end every path with EXIT");
}

void refuse_unknown_word(const Issue& issue) {
  issue.fail(errors::kNotEmulated, "this is not an instruction that Warpsmith knows for {}", issue.target().name);
}

void refuse_undeclared_register(const Issue& issue) {
  const int needed = registers_touched(issue.decoded.footprint);
  issue.fail(errors::kIllegalInstruction, "R{} needs the kernel to declare {} registers, but it declares {}",
             needed - 1, needed + sass::kReservedRegisters, issue.block.program().kernel().registers);
}

void refuse_misaligned_register(const Issue& issue) {
  issue.fail(errors::kIllegalInstruction, "{}", sass::alignment_fault(issue.target(), issue.decoded.footprint));
}

void collect_slots(DecodedWord& decoded) {
  for (const sass::Access& write : decoded.footprint.writes()) {
    add_slots(decoded.written, write);
    if (write.late) add_slots(decoded.late_writes, write);
  }
  decoded.touched = decoded.written;
  for (const sass::Access& read : decoded.footprint.reads()) {
    add_slots(decoded.touched, read);
    if (read.late) add_slots(decoded.late_reads, read);
  }
}

// Of the word that an instruction reads there. A debug build may move the offset into a register just before.
std::optional<std::uint32_t> offset_in_bank_zero(std::span<const DecodedWord> code, std::uint32_t index) {
  const Operand* constant = code[index].instruction.find(Kind::kConstant);
  if (constant == nullptr || constant->bank != 0) return std::nullopt;
  if (index == 0 || code[index].instruction.opcode != Opcode::kLDC) return constant->value;
  const sass::Instruction& before = code[index - 1].instruction;
  const bool sets_index = before.opcode == Opcode::kMOV && before.operands[0] == sass::reg(constant->index) &&
                          before.source(0).is(Kind::kImmediate);
  return constant->value + (sets_index ? before.source(0).value : 0);
}

// Nearly every kept register is let go within a few instructions, unchanged, and then need not be followed as a warp
// runs.
bool may_keep_stale(std::span<const DecodedWord> code, std::size_t index) {
  sass::ReuseCache cache;
  cache.read(code[index].ports);
  cache.write(code[index].footprint);
  while (!cache.is_empty()) {
    const DecodedWord& next = code[++index];
    const bool goes_straight_on = stays_in_lane(next) || next.matrix || next.instruction.opcode == Opcode::kLDS ||
                                  next.instruction.opcode == Opcode::kLDG;
    if (!next.is_runnable || !goes_straight_on || cache.stale_register(next.ports) != sass::kZeroRegister) return true;
    sass::PortReads reads = next.ports;
    reads.reuse = 0;
    cache.read(reads);
    cache.write(next.footprint);
  }
  return false;
}

void sort_results(DecodedWord& decoded) {
  std::size_t predicates = 0;
  for (const sass::Operand& result : decoded.instruction.results()) {
    if (result.is(Kind::kRegister) || result.is(Kind::kUniform)) decoded.result = result;
    if (is_predicate(result) && predicates < decoded.predicate_results.size()) {
      decoded.predicate_results[predicates++] = result;
    }
  }
}

}  // namespace

bool stays_in_lane(const DecodedWord& decoded) {
  using enum Opcode;
  constexpr std::array kOthers{kLDC, kSHFL, kVOTE, kVOTEU, kMATCH, kREDUX, kCREDUX, kR2UR, kMOVM, kBMOV};
  const sass::Instruction& instruction = decoded.instruction;
  return instruction.result_count != 0 && !decoded.matrix && instruction.find(Kind::kAddress) == nullptr &&
         std::ranges::find(kOthers, instruction.opcode) == kOthers.end();
}

Program::Program(const sass::Kernel& kernel, const LoadedModule& module)
    : kernel_(kernel), space_(kernel, module), code_(kernel.code.size() + 1), allowed_registers_(kernel.registers) {
  const std::vector<sass::Word> words = space_.relocated(kernel);
  for (std::uint32_t index = 0; index < code_.size(); ++index) {
    DecodedWord& decoded = code_[index];
    decoded.index = index;
    if (index == kernel.code.size()) {
      decoded.run = leave_the_code;
    } else if (const auto instruction = sass::decode(target(), words[index])) {
      decoded.instruction = *instruction;
      decoded.is_known = true;
      allowed_registers_ = std::max(allowed_registers_, sass::registers_granted(*instruction));
    } else {
      decoded.run = refuse_unknown_word;
    }
  }
  for (DecodedWord& decoded : code_) {
    if (decoded.is_known) prepare(decoded);
  }
  note_calls();
  for (DecodedWord& decoded : code_) {
    decoded.may_keep_stale = decoded.ports.reuse != 0 && may_keep_stale(code_, decoded.index);
  }
  mark_polling_loads(code_, space_);
  mark_replicas(code_);
  mark_updates(code_);
}

void Program::prepare(DecodedWord& decoded) {
  const sass::Instruction& instruction = decoded.instruction;
  opcodes_.set(static_cast<std::size_t>(instruction.opcode));
  if (const std::optional<std::uint32_t> offset = offset_in_bank_zero(code_, decoded.index)) {
    addresses_parameters_ |= offset == target().driver_words.parameter_address;
    uses_library_shared_ |= offset == target().driver_words.library_shared;
    reads_grid_workspace_ |= offset == target().driver_words.grid_workspace;
  }
  has_fences_ |= instruction.opcode == Opcode::kMEMBAR && !is_debuggers_fence(instruction);
  decoded.matrix = sass::matrix_form(instruction);
  has_warpgroup_products_ = has_warpgroup_products_ || sass::is_warpgroup_product(instruction);
  decoded.cycles = static_cast<std::uint8_t>(sass::cycles(instruction.control));
  decoded.access_bytes = static_cast<std::uint8_t>(access_size(instruction.modifiers));
  decoded.legal_control = sass::control_fault(target(), instruction).empty();
  decoded.footprint = sass::footprint(target(), instruction);
  decoded.ports = sass::port_reads(target(), instruction);
  if (!sass::alignment_fault(target(), decoded.footprint).empty()) {
    decoded.run = refuse_misaligned_register;
    return;
  }
  const int registers = registers_touched(decoded.footprint);
  if (registers > 0 && registers + sass::kReservedRegisters > std::min(allowed_registers_, sass::kMaxRegisters)) {
    decoded.run = refuse_undeclared_register;
    return;
  }
  registers_ = std::max(registers_, registers);
  decoded.registers = registers > 0 ? registers + sass::kReservedRegisters : 0;
  const bool on_mbarrier = std::ranges::count(kernel_.mbarrier_instructions, decoded.index * sass::kWordBytes) != 0;
  decoded.run = plain_mbarrier_handler(instruction, on_mbarrier);
  if (decoded.run == nullptr) decoded.run = handler_for(instruction);
  decoded.is_runnable = true;
  sort_results(decoded);
  collect_slots(decoded);
}

// A kernel loads its stack pointer, and then lowers it once if it has a frame. Any other change to it is an `alloca`.
void Program::note_calls() {
  const auto sets_stack = [](const DecodedWord& decoded) { return decoded.written[kFirstGeneralSlot + kStackPointer]; };
  const auto first = std::ranges::find_if(code_, sets_stack);
  const Operand* top = first == code_.end() ? nullptr : first->instruction.find(Kind::kConstant);
  const bool has_stack = top != nullptr && top->bank == 0 && top->value == target().driver_words.stack_pointer;
  const int changes = kernel_.local_bytes > 0 ? 2 : 1;
  grows_stack_ = has_stack && (uses(Opcode::kCALL) || std::ranges::count_if(code_, sets_stack) > changes);

  const auto leaves = [](const DecodedWord& decoded) {
    return decoded.instruction.has(Mod::kABS) && decoded.instruction.opcode == Opcode::kCALL;
  };
  if (std::ranges::none_of(code_, leaves)) return;
  registers_ = std::max(registers_, kRoutineRegisters);
  uses_heap_ = std::ranges::any_of(kernel_.driver_calls, [](const std::string& name) {
    const std::optional<Routine> routine = routine_named(name);
    return routine == Routine::kMalloc || routine == Routine::kAlignedMalloc || routine == Routine::kFree;
  });
}

std::string Program::describe(std::uint32_t index) const {
  const std::uint32_t offset = index * sass::kWordBytes;
  if (index >= kernel_.code.size()) return strf("{:#06x}", offset);
  const sass::Word word = kernel_.code[index];
  if (!code_[index].is_known)
    return strf("{:#06x} ({:#018x} {:#018x}){}", offset, word.low, word.high, kernel_.source.suffix_at(offset));
  // An address that the loader wrote is left out, since it differs from run to run.
  const sass::Instruction instruction = sass::decode(target(), word).value_or(code_[index].instruction);
  return strf("{:#06x} `{}`{}", offset, sass::print(target(), instruction, {.address = offset}),
              kernel_.source.suffix_at(offset));
}

}  // namespace warpsmith::emulator
