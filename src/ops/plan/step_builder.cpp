#include "ops/plan/step_builder.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <numeric>

#include "numeric/reductions.h"
#include "ops/loop/per_row.h"
#include "ops/plan/layout.h"

namespace warpsmith::ops {
namespace {

// The index of `item` in `items`, to which it is added if it is new.
template <typename Item, typename Equal = std::equal_to<>>
int find_or_add(std::vector<Item>& items, IdTable& indices, const Item& item, std::size_t hash, Equal equal = {}) {
  const int known = indices.find(hash, [&](int index) { return std::invoke(equal, items[index], item); });
  if (known != IdTable::kNone) return known;
  indices.add(hash, static_cast<int>(items.size()));
  items.push_back(item);
  return static_cast<int>(items.size()) - 1;
}

std::size_t hash_of_node(const Node& node) {
  std::size_t hash = node.bits;
  for (const int field : {static_cast<int>(node.op), node.item, node.operands[0], node.operands[1], node.operands[2]}) {
    hash = mixed_hash(hash, field);
  }
  return hash;
}

}  // namespace

StepBuilder::StepBuilder(const Plan& plan, Lengths extents, Axes reduced, Math math)
    : plan_{plan}, extents_{std::move(extents)}, reduced_{reduced} {
  if (extents_.empty()) extents_.emplace_back(1);
  constexpr std::size_t kUsualNodes = 24;
  step_.loop.nodes.reserve(kUsualNodes);
  walks_.reserve(kUsualNodes / 4);
  loads_.reserve(kUsualNodes / 4);
  step_.buffers.reserve(kUsualNodes / 4);
  step_.loop.buffers.reserve(kUsualNodes / 4);
  step_.loop.math = math;
  step_.loop.wide = View{.shape = extents_, .strides = Lengths(extents_.size())}.is_wide();
}

int StepBuilder::node(Node wanted) { return find_or_add(step_.loop.nodes, known_nodes_, wanted, hash_of_node(wanted)); }

int StepBuilder::number(DType type, int result) {
  step_.loop.numbers.push_back(type);
  step_.numbers.push_back(result);
  return node({.kind = NodeKind::kNumber, .type = type, .item = static_cast<int>(step_.numbers.size()) - 1});
}

int StepBuilder::load(const View& view, DType type, std::span<const Condition> mask) {
  const bool has_buffer = view.buffer != View::kNoBuffer;
  Lengths strides = view.strides_over(extents_);
  if (has_buffer && mask.empty()) {
    // Different views may lead to the same elements.
    const std::size_t hash = mixed_hash(view.buffer, view.offset.hash_of_formula());
    const int known = known_loads_.find(hash, [&](int index) {
      const Walk& walk = walks_[loads_[index].walk];
      return walk.buffer == use_view(view) && walk.offset.has_formula_of(view.offset) &&
             std::ranges::equal(walk.strides, strides, &Length::has_formula_of);
    });
    if (known != IdTable::kNone) return node({.kind = NodeKind::kLoad, .type = type, .item = known});
    known_loads_.add(hash, static_cast<int>(loads_.size()));
  }
  Load& added = loads_.emplace_back(Load{add_walk(view, std::move(strides))});
  for (const auto& [position, limit] : has_buffer ? mask : mask.first(0)) {
    step_.loop.wide |= View::whole(View::kNoBuffer, {limit}).is_wide();
    added.mask.emplace_back(add_walk({View::kNoBuffer, position.offset, extents_, position.steps}, position.steps),
                            limit);
  }
  return node({.kind = has_buffer ? NodeKind::kLoad : NodeKind::kIndex,
               .type = type,
               .item = static_cast<int>(loads_.size()) - 1});
}

int StepBuilder::lookup(const kind::Gather& how, const View& table, const View& row, std::array<int, 2> operands,
                        DType type, BufferId status) {
  use_view(table);
  tables_.push_back(add_walk(row, row.strides_over(extents_)));
  step_.loop.lookups.push_back({.row_stride = size(table.strides[how.axis]),
                                .rows = size(table.shape[how.axis]),
                                .status = use_buffer(status, true),
                                .slot = how.site,
                                .from_end = how.from_end});
  return node({.kind = table.buffer == View::kNoBuffer ? NodeKind::kCheckId : NodeKind::kLookup,
               .type = type,
               .operands = {operands[0], operands[1], -1},
               .item = static_cast<int>(tables_.size()) - 1});
}

// Each operand first walks the loop's own axes, standing still along the one it lacks. So a batch merges with m
// exactly when all of it shares one `b`.
int StepBuilder::matmul(const kind::Matmul& how, DType type, const View& a, const View& b) {
  const auto without_depth = [&](View view, std::size_t from_end) {
    view.shape[view.shape.size() - from_end] = 1;
    return view.strides_over(extents_);
  };
  depth_strides_ = {a.strides.back(), b.strides[b.strides.size() - 2]};
  factors_ = {add_walk(a, without_depth(a, 1)), add_walk(b, without_depth(b, 2))};
  step_.loop.product = Matmul{.depth = size(a.shape.back()), .type = type, .is_one_chain = how.is_one_chain};
  return node({.kind = NodeKind::kProduct, .type = type});
}

int StepBuilder::convolution(const kind::Convolution& how, const View& image, const View& weight) {
  // A GPU chooses its kernel by the rows of a group.
  Length group_rows = weight.shape[0] / image.shape[1];
  if (!image.shape[1].is(1) && group_rows.is_known()) group_rows = group_rows.known().value();
  Convolution made{.image = settled({Walk::Role::kLoad, use_view(image), image.offset, image.strides}),
                   .weight = settled({Walk::Role::kLoad, use_view(weight), weight.offset, weight.strides}),
                   .images = size(image.shape[0]),
                   .groups = size(image.shape[1]),
                   .group_rows = size(group_rows),
                   .channels = size(weight.shape[1]),
                   .rounds_products = how.rounds_products};
  if (how.by_runs) made.runs = size(extents_[1] / weight.shape[0]);
  for (std::size_t axis = 0; axis < how.axes.size(); ++axis) {
    made.axes.push_back(
        {size(image.shape[3 + axis]), size(weight.shape[2 + axis]), size(extents_[2 + axis]), how.axes[axis]});
  }
  step_.loop.product = std::move(made);
  return node({.kind = NodeKind::kProduct, .type = arithmetic_type(plan_.buffers[image.buffer].dtype)});
}

void StepBuilder::call(const kind::Call& how, std::span<const View> operands,
                       std::span<const std::optional<View>> results) {
  Call& made = step_.loop.call.emplace(Call{how.algorithm});
  for (const View& operand : operands) made.operands.push_back(add_core(operand, how.core, false));
  for (const std::optional<View>& result : results) {
    made.results.push_back(result ? std::optional{add_core(*result, how.core, true)} : std::nullopt);
  }
}

CoreAccess StepBuilder::add_core(const View& view, Axes core, bool written) {
  const View starts{.shape = lengths_along(view.shape, ~core), .strides = lengths_along(view.strides, ~core)};
  cores_.push_back(add_walk(view, starts.strides_over(extents_), written));
  CoreAccess access;
  for (const Length& length : lengths_along(view.shape, core)) access.shape.push_back(size(length));
  for (const Length& stride : lengths_along(view.strides, core)) access.strides.push_back(size(stride));
  return access;
}

void StepBuilder::store(int stored, const View& destination, bool is_copy) {
  const Node& source = step_.loop.nodes[stored];
  const bool is_read = source.kind == NodeKind::kLoad || source.kind == NodeKind::kLookup;
  const bool keeps_bits = is_copy && is_read && storage_read_by(source) == plan_.buffers[destination.buffer].dtype;
  stores_.push_back(add_walk(destination, destination.strides_over(extents_), true));
  step_.loop.stores.push_back({.node = stored, .keeps_bits = keeps_bits});
}

void StepBuilder::store_tiles(int stored, const View& first, const Length& tile_stride) {
  store(stored, first, false);
  tile_strides_.push_back(tile_stride);
  step_.loop.tiled = true;
}

void StepBuilder::guard() {
  if (plan_.guard_buffer.exists()) step_.loop.guard = use_buffer(plan_.guard_buffer, false);
}

Step StepBuilder::finish() && {
  Loop& loop = step_.loop;
  const bool has_reduction =
      std::ranges::any_of(loop.nodes, [](const Node& each) { return each.kind == NodeKind::kReduce; });
  if (std::holds_alternative<Matmul>(loop.product)) {
    merge_axes(0, extents_.size() - 1, 1);
    if (extents_.back().is(1) && !extents_.end()[-2].is(1)) transpose_product();
  } else if (std::holds_alternative<Convolution>(loop.product)) {
    merge_columns_of_convolution();
  } else {
    const std::size_t kept = order_axes_by_memory(has_reduction);
    if (has_reduction) join_row(kept);
    merge_axes(0, kept, has_reduction ? 0 : 1);
  }
  for (const Length& extent : extents_) loop.extents.push_back(size(extent));
  settle_accesses();
  mark_per_row(has_reduction);
  loop.size_arguments = static_cast<int>(step_.sizes.size());
  return std::move(step_);
}

int StepBuilder::use_buffer(BufferId buffer, bool written) {
  const int index = find_or_add(step_.buffers, known_buffers_, buffer, buffer);
  if (index == std::ssize(step_.loop.buffers)) step_.loop.buffers.push_back({plan_.buffers[buffer].dtype});
  step_.loop.buffers[index].written |= written;
  return index;
}

int StepBuilder::use_view(const View& view, bool written) {
  step_.loop.wide |= view.is_wide();
  if (view.is_initial) initial_reads_.push_back(view.buffer);
  return view.buffer == View::kNoBuffer ? -1 : use_buffer(view.buffer, written);
}

int StepBuilder::add_walk(const View& view, Lengths strides, bool written) {
  const auto role = written                          ? Walk::Role::kStore
                    : view.buffer == View::kNoBuffer ? Walk::Role::kCount
                                                     : Walk::Role::kLoad;
  walks_.push_back({role, use_view(view, written), view.offset, std::move(strides)});
  return static_cast<int>(walks_.size()) - 1;
}

Size StepBuilder::size(const Length& length) {
  if (length.is_fixed()) return {.fixed = length.known().value_or(0)};
  return {.argument =
              find_or_add(step_.sizes, known_sizes_, length, length.hash_of_formula(), &Length::has_formula_of)};
}

Access StepBuilder::settled(const Walk& walk) {
  Access access{walk.buffer, size(walk.offset)};
  access.strides.reserve(walk.strides.size());
  for (const Length& stride : walk.strides) access.strides.push_back(size(stride));
  for (const auto& [period, stride] : walk.jumps) access.jumps.push_back({size(period), size(stride)});
  return access;
}

DType StepBuilder::storage_read_by(const Node& node) const {
  const int walk = node.kind == NodeKind::kLoad ? loads_[node.item].walk : tables_[node.item];
  return step_.loop.buffers[walks_[walk].buffer].dtype;
}

// The reduced axes go last, in the contract's order if that matters. Otherwise the axis with the shorter strides goes
// inside. The stores decide that, or in a loop that reduces, the loads. Gives the count of axes that are not reduced.
std::size_t StepBuilder::order_axes_by_memory(bool has_reduction) {
  const std::size_t rank = extents_.size();
  if (rank == 1) return has_reduction ? 0 : 1;
  const auto votes = [&](Walk::Role role, std::size_t outer, std::size_t inner) {
    constexpr std::int64_t kUnknown = std::int64_t{1} << 62;  // Such a stride is a product of lengths.
    int sum = 0;
    for (const Walk& walk : walks_) {
      const std::int64_t of_outer = std::abs(walk.strides[outer].hint().value_or(kUnknown));
      const std::int64_t of_inner = std::abs(walk.strides[inner].hint().value_or(kUnknown));
      const bool can_tell = std::min(of_outer, of_inner) == 1 || std::max(of_outer, of_inner) < kUnknown;
      if (walk.role == role && of_outer != 0 && of_inner != 0 && (can_tell || of_outer >= of_inner))
        sum += of_outer >= of_inner ? 1 : -1;
    }
    return sum;
  };
  const auto is_kept = [&](std::size_t axis) { return !has_reduction || !has_axis(reduced_, rank, axis); };
  const bool needs_order = std::ranges::any_of(step_.loop.nodes, [](const Node& each) {
    return each.kind == NodeKind::kReduce &&
           (numeric::parts_of(each.reduction) > 1 || numeric::is_ordered(each.reduction, each.type));
  });
  const auto ordered_among = [&](bool are_kept) {
    std::vector<std::size_t> axes = order_axes(rank, [&](std::size_t outer, std::size_t inner) {
      if (is_kept(outer) != are_kept || is_kept(inner) != are_kept || (!are_kept && needs_order)) return 0;
      const int first = votes(has_reduction ? Walk::Role::kLoad : Walk::Role::kStore, outer, inner);
      return first != 0 ? first : votes(has_reduction ? Walk::Role::kStore : Walk::Role::kLoad, outer, inner);
    });
    std::erase_if(axes, [&](std::size_t axis) { return is_kept(axis) != are_kept; });
    return axes;
  };
  std::vector<std::size_t> order = ordered_among(true);
  const std::size_t kept = order.size();
  if (kept < rank) std::ranges::copy(ordered_among(false), std::back_inserter(order));
  if (!std::ranges::is_sorted(order)) reorder_axes(order);
  return kept;
}

void StepBuilder::reorder_axes(std::span<const std::size_t> order) {
  const auto reorder = [&](Lengths& lengths) {
    const Lengths before = lengths;
    for (std::size_t place = 0; place < order.size(); ++place) lengths[place] = before[order[place]];
  };
  reorder(extents_);
  for (Walk& walk : walks_) reorder(walk.strides);
}

// A matrix times a column is that column, as a row, times the matrix's transpose, and has the same bits. So back ends
// need only be quick with one row.
void StepBuilder::transpose_product() {
  std::vector<std::size_t> order(extents_.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-2], order.end()[-1]);
  reorder_axes(order);
  std::swap(factors_[0], factors_[1]);
  std::swap(depth_strides_[0], depth_strides_[1]);
}

