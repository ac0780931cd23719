#include "lazy/snapshots.h"

#include <algorithm>

namespace warpsmith::lazy {
namespace {

RegionPtr dense_copy(Evaluator& evaluator, Tensor tensor, const Venue& venue) {
  // Below this, a kernel and its threads would gain nothing.
  constexpr std::size_t kFewBytes = 64 << 10;
  const LayoutPtr layout = layout_of(tensor);
  RegionPtr copy = allocate(venue, tensor.dtype(), dense_like(layout));
  if (venue.place == Place::kHost && tensor.size_bytes() < kFewBytes && tensor.is_row_major()) {
    copy->tensor().copy_from(tensor);
    return copy;
  }
  const Target target{leaf_node(region_of(std::move(tensor)), layout, make_ref<Buffer>(), venue), copy};
  evaluator.evaluate({&target, 1}, venue);
  return copy;
}

// Leaves that overlap, as a stencil's do, share one copy of all that lies between their ends. False if that is more.
bool share_a_snapshot(Evaluator& evaluator, std::span<const NodePtr> leaves, const Venue& venue) {
  const Tensor& first = leaves[0]->region->tensor();
  std::byte* low = first.data();
  std::byte* high = low;
  std::int64_t apart = 0;
  std::vector<RegionPtr> before;
  for (const NodePtr& leaf : leaves) {
    if (leaf->dtype != first.dtype()) return false;
    const std::span<std::byte> bytes = leaf->region->tensor().footprint();
    low = std::min(low, bytes.data());
    high = std::max(high, bytes.data() + bytes.size());
    apart += leaf->backlog.bytes;
    before.push_back(leaf->region);
  }
  if (high - low > apart) return false;

  const int size = size_of(first.dtype());
  const RegionPtr copy =
      dense_copy(evaluator, first.restrided({(high - low) / size}, {1}, (low - first.data()) / size), venue);
  const auto buffer = make_ref<Buffer>();
  for (std::size_t index = 0; index < leaves.size(); ++index) {
    if (leaves[index]->region != before[index]) continue;  // Another thread has moved it.
    const Region& old = *before[index];
    leaves[index]->store(
        make_ref<const Region>(copy->data + (old.data - low), old.dtype, old.layout, copy->owner, copy->place), buffer);
  }
  return true;
}

}  // namespace

void take_snapshot(Evaluator& evaluator, const NodePtr& leaf, const Venue& venue) {
  const RegionPtr before = leaf->region;
  const Tensor& old = before->tensor();
  Shape distinct = old.shape();
  for (std::size_t axis = 0; axis < old.rank(); ++axis) {
    if (old.strides()[axis] == 0) distinct[axis] = std::min<std::int64_t>(distinct[axis], 1);
  }
  RegionPtr copy = dense_copy(evaluator, old.restrided(distinct, old.strides()), venue);
  if (distinct != old.shape()) {
    Strides strides = copy->layout->strides;
    for (std::size_t axis = 0; axis < old.rank(); ++axis) strides[axis] *= old.strides()[axis] == 0 ? 0 : 1;
    copy = region_of(copy->tensor().restrided(old.shape(), std::move(strides)));
  }
  if (leaf->region == before) leaf->store(std::move(copy), make_ref<Buffer>());
}

void move_readers(Evaluator& evaluator, Buffer& buffer, const Region& region, const Venue& venue) {
  while (true) {
    std::vector<NodePtr> leaves;
    for (Node* reader : buffer.readers) {
      if (reader->region->overlaps(region)) leaves.emplace_back(reader);
    }
    if (leaves.empty()) return;
    if (share_a_snapshot(evaluator, leaves, venue)) continue;
    for (const NodePtr& leaf : leaves) take_snapshot(evaluator, leaf, venue);
  }
}

}  // namespace warpsmith::lazy
