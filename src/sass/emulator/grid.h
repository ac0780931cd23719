// One launch: what its blocks share, and the rules that make it come out the same on any number of threads.
//
// A launch means what it would if its clusters ran one after another, in order. Clusters that touch different memory
// cannot tell, so they run at once. A cluster's first atomic or volatile access to global memory waits for all earlier
// ones. And if clusters that ran at once turn out to have shared memory, or faults are to be gathered, the launch is
// undone and run again on one thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "sass/emulator/emulator.h"
#include "sass/emulator/fault_log.h"
#include "sass/emulator/fences.h"
#include "sass/emulator/global_memory.h"
#include "sass/emulator/program.h"
#include "sass/emulator/progress_meter.h"
#include "sass/emulator/tracer.h"

namespace warpsmith::emulator {

// The generic addresses at which a thread sees its shared and local memory. No host address is this high.
inline constexpr std::uint64_t kSharedWindow = 0x00FE'0000'0000'0000;
inline constexpr std::uint64_t kLocalWindow = 0x00FD'0000'0000'0000;

// The stack grows down from this local address.
inline constexpr std::uint32_t kStackTop = 0x00FF'FDC0;

struct BankView {
  std::span<const std::byte> bytes;
  std::span<const std::uint8_t> modelled;  // For each of the first bytes, a driver's, whether we know what it holds.
};
using ConstantBanks = std::array<BankView, 32>;

// Thrown through a cluster whose result no longer matters, because an earlier one has failed.
struct Cancelled {};

class Cluster;
class GridBarrier;
class Profiler;

class Grid {
 public:
  Grid(const Program& program, const LaunchShape& shape, const Options& options, const ConstantBanks& constants,
       std::vector<Region> regions, Profiler* profiler);

  Statistics run();

  const Program& program() const { return program_; }
  const LaunchShape& shape() const { return shape_; }
  const Dim3& cluster_shape() const { return cluster_shape_; }
  int block_warps() const { return static_cast<int>((shape_.block.count() + kWarpSize - 1) / kWarpSize); }
  Dim3 block_at(std::uint64_t cluster, int rank) const;
  const Options& options() const { return options_; }
  const ConstantBanks& constants() const { return constants_; }
  GlobalMemory& memory() { return memory_; }
  Profiler* profiler() const { return profiler_; }  // Usually null.
  FaultLog& faults() { return faults_; }
  ProgressMeter& progress() { return progress_; }
  Tracer* tracer() const { return tracer_.get(); }  // Likewise.
  bool is_parallel() const { return running_.size() > 1; }

  // Both throw Cancelled if an earlier cluster has failed.
  void go_on(std::uint64_t cluster) const;
  void wait_for_earlier_clusters(std::uint64_t cluster) const;

  Fences& fences() { return fences_; }
  Fences& flags() { return flags_; }  // Atomic writes, which order only reads. They wait for all earlier clusters.

  // All the clusters then run at once, taking turns on one thread.
  void cooperate(GridBarrier& barrier) { barrier_ = &barrier; }
  GridBarrier* barrier() const { return barrier_; }  // Null unless the launch is cooperative.

  // Only the earliest cluster that is running may print.
  void print(std::string_view text);

  // Such as "block (3,0,0), thread (17,0,0)". The thread is numbered as in a Visit.
  std::string describe(std::uint64_t cluster, int thread) const;

 private:
  void run_on(int threads);
  void work(std::atomic<std::uint64_t>& running);
  void run_together();
  void add_statistics(const Cluster& cluster);
  void send_output(std::string_view text) const;
  void note_failure(std::uint64_t cluster);

  const Program& program_;
  const LaunchShape& shape_;
  const Options& options_;
  const Dim3 cluster_shape_;
  const Dim3 clusters_;
  const ConstantBanks& constants_;
  const std::unique_ptr<Tracer> tracer_;
  GlobalMemory memory_;
  Profiler* profiler_;
  ProgressMeter progress_;
  FaultLog faults_{*this};

  std::atomic<std::uint64_t> next_cluster_ = 0;
  std::atomic<std::uint64_t> failed_cluster_ = 0;
  std::vector<std::atomic<std::uint64_t>> running_;  // For each worker, no later than the cluster that it is on.
  Fences fences_;
  Fences flags_;
  GridBarrier* barrier_ = nullptr;
  std::string held_output_;  // Of a run that may yet be undone.

  std::mutex mutex_;  // For the rest.
  std::exception_ptr failure_;
  bool needs_order_ = false;
  Statistics statistics_;
};

constexpr Dim3 clusters_in(const Dim3& grid, const Dim3& cluster) {
  return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
}

// The coordinates of the element with this index, x first.
constexpr Dim3 coordinates(std::uint64_t index, const Dim3& size) {
  return {static_cast<std::uint32_t>(index % size.x), static_cast<std::uint32_t>(index / size.x % size.y),
          static_cast<std::uint32_t>(index / size.x / size.y)};
}

}  // namespace warpsmith::emulator
