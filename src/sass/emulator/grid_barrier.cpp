#include "sass/emulator/grid_barrier.h"

#include <algorithm>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

std::uint64_t number_in_grid(const Block& block) {
  return block.cluster().index() * block.grid().cluster_shape().count() + block.rank();
}

}  // namespace

void GridBarrier::reset() {
  words_ = {};
  std::ranges::fill(arrivals_, 0);
  waiting_ = phases_ = fences_ = 0;
}

void GridBarrier::arrive(const Issue& issue) {
  ++arrivals_[number_in_grid(issue.block)];
  if (++waiting_ < arrivals_.size()) return;
  waiting_ = 0;
  ++phases_;
  fences_ = issue.block.grid().fences().count();
}

void GridBarrier::test(const Issue& issue) const {
  issue.warp.flow.note_progress();  // The other lanes go on waiting where they are.
  if (arrivals_[number_in_grid(issue.block)] > phases_) {
    issue.warp.poll = {.index = issue.decoded.index, .lane = first_lane(issue.lanes), .is_for_grid = true};
    return issue.warp.flow.pause();
  }
  issue.warp.poll.reset();
  if (Races* races = issue.block.races()) races->acquire_fences(fences_);
}

std::string GridBarrier::describe() const { return strf("{} of {} blocks have arrived", waiting_, arrivals_.size()); }

}  // namespace warpsmith::emulator
