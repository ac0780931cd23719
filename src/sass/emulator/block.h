// One block of a cluster: its warps, its barriers and its memory, which are reused for the next cluster.
// Warps take turns in a fixed order, each until it must wait or has used up its turn, so a run is repeatable.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/emulator/barriers.h"
#include "sass/emulator/divergence.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/grid.h"
#include "sass/emulator/races.h"
#include "sass/emulator/warp.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::emulator {

class Cluster;

// In rising order. A warp that polls runs, but only to repeat a test that fails.
enum class Progress : std::uint8_t { kNone, kPolled, kRan };

class Block {
 public:
  Block(Cluster& cluster, int rank, std::span<std::byte> shared);

  void start();

  // Gives each warp a turn. Throws an Error that says where, for a fault.
  Progress run_round();
  bool has_exited() const { return has_exited_; }
  std::uint64_t instructions() const { return instructions_; }

  Grid& grid() const { return grid_; }
  Cluster& cluster() const { return cluster_; }
  const Program& program() const { return grid_.program(); }
  int rank() const { return rank_; }
  const Dim3& coordinates() const { return coordinates_; }
  std::span<Warp> warps() { return warps_; }
  std::span<const Warp> warps() const { return warps_; }
  Barriers& barriers() { return barriers_; }
  const Barriers& barriers() const { return barriers_; }

  // Null with the checks off.
  Races* races() { return races_; }

  std::span<std::byte> shared() { return shared_; }

  // The local memory of a thread, which ends at kStackTop.
  std::span<std::byte> stack(int thread);

  // What warps have given up with setmaxnreg, counted for one thread of each.
  int spare_registers = 0;

 private:
  void observe(Issue& issue);
  void leave_out(Issue& issue, Mask lanes);
  void go_on_after(Issue& issue, const LaneFault& fault);
  template <bool kTraced>
  Progress run_turn(Warp& warp);

  Cluster& cluster_;
  Grid& grid_;
  Races* races_;
  int rank_;
  Dim3 coordinates_;
  std::uint64_t instructions_ = 0;
  bool has_exited_ = false;
  std::vector<Warp> warps_;
  Barriers barriers_;
  Divergence divergence_;
  VerifiedPaths verified_;
  bool checks_control_codes_;
  bool checks_barriers_;
  std::span<std::byte> shared_;
  std::size_t stack_bytes_ = 0;
  std::vector<std::vector<std::byte>> stacks_;  // Each is empty until it is used.
};

// Static and dynamic. The dynamic part starts at a multiple of 16.
std::uint64_t shared_bytes_of(const sass::Kernel& kernel, const LaunchShape& shape);

sass::Occupancy occupancy_of(const sass::Kernel& kernel, const LaunchShape& shape);

// Where NVIDIA's libraries find their part of the reserved shared memory. They ask, so here it follows the kernel's
// own.
std::uint64_t library_shared_offset(const sass::Kernel& kernel, const LaunchShape& shape);

}  // namespace warpsmith::emulator
