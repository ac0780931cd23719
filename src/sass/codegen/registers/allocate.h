// Register allocation: a linear scan that the scheduler drives from the last instruction to the first. A value takes
// its register at its last use, and frees it at its first write.
//
// A bundle is placed when any of its components is first met. Each slot need only be free for its own component's live
// range, so a quad of inputs can hand over to a quad of results one register at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sass/codegen/machine/form.h"
#include "sass/codegen/registers/liveness.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::codegen {

inline constexpr int kStackPointer = 1;

// How many registers a thread of the kernel may name.
class RegisterBudget {
 public:
  RegisterBudget(const sass::Target& target, const sass::BlockNeeds& block) : target_{target}, block_{block} {}

  // The most registers with which the block can launch.
  int limit() const;

  // The most registers that give the same occupancy as `registers` do.
  int as_good_as(int registers) const;

 private:
  const sass::Target& target_;
  sass::BlockNeeds block_;
};

enum class Shortage : std::uint8_t { kNone, kRegisters, kPredicates };

// Roomy packing spreads values out so that instructions can overlap, but may leave no room for a bundle within the
// budget. Tight packing puts long-lived values where no quad can lie, or else at the bottom, and quads at the top. If
// that is not enough, it gives up occupancy.
enum class Packing : std::uint8_t { kRoomy, kTight };

class Allocator {
 public:
  static constexpr Slot kNoSlot = kSlots;

  // For each slot, the scheduler's cycle in which it is next written.
  using NextWrites = std::array<int, kSlots>;

  // A value prefers the slot `hint`, or else one whose next write is at `cycle` or lower.
  struct Preference {
    int cycle = 0;
    Slot hint = kNoSlot;
  };

  Allocator(const Machine& machine, const Liveness& liveness, const RegisterBudget& budget, Packing packing,
            const NextWrites& writes);

  // Gives the name's slot, and assigns one on first sight. If none is free, it notes a shortage and gives any slot.
  [[gnu::always_inline]] Slot slot_of(Name name, Preference preference) {
    if (slots_[name] == kNoSlot) assign(name, preference);
    return slots_[name];
  }

  // Frees the slot, if the write at `time` starts its value's range.
  void pass_write(Slot slot, Time time) { free_[slot / 64] |= std::uint64_t{taken_from_[slot] == time} << slot % 64; }

  Shortage shortage() const { return shortage_; }

  // One more than the highest general register.
  int registers() const;

 private:
  static constexpr Time kUntaken = Time::never();

  [[gnu::always_inline]] void assign(Name name, Preference preference) {
    const RegisterInfo& info = info_of(name);
    const LiveRange& range = ranges_[name];
    const bool suits = info.bundle_width == 1 && info.is_predicate == (preference.hint < kFirstGeneralSlot);
    if (suits && is_free(preference.hint) && range.bank == Bank::kEither && is_brief(range)) {
      take(name, preference.hint);
    } else {
      search(name, preference);
    }
  }

  bool is_brief(const LiveRange& range) const { return range.end - range.start <= longest_brief_; }

  const RegisterInfo& info_of(Name name) const { return infos_[name.virtual_register()]; }
  bool is_free(Slot slot) const { return (free_[slot / 64] >> slot % 64 & 1) != 0; }

  void take(Name name, int slot) {
    slots_[name] = static_cast<Slot>(slot);
    free_[slot / 64] &= ~(std::uint64_t{1} << slot % 64);
    taken_from_[slot] = ranges_[name].start;
  }

  void search(Name name, Preference preference);
  [[gnu::noinline]] void search_everywhere(Name name, Preference preference);
  int best_predicate(int cycle) const;
  int free_slot_outside_quads() const;
  int best_single(const LiveRange& range, Preference preference) const;
  int best_bundle(std::span<const LiveRange> components, int hint, int cycle) const;
  bool fits(std::span<const LiveRange> components, int slot) const;
  bool grow(int registers);

  const RegisterInfo* infos_;
  ByName<std::span<const LiveRange>> ranges_;
  const RegisterBudget& budget_;
  Packing packing_;
  std::uint32_t longest_brief_;
  const NextWrites& writes_;
  ByName<std::vector<Slot>> slots_;
  std::array<std::uint64_t, kSlots / 64 + 1> free_{};
  // The start of the earliest range that has been put there. kNoSlot is never free, but GCC 14 cannot tell.
  std::array<Time, kSlots + 1> taken_from_{};
  int end_ = kFirstGeneralSlot;  // One past the last slot that the budget allows so far.
  Shortage shortage_ = Shortage::kNone;
};

}  // namespace warpsmith::codegen
