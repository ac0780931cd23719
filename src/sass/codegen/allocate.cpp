// Linear scan. A bundle gets its place when the first of its registers is written, and each lane need only be free for
// that register's own range, so a quad of results can take over a quad of inputs one lane at a time.
#include <algorithm>

#include "core/fail.h"
#include "sass/codegen/passes.h"

namespace warpsmith::codegen {
namespace {

// A memory instruction reads its registers late, so overwriting one within this time would probably wait.
constexpr std::uint32_t kLateReadTime = 48;
// Up to this many registers cost no occupancy, so there is no need to pack them tightly.
constexpr int kRoomyRegisters = 30;

enum class Shortage : std::uint8_t { kNone, kRegisters, kPredicates };

class Allocator {
 public:
  Allocator(const Machine& machine, std::span<const LiveRange> ranges, int max_registers)
      : machine_{machine}, ranges_{ranges}, max_registers_{max_registers} {
    allocation_.places.assign(ranges.size(), kUnplaced);
    allocation_.registers = kStackPointer + 1;
    free_from_[kStackPointer] = LiveRange::kNever;
  }

  Shortage run() {
    std::uint32_t time = 0;
    for (const Step& step : machine_.steps) {
      for (const Arg& result : std::span{step.args}.first(step.result_count)) {
        if (!result.is_virtual() || allocation_.places[result.value] != kUnplaced) continue;
        if (result.is(OperandKind::kPredicate)) {
          if (!place_predicate(result.value)) return Shortage::kPredicates;
        } else if (!place_bundle(step, result.value)) {
          return Shortage::kRegisters;
        }
      }
      if (step.writes_memory() || step.opcode == Opcode::kLDG || step.opcode == Opcode::kLDS) {
        step.for_each_read([&](Register r) {
          if (r != step.guard().value) quiet_from_[allocation_.places[r]] = time + kLateReadTime;
        });
      }
      time += 2;
    }
    return Shortage::kNone;
  }

  Allocation take() { return std::move(allocation_); }

 private:
  static constexpr std::uint8_t kUnplaced = sass::kZeroRegister;
  using Times = std::array<std::uint32_t, sass::kZeroRegister + 1>;

  bool place_predicate(Register r) {
    const auto is_free = [&](std::uint32_t from) { return from <= ranges_[r].start; };
    auto* const found = std::find_if(predicate_free_from_.begin(), predicate_free_from_.end(), is_free);
    if (found == predicate_free_from_.end()) return false;
    *found = ranges_[r].end + 1;
    allocation_.places[r] = static_cast<std::uint8_t>(found - predicate_free_from_.begin());
    return true;
  }

  bool fits(const Times& from, std::span<const LiveRange> lanes, int place) const {
    for (const LiveRange& lane : lanes) {
      if (from[place++] > lane.start) return false;
    }
    return true;
  }

  // The place where a copy would be no move at all; or the first that is free and quiet; or the first that is free.
  std::optional<int> find_place(const Step& step, int lane, std::span<const LiveRange> lanes) const {
    const int width = static_cast<int>(lanes.size());
    if (step.role == Role::kCopy) {
      const int place = allocation_.places[step.args[1].value] - lane;
      const bool legal = place >= 0 && place % width == 0 && place + width <= max_registers_;
      if (legal && fits(free_from_, lanes, place)) return place;
    }
    const int roomy = std::max(allocation_.registers, kRoomyRegisters);
    std::optional<int> first_free;
    for (int place = 0; place + width <= (first_free ? roomy : max_registers_); place += width) {
      if (!fits(free_from_, lanes, place)) continue;
      if (fits(quiet_from_, lanes, place)) return place;
      if (!first_free) first_free = place;
    }
    return first_free;
  }

  bool place_bundle(const Step& step, Register member) {
    const RegisterInfo& info = machine_.registers[member];
    const Register first = member - info.lane;
    const std::optional<int> place = find_place(step, info.lane, ranges_.subspan(first, info.bundle_width));
    if (!place) return false;
    for (int lane = 0; lane < info.bundle_width; ++lane) {
      allocation_.places[first + lane] = static_cast<std::uint8_t>(*place + lane);
      if (!ranges_[first + lane].exists()) continue;
      free_from_[*place + lane] = ranges_[first + lane].end + 1;
      allocation_.registers = std::max(allocation_.registers, *place + lane + 1);
    }
    return true;
  }

  const Machine& machine_;
  std::span<const LiveRange> ranges_;
  int max_registers_;
  Allocation allocation_;
  Times free_from_{};
  Times quiet_from_{};
  std::array<std::uint32_t, sass::kTruePredicate> predicate_free_from_{};
};

}  // namespace

std::optional<Allocation> allocate_registers(Machine& machine, int max_registers) {
  for (bool spilled = false;; spilled = true) {
    const std::vector<LiveRange> ranges = find_live_ranges(machine);
    Allocator allocator{machine, ranges, max_registers};
    const Shortage shortage = allocator.run();
    if (shortage == Shortage::kNone) return allocator.take();
    if (shortage == Shortage::kRegisters) return std::nullopt;
    WS_CHECK(!spilled);
    spill_predicates(machine, ranges);
  }
}

}  // namespace warpsmith::codegen
