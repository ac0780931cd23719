#include "ops/plan/loop_writer.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "numeric/properties.h"
#include "numeric/types.h"
#include "ops/graph/calls.h"

namespace warpsmith::ops {
namespace {

bool is_single(const Lengths& shape) {
  return std::ranges::all_of(shape, [](const Length& length) { return length.is(1); });
}

}  // namespace

LoopWriter::LoopWriter(const Plan& plan, const Fusion& fusion, Math math)
    : plan_{plan}, graph_{plan.graph}, fusion_{fusion}, math_{math}, uses_at_own_index_(graph_.values.size(), -1) {
  uses_.reserve(graph_.values.size());
  operands_.reserve(2 * graph_.values.size());
}

LoopWriter::Result LoopWriter::write(const Group& group, Stage stage, const Box* box) {
  stage_ = stage;
  box_ = box;
  extents_ = box != nullptr ? box->extents : group.domain;
  if (extents_.empty()) extents_.emplace_back(1);
  reduced_ = group.reduced;
  refined_for_ = {};
  is_replaced_ = false;
  while (true) {
    Result result;
    attempt(group, result);
    if (!failure_) return result;
    if (!refined_for_.exists()) refined_for_ = failure_->reshape;
    if (refine_extents(group, *failure_)) continue;
    result.builder.reset();
    result.obstacle = failure_->reshape;
    return result;
  }
}

std::vector<ValueId> LoopWriter::computed_values() const {
  std::vector<ValueId> values;
  values.reserve(uses_.size());
  for (const Use& use : uses_) {
    if (view_of(use.value) == nullptr) values.push_back(use.value);
  }
  return values;
}

// Splitting an axis changes no order, and axes that turn out to follow on are joined again when the loop is finished.
bool LoopWriter::refine_extents(const Group& group, const Failure& failure) {
  if (group.product.exists() || box_ != nullptr) return false;
  if (failure.misfit.split && extents_.size() < kMaxRank) {
    const auto& [axis, inner] = *failure.misfit.split;
    const std::size_t back = extents_.size() - 1 - axis;
    const Axes within = reduced_ << (kMaxRank - 1 - back) >> (kMaxRank - 1 - back);
    reduced_ = reduced_ >> back << (back + 1) | within;
    extents_[axis] = extents_[axis] / inner;
    extents_.insert(extents_.begin() + axis + 1, inner);
    return true;
  }
  // The loop may run in the shape before the reshape instead, if everything after it is contiguous.
  if (reduced_.any() || std::exchange(is_replaced_, true) || !product_of(failure.shape).equals(product_of(extents_)))
    return false;
  extents_ = failure.shape;
  return true;
}

void LoopWriter::attempt(const Group& group, Result& result) {
  for (const Use& use : uses_) uses_at_own_index_[use.value] = -1;
  uses_.clear();
  operands_.clear();
  if (!contexts_.empty()) {
    contexts_.clear();
    contexts_by_hash_.clear();
    other_uses_ = {};
  }
  failure_.reset();
  of_domain_ = !refined_for_.exists() ? kOwnIndex : intern(Index{extents_, extents_}, refined_for_);
  if (box_ != nullptr)
    of_domain_ =
        intern(Index{extents_, extents_}.before_slice({box_->starts, Shape(extents_.size(), 1)}, group.domain));
  seams_.clear();

  std::vector<std::pair<ContextId, int>> stored;
  for (const Write& write : group.writes) {
    const ContextId context = context_of(write, group.domain);
    stored.emplace_back(context, write.source ? -1 : want(value_to_store(write), context));
  }
  for (std::size_t next = 0; next < uses_.size() && !failure_; ++next) {
    uses_[next].first_operand = operands_.size();
    if (view_of(uses_[next].value) == nullptr) want_operands(uses_[next], group.domain);
  }
  if (failure_) return;

  // By value, and then by use. Users were met before their operands, so backwards the list is nearly in order.
  std::vector<std::uint64_t> order(uses_.size());
  for (std::size_t use = 0; use < order.size(); ++use)
    order[order.size() - 1 - use] = static_cast<std::uint64_t>(uses_[use].value) << 32 | use;
  std::ranges::sort(order);
  StepBuilder& builder = result.builder.emplace(plan_, extents_, reduced_, math_);
  for (const std::uint64_t entry : order) {
    Use& use = uses_[static_cast<std::uint32_t>(entry)];
    use.node = emit(builder, use);
  }
  for (std::size_t index = 0; index < stored.size(); ++index) {
    emit_store(builder, group, group.writes[index], stored[index].first, stored[index].second);
  }
}

LoopWriter::ContextId LoopWriter::intern(Index index, ValueId reshape) {
  const std::size_t hash = index.hash();
  const auto is_equal = [&](ContextId id) { return contexts_[id].reshape == reshape && contexts_[id].index == index; };
  if (const ContextId known = contexts_by_hash_.find(hash, is_equal); known != IdTable::kNone) return known;
  contexts_by_hash_.add(hash, static_cast<ContextId>(contexts_.size()));
  contexts_.push_back({std::move(index), reshape});
  return static_cast<ContextId>(contexts_.size()) - 1;
}

// The coordinates, for a value of this shape. After a failure they mean nothing.
Index LoopWriter::index_in(ContextId context, const Lengths& shape) {
  if (context == kOwnIndex) return Index{extents_, shape};
  const auto& [index, reshape] = contexts_[context];
  if (!reshape.exists() || same_shape(index.shape(), shape)) return index.before_broadcast(shape);
  std::variant<Index, Misfit> reshaped = index.reshaped(shape);
  if (auto* found = std::get_if<Index>(&reshaped)) return std::move(*found);
  if (!failure_) failure_ = {reshape, shape, std::get<Misfit>(reshaped)};
  return Index{extents_, shape};
}

LoopWriter::ContextId LoopWriter::broadcast(ContextId context, const Lengths& from, const Lengths& to) {
  if (context == kOwnIndex || is_single(from)) return kOwnIndex;
  return same_shape(from, to) ? context : intern(index_in(context, to).before_broadcast(from));
}

// A reshape keeps the order of elements, so the index serves on both sides until somebody needs its coordinates.
LoopWriter::ContextId LoopWriter::across_reshape(ContextId context, const Lengths& shape, ValueId reshape) {
  return intern(context == kOwnIndex ? index_in(context, shape) : contexts_[context].index, reshape);
}

// An anchor's loop runs over the anchor's own axes, so the index is carried forwards through the views that follow it.
LoopWriter::ContextId LoopWriter::context_of(const Write& write, const Lengths& domain) {
  if (!write.anchor.last_view.exists()) {
    const bool is_tiled = write.anchor && graph_[write.anchor.value].is<kind::Reduce>() &&
                          graph_[write.anchor.value].as<kind::Reduce>().by_tiles;
    return is_tiled ? of_domain_ : broadcast(of_domain_, write.destination.shape, domain);
  }
  std::vector<ValueId> views;
  for (ValueId view = write.anchor.last_view; view.exists();
       view = fusion_.placements[graph_[view].operands[0]].anchor.last_view) {
    views.push_back(view);
  }
  const auto shape_before = [&](ValueId view) -> const Lengths& { return graph_[graph_[view].operands[0]].shape; };
  ContextId context = broadcast(of_domain_, shape_before(views.back()), domain);
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    const auto* permute = std::get_if<kind::Permute>(&graph_[*view].kind);
    context = permute != nullptr ? intern(index_in(context, shape_before(*view)).after_permute(*permute))
                                 : across_reshape(context, shape_before(*view), *view);
  }
  return context;
}

