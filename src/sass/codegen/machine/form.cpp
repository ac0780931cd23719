#include "sass/codegen/machine/form.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "sass/codegen/machine/spelling.h"
#include "sass/isa/cautions.h"
#include "sass/isa/control_choices.h"

namespace warpsmith::codegen {
namespace {

using sass::Access;
using sass::Operand;
using sass::Queue;

int guessed_write_time(Queue queue) {
  switch (queue) {
    case Queue::kNone:
      return 0;
    case Queue::kGlobal:
      return 300;
    case Queue::kTranscendental:
    case Queue::kDouble:
      return 17;
    default:
      return 28;
  }
}

class FormBuilder {
 public:
  FormBuilder(const sass::Target& target, const MachineInstr& instr, Form& form)
      : target_{target},
        instr_{instr},
        cautions_{sass::cautions_of(target.family)},
        instruction_{blank_instruction(target, instr)},
        stencil_{sass::stencil_of(target, instruction_)},
        form_{form} {}

  void run() {
    constexpr int kQueuedReadTime = 12;
    form_.word = stencil_.word;
    form_.opcode = instr_.opcode;
    form_.guarded = instr_.is_guarded();
    form_.collective = instr_.is_collective();
    form_.never_yields = sass::never_yields(instr_.opcode);
    form_.queue = stencil_.footprint.queue;
    form_.pipe = sass::pipe_use(target_, instruction_);
    form_.yields_above = sass::yield_threshold(form_.opcode, form_.pipe.pipe, form_.is_queued(), cautions_);
    form_.least_stall = static_cast<std::uint8_t>(sass::least_stall(target_, instruction_));

    for (const Access& write : stencil_.footprint.writes()) add_write(write);
    form_.write_count = form_.ref_count;
    for (const Access& read : stencil_.footprint.reads()) add_read(read);
    form_.read_time = form_.is_queued() ? kQueuedReadTime : std::max<int>(form_.lingering, 1);
    form_.write_time = form_.write_count > 0 ? guessed_write_time(form_.queue) : 0;
    add_values();
    add_effects();
    add_ports();
    const bool is_special = form_.is_queued() || (form_.observes | form_.changes | form_.lingering) != 0;
    form_.plain_refs = form_.write_count == 1 && !is_special ? form_.ref_count : 0;
    for (int i = form_.plain_refs; i >= 2 && i < Form::kPaddedRefs; ++i) form_.refs[i] = form_.refs[i - 1];
  }

 private:
  // The machine IR leaves out the results that the target spells only to discard them.
  int unused_results() const { return instruction_.result_count - instr_.result_count; }
  int operand_of(int arg) const { return arg < instr_.result_count ? arg : arg + unused_results(); }
  int arg_of(int operand) const { return operand < instr_.result_count ? operand : operand - unused_results(); }

  void add_write(const Access& write) {
    constexpr int kLateWriteLead = 4;  // Earlier writes to the register must have landed by the time that it issues.
    const sass::Distances& distances = sass::Distances::to_generate(target_, /*has_products=*/false);
    form_.settling = std::max<int>(form_.settling, distances.longest(sass::Distances::row_of(write)));
    add_refs(write, write.late ? kLateWriteLead : 0, write);
  }

  // A guard is read long before other predicates are. It must count as an earlier read, or one of those could hide it.
  void add_read(const Access& read) {
    using sass::Port;
    for (const Port port : {Port::kAlu, Port::kUniformMove}) {
      const int distance = sass::write_after_read(target_, read, {.file = read.file, .port = port});
      if (distance > 1) form_.lingering = std::max<int>(form_.lingering, distance);
    }
    if (form_.pipe.pipe == sass::Pipe::kTensor)
      form_.lingering = std::max<int>(form_.lingering, cautions_.product_write_distance);
    // An instruction on 64-bit integers reads its pairs over two cycles. ptxas lets nothing issue in the second.
    if (read.port == Port::kPairAlu || read.port == Port::kPairCompare) form_.least_stall = 2, form_.lingering = 3;
    const Access plain{.file = read.file, .port = Port::kAlu};
    if (read.port != Port::kGuard) return add_refs(read, 0, read);
    add_refs(read, sass::read_after_write(target_, plain, read) - sass::read_after_write(target_, plain, plain), plain);
  }

