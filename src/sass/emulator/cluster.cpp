#include "sass/emulator/cluster.h"

#include <algorithm>

#include "core/rounding.h"
#include "sass/emulator/grid_barrier.h"

namespace warpsmith::emulator {
namespace {

// After this many rounds in which warps only poll and no mbarrier changes, they are taken to be polling for ever.
constexpr int kMostIdleRounds = 4096;

constexpr std::uint64_t kLibrarySharedBytes = 1024;

std::uint64_t bytes_for_block(const Grid& grid) {
  const sass::Kernel& kernel = grid.program().kernel();
  return grid.program().uses_library_shared() ? library_shared_offset(kernel, grid.shape()) + kLibrarySharedBytes
                                              : shared_bytes_of(kernel, grid.shape());
}

}  // namespace

Cluster::Cluster(Grid& grid)
    : grid_(grid),
      shared_stride_(round_up(bytes_for_block(grid), ShadowPage::kBytes)),
      shared_(grid.cluster_shape().count() * shared_stride_) {
  const auto blocks = static_cast<int>(grid.cluster_shape().count());
  if (grid.options().checks) races_.emplace(*this, blocks, grid.block_warps(), shared_stride_);
  const std::uint64_t bytes = bytes_for_block(grid);
  for (int rank = 0; rank < blocks; ++rank) {
    Block& block =
        blocks_.emplace_back(*this, rank, std::span{shared_}.subspan(std::size_t{shared_stride_} * rank, bytes));
    for (Warp& warp : block.warps()) barrier_.add(warp);
  }
}

std::uint32_t Cluster::start_of(std::uint32_t rank, int lane) const {
  if (rank >= blocks_.size()) {
    fault(errors::kAccessOutOfBounds, lane, "uses the shared memory of rank {}, but the cluster has {} block{}", rank,
          blocks_.size(), blocks_.size() == 1 ? "" : "s");
  }
  if (grid_.options().has(Check::kSharedLifetime) && blocks_[rank].has_exited()) {
    fault(errors::kSharedLifetime, lane,
          "uses the shared memory of rank {}, which has exited; put a cluster barrier before that block's exit", rank);
  }
  return rank * shared_stride_;
}

void Cluster::wait_for_earlier_clusters() {
  if (!is_earliest_) grid_.wait_for_earlier_clusters(index_);
  is_earliest_ = true;
}

void Cluster::start(std::uint64_t index) {
  index_ = index;
  is_earliest_ = false;
  idle_rounds_ = 0;
  mbarriers_.clear();
  if (races_) races_->reset(index);
  barrier_.reset(races_ ? &races_->ordering() : nullptr);
  for (Block& block : blocks_) block.start();
}

bool Cluster::has_exited() const { return std::ranges::all_of(blocks_, &Block::has_exited); }

void Cluster::run(std::uint64_t index) {
  start(index);
  while (!has_exited()) run_round();
}

Progress Cluster::run_round() {
  Progress progress = Progress::kNone;
  for (Block& block : blocks_) {
    if (block.has_exited()) continue;
    progress = std::max(progress, block.run_round());
    if (block.has_exited()) retire(block);
  }
  grid_.faults().end_round();
  idle_rounds_ = progress == Progress::kPolled ? idle_rounds_ + 1 : 0;
  if (progress == Progress::kNone || idle_rounds_ == kMostIdleRounds) {
    if (!abandon_joins()) report_deadlock();
    idle_rounds_ = 0;
  }
  grid_.go_on(index_);
  return progress;
}

void Cluster::retire(Block& block) {
  ++statistics_.blocks;
  grid_.progress().add_block();
  statistics_.warp_instructions += block.instructions();
  for (const Warp& warp : block.warps()) statistics_.issue_cycles += warp.cycles;
  if (!races_) return;
  const std::optional<Visit> visit = races_->unfinished_in(block.rank(), block.barriers().exited());
  if (!visit) return;
  const Dim3& at = block.coordinates();
  const bool is_own = visit->thread / kWarpSize / grid_.block_warps() == block.rank();
  grid_.faults().report(errors::kSharedLifetime, {this, visit->thread, visit->index}, visit->index, [&] {
    return strf("may still be using the shared memory of block ({},{},{}) when that block exits; {}", at.x, at.y, at.z,
                is_own ? races_->wait_for(*visit) : "put a cluster barrier before its exit");
  });
}

bool Cluster::abandon_joins() {
  return std::ranges::any_of(blocks_, [](Block& block) {
    return std::ranges::any_of(block.warps(), [&](Warp& warp) {
      Divergence::watch_joins(block, warp);
      return warp.flow.abandon_joins();
    });
  });
}

Cluster::Waiter Cluster::polling(const Block& block, const Warp& warp) const {
  const Poll& poll = *warp.poll;
  Waiter waiter{warp.id * kWarpSize + poll.lane, poll.index, true};
  if (poll.is_for_grid) {
    waiter.reason = strf("at the grid's barrier: {}", grid_.barrier()->describe());
    waiter.remedy = "every block must reach each grid.sync()";
  } else if (poll.mbarrier) {
    waiter.reason = strf("at the mbarrier at byte {} of shared memory: {}", *poll.mbarrier % shared_stride_,
                         mbarriers_.at(*poll.mbarrier).describe());
    waiter.remedy = "check the parity, the count of arrivals and the count of bytes";
  } else {
    waiter.reason = strf("for more than its {} registers: the block's pool has {} for each thread of one warp",
                         warp.register_limit, block.spare_registers);
    waiter.remedy = "other warps must give up as many as these take";
  }
  return waiter;
}

Cluster::Waiter Cluster::parked(const Block& block, const Warp& warp, const Convergence::Group& group) const {
  Waiter waiter{warp.id * kWarpSize + first_lane(group.lanes), group.next - 1};
  waiter.remedy = "every thread that a barrier expects must reach it";
  if (group.wait != Convergence::Wait::kBarrier) {
    waiter.reason = strf("for the lanes {:#010x} of its warp", group.key);
  } else if (group.key < ClusterBarrier::kKey) {
    waiter.reason = strf("at barrier {}: {}", group.key, block.barriers().describe(group.key));
  } else if (group.key == ClusterBarrier::kKey) {
    waiter.reason = strf("at the cluster's barrier: {}", barrier_.describe());
  } else {
    waiter.reason = "for the other warps of its warpgroup";
  }
  return waiter;
}

// Those at a plain barrier are mostly waiting for the ones that poll, so the report starts with the latter.
void Cluster::report_deadlock() const {
  std::vector<Waiter> waiters;
  for (const Block& block : blocks_) {
    for (const Warp& warp : block.warps()) {
      if (warp.poll && warp.flow.can_run()) waiters.push_back(polling(block, warp));
      for (const Convergence::Group& group : warp.flow.parked()) {
        if (group.wait != Convergence::Wait::kNothing) waiters.push_back(parked(block, warp, group));
      }
    }
  }
  std::ranges::stable_sort(waiters, std::greater{}, &Waiter::polls);
  const Waiter& first = waiters.front();
  std::string message = "waits for ever " + first.reason;
  const auto other = std::ranges::find_if(
      waiters, [&](const Waiter& waiter) { return waiter.index != first.index || waiter.reason != first.reason; });
  if (other != waiters.end()) {
    message += strf(", while {} waits at {}{}", grid_.describe(index_, other->thread),
                    grid_.program().describe(other->index), other->polls ? ", " + other->reason : "");
  }
  report(first.thread, first.index, errors::kBarrierDeadlock, strf("{}; {}", message, first.remedy));
}

std::string Cluster::place_of(int thread, std::uint32_t index) const {
  const int warp = thread / kWarpSize;
  const CallStacks& calls = blocks_[warp / grid_.block_warps()].warps()[warp % grid_.block_warps()].calls;
  return grid_.program().describe(index) + calls.describe(grid_.program(), thread % kWarpSize, index);
}

void Cluster::report(int thread, std::uint32_t index, const ErrorCode& code, std::string_view message) const {
  grid_.faults().stop(code, {this, thread, index}, message);
}

}  // namespace warpsmith::emulator
