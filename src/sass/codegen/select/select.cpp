// Selection: the walk over the program, and the instructions for memory, variables and control.
#include <utility>

#include "core/fail.h"
#include "sass/codegen/select/select.h"
#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {
namespace {

constexpr std::size_t kExpectedEntries = 64;

Arg constant_word(std::uint64_t bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  return Arg::of(word == 0 ? OperandKind::kRegister : OperandKind::kImmediate, word);
}

Arg bank_word(std::uint64_t offset) { return Arg::of(OperandKind::kConstant, static_cast<std::uint32_t>(offset)); }

Arg special_register(sass::Special first, int axis = 0) {
  return {.kind = OperandKind::kSpecial, .value = static_cast<std::uint32_t>(first) + axis};
}

Mod size_modifier(int bytes) {
  switch (bytes) {
    case 1:
      return Mod::kU8;
    case 2:
      return Mod::kU16;
    case 8:
      return Mod::kBits64;
    case 16:
      return Mod::kBits128;
    default:
      return Mod::kNone;
  }
}

Space space_of(const ir::Operation& operation) { return static_cast<Space>(operation.mode); }

}  // namespace

Machine select_instructions(const sass::Target& target, const ir::Program& program) {
  return Selector{target, program}.run();
}

Selector::Selector(const sass::Target& target, const ir::Program& program)
    : target_{target},
      operations_{program.operations},
      diverges_{find_divergence(program)},
      locations_(program.operations.size()),
      last_writes_(program.operations.size()) {
  machine_.instrs.reserve(program.operations.size() * 3 / 2);
  machine_.registers.reserve(program.operations.size() * 3 / 2);
  journal_.rewrites.reserve(kExpectedEntries);
  journal_.copies.reserve(kExpectedEntries);
  journal_.markers.reserve(kExpectedEntries);
  materialised_.reserve(kExpectedEntries / 4);
  scope_starts_.reserve(kExpectedEntries / 4);
}

// Selects the values that exist on entry, notes each variable's last write, and gives the operations that are left.
// Constants lie scattered among those, so it sorts them out with no branch.
Recycled<ir::Id> Selector::select_entry_values() {
  const auto count = static_cast<ir::Id>(operations_.size());
  Recycled<ir::Id> ids(count + 1);  // The rest fill it from the front, and entry values from the back.
  ir::Id* const last_writes = last_writes_.data();
  ir::Id* rest = ids.data();
  ir::Id* entry = &ids.back();
  for (ir::Id id = 0; id < count; ++id) {
    const Operation& operation = definition(id);
    const bool is_entry_value = ir::is_everywhere(operation.code);
    *rest = *entry = id;
    rest += static_cast<int>(!is_entry_value);
    entry -= static_cast<int>(is_entry_value);
    last_writes[operation.code == ir::Code::kWrite ? operation.operands[0] : id] = id;
  }
  for (const ir::Id* id = &ids.back(); id != entry; --id) {
    const Operation& operation = definition(*id);
    if (operation.code == ir::Code::kConstant && operation.type == Type::kU32) {
      locations_[*id].low = constant_word(operation.immediate);
    } else {
      locations_[*id] = entry_value(operation);
    }
  }
  ids.resize(rest - ids.data());
  return ids;
}

Machine Selector::run() && {
  const std::span<const Operation> operations = operations_;
  Location* const locations = locations_.data();
  for (const ir::Id id : select_entry_values()) {
    const Operation& operation = operations[id];
    if (operation.type == Type::kF32 && operation.code <= ir::Code::kMaximum) {
      if (!plain_single(operation, locations[id].low)) locations[id].low = single(operation);
    } else {
      locations[id] = select(id);
    }
  }
  simplify(machine_, journal_);
  return std::move(machine_);
}

Location Selector::entry_value(const Operation& operation) {
  using enum ir::Code;
  using sass::Special;
  const std::uint64_t bits = operation.immediate;
  switch (operation.code) {
    case kConstant:
      if (operation.type == Type::kPred) return {bits != 0 ? kTrueArg : !kTrueArg};
      return {constant_word(bits), constant_word(bits >> 32)};
    case kParameter: {
      const Arg low = bank_word(target_.parameter_base + bits);
      return {low, is_wide(operation.type) ? low.components(4) : kZeroArg};
    }
    case kThreadIndex:
      return {compute(Opcode::kS2R, {}, {special_register(Special::kTidX, operation.mode)})};
    case kBlockIndex:
      return {compute(Opcode::kS2R, {}, {special_register(Special::kCtaIdX, operation.mode)})};
    case kGridSize:
      return {bank_word(target_.driver_words.grid_size + 4 * operation.mode)};
    default:
      break;
  }
  // Where there are clusters, the top byte of a shared address is the block's rank in its cluster.
  if (target_.shared_base == 0) return {};
  const Arg rank = compute(Opcode::kS2R, {}, {special_register(Special::kCgaCtaId)});
  return {compute(Opcode::kLEA, {}, {rank, immediate(target_.shared_base), immediate(24)})};
}

