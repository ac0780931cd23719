#include "sass/emulator/updates.h"

#include <algorithm>
#include <array>
#include <optional>

#include "sass/emulator/semantics/addressing.h"

namespace warpsmith::emulator {
namespace {

// After this many instructions on all paths, a value is taken to be still in use.
constexpr int kUpdateSteps = 512;

bool is_plain(const DecodedWord& decoded, Opcode opcode) {
  const sass::Instruction& instruction = decoded.instruction;
  return instruction.opcode == opcode && instruction.modifiers.which({Mod::kSTRONG, Mod::kMMIO}) == Mod::kNone;
}

// What the instruction reads for one operand, or for its guard.
SlotSet read_for(const DecodedWord& decoded, int operand) {
  SlotSet slots;
  for (const sass::Access& read : decoded.footprint.reads()) {
    if (read.operand == operand) add_slots(slots, read);
  }
  return slots;
}

bool reads_any(const DecodedWord& decoded, const SlotSet& slots) { return slots_read(decoded).meets(slots); }

// Follows one load's value along every path, until no register holds anything that came from it.
class UpdateSearch {
 public:
  UpdateSearch(std::span<const DecodedWord> code, const DecodedWord& load)
      : code_(code), load_(load), address_(read_for(load, load.instruction.result_count)) {}

  bool run() { return (address_ & load_.written).none() && follow({load_.index + 1, load_.written}); }

 private:
  struct Path {
    std::size_t index = 0;
    SlotSet derived;
    std::optional<Operand> guard;  // Of the stores that have taken the value.
    SlotSet guard_slots;
    bool guard_changed = false;
    bool some_exited = false;
    bool stored_back = false;
  };

  bool stores_back(const DecodedWord& store) const {
    return store.instruction.source(0) == load_.instruction.source(0) &&
           access_size(store.instruction.modifiers) == access_size(load_.instruction.modifiers);
  }

  bool take_store(const DecodedWord& store, Path& path) const {
    const Operand& guard = store.instruction.guard;
    if (!path.guard) path.guard = guard, path.guard_slots = read_for(store, sass::Access::kGuard);
    if (guard != *path.guard || path.guard_changed || (path.guard_slots & path.derived).any()) return false;
    path.stored_back |= stores_back(store);
    return (read_for(store, 0) & path.derived).none();
  }

  // Whether the instruction may come between the load and the store to the same address.
  bool may_come_between(const DecodedWord& decoded) const {
    const Opcode opcode = decoded.instruction.opcode;
    const bool orders_nothing = stays_in_lane(decoded) || is_plain(decoded, Opcode::kLDG) ||
                                is_plain(decoded, Opcode::kSTG) || opcode == Opcode::kLDC || opcode == Opcode::kNOP;
    return orders_nothing && (decoded.written & address_).none();
  }

  // False if the value may be kept in some other way.
  bool step(const DecodedWord& decoded, Path& path) const {
    const sass::Instruction& instruction = decoded.instruction;
    const bool takes_value = reads_any(decoded, path.derived);
    if (instruction.opcode == Opcode::kEXIT) {
      path.some_exited = true;
      return !takes_value && (path.stored_back || !path.guard);
    }
    if (!path.stored_back && !may_come_between(decoded)) return false;
    if (takes_value && is_plain(decoded, Opcode::kSTG)) return take_store(decoded, path);
    if (takes_value && !stays_in_lane(decoded)) return false;
    path.guard_changed |= (decoded.written & path.guard_slots).any();
    if (takes_value) path.derived |= decoded.written;
    if (!takes_value && !instruction.is_guarded()) path.derived &= ~decoded.written;
    return true;
  }

  // A store that every loading thread makes is left to be reported as a race with the load.
  bool is_partial_update(const Path& path) const {
    return path.stored_back && (path.some_exited || *path.guard != load_.instruction.guard);
  }

