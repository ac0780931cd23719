// Runs the clusters of a grid, one at a time, reusing its memory from one to the next. A plain launch has clusters of
// one block. The blocks of a cluster take turns in a fixed order, so a run is repeatable.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sass/emulator/block.h"
#include "sass/emulator/cluster_barrier.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/grid.h"
#include "sass/emulator/mbarrier.h"
#include "sass/emulator/races.h"

namespace warpsmith::emulator {

// The top byte of a shared address is the rank of a block in its cluster.
inline constexpr int kRankShift = 24;

class Cluster {
 public:
  explicit Cluster(Grid& grid);

  // Throws an Error that says where, for a fault.
  void run(std::uint64_t index);

  // The steps of `run`, by which the clusters of a cooperative launch take turns.
  void start(std::uint64_t index);
  Progress run_round();
  bool has_exited() const;

  // Summed over the clusters that have run.
  const Statistics& statistics() const { return statistics_; }

  Grid& grid() const { return grid_; }
  std::uint64_t index() const { return index_; }
  ClusterBarrier& barrier() { return barrier_; }

  // Null with the checks off.
  Races* races() { return races_ ? &*races_ : nullptr; }

  // The shared memory of all the blocks. A place is an offset in it.
  std::byte* shared() { return shared_.data(); }
  std::uint32_t shared_stride() const { return shared_stride_; }  // From one block's to the next.

  // The place at which a block's shared memory starts. Faults if there is no such block, or it has exited.
  std::uint32_t start_of(std::uint32_t rank, int lane) const;

  // One that has never been used is not valid.
  Mbarrier& mbarrier(std::uint32_t place) { return mbarriers_[place]; }

  // An mbarrier has changed, so those that poll may get on.
  void note_signal() { idle_rounds_ = 0; }

  // Called before an atomic or volatile access to global memory.
  void wait_for_earlier_clusters();

  // The instruction, with the calls that led there. The thread is numbered as in a Visit.
  std::string place_of(int thread, std::uint32_t index) const;

  // For a fault that the launch cannot get past.
  [[noreturn]] void report(int thread, std::uint32_t index, const ErrorCode& code, std::string_view message) const;

 private:
  struct Waiter {
    int thread = 0;
    std::uint32_t index = 0;  // Of the instruction.
    bool polls = false;
    std::string reason;
    std::string_view remedy;
  };

  void retire(Block& block);
  bool abandon_joins();
  Waiter polling(const Block& block, const Warp& warp) const;
  Waiter parked(const Block& block, const Warp& warp, const Convergence::Group& group) const;
  [[noreturn]] void report_deadlock() const;

  Grid& grid_;
  std::uint64_t index_ = 0;
  bool is_earliest_ = false;
  int idle_rounds_ = 0;
  std::uint32_t shared_stride_;
  std::vector<std::byte> shared_;
  std::optional<Races> races_;
  std::deque<Block> blocks_;
  ClusterBarrier barrier_;
  std::unordered_map<std::uint32_t, Mbarrier> mbarriers_;
  Statistics statistics_;
};

}  // namespace warpsmith::emulator