View LoopWriter::locate(const View& view, ContextId context) {
  if (context == kOwnIndex) return view;
  const Index& index = contexts_[context].index;
  if (same_shape(index.shape(), view.shape)) return index.locate(view);
  const std::optional<View> alike = view.reshaped(index.shape());
  return alike ? index.locate(*alike) : index_in(context, view.shape).locate(view);
}

// A store rounds to bf16 or f16, or wraps a narrow integer, by itself. So the same step just before it need not be
// computed.
ValueId LoopWriter::value_to_store(const Write& write) const {
  const DType storage = plan_.buffers[write.destination.buffer].dtype;
  ValueId id = write.value;
  while ((is_half(storage) || is_narrow_integer(storage)) &&
         graph_[id].kind == ValueKind{kind::Apply{rounding_to(storage)}} && view_of(id) == nullptr) {
    id = graph_[id].operands[0];
  }
  return id;
}

int LoopWriter::want(ValueId value, ContextId context) {
  if (is_single(graph_[value].shape)) context = kOwnIndex;
  const std::uint64_t key = static_cast<std::uint64_t>(context) << 32 | static_cast<std::uint32_t>(value);
  int& use = context == kOwnIndex ? uses_at_own_index_[value] : other_uses_.try_emplace(key, -1).first->second;
  if (use < 0) {
    use = static_cast<int>(uses_.size());
    uses_.push_back({value, context});
  }
  return use;
}

