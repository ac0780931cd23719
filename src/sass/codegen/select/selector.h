// The state of instruction selection, which the files of this folder share.
//
// Each operation is selected on its own, in order. An instruction that can absorb an earlier operation, as IMAD absorbs
// a product, simply reads that operation's operands. If nothing else needs the product, it is removed later as dead
// code.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sass/codegen/machine/machine.h"
#include "sass/codegen/simplify/simplify.h"
#include "sass/isa/target.h"

namespace warpsmith::codegen {

// Where a value is: in registers, or still a constant or parameter. Only a 64-bit value has a `high`.
struct Location {
  Arg low;
  Arg high;

  bool is_zero() const { return low.is_zero() && high.is_zero(); }
  bool operator==(const Location&) const = default;
};

// Splits a register operand into its words.
inline Location location_of(Arg arg) { return {arg.components(0), arg.count() > 1 ? arg.components(1) : kZeroArg}; }

inline Mod unless_signed(Type type) { return is_signed(type) ? Mod::kNone : Mod::kU32; }

class Selector {
 public:
  Selector(const sass::Target& target, const ir::Program& program);
  Machine run() &&;

 private:
  using Operation = ir::Operation;
  using Args = std::initializer_list<Arg>;

  // Operands in a legal order: `a` is in a register, and so is at least one of the others.
  struct Sources {
    Arg a, b, c;
  };

  // select.cpp
  Recycled<ir::Id> select_entry_values();
  Location entry_value(const Operation& operation);
  Location select(ir::Id id);
  Location choose(const Operation& operation);
  Location extract(const Operation& operation);
  Location load(const Operation& operation);
  void store(const Operation& operation);
  Arg stored_data(const Operation& operation);
  Arg in_quad(const Operation& join);
  Arg address_of(const Operation& operation);
  void emit_access(const Operation& operation, Opcode opcode, const MachineInstr::Mods& mods, Args results,
                   Args sources);
  Location shuffle(const Operation& operation);
  Location vote(const Operation& operation);
  Location new_variable(const Operation& operation);
  Location read(ir::Id id);
  void mark(ir::Id id, Role role);

  // integers.cpp
  Location integer(const Operation& operation);
  Arg add(ir::Id x, ir::Id y);
  Location add_wide(ir::Id x, ir::Id y);
  std::optional<Location> sum_of_pairs(const Location& x, const Location& y, bool subtracts);
  Location sum_wide(const Location& x, const Location& y);
  Location subtract(const Operation& operation);
  Arg multiply_add(Arg x, Arg y, Arg addend);
  Location multiply_wide(Arg x, Arg y, bool is_signed, const Location& addend);
  Location multiply(const Operation& operation);
  std::optional<Arg> add_three(ir::Id sum, Arg other);
  Location shift(const Operation& operation);
  bool shifts_by_constant(const Operation& shift) const;
  bool is_scaling(ir::Id id) const;

  // logic.cpp
  struct Lookup;
  Location logic(const Operation& operation);
  Lookup lookup_for(const Operation& operation);
  Lookup lookup_for(ir::Code code, Arg x, Arg y);
  Arg look_up(const Lookup& lookup);
  Location predicate_logic(const Operation& operation);
  bool is_bit_test(const Operation& comparison) const;
  Arg test(const Operation& comparison);
  Arg compare(const Operation& operation, Mod join, Arg other);
  void compare_wide(Arg result, const Location& x, const Location& y, Mod test, bool is_signed, Mod join, Arg other);

  // floats.cpp
  Location floating(const Operation& operation);
  Location convert(const Operation& operation);
  bool plain_single(const Operation& operation, Arg& result);
  Arg single(const Operation& operation);
  Arg float_source(ir::Id id, Type type);

  // tensor.cpp
  Location tensor(const Operation& operation);
  Location load_matrices(const Operation& operation);
  void add_product(const Operation& operation);
  void start_copy(const Operation& operation);

  // legalise.cpp
  void copy(Arg to, Arg from);
  void copy(Arg to, const Location& from);
  void clear(Arg registers);
  Arg materialise(const Location& location, int width);
  Arg moved_to_register(Arg arg);
  Arg in_pair(const Location& location);
  Arg parameter_operand(Arg constant);
  std::optional<Arg> wide_source(const Location& location) const;
  Arg flexible_pair(const Location& location);
  Sources legalised(Arg a, Arg b, Arg c);