  void add_refs(const Access& access, int lead, const Access& like) {
    const bool is_guard = access.operand == Access::kGuard;
    const int arg = is_guard ? instr_.operand_count : arg_of(access.operand);
    const bool uniform = access.file == sass::RegisterFile::kUniform;
    const bool is_descriptor = uniform && instr_.args[arg].is(OperandKind::kAddress);  // Its halves are set together.
    const int first_slot = uniform                                       ? kFirstUniformSlot
                           : access.file == sass::RegisterFile::kGeneral ? kFirstGeneralSlot
                                                                         : 0;
    for (int i = access.first; i < access.first + (is_descriptor ? 1 : access.count); ++i) {
      RegisterRef& ref = form_.refs.at(form_.ref_count++);
      ref = {.arg = static_cast<std::uint8_t>(arg),
             .arg_mask = static_cast<std::int8_t>(is_descriptor ? 0 : -1),
             .first_name = static_cast<std::uint8_t>(uniform ? i : name_of(i).index),
             .row = sass::Distances::row_of(access),
             .column = sass::Distances::column_of(access),
             .late = access.late,
             .lead = static_cast<std::uint8_t>(lead),
             .like_column = sass::Distances::column_of(like)};
      if (i != 0) continue;
      ref.weight = is_guard ? stencil_.guard : stencil_.operands[access.operand].number;
      sass::add_times(form_.word, ref.weight, -first_slot);
    }
  }

  // The instruction's offset belongs to its first address.
  void add_values() {
    const Operand* const first_address = instruction_.find(OperandKind::kAddress);
    for (std::uint8_t i = 0; i < instr_.operand_count; ++i) {
      const bool is_address = instr_.args[i].is(OperandKind::kAddress);
      if (is_address && &instruction_.operands[operand_of(i)] != first_address) continue;
      for (const sass::ValueGap& gap : stencil_.operands[operand_of(i)].value) {
        if (gap.mask != 0) form_.values.at(form_.value_count++) = {gap, is_address ? Form::kOffset : i};
      }
    }
  }

  void add_ports() {
    const sass::PortReads reads = sass::port_reads(target_, instruction_);
    if (reads.wide != 0 || form_.guarded || form_.is_queued()) return;
    for (std::uint8_t ref = form_.write_count; ref < form_.ref_count; ++ref) {
      for (int port = 0; port < sass::kOperandPorts; ++port) {
        if (reads.registers[port] == 0 && reads.operands[port] == operand_of(form_.refs[ref].arg))
          form_.port_refs[port] = ref;
      }
    }
    form_.has_three_ports = std::ranges::count(form_.port_refs, 0) == 0;
  }

  void add_effects() {
    if (form_.collective) form_.observes = kLiveThreads;
    std::uint8_t* touches = instr_.result_count == 0 ? &form_.changes : &form_.observes;
    for (const Arg& arg : std::span{instr_.args}.first(instr_.operand_count)) {
      if (!arg.is(OperandKind::kAddress)) continue;
      *touches |= arg.width == 1 ? kSharedMemory : instruction_.has(Mod::kCONSTANT) ? kLiveThreads : kGlobalMemory;
      touches = &form_.observes;  // A copy reads its second address.
    }
    if (instr_.opcode == Opcode::kLDGDEPBAR || instr_.opcode == Opcode::kDEPBAR) form_.changes = kSharedMemory;
    if (instr_.opcode == Opcode::kBAR) form_.changes = kGlobalMemory | kSharedMemory;
    if (instr_.opcode == Opcode::kEXIT) form_.changes = kGlobalMemory | kSharedMemory | kLiveThreads;
  }

  const sass::Target& target_;
  const MachineInstr& instr_;
  const sass::Cautions cautions_;
  const sass::Instruction instruction_;
  const sass::Stencil stencil_;
  Form& form_;
};

}  // namespace

Forms& Forms::of(const sass::Target& target) {
  thread_local std::array<std::optional<Forms>, sass::kFamilies> by_family;
  std::optional<Forms>& forms = by_family.at(static_cast<int>(target.family));
  return forms ? *forms : forms.emplace(target);
}

[[gnu::noinline]] const Form& Forms::learn(const MachineInstr& instr) {
  auto form = std::make_unique<Form>();
  FormBuilder{target_, instr, *form}.run();
  if (4 * ++count_ > entries_.size()) {
    std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(2 * entries_.size()));
    last_entry_ = entries_.size() - 1;
    for (Entry& entry : old) {
      if (entry.form) entry_for(entry.key) = std::move(entry);
    }
  }
  const Key key = key_of(instr);
  Entry& entry = entry_for(key);
  entry = {key, std::move(form)};
  return *entry.form;
}

}  // namespace warpsmith::codegen