void LoopWriter::want_operands(Use use, const Lengths& domain) {
  const Value& value = graph_[use.value];
  const auto add = [&](ValueId operand, ContextId context) { operands_.push_back(want(operand, context)); };
  const auto add_all = [&](ContextId context, const Lengths& shape) {
    for (const ValueId operand : value.operands) add(operand, broadcast(context, graph_[operand].shape, shape));
  };
  const auto index = [&] { return index_in(use.context, value.shape); };
  const ValueId first = value.operands.empty() ? ValueId{} : value.operands[0];
  value.match([&](const kind::Apply&) { add_all(use.context, value.shape); },
              [&](const kind::Broadcast&) { add_all(use.context, value.shape); },
              [&](const kind::Slice& slice) { add(first, intern(index().before_slice(slice, graph_[first].shape))); },
              [&](const kind::Permute& permute) { add(first, intern(index().before_permute(permute))); },
              [&](const kind::Reshape&) { add(first, across_reshape(use.context, value.shape, use.value)); },
              [&](const kind::Concat&) { want_pieces(value, index()); },
              [&](const kind::Reduce&) { add_all(of_domain_, domain); },
              [&](const kind::Gather& gather) {
                const ValueId ids = value.operands[1];
                add(ids, intern(index().along(gather.id_axes).before_broadcast(graph_[ids].shape)));
              },
              // A product reads its operands from memory by itself. An input, iota, an update and a call are
              // always loaded.
              [](const kind::Matmul&) {}, [](const kind::Convolution&) {}, [](const kind::Number&) {},
              [](const kind::Constant&) {}, [](const kind::Input&) {}, [](const kind::Iota&) {},
              [](const kind::Update&) {}, [](const kind::Call&) {});
}

void LoopWriter::want_pieces(const Value& concat, const Index& index) {
  const std::size_t axis = concat.as<kind::Concat>().axis;
  const std::vector<Piece> pieces = pieces_of(concat, index.coordinate(axis));
  // Under a mask, the position may lie outside every piece.
  const bool is_sure = box_ != nullptr && pieces.size() == 1 && index.mask().empty();
  for (const auto& [piece, start, length] : pieces) {
    if (!start.is(0)) seams_.push_back({index.coordinate(axis), start});
    operands_.push_back(want(
        piece, intern(is_sure ? index.within_piece(axis, start, length) : index.before_concat(axis, start, length))));
  }
}

std::vector<LoopWriter::Piece> LoopWriter::pieces_of(const Value& concat, const Affine& position) const {
  std::vector<Piece> pieces;
  Length start = 0;
  for (const ValueId piece : concat.operands) {
    const Length& length = graph_[piece].shape[concat.as<kind::Concat>().axis];
    if (!length.equals(0)) pieces.push_back({piece, start, length});
    start = start + length;
  }
  const auto range = box_ != nullptr ? position.range(extents_) : std::nullopt;
  if (!range) return pieces;
  // One is always left, since a position outside them all is not wanted.
  while (pieces.size() > 1 && range->second.is_at_most(pieces.back().start - 1)) pieces.pop_back();
  while (pieces.size() > 1 && pieces[1].start.is_at_most(range->first)) pieces.erase(pieces.begin());
  return pieces;
}

