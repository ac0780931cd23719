#include "lazy/snapshots.h"

#include <algorithm>

#include "runtime/overlap.h"

namespace warpsmith::lazy {
namespace {

InputPtr dense_copy(Evaluator& evaluator, Tensor tensor, const Venue& venue) {
  InputPtr copy = share(allocate(venue, tensor.dtype(), *dense_like(layout_of(tensor))));
  copy_elements(evaluator, copy, std::move(tensor), venue);
  return copy;
}

// Leaves that overlap, as a stencil's do, share one copy of all that lies between their ends. False if that is more.
bool share_a_snapshot(Evaluator& evaluator, std::span<const NodePtr> leaves, const Venue& venue) {
  const Tensor& first = *leaves[0]->tensor();
  std::byte* low = first.data();
  std::byte* high = low;
  std::int64_t apart = 0;
  std::vector<InputPtr> before;
  for (const NodePtr& leaf : leaves) {
    if (leaf->dtype != first.dtype()) return false;
    const std::span<std::byte> bytes = leaf->tensor()->footprint();
    low = std::min(low, bytes.data());
    high = std::max(high, bytes.data() + bytes.size());
    apart += leaf->backlog.bytes;
    before.push_back(leaf->input);
  }
  if (high - low > apart) return false;

  const int size = size_of(first.dtype());
  const InputPtr copy =
      dense_copy(evaluator, first.restrided({(high - low) / size}, {1}, (low - first.data()) / size), venue);
  const auto buffer = std::make_shared<Buffer>();
  for (std::size_t index = 0; index < leaves.size(); ++index) {
    if (leaves[index]->input != before[index]) continue;  // Another thread has moved it.
    const auto& old = std::get<Tensor>(*before[index]);
    leaves[index]->store(
        share(std::get<Tensor>(*copy).restrided(old.shape(), old.strides(), (old.data() - low) / size)), buffer);
  }
  return true;
}

}  // namespace

void copy_elements(Evaluator& evaluator, const InputPtr& to, Tensor from, const Venue& venue) {
  // Below this, a kernel and its threads would gain nothing.
  constexpr std::size_t kFewBytes = 64 << 10;
  const auto& target = std::get<Tensor>(*to);
  if (venue.place == Place::kHost && from.size_bytes() < kFewBytes && from.is_row_major() && target.is_row_major())
    return target.copy_from(from);
  LayoutPtr layout = layout_of(from);
  const Target copy{leaf_node(share(std::move(from)), std::move(layout), std::make_shared<Buffer>(), venue), to};
  evaluator.evaluate({&copy, 1}, venue);
}

void take_snapshot(Evaluator& evaluator, const NodePtr& leaf, const Venue& venue) {
  const InputPtr before = leaf->input;
  const auto& old = std::get<Tensor>(*before);
  Shape distinct = old.shape();
  for (std::size_t axis = 0; axis < old.rank(); ++axis) {
    if (old.strides()[axis] == 0) distinct[axis] = std::min<std::int64_t>(distinct[axis], 1);
  }
  InputPtr copy = dense_copy(evaluator, old.restrided(distinct, old.strides()), venue);
  if (distinct != old.shape()) {
    Strides strides = std::get<Tensor>(*copy).strides();
    for (std::size_t axis = 0; axis < old.rank(); ++axis) strides[axis] *= old.strides()[axis] == 0 ? 0 : 1;
    copy = share(std::get<Tensor>(*copy).restrided(old.shape(), std::move(strides)));
  }
  if (leaf->input == before) leaf->store(std::move(copy), std::make_shared<Buffer>());
}

void move_readers(Evaluator& evaluator, Buffer& buffer, const Tensor& region, const Venue& venue) {
  while (true) {
    std::vector<NodePtr> leaves;
    for (Node* reader : buffer.readers) {
      if (runtime::overlap(*reader->tensor(), region)) leaves.emplace_back(reader);
    }
    if (leaves.empty()) return;
    if (share_a_snapshot(evaluator, leaves, venue)) continue;
    for (const NodePtr& leaf : leaves) take_snapshot(evaluator, leaf, venue);
  }
}

}  // namespace warpsmith::lazy