// Among the axes from `first` up to `last`, drops those of 1 while more than `fewest` remain, and joins one to the next
// if every walk crosses the two evenly.
void StepBuilder::merge_axes(std::size_t first, std::size_t last, std::size_t fewest) {
  for (std::size_t axis = last; axis-- > first;) {
    const auto is_even = [&](const Walk& each) {
      return each.strides[axis].equals(each.strides[axis + 1] * extents_[axis + 1]);
    };
    // The rows of a product stay, even if there is only one.
    const bool is_needed =
        last - first <= fewest || (std::holds_alternative<Matmul>(step_.loop.product) && axis + 1 == last);
    const bool is_dropped = extents_[axis].is(1) && !is_needed;
    const bool is_joined = !is_dropped && axis + 1 < last && std::ranges::all_of(walks_, is_even);
    if (!is_dropped && !is_joined) continue;
    if (is_joined) extents_[axis + 1] = extents_[axis] * extents_[axis + 1];
    erase_axis(axis);
    --last;
  }
}

// The positions are joined where they can be. The images join them too if they lie inside the channels, as they do in
// the gradient of a weight.
void StepBuilder::merge_columns_of_convolution() {
  merge_axes(2, extents_.size(), 1);
  const bool is_single = extents_[2].is(1);
  const auto is_even = [&](const Walk& each) { return each.strides[0].equals(each.strides[2] * extents_[2]); };
  if (extents_.size() > 3 || !(is_single || std::ranges::all_of(walks_, is_even))) return;
  for (Walk& walk : walks_) {
    if (is_single) walk.strides[2] = walk.strides[0];
    walk.strides[0] = 0;
  }
  extents_[2] = extents_[0] * extents_[2];
  extents_[0] = 1;
}