int LoopWriter::emit(StepBuilder& builder, const Use& use) {
  const Value& value = graph_[use.value];
  if (const View* view = view_of(use.value)) {
    if (use.context == kOwnIndex) return builder.load(*view, value.type);
    return builder.load(locate(*view, use.context), value.type, contexts_[use.context].index.mask());
  }
  const auto with_operands = [&](Node node) {
    for (std::size_t place = 0; place < value.operands.size(); ++place) node.operands[place] = operand_node(use, place);
    return builder.node(node);
  };
  const auto reduce = [&](const kind::Reduce& how) {
    const int whole =
        with_operands({.kind = NodeKind::kReduce, .type = graph_[value.operands[0]].type, .reduction = how.reduction});
    return how.part == 0
               ? whole
               : builder.node(
                     {.kind = NodeKind::kPart, .type = value.type, .operands = {whole, -1, -1}, .item = how.part});
  };
  const auto in_memory = [&](std::size_t place) -> const View& { return *view_of(value.operands[place]); };
  const auto unreachable = []() -> int { WS_UNREACHABLE(); };
  return value.match(
      [&](const kind::Constant& constant) { return builder.node({.type = value.type, .bits = constant.bits}); },
      [&](const kind::Number& number) { return builder.number(value.type, number.result); },
      [&](const kind::Apply& apply) {
        if (apply.op == Op::kPositive && is_integer(value.type)) return operand_node(use, 0);
        return with_operands({.kind = NodeKind::kApply, .type = value.type, .op = apply.op});
      },
      [&](const kind::Broadcast&) { return operand_node(use, 0); },
      [&](const kind::Slice&) { return operand_node(use, 0); },
      [&](const kind::Permute&) { return operand_node(use, 0); },
      [&](const kind::Reshape&) { return operand_node(use, 0); },
      [&](const kind::Concat&) { return emit_concat(builder, use); }, reduce,
      [&](const kind::Gather&) { return emit_gather(builder, use); },
      [&](const kind::Matmul& how) { return builder.matmul(how, value.type, in_memory(0), in_memory(1)); },
      [&](const kind::Convolution& how) { return builder.convolution(how, in_memory(0), in_memory(1)); },
      [&](const kind::Input&) { return unreachable(); }, [&](const kind::Iota&) { return unreachable(); },
      [&](const kind::Update&) { return unreachable(); }, [&](const kind::Call&) { return unreachable(); });
}

// Each piece takes over from those before it where the position has reached its start.
int LoopWriter::emit_concat(StepBuilder& builder, const Use& use) {
  const Value& value = graph_[use.value];
  const std::size_t axis = value.as<kind::Concat>().axis;
  const Affine position = index_in(use.context, value.shape).coordinate(axis);
  int result = -1;
  std::size_t place = 0;
  for (const Piece& piece : pieces_of(value, position)) {
    const int next = operand_node(use, place++);
    if (result >= 0) {
      const View distance{View::kNoBuffer, position.offset - piece.start, extents_, position.steps};
      const DType type = distance.is_wide() ? DType::kI64 : DType::kI32;
      const std::array compared{builder.load(distance, type), builder.node({.type = type}), -1};
      const int is_before =
          builder.node({.kind = NodeKind::kApply, .type = DType::kBool, .op = Op::kLess, .operands = compared});
      result = builder.node(
          {.kind = NodeKind::kApply, .type = value.type, .op = Op::kWhere, .operands = {is_before, result, next}});
    } else {
      result = next;
    }
  }
  return result;
}

int LoopWriter::emit_gather(StepBuilder& builder, const Use& use) {
  const Value& value = graph_[use.value];
  const auto& how = value.as<kind::Gather>();
  const View& table = *view_of(value.operands[0]);
  const Index index = index_in(use.context, value.shape);
  const Axes others = ~only_axis(table.shape.size(), how.axis);
  const View row = index.along(how.table_axes)
                       .locate({table.buffer, table.offset, lengths_along(table.shape, others),
                                lengths_along(table.strides, others)});
  const View positions = index.along(how.id_axes).locate(View::whole(View::kNoBuffer, graph_[value.operands[1]].shape));
  return builder.lookup(how, table, row, {operand_node(use, 0), builder.load(positions, DType::kI64)}, value.type,
                        plan_.status_buffer);
}

void LoopWriter::emit_store(StepBuilder& builder, const Group& group, const Write& write, ContextId context, int use) {
  if (group.is_tiled) {
    std::size_t back = 1;
    while (!group.reduced[back - 1]) ++back;
    View rows = write.destination;
    rows.shape.end()[-back] = 1;
    return builder.store_tiles(uses_[use].node, locate(rows, broadcast(context, rows.shape, group.domain)),
                               rows.strides.end()[-back]);
  }
  const int node =
      write.source ? builder.load(locate(*write.source, context), graph_[write.value].type) : uses_[use].node;
  const bool is_copy = write.source || uses_[use].value == write.value;
  if (context == kOwnIndex) return builder.store(node, write.destination, is_copy);
  builder.store(node, locate(write.destination, context), is_copy);
}

}  // namespace warpsmith::ops
