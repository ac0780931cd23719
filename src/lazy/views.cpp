#include "lazy/views.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "language/functions.h"
#include "ops/graph/errors.h"

namespace warpsmith::lazy {
namespace {

// A view as a formula. Its first operand is the value, and the others are these numbers.
struct Spelling {
  FormulaPtr formula;  // Null if the view is the value itself.
  std::vector<NodePtr> numbers;
  LayoutPtr layout;

  NodePtr of(NodePtr value, const Venue& venue) const {
    if (formula == nullptr) return value;
    const DType dtype = value->dtype;
    List<NodePtr> operands;
    operands.reserve(1 + numbers.size());
    operands.push_back(std::move(value));
    operands.insert(operands.end(), numbers.begin(), numbers.end());
    return pending_node(formula, std::move(operands), dtype, layout, venue);
  }
};

// To spell a view takes several times as long as the rest of an operation, and a loop takes the same ones at each step.
template <typename Spell>
NodePtr spelled_once(const ByteKey& key, NodePtr value, const Venue& venue, Spell spell) {
  static auto& known = *new LruCache<std::optional<Spelling>>{1024};
  const std::optional<Spelling>* found = known.find(key.bytes());
  if (found == nullptr) {
    known.add(key.bytes(), spell());
    found = known.find(key.bytes());
  }
  return found->has_value() ? (*found)->of(std::move(value), venue) : nullptr;
}

class ViewWriter {
 public:
  void squeeze(const std::vector<Expr>& axes) {
    if (!axes.empty()) tree_ = expr::squeeze(tree_, axes);
  }
  void expand(const std::vector<Expr>& axes) {
    if (!axes.empty()) tree_ = expr::expand_dims(tree_, axes);
  }
  void permute(const Shape& axes) {
    if (!std::ranges::is_sorted(axes)) tree_ = expr::permute_dims(tree_, std::vector<Expr>{axes.begin(), axes.end()});
  }
  void reshape(const Shape& shape) { tree_ = expr::reshape(tree_, std::vector<Expr>{shape.begin(), shape.end()}); }
  void slice(const std::vector<expr::Range>& ranges) { tree_ = expr::slice(tree_, ranges); }
  void broadcast(const Shape& shape) {
    std::vector<Expr> lengths;
    for (const std::int64_t each : shape) lengths.push_back(length(each));
    tree_ = expr::broadcast_to(tree_, lengths);
  }

  // One near either end is the same for every length of the axis.
  Expr position(std::int64_t at, std::int64_t length_of_axis) {
    return at > kLargestLiteral && length_of_axis - at <= kLargestLiteral ? Expr{at - length_of_axis} : length(at);
  }

  Spelling finish(const LayoutPtr& layout) && {
    if (tree_.operands().empty()) return {};
    return {make_ref<const Formula>(tree_), std::move(numbers_), dense_like(layout)};
  }

 private:
  static constexpr std::int64_t kLargestLiteral = 16;

  // A large one is an operand, so that a loop in which it changes keeps its program.
  Expr length(std::int64_t value) {
    if (value <= kLargestLiteral) return value;
    numbers_.push_back(number_node(value, DType::kI64));
    return Formula::placeholder(numbers_.size());
  }