Location Selector::select(ir::Id id) {
  using enum ir::Code;
  const Operation& operation = definition(id);
  switch (operation.code) {
    case kCompare:
      return {test(operation)};
    case kSelect:
      return choose(operation);
    case kConvert:
      return convert(operation);
    case kPackHalves:
      return floating(operation);
    case kJoin:
      return {word(operation, 0), word(operation, 1)};  // A store reads the operands of a longer one.
    case kExtract:
      return extract(operation);
    case kLoad:
    case kLoadOrZero:
      return load(operation);
    case kShuffle:
      return shuffle(operation);
    case kVote:
      return vote(operation);
    case kVariable:
      return new_variable(operation);
    case kRead:
      return read(id);
    case kWrite:
      copy(word(operation, 0), location(operation, 1));
      break;
    case kStore:
    case kAtomicMax:
    case kAtomicAdd:
      store(operation);
      break;
    case kBarrier:
      emit(Opcode::kBAR, {Mod::kSYNC, Mod::kDeferBlocking}, {}, {immediate(0)});
      break;
    case kIf:
      mark(id, Role::kIf);
      break;
    case kElse:
      mark(id, Role::kElse);
      break;
    case kEndIf:
      mark(id, Role::kEndIf);
      break;
    case kLoop:
      mark(id, Role::kLoop);
      break;
    case kBreakIf:
      mark(id, Role::kBreak);
      break;
    case kEndLoop:
      mark(id, Role::kEndLoop);
      break;
    case kExitIf:
      mark(id, Role::kExit);
      break;
    default:
      if (ir::is_tensor(operation.code)) return tensor(operation);
      return is_float(operation.type) ? floating(operation) : integer(operation);
  }
  return {};
}

Location Selector::choose(const Operation& operation) {
  const Arg result = new_value(operation.type);
  const auto choose_word = [&](Arg to, Arg x, Arg y) {
    const bool swapped = !x.is_register() && y.is_register();
    // The choices are between words: between structs, they would be made a field at a time.
    const auto either = [&](Arg usual, Arg other) { return Arg::from_bits(swapped ? other.bits() : usual.bits()); };
    const Arg condition = either(word(operation, 0), !word(operation, 0));
    emit(Opcode::kSEL, {}, {to}, {in_register(either(x, y)), flexible(either(y, x)), condition});
  };
  choose_word(result.components(0), word(operation, 1), word(operation, 2));
  if (result.count() == 2) choose_word(result.components(1), location(operation, 1).high, location(operation, 2).high);
  return location_of(result);
}

// Only a load has more than two words, and they are a bundle.
Location Selector::extract(const Operation& operation) {
  const Location& whole = location(operation, 0);
  if (is_wide(operation.type)) return location_of(whole.low.components(operation.mode, 2));
  return {operation.mode == 1 ? whole.high : whole.low.components(operation.mode)};
}

Arg Selector::address_of(const Operation& operation) {
  const bool shared = space_of(operation) == Space::kShared;
  Arg base = shared ? in_register(word(operation, 0)) : in_pair(location(operation, 0));
  if (!shared && base.is_zero()) base = materialise({}, 2);
  if (!shared) machine_.uniforms_read[kDescriptorUniform] = true;
  return base.with_kind(OperandKind::kAddress);
}

[[gnu::always_inline]] inline void Selector::emit_access(const Operation& operation, Opcode opcode,
                                                         const MachineInstr::Mods& mods, Args results, Args sources) {
  MachineInstr& instr = emit(opcode, mods, results, sources);
  instr.offset = static_cast<std::int32_t>(operation.immediate);
  set_guard(instr, word(operation, 1));
}

Location Selector::load(const Operation& operation) {
  const Arg address = address_of(operation);
  const Arg result = machine_.new_register((operation.detail + 3) / 4);
  if (operation.code == ir::Code::kLoadOrZero) clear(result);
  const Mod size = size_modifier(operation.detail);
  if (space_of(operation) == Space::kShared) {
    emit_access(operation, Opcode::kLDS, {size}, {result}, {address});
  } else {
    const Mod cache = space_of(operation) == Space::kReadOnly ? Mod::kCONSTANT : Mod::kNone;
    emit_access(operation, Opcode::kLDG, {Mod::kE, size, cache}, {result}, {address});
  }
  return location_of(result);
}