  // journal.cpp
  void note_upper_reads(Arg source);
  void note_writes(Arg result);
  void set_guard(MachineInstr& instr, Arg guard);

  // These run for every instruction. They are inlined, so that operand counts and some kinds are constants.
  [[gnu::always_inline]] MachineInstr& append(Role role, Opcode opcode, const MachineInstr::Mods& mods, Args results,
                                              Args sources) {
    append_to(machine_.instrs).fill(role, opcode, mods, results, sources);
    note_reads(sources);
#pragma GCC unroll 2
    for (const Arg& result : results) {
      if (result.number() == kNoRegister) continue;
      DefUse& def_use = machine_.registers[result.number()].def_use;
      result.count() == 1 && !def_use.is_written() ? void(def_use.start = now_.write()) : note_writes(result);
    }
    return machine_.instrs.back();
  }
  [[gnu::always_inline]] MachineInstr& emit(Opcode opcode, const MachineInstr::Mods& mods, Args results, Args sources) {
    return append(Role::kInstruction, opcode, mods, results, sources);
  }
  [[gnu::always_inline]] Arg compute(Opcode opcode, const MachineInstr::Mods& mods, Args sources, int width = 1) {
    const Arg result = machine_.new_register(width);
    append_to(machine_.instrs).fill(Role::kInstruction, opcode, mods, {result}, sources);
    note_reads(sources);
    width == 1 ? void(machine_.registers.back().def_use.start = now_.write()) : note_writes(result);
    return result;
  }

  // Starts the next instruction. What is no virtual register counts as a read of RZ, whose DefUse nothing looks at.
  [[gnu::always_inline]] void note_reads(Args sources) {
    const Time now = now_ = now_.next();
    RegisterInfo* const registers = machine_.registers.data();
#pragma GCC unroll 8
    for (const Arg& source : sources) {
      if (__builtin_constant_p(source.is_virtual()) != 0 && !source.is_virtual()) continue;
      registers[source.virtual_register()].def_use.note_read(now);
      if (source.count() > 1) note_upper_reads(source);
    }
  }

  Arg new_value(Type type) {
    return type == Type::kPred ? machine_.new_predicate() : machine_.new_register(is_wide(type) ? 2 : 1);
  }
  Arg in_register(Arg arg) { return Arg::from_bits(arg.is_register() ? arg.bits() : moved_to_register(arg).bits()); }
  Arg flexible(Arg arg) {
    return Arg::from_bits(arg.is(OperandKind::kConstant) ? parameter_operand(arg).bits() : arg.bits());
  }

  // Legalises the sources of an operation in which `a` and `b` commute.
  [[gnu::always_inline]] Sources commuted(Arg a, Arg b, Arg c = kZeroArg) {
    const Arg other = b.is_register() ? c : b;
    if (a.is_register() && (b.is_register() || c.is_register()) && !other.is(OperandKind::kConstant)) return {a, b, c};
    return legalised(a, b, c);
  }

  const Operation& definition(ir::Id id) const { return operations_[id]; }
  // Whether nothing has read the operation's result yet, so that absorbing it may leave it dead.
  bool is_unread(ir::Id id) const {
    const Arg& result = locations_[id].low;
    return result.is_virtual() && machine_.registers[result.value].def_use.reads == 0;
  }
  const Location& location(const Operation& operation, int operand) const {
    return locations_[operation.operands[operand]];
  }
  const Arg& word(const Operation& operation, int operand) const { return location(operation, operand).low; }

  // A constant or parameter that has been moved into registers, in this construct or one around it.
  struct Materialised {
    Location location;
    Arg registers;
  };

  const sass::Target& target_;
  std::span<const Operation> operations_;
  std::vector<std::uint8_t> diverges_;
  Machine machine_;
  Journal journal_;
  Time now_ = Time::before_first();  // When the latest instruction reads.
  Recycled<Location> locations_;
  Recycled<ir::Id> last_writes_;  // Of each variable.
  std::vector<Materialised> materialised_;
  std::vector<std::size_t> scope_starts_;  // In materialised_.
};

}  // namespace warpsmith::codegen
