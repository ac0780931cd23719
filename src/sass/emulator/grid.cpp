#include "sass/emulator/grid.h"

#include <algorithm>
#include <cstdio>
#include <limits>
#include <list>
#include <memory>
#include <thread>

#include "core/cancellation.h"
#include "core/thread_pool.h"
#include "sass/emulator/cluster.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/grid_barrier.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t kNoCluster = std::numeric_limits<std::uint64_t>::max();

// Whether a run in order might find no such fault, or might say more about it.
bool depends_on_order(const Error& error) {
  return error.code() == errors::kGlobalRace.id || error.code() == errors::kUnwrittenGlobal.id ||
         error.code() == errors::kUnwrittenShared.id;
}

}  // namespace

Grid::Grid(const Program& program, const LaunchShape& shape, const Options& options, const ConstantBanks& constants,
           std::vector<Region> regions, Profiler* profiler)
    : program_(program),
      shape_(shape),
      options_(options),
      cluster_shape_(options.cluster.value_or(Dim3{})),
      clusters_(clusters_in(shape.grid, cluster_shape_)),
      constants_(constants),
      tracer_(tracer_for(options, program.kernel(), shape, regions)),
      memory_(std::move(regions), options, program.uses_heap()),
      profiler_(profiler),
      progress_(options.progress, program.kernel().name, shape.grid.count()) {}

Statistics Grid::run() {
  // Whether a fence orders two accesses depends on which came first, so those are checked in order from the start.
  // The heap cannot be put back, nor can anything without the checks, as gathering faults would need.
  const bool in_order = clusters_.count() == 1 || barrier_ != nullptr || program_.uses_heap() ||
                        (options_.checks ? program_.has_fences() : options_.max_faults > 1);
  const int wanted = in_order || profiler_ != nullptr || tracer_ != nullptr ? 1
                     : options_.threads > 0                                 ? options_.threads
                                                                            : default_thread_count();
  run_on(static_cast<int>(std::min<std::uint64_t>(std::min(wanted, kMaxThreads), clusters_.count())));
  if (needs_order_ && is_parallel()) {
    memory_.undo();
    run_on(1);
  }
  progress_.finish();
  if (!held_output_.empty()) send_output(held_output_);
  memory_.mark_written();
  faults_.throw_all(failure_);
  return statistics_;
}

void Grid::run_on(int threads) {
  next_cluster_ = 0;
  failed_cluster_ = kNoCluster;
  failure_ = nullptr;
  statistics_ = {};
  progress_.start();
  fences_ = flags_ = {};
  held_output_.clear();
  running_ = std::vector<std::atomic<std::uint64_t>>(threads);
  for (auto& running : running_) running = kNoCluster;
  try {
    if (barrier_ != nullptr) return run_together();
    parallel_for(threads, threads, [&](std::int64_t worker) { work(running_[worker]); });
  } catch (...) {
    note_failure(0);
  }
}

void Grid::work(std::atomic<std::uint64_t>& running) {
  if (next_cluster_ >= clusters_.count()) return;
  const auto cluster = std::make_unique<Cluster>(*this);
  running = 0;
  try {
    for (running = next_cluster_++; running < std::min(clusters_.count(), failed_cluster_.load());
         running = next_cluster_++) {
      cluster->run(running);
    }
  } catch (const Cancelled&) {
    // The failure that counts is an earlier cluster's.
  } catch (...) {
    note_failure(running);
  }
  running = kNoCluster;

  add_statistics(*cluster);
}

// A cluster that only polls is stuck only if all the others are too.
void Grid::run_together() {
  barrier_->reset();
  std::list<Cluster> resident;
  for (std::uint64_t index = 0; index < clusters_.count(); ++index) resident.emplace_back(*this).start(index);
  while (!resident.empty()) {
    bool any_ran = false;
    for (auto cluster = resident.begin(); cluster != resident.end();) {
      any_ran |= cluster->run_round() == Progress::kRan;
      if (cluster->has_exited()) add_statistics(*cluster);
      cluster = cluster->has_exited() ? resident.erase(cluster) : std::next(cluster);
    }
    if (any_ran) std::ranges::for_each(resident, &Cluster::note_signal);
  }
}

void Grid::add_statistics(const Cluster& cluster) {
  const std::scoped_lock lock{mutex_};
  statistics_.blocks += cluster.statistics().blocks;
  statistics_.warp_instructions += cluster.statistics().warp_instructions;
  statistics_.issue_cycles += cluster.statistics().issue_cycles;
}

void Grid::note_failure(std::uint64_t cluster) {
  const std::scoped_lock lock{mutex_};
  try {
    throw;
  } catch (const Error& error) {
    needs_order_ = needs_order_ || options_.max_faults > 1 || depends_on_order(error);
  } catch (...) {
    // A lack of memory, or a cancellation, is thrown on to the caller like a fault.
  }
  if (cluster > failed_cluster_) return;
  failed_cluster_ = cluster;
  failure_ = std::current_exception();
}

void Grid::go_on(std::uint64_t cluster) const {
  if (failed_cluster_ < cluster) throw Cancelled{};
}

void Grid::wait_for_earlier_clusters(std::uint64_t cluster) const {
  for (const auto& running : running_) {
    while (running < cluster) {
      cancellation_point();
      std::this_thread::yield();
    }
  }
  go_on(cluster);
}

void Grid::print(std::string_view text) {
  if (is_parallel()) {
    held_output_ += text;
  } else {
    send_output(text);
  }
}

void Grid::send_output(std::string_view text) const {
  if (options_.print) return options_.print(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

Dim3 Grid::block_at(std::uint64_t cluster, int rank) const {
  const Dim3 outer = coordinates(cluster, clusters_);
  const Dim3 inner = coordinates(rank, cluster_shape_);
  return {outer.x * cluster_shape_.x + inner.x, outer.y * cluster_shape_.y + inner.y,
          outer.z * cluster_shape_.z + inner.z};
}

std::string Grid::describe(std::uint64_t cluster, int thread) const {
  const int block_threads = block_warps() * kWarpSize;
  const Dim3 b = block_at(cluster, thread / block_threads);
  const Dim3 t = coordinates(thread % block_threads, shape_.block);
  return strf("block ({},{},{}), thread ({},{},{})", b.x, b.y, b.z, t.x, t.y, t.z);
}

}  // namespace warpsmith::emulator