Arg Selector::stored_data(const Operation& operation) {
  if (operation.detail <= 4) return in_register(word(operation, 2));
  if (operation.detail == 8) return in_pair(location(operation, 2));
  return in_quad(definition(operation.operands[2]));
}

Arg Selector::in_quad(const Operation& join) {
  const auto width = static_cast<std::uint8_t>(4 / join.detail);
  const Arg first = word(join, 0);
  bool is_quad = first.is_virtual() && machine_.registers[first.number()].bundle_width == 4 &&
                 machine_.registers[first.number()].component == 0;
  for (int i = 0; i < join.detail; ++i) {
    const Location expected = location_of(first.components(i * width, width));
    is_quad = is_quad && word(join, i) == expected.low && (width == 1 || location(join, i).high == expected.high);
  }
  if (is_quad) return first.components(0, 4);
  const Arg quad = machine_.new_register(4);
  for (int i = 0; i < join.detail; ++i) copy(quad.components(i * width, width), location(join, i));
  return quad;
}

void Selector::store(const Operation& operation) {
  const Arg data = stored_data(operation);
  const Arg address = address_of(operation);
  const Mod size = size_modifier(operation.detail);
  if (operation.code != ir::Code::kStore) {
    const Mod step = operation.code == ir::Code::kAtomicMax ? Mod::kMAX : Mod::kADD;
    const Opcode opcode = target_.has_redg ? Opcode::kREDG : Opcode::kRED;
    emit_access(operation, opcode, {Mod::kE, step, size, Mod::kSTRONG, Mod::kGPU}, {}, {address, data});
  } else if (space_of(operation) == Space::kShared) {
    emit_access(operation, Opcode::kSTS, {size}, {}, {address, data});
  } else {
    emit_access(operation, Opcode::kSTG, {Mod::kE, size}, {}, {address, data});
  }
}

Location Selector::shuffle(const Operation& operation) {
  constexpr std::array kKinds{Mod::kIDX, Mod::kUP, Mod::kDOWN, Mod::kBFLY};
  const Mod kind = kKinds[operation.mode];
  const Arg lane = word(operation, 1);
  const Arg source_lane = lane.is(OperandKind::kImmediate) ? immediate(lane.number() % 32) : in_register(lane);
  const Arg farthest_lane = kind == Mod::kUP ? kZeroArg : immediate(31);
  const Arg result = machine_.new_register();
  emit(Opcode::kSHFL, {kind}, {kTrueArg, result}, {in_register(word(operation, 0)), source_lane, farthest_lane});
  return {result};
}

Location Selector::vote(const Operation& operation) {
  const auto kind = static_cast<Vote>(operation.mode);
  const Arg result = new_value(operation.type);
  if (kind == Vote::kBallot) {
    emit(Opcode::kVOTE, {Mod::kANY}, {result, kTrueArg}, {word(operation, 0)});
  } else {
    emit(Opcode::kVOTE, {kind == Vote::kAll ? Mod::kALL : Mod::kANY}, {result}, {word(operation, 0)});
  }
  return {result};
}

// A variable's location names all of its registers as one operand.
Location Selector::new_variable(const Operation& operation) {
  const Arg variable = new_value(operation.type);
  for (int component = 0; component < variable.count(); ++component)
    machine_.registers[variable.number() + component].is_variable = true;
  if (operation.operands[0] == ir::kNone) {
    append(Role::kUndefined, Opcode::kNOP, {}, {variable}, {});
  } else {
    copy(variable, location(operation, 0));
  }
  return {variable};
}

// After its last write a variable is a value like any other, and needs no copy. A loop may come round to that write
// again, but nothing that was read inside the loop lasts so long.
Location Selector::read(ir::Id id) {
  const Operation& operation = definition(id);
  const Arg variable = word(operation, 0);
  if (last_writes_[operation.operands[0]] < id) {
    for (int component = 0; component < variable.count(); ++component)
      machine_.registers[variable.number() + component].is_variable = false;
    return location_of(variable);
  }
  const Arg value = new_value(operation.type);
  copy(value, variable);
  return location_of(value);
}

void Selector::mark(ir::Id id, Role role) {
  MachineInstr& instr = append(role, Opcode::kNOP, {}, {}, {});
  journal_.markers.push_back(now_.instr());
  instr.diverges = diverges_[id] != 0;
  if (definition(id).operands[0] != ir::kNone) set_guard(instr, word(definition(id), 0));

  if (role == Role::kElse || role == Role::kEndIf || role == Role::kEndLoop) {
    materialised_.resize(scope_starts_.back());
    scope_starts_.pop_back();
  }
  if (role == Role::kIf || role == Role::kElse || role == Role::kLoop) scope_starts_.push_back(materialised_.size());
}

}  // namespace warpsmith::codegen
