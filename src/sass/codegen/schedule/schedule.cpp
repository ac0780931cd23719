// Bottom-up list scheduling, with register allocation in the same sweep. Going from the last instruction to the first,
// it gives each its registers and the latest free cycle that is still in time for all that depends on it.
//
// So a value is computed no sooner than it must be, and a load issues one latency ahead of its use. The allocator
// limits the overlap: when it has to reuse a register, the instruction waits for it. The order in which the kernel was
// written decides how many registers there are.
//
// These cycles only guide the order. emit/delays.cpp and emit/scoreboards.cpp work out what the hardware needs.
#include <algorithm>

#include "sass/codegen/schedule/reservation_table.h"
#include "sass/codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

using Args = std::initializer_list<Arg>;

// This is added to every latency. If the first chains of instructions were packed as closely as they can be, the last
// chains would find no free cycles among them, and would run alone.
constexpr int kSlack = 2;

constexpr int kBranchCycles = 5;
constexpr int kExitShadow = 8;  // The cycles of later work that may come before an EXIT, where its guard is awaited.

// The earliest read of a register, packed into one number that orders by cycle.
class FirstRead {
 public:
  int cycle() const { return static_cast<int>(packed_ >> 8); }
  int column() const { return static_cast<int>(packed_ & 0xff); }
  void add(int cycle, int column) { packed_ = std::max(packed_, std::int64_t{cycle} << 8 | column); }

 private:
  std::int64_t packed_ = 0;
};

MachineInstr guarded_instr(const Arg& guard, Opcode opcode, Args results = {}, Args sources = {}) {
  MachineInstr instr{Role::kInstruction, opcode, {}, results, sources};
  instr.set_guard(guard);
  return instr;
}

MachineInstr copy_of_component(const MachineInstr& copy, int component) {
  constexpr std::uint32_t kAllThree = 0x80;
  const Arg to = copy.args[0].components(component);
  const Arg from = copy.args[1].components(component);
  if (to.is_register()) return guarded_instr(copy.guard(), Opcode::kMOV, {to}, {from});
  return guarded_instr(copy.guard(), Opcode::kPLOP3, {to, kTrueArg},
                       {from, kTrueArg, kTrueArg, immediate(kAllThree), immediate(0)});
}

class Scheduler {
 public:
  Scheduler(const sass::Target& target, const Machine& machine, const Liveness& liveness, const RegisterBudget& budget,
            Packing packing)
      : target_{target},
        machine_{machine},
        liveness_{liveness},
        forms_{Forms::of(target)},
        distances_{sass::Distances::to_generate(target, machine.has_products)},
        allocator_{machine, liveness, budget, packing, writes_},
        live_in_loops_left_{liveness.live_in_loops.size()} {
    const std::size_t expected = machine.instrs.size() + 16;
    result_.lines.reserve(expected);
    result_.order.reserve(expected);
  }

  Schedule run() && {
    for (std::size_t i = machine_.instrs.size(); i-- > 0 && allocator_.shortage() == Shortage::kNone;) {
      const MachineInstr& instr = machine_.instrs[i];
      write_time_ = Time::of_write(static_cast<std::uint32_t>(i));
      if (instr.role == Role::kInstruction) {
        const Form& form = *liveness_.forms[i];
        with_arity(form, [&](auto arity) { add(instr, form, arity, 0); });
      } else {
        add_other(instr);
      }
    }
    load_uniforms();
    reservations_.close(0);
    result_.registers = allocator_.registers();
    result_.shortage = allocator_.shortage();
    return std::move(result_);
  }

