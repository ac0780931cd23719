// Fits a kernel into its registers. Most kernels need one sweep of the scheduler. The rest are rewritten and retried.
#include <algorithm>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "sass/codegen/errors.h"
#include "sass/codegen/registers/pressure.h"
#include "sass/codegen/schedule/schedule.h"

namespace warpsmith::codegen {
namespace {

// A kernel that misses an occupancy level by more registers than this is not worth the time of an attempt.
constexpr int kNearlyFits = 2;

// Schedules `other`, which does the same work. If it fits in `most` registers, it takes the place of `machine`.
std::optional<Schedule> schedule_instead(const sass::Target& target, Machine& machine, Machine other,
                                         const RegisterBudget& budget, int most) {
  Schedule result = schedule(target, other, analyse_liveness(Forms::of(target), other), budget, Packing::kTight);
  if (result.shortage != Shortage::kNone || result.registers > most) return std::nullopt;
  machine = std::move(other);
  return result;
}

// If the code as written just misses an occupancy level, this tries to reach it by rematerialisation.
std::optional<Schedule> schedule_for_higher_occupancy(const sass::Target& target, Machine& machine,
                                                      const Liveness& liveness, const RegisterBudget& budget) {
  const int most = budget.as_good_as(std::max(liveness.registers_needed() - kNearlyFits, 1));
  if (liveness.registers_needed() <= most || !liveness.predicates_fit) return std::nullopt;
  std::optional<Machine> leaner = rematerialise(machine, liveness.by_register(), most - 1);
  return leaner ? schedule_instead(target, machine, std::move(*leaner), budget, most) : std::nullopt;
}

// A tight schedule may have given up occupancy because of the gaps between its quads. This tries to win it back.
std::optional<Schedule> schedule_without_gaps(const sass::Target& target, Machine& machine, const Liveness& liveness,
                                              const RegisterBudget& budget, int registers) {
  if (registers > 2 * liveness.pressure)
    return schedule_instead(target, machine, split_bundles(machine), budget, registers - 1);
  const int most = budget.as_good_as(liveness.registers_needed());
  if (registers <= most) return std::nullopt;
  std::optional<Machine> leaner = rematerialise(machine, liveness.by_register(), liveness.pressure - 1);
  return leaner ? schedule_instead(target, machine, std::move(*leaner), budget, most) : std::nullopt;
}

}  // namespace

// Each remedy is tried only when the sweep without it has fallen short, or is sure to.
Schedule schedule_within_limits(const sass::Target& target, const ir::Program& program, Machine& machine) {
  const RegisterBudget budget{
      target, {.threads = static_cast<int>(program.block.count()), .shared_bytes = program.shared_bytes}};
  Liveness liveness = analyse_liveness(Forms::of(target), machine);
  if (std::optional<Schedule> result = schedule_for_higher_occupancy(target, machine, liveness, budget))
    return std::move(*result);
  Packing packing = Packing::kRoomy;
  for (bool spilled = false, is_split = false;;) {
    Schedule result = spilled || liveness.predicates_fit ? schedule(target, machine, liveness, budget, packing)
                                                         : Schedule{.shortage = Shortage::kPredicates};
    if (result.shortage == Shortage::kNone) {
      if (packing == Packing::kRoomy || is_split) return result;
      std::optional<Schedule> better = schedule_without_gaps(target, machine, liveness, budget, result.registers);
      return better ? std::move(*better) : std::move(result);
    }
    if (result.shortage == Shortage::kPredicates) {
      WS_CHECK(!spilled);
      spill_predicates(machine, liveness.by_register());
      liveness = analyse_liveness(Forms::of(target), machine);
      spilled = true;
    } else if (packing == Packing::kRoomy) {
      packing = Packing::kTight;
    } else if (!is_split) {
      machine = split_bundles(machine);
      liveness = analyse_liveness(Forms::of(target), machine);
      is_split = true;
    } else {
      fail(errors::kTooManyLiveValues,
           "kernel '{}' keeps more values alive than fit the {} registers that each of its {} threads can have; "
           "split it into shorter ones",
           program.name, budget.limit(), program.block.count());
    }
  }
}

}  // namespace warpsmith::codegen