  Expr tree_ = Formula::placeholder(0);
  std::vector<NodePtr> numbers_;
};

// An axis that moves through memory.
struct Axis {
  std::int64_t place;
  std::int64_t length;
  std::int64_t distance;
  bool is_reversed;
};

// The outermost comes first.
std::vector<Axis> moving_axes(const Layout& layout) {
  std::vector<Axis> axes;
  for (std::int64_t place = 0; place < std::ssize(layout.shape); ++place) {
    const std::int64_t stride = layout.strides[place];
    if (layout.shape[place] > 1 && stride != 0)
      axes.push_back({place, layout.shape[place], std::abs(stride), stride < 0});
  }
  std::ranges::sort(axes, std::greater{}, &Axis::distance);
  return axes;
}

// For each axis, how many of the others come before it in their layout.
Shape ranks_by_place(std::span<const Axis> axes) {
  Shape ranks;
  for (const Axis& axis : axes)
    ranks.push_back(std::ranges::count_if(axes, [&](const Axis& other) { return other.place < axis.place; }));
  return ranks;
}

// The axes of `layout` that are not among `moving`.
std::vector<Expr> still_axes(const Layout& layout, std::span<const Axis> moving) {
  std::vector<Expr> still;
  for (std::int64_t place = 0; place < std::ssize(layout.shape); ++place) {
    if (std::ranges::count(moving, place, &Axis::place) == 0) still.emplace_back(place);
  }
  return still;
}

// Memory is cut into axes so that each axis of the view lies along one of them, which no other shares. This gives their
// strides, after the size. It keeps the cuts that the memory has where it can, and gives nothing if it finds none.
Strides find_cuts(std::span<const Axis> memory, std::int64_t size, std::span<const Axis> view, std::int64_t lowest) {
  const auto is_never_crossed = [&](std::int64_t cut) {
    std::int64_t reach = lowest % cut;
    for (const Axis& axis : view) reach += axis.distance % cut == 0 ? 0 : (axis.length - 1) * axis.distance;
    return reach < cut;
  };
  Strides cuts{size};
  for (const Axis& axis : memory) {
    if (is_never_crossed(axis.distance)) cuts.push_back(axis.distance);
  }
  for (std::size_t inner = 1; inner < view.size(); ++inner) {
    const std::int64_t distance = view[inner - 1].distance;
    const auto below = std::ranges::find_if(cuts, [&](std::int64_t cut) { return cut <= distance; });
    if (*below > view[inner].distance) continue;
    if (distance == view[inner].distance || below[-1] % distance != 0 || !is_never_crossed(distance)) return {};
    cuts.insert(below, distance);
  }
  return cuts;
}

expr::Range range_along(const Axis& axis, std::int64_t unit, std::int64_t first, std::int64_t length,
                        ViewWriter& writer) {
  const std::int64_t step = axis.distance / unit;
  const std::int64_t last = first + (axis.length - 1) * step;
  const auto bound = [&](std::int64_t at, bool is_needed) {
    return is_needed ? std::optional{writer.position(at, length)} : std::nullopt;
  };
  if (axis.is_reversed) return {bound(last, last != length - 1), bound(first - 1, first >= step), -step};
  return {bound(first, first != 0), bound(last + 1, last + step < length), step};
}

std::optional<Spelling> spell_view(const Layout& memory, const LayoutPtr& view, std::int64_t offset) {
  const std::vector<Axis> stored = moving_axes(memory);
  const std::vector<Axis> axes = moving_axes(*view);
  for (const Axis& axis : axes) offset -= axis.is_reversed ? (axis.length - 1) * axis.distance : 0;
  const Strides cuts = find_cuts(stored, memory.size, axes, offset);
  if (cuts.empty() || cuts.size() > kMaxRank + 1) return std::nullopt;

  ViewWriter writer;
  writer.squeeze(still_axes(memory, stored));
  writer.permute(ranks_by_place(stored));
  Shape lengths;
  for (std::size_t cut = 1; cut < cuts.size(); ++cut) lengths.push_back(cuts[cut - 1] / cuts[cut]);
  if (!std::ranges::equal(lengths, stored, {}, {}, &Axis::length)) writer.reshape(lengths);

  if (!std::ranges::equal(lengths, axes, {}, {}, &Axis::length) || std::ranges::any_of(axes, &Axis::is_reversed)) {
    std::vector<expr::Range> ranges;
    auto axis = axes.begin();
    for (std::size_t cut = 0; cut < lengths.size(); ++cut) {
      const std::int64_t unit = cuts[cut + 1];
      const std::int64_t first = offset / unit % lengths[cut];
      const bool moves = axis != axes.end() && axis->distance >= unit;
      ranges.push_back(moves ? range_along(*axis++, unit, first, lengths[cut], writer)
                             : expr::at(writer.position(first, lengths[cut])));
    }
    writer.slice(ranges);
  }

  const Shape ranks = ranks_by_place(axes);
  Shape order(ranks.size());
  for (std::int64_t axis = 0; axis < std::ssize(ranks); ++axis) order[ranks[axis]] = axis;
  writer.permute(order);
  writer.expand(still_axes(*view, axes));
  const auto times_length = [](std::int64_t count, const Axis& axis) { return count * axis.length; };
  if (std::accumulate(axes.begin(), axes.end(), std::int64_t{1}, times_length) != view->size)
    writer.broadcast(view->shape);
  return std::move(writer).finish(view);
}

Spelling spell_broadcast(const Shape& given, const Shape& shape) {
  const std::ptrdiff_t extra = std::ssize(given) - std::ssize(shape);
  std::vector<Expr> dropped;
  for (std::ptrdiff_t axis = 0; axis < std::ssize(given); ++axis) {
    if (given[axis] != 1 && (axis < extra || given[axis] != shape[axis - extra])) {
      fail(errors::kCannotBroadcast, "could not broadcast input array from shape {} into shape {}",
           describe_shape(given), describe_shape(shape));
    }
    if (axis < extra) dropped.emplace_back(axis);
  }
  ViewWriter writer;
  writer.squeeze(dropped);
  if (!shape.empty()) writer.broadcast(shape);
  return std::move(writer).finish(row_major_layout(shape));
}

}  // namespace

NodePtr view_node(NodePtr whole, const Layout& memory, const LayoutPtr& view, std::int64_t offset, const Venue& venue) {
  ByteKey key;
  key.add('v', offset);
  memory.add_to(key);
  view->add_to(key);
  return spelled_once(key, std::move(whole), venue, [&] { return spell_view(memory, view, offset); });
}

NodePtr broadcast_node(NodePtr value, const Layout& target, const Venue& venue) {
  const LayoutPtr given = value->layout;
  if (given->shape == target.shape) return value;
  ByteKey key;
  key.add('b');
  given->add_to(key);
  target.add_to(key);
  return spelled_once(key, std::move(value), venue, [&] { return spell_broadcast(given->shape, target.shape); });
}

}  // namespace warpsmith::lazy