 private:
  template <typename Arity>
  void add(const MachineInstr& instr, const Form& form, Arity arity, int cycle) {
    const std::uint32_t index = line_count_++;
    Line& line = result_.lines.emplace_back(form);
    const RegisterRef* const refs = form.refs.data();
    Slot* const slots = line.slots.data();

    for (int i = 0; i < arity.writes; ++i) {
      const Slot slot = slots[i] = allocator_.slot_of(refs[i].name_in(instr, arity), {});
      allocator_.pass_write(slot, write_time_);
      const FirstRead read = reads_[slot];
      const int latency = distances_.at(refs[i].row, read.column()).read + kSlack;
      cycle = std::max({cycle, read.cycle() + latency, writes_[slot] + 1});
    }
    if (!arity.plain) cycle = cluster_global_loads(form, std::max(cycle + form.write_time, after_effects(form)));
    cycle = reservations_.first_free(cycle, form.pipe);

    // A source that dies here does best in the result's register. The exception is a shared address: many loads may use
    // it, so it would spoil a quad.
    const bool prefers_result =
        arity.plain || (arity.writes > 0 && (arity.writes < 4 || form.queue != sass::Queue::kShared));
    const int read_time = arity.plain ? 1 : form.read_time;
    const Allocator::Preference preference{cycle - read_time, prefers_result ? slots[0] : Allocator::kNoSlot};
    int overwritten = 0;
    for (int i = arity.writes; i < arity.refs; ++i) {
      slots[i] = allocator_.slot_of(refs[i].name_in(instr, arity), preference);
      overwritten = std::max(overwritten, writes_[slots[i]]);
    }
    if (overwritten > preference.cycle) cycle = reservations_.first_free(overwritten + read_time, form.pipe);

    reservations_.book(cycle, form.pipe, index);
    if (!arity.plain) note_effects(line, cycle);
    for (int i = 0; i < arity.writes; ++i) writes_[slots[i]] = cycle + (arity.plain ? 0 : refs[i].lead);
    for (int i = arity.writes; i < arity.refs; ++i) reads_[slots[i]].add(cycle + refs[i].lead, refs[i].like_column);
    line.encode(instr, arity.refs);
  }

  void add(const MachineInstr& instr, int cycle = 0) {
    const Form& form = forms_[instr];
    add(instr, form, AnyArity{form.write_count, form.ref_count}, cycle);
  }

  int after_effects(const Form& form) const {
    if ((form.observes | form.changes) == 0) return 0;
    int cycle = 0;
    for (int effect = 0; effect < kEffects; ++effect) {
      if (((form.observes | form.changes) >> effect & 1) != 0) cycle = std::max(cycle, changed_[effect]);
      if ((form.changes >> effect & 1) != 0) cycle = std::max(cycle, observed_[effect]);
    }
    return cycle + (form.opcode == Opcode::kBAR ? sass::kAfterBarrier : form.least_stall);
  }

  // Global loads issue together, so that their latencies overlap however long they are. The last load of a cluster is
  // placed early, which leaves room for more to join it.
  int cluster_global_loads(const Form& form, int cycle) {
    if (form.queue != sass::Queue::kGlobal || form.write_count == 0) return cycle;
    if (cycle > loads_cycle_) loads_cycle_ = cycle + form.write_time;
    return loads_cycle_;
  }

  void note_dependants(Line& line, int cycle) const {
    const Form& form = *line.form;
    line.cycle = cycle;
    for (int i = 0; i < form.write_count; ++i) {
      line.results_wanted = std::max({line.results_wanted, reads_[line.slots[i]].cycle(), writes_[line.slots[i]], 1});
    }
    for (int i = form.write_count; i < form.ref_count; ++i) {
      if (!form.refs[i].late) continue;
      line.sources_wanted = std::max({line.sources_wanted, writes_[line.slots[i]], loops_ > 0 ? loop_end_ : 0});
    }
  }

  void note_effects(Line& line, int cycle) {
    const Form& form = *line.form;
    if (form.is_queued()) note_dependants(line, cycle);
    if ((form.observes | form.changes) == 0) return;
    for (int effect = 0; effect < kEffects; ++effect) {
      if ((form.changes >> effect & 1) != 0) changed_[effect] = cycle;
      if ((form.observes >> effect & 1) != 0) observed_[effect] = std::max(observed_[effect], cycle);
    }
  }

  void add_other(const MachineInstr& instr) {
    if (instr.role == Role::kCopy) {
      copy(instr);
    } else if (instr.role == Role::kUndefined) {
      instr.for_each_write([&](Register r) { allocator_.pass_write(allocator_.slot_of(name_of(r), {}), write_time_); });
    } else if (instr.role == Role::kExit) {
      add(guarded_instr(instr.guard(), Opcode::kEXIT), reservations_.frontier() - kExitShadow);
    } else {
      mark(instr);
    }
  }

