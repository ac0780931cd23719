#include "sass/emulator/program.h"

#include <algorithm>
#include <array>

#include "sass/emulator/issue.h"
#include "sass/emulator/replicas.h"
#include "sass/emulator/semantics/meaning.h"
#include "sass/emulator/updates.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {
namespace {

// How far apart a polling load and the instruction that shows its purpose may be.
constexpr std::size_t kPollingReach = 48;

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

// A loop waits for another thread if it yields, or if it stores nothing and every load is from a fixed address: were
// such a load not volatile, it would have been hoisted.
bool waits_for_others(std::span<const DecodedWord> loop) {
  SlotSet written;
  SlotSet addresses;
  bool has_effects = false;
  for (const DecodedWord& decoded : loop) {
    const sass::Instruction& instruction = decoded.instruction;
    if (instruction.opcode == Opcode::kYIELD) return true;
    const bool is_access = instruction.find(Kind::kAddress) != nullptr;
    has_effects = has_effects || instruction.opcode == Opcode::kBAR || (is_access && instruction.result_count == 0);
    written |= decoded.written;
    for (const sass::Access& read : decoded.footprint.reads()) {
      if (is_access && !decoded.touched.none()) add_slots(addresses, read);
    }
  }
  return !has_effects && (written & addresses).none();
}

// Where the short loop that retries the instruction at `index` starts, or `index` if there is no such loop.
std::size_t start_of_retries(std::span<const DecodedWord> code, std::size_t index) {
  for (std::size_t last = index; last < std::min(code.size(), index + kPollingReach); ++last) {
    const sass::Operand* label = code[last].instruction.find(Kind::kLabel);
    if (label == nullptr || label->offset() >= 0) continue;
    const auto length = static_cast<std::size_t>(-std::int64_t{label->offset()}) / sass::kWordBytes;
    return length <= std::min(kPollingReach, last + 1) ? std::min(index, last + 1 - length) : index;
  }
  return index;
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
  mark_polling_loads();
  mark_replicas(code_);
  mark_updates(code_);
}

void Program::prepare(DecodedWord& decoded) {
  const sass::Instruction& instruction = decoded.instruction;
  opcodes_.set(static_cast<std::size_t>(instruction.opcode));
  if (const Operand* constant = instruction.find(Kind::kConstant); constant != nullptr && constant->bank == 0) {
    addresses_parameters_ |= constant->value == target().driver_words.parameter_address;
    uses_library_shared_ |= constant->value == target().driver_words.library_shared;
    reads_grid_workspace_ |= constant->value == target().driver_words.grid_workspace;
  }
  decoded.matrix = sass::matrix_form(instruction);
  has_warpgroup_products_ = has_warpgroup_products_ || sass::is_warpgroup_product(instruction);
  decoded.cycles = static_cast<std::uint8_t>(sass::cycles(instruction.control));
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

// Shared loads carry no mark of being volatile, and the load that starts an atomic's retry loop is an ordinary one.
void Program::mark_polling_loads() {
  for (std::size_t last = 0; last < code_.size(); ++last) {
    const sass::Instruction& instruction = code_[last].instruction;
    std::size_t first = last;
    if (instruction.has(Mod::kCAS) || instruction.has(Mod::kCAST)) {
      const auto is_boundary = [](Opcode opcode) { return opcode == Opcode::kBAR || opcode == Opcode::kMEMBAR; };
      first = start_of_retries(code_, last);  // An atomic that releases has its fence inside the loop.
      while (first > 0 && last - first < kPollingReach && !is_boundary(code_[first - 1].instruction.opcode)) --first;
    } else if (const sass::Operand* label = instruction.find(Kind::kLabel); label && label->offset() < 0) {
      const auto length = static_cast<std::size_t>(-std::int64_t{label->offset()}) / sass::kWordBytes;
      if (instruction.opcode != Opcode::kBRA || length == 0 || length > std::min(kPollingReach, last + 1)) continue;
      if (waits_for_others(std::span{code_}.subspan(last + 1 - length, length))) first = last + 1 - length;
    }
    for (; first < last; ++first) code_[first].polls = true;
  }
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