// Makes one row of the axes from `first` on. A walk that does not cross two of them evenly gets a jump.
void StepBuilder::join_row(std::size_t first) {
  merge_axes(first, extents_.size(), 1);
  std::vector<Length> outermost_strides;
  for (const Walk& walk : walks_) outermost_strides.push_back(walk.strides.back());
  Length outermost_extent = extents_.back();
  while (extents_.size() > first + 1) {
    const std::size_t axis = extents_.size() - 2;
    for (std::size_t index = 0; index < walks_.size(); ++index) {
      Walk& walk = walks_[index];
      const Length jump = walk.strides[axis] - outermost_strides[index] * outermost_extent;
      if (!jump.equals(0)) walk.jumps.emplace_back(extents_.back(), jump);
      outermost_strides[index] = walk.strides[axis];
    }
    outermost_extent = extents_[axis];
    extents_.back() = extents_[axis] * extents_.back();
    erase_axis(axis);
  }
}

void StepBuilder::erase_axis(std::size_t axis) {
  extents_.erase(extents_.begin() + axis);
  for (Walk& each : walks_) each.strides.erase(each.strides.begin() + axis);
}

void StepBuilder::settle_accesses() {
  Loop& loop = step_.loop;
  loop.accesses.reserve(loads_.size());
  for (const Load& load : loads_) {
    Access& access = loop.accesses.emplace_back(settled(walks_[load.walk]));
    for (const auto& [walk, limit] : load.mask) {
      Access position = settled(walks_[walk]);
      // A bound has no jumps. The access takes them instead, so that the loop is seen to break the rules.
      access.jumps.insert(access.jumps.end(), position.jumps.begin(), position.jumps.end());
      access.mask.push_back({position.offset, std::move(position.strides), size(limit)});
    }
  }
  for (std::size_t index = 0; index < tables_.size(); ++index)
    loop.lookups[index].table = settled(walks_[tables_[index]]);
  for (std::size_t index = 0; index < stores_.size(); ++index) {
    Walk& walk = walks_[stores_[index]];
    if (loop.tiled) walk.strides.back() = tile_strides_[index];
    loop.stores[index].access = settled(walk);
  }
  if (loop.call) {
    auto walk = cores_.begin();
    for (CoreAccess& operand : loop.call->operands) operand.start = settled(walks_[*walk++]);
    for (std::optional<CoreAccess>& result : loop.call->results) {
      if (result) result->start = settled(walks_[*walk++]);
    }
  }
  if (auto* product = std::get_if<Matmul>(&loop.product)) {
    walks_[factors_[0]].strides.end()[-1] = depth_strides_[0];
    walks_[factors_[1]].strides.end()[-2] = depth_strides_[1];
    product->a = settled(walks_[factors_[0]]);
    product->b = settled(walks_[factors_[1]]);
  }
}

void StepBuilder::mark_per_row(bool has_reduction) {
  Loop& loop = step_.loop;
  mark_per_row_nodes(loop);
  // Where a row's length is 1 only at run time, a value that moves along it may go to a place that does not.
  for (Store& each : loop.stores) {
    each.per_row = loop.tiled || (has_reduction && each.access.is_per_row() && loop.nodes[each.node].per_row);
  }
}

}  // namespace warpsmith::ops
