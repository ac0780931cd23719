#include "sass/codegen/registers/allocate.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "sass/isa/resources.h"

namespace warpsmith::codegen {
namespace {

constexpr std::uint32_t kBriefTime = 64;  // A value that lives no longer is unlikely to be in the way of a bundle.
constexpr std::uint32_t kBriefPairTime = kBriefTime / 2;
constexpr int kAnyCycle = std::numeric_limits<int>::max();

constexpr std::uint64_t kPredicateSlots = (1U << sass::kTruePredicate) - 1;

// Finds the lowest slot whose next write does not delay the instruction, or else the slot that delays it least.
struct Choice {
  int slot = Allocator::kNoSlot;
  int next_write = kAnyCycle;

  // True if there is no need to look further.
  bool consider(const Allocator::NextWrites& writes, int base, std::uint64_t free, int cycle) {
    for (; free != 0; free &= free - 1) {
      const int other = base + std::countr_zero(free);
      slot = writes[other] < next_write ? other : slot;
      next_write = std::min(next_write, writes[other]);
      if (next_write <= cycle) return true;
    }
    return false;
  }
};

std::uint64_t whole_quads(std::uint64_t free) {
  const std::uint64_t pairs = free & free >> 1;
  return (pairs & pairs >> 2 & 0x1111'1111'1111'1111) * 0xf;
}

// An SM has four partitions that share out its warps. Each has 512 registers for a lane, and gives them out in eights.
int registers_for(int warps) {
  return std::min(512 / ((warps + 3) / 4) / 8 * 8, sass::kMaxRegisters) - sass::kReservedRegisters;
}

}  // namespace

int RegisterBudget::limit() const { return registers_for((block_.threads + 31) / 32); }

int RegisterBudget::as_good_as(int registers) const {
  sass::BlockNeeds needs = block_;
  needs.registers = registers + sass::kReservedRegisters;
  const int warps = sass::occupancy(target_, needs).warps;
  return warps == 0 ? limit() : registers_for(warps);
}

Allocator::Allocator(const Machine& machine, const Liveness& liveness, const RegisterBudget& budget, Packing packing,
                     const NextWrites& writes)
    : infos_{machine.registers.data()},
      ranges_{liveness.ranges.items},
      budget_{budget},
      packing_{packing},
      longest_brief_{packing == Packing::kTight ? kBriefTime : kUntaken - Time{}},
      writes_{writes},
      slots_{std::vector<Slot>(liveness.ranges.items.size(), kNoSlot)} {
  std::iota(slots_.items.begin(), slots_.items.begin() + kUniformSlots, kFirstUniformSlot);
  free_[0] = kPredicateSlots;
  grow(liveness.registers_needed());
  free_[0] &= ~(std::uint64_t{1} << (kFirstGeneralSlot + kStackPointer));
  taken_from_[kFirstGeneralSlot + kStackPointer] = Time{};
}

int Allocator::registers() const {
  int end = end_;
  while (taken_from_[end - 1] == kUntaken) --end;
  return end - kFirstGeneralSlot;
}

// Raises the budget to the occupancy level that allows this many registers. Gives false if it cannot grow.
bool Allocator::grow(int registers) {
  const int end = kFirstGeneralSlot + budget_.as_good_as(registers);
  if (end <= end_) return false;
  for (; end_ < end; ++end_) {
    free_[end_ / 64] |= std::uint64_t{1} << end_ % 64;
    taken_from_[end_] = kUntaken;
  }
  return true;
}

int Allocator::best_predicate(int cycle) const {
  Choice choice;
  choice.consider(writes_, 0, free_[0] & kPredicateSlots, cycle);
  return choice.slot;
}

// No quad can lie beside the stack pointer, or in what is left over at the top.
int Allocator::free_slot_outside_quads() const {
  for (int slot = kFirstGeneralSlot; slot < kFirstGeneralSlot + 4; ++slot) {
    if (is_free(static_cast<Slot>(slot))) return slot;
  }
  for (int slot = end_ / 4 * 4; slot < end_; ++slot) {
    if (is_free(static_cast<Slot>(slot))) return slot;
  }
  return kNoSlot;
}

int Allocator::best_single(const LiveRange& range, Preference preference) const {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  constexpr std::uint64_t kEvenSlots = 0x5555'5555'5555'5555;
  const int cycle = is_brief(range) ? preference.cycle : kAnyCycle;
  const auto best_of = [&](std::uint64_t allowed, bool spares_quads) {
    Choice choice;
    for (int base = 0; base < end_; base += 64) {
      const std::uint64_t free = free_[base / 64] & ~(base == 0 ? kPredicateSlots : 0);
      if (choice.consider(writes_, base, free & allowed & ~(spares_quads ? whole_quads(free) : 0), cycle)) break;
    }
    return choice;
  };
  const std::uint64_t bank = range.bank == Bank::kEven ? kEvenSlots : range.bank == Bank::kOdd ? ~kEvenSlots : kAll;
  if (!is_brief(range) && range.bank == Bank::kEither) {
    if (const int slot = free_slot_outside_quads(); slot != kNoSlot) return slot;
  }
  Choice choice;
  if (packing_ == Packing::kTight) choice = best_of(bank, true);
  if (choice.slot == kNoSlot || choice.next_write > cycle) choice = best_of(bank, false);
  return choice.slot == kNoSlot && bank != kAll ? best_of(kAll, false).slot : choice.slot;
}

bool Allocator::fits(std::span<const LiveRange> components, int slot) const {
  for (const LiveRange& range : components) {
    if (taken_from_[slot++] <= range.end) return false;
  }
  return true;
}

int Allocator::best_bundle(std::span<const LiveRange> components, int hint, int cycle) const {
  const int width = static_cast<int>(components.size());
  // A few addresses would each spoil a quad of their own, above all if each took the place of what it loads.
  const bool spares_quads =
      packing_ == Packing::kTight && width == 2 && components[0].end - components[0].start > kBriefPairTime;
  if (!spares_quads && hint >= kFirstGeneralSlot && (hint & (width - 1)) == 0 && hint + width <= end_ &&
      fits(components, hint))
    return hint;
  int best = kNoSlot;
  int least_hold_up = kAnyCycle;
  const int positions = (end_ - kFirstGeneralSlot) / width;
  for (int i = 0; i < positions; ++i) {
    const int slot = kFirstGeneralSlot + width * (packing_ == Packing::kTight && width == 4 ? positions - 1 - i : i);
    if (!fits(components, slot)) continue;
    constexpr int kStillInUse = 16;  // The write that will free such a slot has no cycle yet.
    const auto other_half = static_cast<Slot>(slot ^ 2);
    int hold_up = spares_quads && is_free(other_half) && is_free(other_half + 1) ? kStillInUse : 0;
    for (int component = slot; component < slot + width; ++component) {
      hold_up = std::max({hold_up, writes_[component] - cycle, is_free(component) ? 0 : kStillInUse});
    }
    if (hold_up == 0) return slot;
    if (hold_up < least_hold_up) best = slot, least_hold_up = hold_up;
  }
  return best;
}

// Most values are single registers in small kernels, and one word of free slots decides those.
void Allocator::search(Name name, Preference preference) {
  const RegisterInfo& info = info_of(name);
  if (info.bundle_width == 1 && packing_ == Packing::kRoomy && ranges_[name].bank == Bank::kEither) {
    Choice choice;
    const bool is_ideal = choice.consider(
        writes_, 0, free_[0] & (info.is_predicate ? kPredicateSlots : ~kPredicateSlots), preference.cycle);
    if (is_ideal || (choice.slot != kNoSlot && end_ <= 64)) return take(name, choice.slot);
  }
  search_everywhere(name, preference);
}

void Allocator::search_everywhere(Name name, Preference preference) {
  const RegisterInfo& info = info_of(name);
  const Name first = name - info.component;
  int slot = kNoSlot;
  if (info.is_predicate) {
    slot = best_predicate(preference.cycle);
  } else {
    do {
      slot = info.bundle_width == 1 ? best_single(ranges_[name], preference)
                                    : best_bundle(ranges_.items.subspan(first.index, info.bundle_width),
                                                  preference.hint - info.component, preference.cycle);
    } while (slot == kNoSlot && packing_ == Packing::kTight && grow(end_ - kFirstGeneralSlot + 1));
  }
  if (slot == kNoSlot) {
    // Any slot will do for the rest of this instruction. It is not taken, which would fake a shortage of the other
    // kind.
    shortage_ = info.is_predicate ? Shortage::kPredicates : Shortage::kRegisters;
    slots_[name] = kFirstUniformSlot;
    return;
  }
  for (int component = 0; component < info.bundle_width; ++component) {
    if (ranges_[first + component].exists()) take(first + component, slot + component);
  }
}

}  // namespace warpsmith::codegen