  bool follow(Path path) {
    while (path.derived.any()) {
      if (--steps_ < 0 || path.index >= code_.size()) return false;
      const DecodedWord& decoded = code_[path.index++];
      const sass::Instruction& instruction = decoded.instruction;
      if (instruction.opcode == Opcode::kEXIT && !instruction.is_guarded() && instruction.operand_count == 0) break;
      if (!decoded.is_runnable || !step(decoded, path)) return false;
      if (instruction.opcode == Opcode::kBRA) {
        Path taken = path;
        taken.index += instruction.find(Kind::kLabel)->offset() / static_cast<int>(sass::kWordBytes);
        if (!follow(taken)) return false;
        if (!instruction.is_guarded() && instruction.operand_count == 1) return true;
      } else if (goes_elsewhere(instruction.opcode)) {
        return false;
      }
    }
    return is_partial_update(path);
  }

  static bool goes_elsewhere(Opcode opcode) {
    return opcode == Opcode::kCALL || opcode == Opcode::kRET || opcode == Opcode::kBRX || opcode == Opcode::kBRXU;
  }

  std::span<const DecodedWord> code_;
  const DecodedWord& load_;
  SlotSet address_;
  int steps_ = kUpdateSteps;
};

bool adds_or_scales(const sass::Instruction& instruction) {
  using enum Opcode;
  constexpr std::array kArithmetic{kIADD3, kIADD, kVIADD, kIMAD, kLEA,   kFADD,  kFMUL,
                                   kFFMA,  kDADD, kDMUL,  kDFMA, kHADD2, kHMUL2, kHFMA2};
  const bool is_move = instruction.opcode == kIMAD && instruction.source(0) == sass::kRZ;
  return !is_move && std::ranges::find(kArithmetic, instruction.opcode) != kArithmetic.end();
}

// ptxas leaves a NOP where it drops a `__syncwarp`.
bool brings_lanes_together(Opcode opcode) {
  return opcode == Opcode::kBAR || opcode == Opcode::kWARPSYNC || opcode == Opcode::kNOP || opcode == Opcode::kSHFL;
}

// Looks back for the load with the store's own address.
bool follows_own_load(std::span<const DecodedWord> code, const DecodedWord& store) {
  constexpr std::uint32_t kReach = 64;
  const SlotSet address = read_for(store, 0);
  for (std::uint32_t index = store.index; index-- > 0 && store.index - index < kReach;) {
    const DecodedWord& earlier = code[index];
    const sass::Instruction& instruction = earlier.instruction;
    if ((earlier.written & address).any()) return false;
    if (instruction.result_count != 0 && instruction.operand_count > instruction.result_count &&
        instruction.source(0) == store.instruction.source(0) &&
        space_of(instruction.opcode) == space_of(store.instruction.opcode)) {
      return accumulates_into(code, index, store.index);
    }
  }
  return false;
}

}  // namespace

bool accumulates_into(std::span<const DecodedWord> code, std::uint32_t load, std::uint32_t store) {
  if (store <= load || store - load > kUpdateSteps) return false;
  SlotSet loaded = code[load].written;
  SlotSet computed;
  for (const DecodedWord& decoded : code.subspan(load + 1, store - load - 1)) {
    if (brings_lanes_together(decoded.instruction.opcode)) return false;
    if (!decoded.touched.meets(loaded)) continue;
    const bool takes_value = stays_in_lane(decoded) && reads_any(decoded, loaded);
    const bool computes = takes_value && (adds_or_scales(decoded.instruction) || reads_any(decoded, computed));
    if (!decoded.instruction.is_guarded()) loaded &= ~decoded.written, computed &= ~decoded.written;
    if (takes_value) loaded |= decoded.written;
    if (computes) computed |= decoded.written;
  }
  return (read_for(code[store], 1) & computed).any();
}

void mark_updates(std::span<DecodedWord> code) {
  for (DecodedWord& decoded : code) {
    const Opcode opcode = decoded.instruction.opcode;
    if (decoded.is_runnable &&
        (opcode == Opcode::kSTG || opcode == Opcode::kSTS || opcode == Opcode::kST || opcode == Opcode::kSTL)) {
      decoded.accumulates = follows_own_load(code, decoded);
    }
    if (decoded.is_runnable && is_plain(decoded, Opcode::kLDG))
      decoded.starts_update = UpdateSearch{code, decoded}.run();
  }
}

}  // namespace warpsmith::emulator
