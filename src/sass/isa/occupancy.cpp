#include "sass/isa/occupancy.h"

#include <algorithm>
#include <limits>

#include "core/rounding.h"

namespace warpsmith::sass {
namespace {

constexpr int kThreadsInWarp = 32;

// Each of four schedulers has its own registers, and gives them to warps in whole units.
constexpr int kWarpSchedulers = 4;
constexpr int kSchedulerRegisters = 16384;
constexpr int kRegisterAllocationUnit = 256;

constexpr int kSharedAllocationUnit = 128;
constexpr int kSharedReservedByDriver = 1024;  // For each block.

constexpr int kUnlimited = std::numeric_limits<int>::max();

}  // namespace

Occupancy occupancy(const Target& target, const BlockNeeds& needs) {
  const Residency& room = target.residency;
  const auto warps = static_cast<int>(divide_up(std::max(needs.threads, 1), kThreadsInWarp));
  Occupancy result{.blocks = kUnlimited, .most_warps = room.warps};
  const auto limit = [&](std::string_view name, std::int64_t blocks) {
    if (blocks >= result.blocks) return;
    result.blocks = static_cast<int>(blocks);
    result.limit = name;
  };
  limit("warps", room.warps / warps);
  limit("blocks", room.blocks);
  const auto shared = static_cast<std::int64_t>(needs.shared_bytes) + kSharedReservedByDriver;
  limit("shared memory", (target.max_shared_bytes + kSharedReservedByDriver) / round_up(shared, kSharedAllocationUnit));
  if (room.barriers) limit("barriers", *room.barriers / std::max(needs.barriers, 1));
  const std::int64_t warp_registers = round_up(std::max(needs.registers, 1) * kThreadsInWarp, kRegisterAllocationUnit);
  limit("registers", kSchedulerRegisters / warp_registers * kWarpSchedulers / warps);
  result.warps = result.blocks * warps;
  return result;
}

}  // namespace warpsmith::sass
