// Structured control flow needs no dataflow for live ranges: a value lives from its first mention to its last, and
// through every loop that it enters.
#include "sass/codegen/registers/liveness.h"

#include <algorithm>

namespace warpsmith::codegen {
namespace {

class LivenessSweep {
 public:
  LivenessSweep(const Machine& machine, Liveness& result)
      : machine_{machine}, result_{result}, ranges_{result.ranges.items.data()} {}

  void run(Forms& forms) {
    Time time;
    const Form** form = result_.forms.data();
    for (const MachineInstr& instr : machine_.instrs) {
      if (instr.role == Role::kInstruction) {
        *form = &forms[instr];
        pass(instr, **form, time);
      } else {
        pass_other(instr, time);
      }
      time = time.next();
      ++form;
    }
  }

 private:
  struct Loop {
    Time start;
    std::size_t first_entered = 0;
  };

  void pass(const MachineInstr& instr, const Form& form, Time time) {
    with_padded_arity(form, [&](auto arity) {
      for (int i = arity.writes; i < arity.refs; ++i) mention(form.refs[i].name_in(instr, arity), time);
      for (int i = 0; i < arity.writes; ++i) write(form.refs[i].name_in(instr, arity), time.write());
    });
    if (instr.opcode == Opcode::kFFMA && form.has_three_ports && instr.args[0] == instr.args[3]) choose_bank(instr);
  }

  [[gnu::noinline]] void pass_other(const MachineInstr& instr, Time time) {
    if (instr.role == Role::kLoop) enter_loop(time);
    if (instr.role == Role::kEndLoop) leave_loop(time);
    instr.for_each_read([&](Register r) { mention(name_of(r), time); });
    instr.for_each_write([&](Register r) { write(name_of(r), time.write()); });
  }

  void mention(Name name, Time time) {
    if (ranges_[name].end < loop_start_) enter(name);
    ranges_[name].end = time;
  }

  [[gnu::noinline]] void enter(Name name) { entered_.push_back(name); }

  // A variable that starts undefined needs no register until it is set, unless a later turn of a loop may read that.
  void write(Name name, Time time) {
    LiveRange& range = ranges_[name];
    if (!range.exists() || (range.start == range.end && range.start > loop_start_ && is_undefined_at(range.start))) {
      range.start = range.end = time;
    } else {
      mention(name, time);
    }
  }

  bool is_undefined_at(Time time) const { return machine_.instrs[time.instr()].role == Role::kUndefined; }

  void enter_loop(Time time) {
    open_.push_back({time, entered_.size()});
    loop_start_ = time;
  }

  // Values that were made before the loop stay live to its end. Those from before an enclosing loop live longer still.
  void leave_loop(Time time) {
    const auto first = entered_.begin() + static_cast<std::ptrdiff_t>(open_.back().first_entered);
    open_.pop_back();
    loop_start_ = open_.empty() ? Time{} : open_.back().start;
    for (auto name = first; name != entered_.end(); ++name) ranges_[*name].end = time;
    result_.live_in_loops.insert(result_.live_in_loops.end(), first, entered_.end());
    const auto is_done = [&](Name name) { return ranges_[name].start >= loop_start_; };
    entered_.erase(std::remove_if(first, entered_.end(), is_done), entered_.end());
  }

  // In a run of multiply-adds, a reuse flag keeps the factor that repeats. The other two operands are read in one cycle
  // if they are in different banks. A component of a bundle cannot choose its bank, so the running sum takes the other
  // one.
  [[gnu::noinline]] void choose_bank(const MachineInstr& instr) {
    const bool first_repeats = instr.args[1].value == last_factor_;
    const RegisterInfo& fetched = machine_.registers[instr.args[first_repeats ? 2 : 1].value];
    if (fetched.bundle_width > 1)
      ranges_[name_of(instr.args[0].value)].bank = fetched.component % 2 == 0 ? Bank::kOdd : Bank::kEven;
    last_factor_ = instr.args[1].value;
  }

  const Machine& machine_;
  Liveness& result_;
  ByName<LiveRange*> ranges_;
  std::vector<Loop> open_;     // Outermost first.
  std::vector<Name> entered_;  // For each open loop, the registers from outside that it has mentioned.
  Time loop_start_;            // When the innermost open loop starts.
  Register last_factor_ = kNoRegister;
};

// One sum counts both kinds of register: the general ones in its low half, and the predicates in its high half.
using Counts = std::uint64_t;
constexpr int kPredicatesAt = 32;

// For each instruction, how many more registers are live after it than before.
Recycled<Counts> growth_of(const Machine& machine, std::span<const LiveRange> ranges) {
  Recycled<Counts> growth(machine.instrs.size() + 1);
  for (Register r = 0; r < ranges.size(); ++r) {
    const Counts one = Counts{1} << (machine.registers[r].is_predicate ? kPredicatesAt : 0);
    growth[ranges[r].start.instr()] += one;
    growth[ranges[r].end.instr_of_death()] -= one;
  }
  return growth;
}

void measure_pressure(const Machine& machine, Liveness& liveness) {
  Counts live = 0;
  Counts highest = 0;
  int pressure = 0;
  for (const Counts more : growth_of(machine, liveness.by_register())) {
    highest = std::max(highest, live += more);
    pressure = std::max(pressure, static_cast<int>(live));
  }
  liveness.pressure = pressure;
  liveness.predicates_fit = highest >> kPredicatesAt <= sass::kTruePredicate;
}

}  // namespace

Recycled<int> live_after_each_instr(const Machine& machine, std::span<const LiveRange> ranges) {
  const Recycled<Counts> growth = growth_of(machine, ranges);
  Recycled<int> live(growth.size());
  Counts sum = 0;
  for (std::size_t i = 0; i < growth.size(); ++i) live[i] = static_cast<int>(sum += growth[i]);
  return live;
}

Liveness analyse_liveness(Forms& forms, const Machine& machine) {
  Liveness result{.forms = Recycled<const Form*>(machine.instrs.size()),
                  .ranges = {Recycled<LiveRange>(name_of(machine.registers.size()).index)}};
  LivenessSweep{machine, result}.run(forms);
  measure_pressure(machine, result);
  return result;
}

}  // namespace warpsmith::codegen