  void copy(const MachineInstr& instr) {
    const Arg& from = instr.args[1];
    for (int component = 0; component < instr.args[0].width; ++component) {
      const Slot to = allocator_.slot_of(name_of(instr.args[0].value + component), {});
      allocator_.pass_write(to, write_time_);
      const Allocator::Preference preference{reservations_.frontier(), to};
      const bool in_place =
          from.is_virtual() && from.flags == 0 && allocator_.slot_of(name_of(from.value + component), preference) == to;
      if (!in_place) add(copy_of_component(instr, component));
    }
  }

  void mark(const MachineInstr& instr) {
    reservations_.close(kBranchCycles);
    loads_cycle_ = 0;
    const int cycle = reservations_.frontier() - 1;
    Schedule::Marker marker{.instr = &instr, .lines_after = static_cast<std::uint32_t>(result_.order.size())};
    if (instr.guard().is_virtual()) {
      const RegisterRef& guard = forms_[guarded_instr(instr.guard(), Opcode::kEXIT)].refs[0];
      marker.condition = allocator_.slot_of(name_of(instr.guard().value), {cycle});
      reads_[marker.condition].add(cycle + guard.lead, guard.like_column);
    }
    result_.markers.push_back(marker);
    if (instr.role == Role::kLoop) --loops_;
    if (instr.role == Role::kEndLoop) enter_loop(cycle);
  }

  // The values that the next iteration needs take their registers now, and count as read at the end of this one.
  void enter_loop(int cycle) {
    ++loops_;
    loop_end_ = cycle;
    for (; live_in_loops_left_ > 0; --live_in_loops_left_) {
      const Name name = liveness_.live_in_loops[live_in_loops_left_ - 1];
      if (liveness_.ranges[name].end.write() < write_time_) break;
      reads_[allocator_.slot_of(name, {reservations_.frontier()})].add(cycle - kBranchCycles, 0);
    }
  }

  void load_uniforms() {
    const auto load = [&](std::uint32_t index, std::uint8_t width, std::uint32_t offset) {
      const Arg to{.kind = OperandKind::kUniform, .width = width, .value = index};
      const Arg from{.kind = OperandKind::kConstant, .value = offset};
      const Opcode opcode = target_.has_ldcu ? Opcode::kLDCU : Opcode::kULDC;
      add(MachineInstr{Role::kInstruction, opcode, {width == 2 ? Mod::kBits64 : Mod::kNone}, Args{to}, Args{from}});
    };
    for (std::uint64_t left = machine_.uniforms_read.to_ullong(); left != 0;) {
      const std::uint32_t index = std::countr_zero(left);
      const bool pair = index == kDescriptorUniform || (index % 2 == 0 && (left >> index & 2) != 0);
      load(index, pair ? 2 : 1,
           index == kDescriptorUniform ? target_.descriptor_offset
                                       : target_.parameter_base + 4 * (index - kFirstParameterUniform));
      left &= ~(std::uint64_t{pair ? 3U : 1U} << index);
    }
  }

  const sass::Target& target_;
  const Machine& machine_;
  const Liveness& liveness_;
  Forms& forms_;
  const sass::Distances& distances_;
  Schedule result_;
  ReservationTable reservations_{result_.order};

  // The accesses that come first among the instructions swept so far.
  std::array<FirstRead, kSlots> reads_{};
  Allocator::NextWrites writes_{};
  std::array<int, kEffects> observed_{};
  std::array<int, kEffects> changed_{};

  Allocator allocator_;
  Time write_time_;  // When the instruction in hand writes.
  std::uint32_t line_count_ = 0;
  std::size_t live_in_loops_left_;
  int loops_ = 0;
  int loop_end_ = 0;
  int loads_cycle_ = 0;
};

}  // namespace

Schedule schedule(const sass::Target& target, const Machine& machine, const Liveness& liveness,
                  const RegisterBudget& budget, Packing packing) {
  return Scheduler{target, machine, liveness, budget, packing}.run();
}

}  // namespace warpsmith::codegen
