#include "ops/plan/fusion.h"

#include <algorithm>
#include <cstdlib>

#include "numeric/properties.h"
#include "ops/plan/fuser.h"
#include "ops/plan/repetition.h"

namespace warpsmith::ops {
namespace {

// Views and casts cost a loop next to nothing.
bool is_mere_load(const Graph& graph, ValueId id) {
  const auto is_free = [](const Value& value) {
    return value.is_view() || (value.is<kind::Apply>() && is_cast(value.as<kind::Apply>().op));
  };
  while (is_free(graph[id])) id = graph[id].operands[0];
  return graph[id].shape.empty() || !graph[id].is<kind::Apply, kind::Concat, kind::Gather>();
}

}  // namespace

Fuser::Fuser(Plan& plan, const FusionChoices& choices)
    : plan_{plan},
      graph_{plan.graph},
      choices_{choices},
      fusion_{std::vector<Placement>(graph_.values.size()), Regions{graph_.values.size()}},
      uses_{graph_.use_counts()},
      homes_(graph_.values.size()) {
  if (choices.stores_shared_work) costs_.resize(graph_.values.size());
  add_buffers();
  if (std::ranges::any_of(graph_.values, &Value::is_update)) find_users();
}

Fusion Fuser::run() && {
  std::vector<ValueId> costly = too_costly_to_repeat(graph_, uses_);  // The latest first.
  for (ValueId id{0}; id < std::ssize(graph_.values); ++id) {
    if (uses_[id] == 0) continue;
    if (!placement(id).view) place(id);  // An update may have placed a slice early.
    const bool is_costly = !costly.empty() && costly.back() == id;
    if (is_costly) costly.pop_back();
    if (is_costly || choices_.is_unfused[id]) placement(id).stage = put_in_memory(id);
    if (homes_[id].exists()) put_in_memory(id);
    if (!costs_.empty()) store_if_shared_and_costly(id);
  }
  write_outputs();
  return std::move(fusion_);
}

void Fuser::place(ValueId id) {
  const Value& value = graph_[id];
  value.match(
      [&](const kind::Input& input) {
        set_view(id, whole(BufferId{input.index}), 0);
        placement(id).view->is_initial = true;
      },
      [&](const kind::Number&) {}, [&](const kind::Constant&) {},
      [&](const kind::Iota&) { set_view(id, View::whole(View::kNoBuffer, value.shape), 0); },
      [&](const kind::Apply&) { place_pointwise(id); }, [&](const kind::Broadcast&) { place_pointwise(id); },
      [&](const kind::Slice&) { place_view(id); }, [&](const kind::Permute&) { place_view(id); },
      [&](const kind::Reshape&) { place_view(id); }, [&](const kind::Concat&) { place_concat(id); },
      [&](const kind::Update&) { place_update(id); }, [&](const kind::Reduce&) { place_reduction(id); },
      [&](const kind::Gather&) { place_gather(id); }, [&](const kind::Matmul&) { place_product(id); },
      [&](const kind::Convolution&) { place_product(id); }, [&](const kind::Call&) { place_call(id); });
}

void Fuser::place_pointwise(ValueId id) {
  const Value& value = graph_[id];
  // An empty value gets no loop, but the ids on the way to its operands must still be checked.
  if (!graph_.gathers.empty() && is_empty(value.shape)) {
    for (const ValueId operand : value.operands) put_in_memory(operand);
  }
  for (const ValueId operand : value.operands) store_if_repeated_in_each_row(operand, value.shape);
  placement(id) = join_within_budget(id, value.shape);
  if (value.is_view()) placement(id).concat = placement(value.operands[0]).concat;
}

// In `x * cos(w)`, a loop would compute the cosines again for each row of x, and it would gather a strided w as often.
void Fuser::store_if_repeated_in_each_row(ValueId operand, const Lengths& shape) {
  constexpr std::int64_t kFewestRows = 8;
  const Lengths& own = graph_[operand].shape;
  if (own.empty() || choices_.options.limits.runs_in_blocks || 2 * likely_count(own) > likely_count(shape)) return;
  std::size_t row = 1;
  while (row < shape.size() && shape.end()[-row].hint() == 1) ++row;
  if (row > own.size() || own.end()[-row].hint() == 1) return;

  Placement& given = placement(operand);
  const bool is_slow = given.view ? given.is_alias && given.view->buffer.exists() &&
                                        std::abs(given.view->strides.end()[-row].hint().value_or(1)) > 1
                                  : !given.anchor && !is_mere_load(graph_, operand);
  if (!is_slow || !choices_.options.limits.is_large(shape)) return;
  if (!(product_of(own) * kFewestRows).is_at_most(product_of(shape))) return;
  if (given.view) return copy_alias(operand);
  given.stage = put_in_memory(operand);
}

// An anchor's loop visits every element once, so it can follow a reshape or a permutation, but not a slice.
void Fuser::place_view(ValueId id) {
  const Value& value = graph_[id];
  const ValueId source = value.operands[0];
  const Placement& given = placement(source);
  if (choices_.is_unfused[id] && !(given.view && alias_of(id))) return store_reshape(id);

  // A product's axes cannot be split, which is what permuting a reshape of it nearly always takes.
  const Anchor anchor = given.anchor;
  const bool splits_product =
      anchor.last_view.exists() && graph_[anchor.value].is_product() && value.is<kind::Permute>();
  const bool can_follow =
      value.is<kind::Slice>() ? !anchor && !given.checks_ids : !anchor || (uses_[source] == 1 && !splits_product);
  if (!can_follow) put_in_memory(source);
  if (!given.view) placement(id) = join_within_budget(id, graph_[source].shape);
  if (!given.view) {
    placement(id).concat = given.concat;
    if (placement(id).anchor) placement(id).anchor.last_view = id;
  } else if (std::optional<View> alias = alias_of(id)) {
    set_view(id, std::move(*alias), given.ready);
    placement(id).is_alias = true;
  } else {
    placement(id) = {.stage = given.ready};
  }
}

// It waits for its user, which either computes every piece under a mask, or has each written to its place.
void Fuser::place_concat(ValueId id) {
  const Value& value = graph_[id];
  Stage stage = 0;
  int pieces = 0;
  for (const ValueId operand : value.operands) {
    const Placement& given = placement(operand);
    const bool needs_own_loop =
        given.anchor || given.checks_ids || given.pieces > kMostPieces || given.masks >= kMostMasks;
    const bool is_filling = graph_[operand].is<kind::Broadcast>() && graph_[graph_[operand].operands[0]].shape.empty();
    stage = std::max(stage, given.view ? given.ready : given.stage);
    if (given.view) {
      ++pieces;
    } else {
      pieces += needs_own_loop ? kMostPieces + 1 : is_filling ? 0 : std::max(given.pieces, 1);
    }
    pieces = std::min(pieces, kMostPieces + 1);
  }
  if (std::ssize(value.operands) > kMostPieces) pieces = kMostPieces + 1;
  placement(id) = pieces > kMostPieces ? Placement{.stage = stage} : join_within_budget(id, value.shape, stage);
  placement(id).pieces = std::max(pieces, 1);
  ++placement(id).masks;
  placement(id).concat = id;
}

// An operand can share the loop only if any reduction inside it is over the very same rows.
void Fuser::place_reduction(ValueId id) {
  const Value& value = graph_[id];
  Placement result = join_within_budget(id, graph_[value.operands[0]].shape);
  if (!share_a_loop(result.anchor, {id})) {
    for (const ValueId operand : value.operands) {
      if (placement(operand).anchor) result.stage = std::max(result.stage, put_in_memory(operand));
    }
  }
  placement(id) = {.stage = result.stage, .anchor = {id}};
  if (value.as<kind::Reduce>().by_tiles) put_in_memory(id);
}

void Fuser::place_gather(ValueId id) {
  const Value& value = graph_[id];
  const ValueId ids = value.operands[1];
  if (!plan_.status_buffer.exists()) {
    plan_.status_buffer = add_buffer({Buffer::Role::kStatus, -1, DType::kU64, {std::ssize(graph_.gathers), 2}});
  }
  put_in_memory_or_alias(value.operands[0]);
  compact_strided_table(id);
  Stage stage = placement(value.operands[0]).ready;
  const bool is_checked_ahead =
      graph_.gathers[value.as<kind::Gather>().site].can_fail && may_write_inputs_ && !is_empty(value.shape);
  const Placement& given = placement(ids);
  if (is_checked_ahead || given.view || given.anchor || given.checks_ids || given.pieces > 0) {
    stage = std::max(stage, put_in_memory_or_alias(ids));
  }
  placement(id) = join_within_budget(id, value.shape, stage);
  placement(id).checks_ids = true;
  if (is_checked_ahead) add_id_check(id);
}

// The CPU moves a strided row an element at a time. If rows are fetched more than once, it pays to do that just once.
void Fuser::compact_strided_table(ValueId gather) {
  const ValueId table = graph_[gather].operands[0];
  const View& view = placement(table).view.value();
  if (choices_.options.limits.runs_in_blocks || may_write_inputs_ || homes_[table].exists()) return;
  if (!view.buffer.exists() || graph_[gather].as<kind::Gather>().axis + 1 == view.shape.size()) return;
  if (view.shape.back().hint() == 1 || std::abs(view.strides.back().hint().value_or(1)) <= 1) return;
  if ((product_of(view.shape) * 2).is_at_most(product_of(graph_[gather].shape))) copy_alias(table);
}

void Fuser::add_id_check(ValueId gather) {
  if (!plan_.guard_buffer.exists()) plan_.guard_buffer = add_buffer({Buffer::Role::kStatus, -1, DType::kU64, {2}});
  const Value& value = graph_[gather];
  const Stage stage = placement(value.operands[1]).ready;
  if (graph_[value.operands[0]].is<kind::Iota>()) {
    set_view(gather, new_scratch(gather), stage + 1);
    return fusion_.id_checks.push_back({gather, placement(gather).view.value(), stage});
  }
  const BufferId results = add_buffer({Buffer::Role::kScratch, -1, DType::kBool, graph_[value.operands[1]].shape});
  fusion_.id_checks.push_back({gather, whole(results), stage});
}

void Fuser::place_product(ValueId id) {
  Stage stage = 0;
  for (const ValueId operand : graph_[id].operands) stage = std::max(stage, put_in_memory_or_alias(operand));
  if (graph_[id].is<kind::Convolution>() && reads_across_memory(id)) {
    copy_alias(graph_[id].operands[0]);
    stage = std::max(stage, placement(graph_[id].operands[0]).ready);
  }
  placement(id) = {.stage = stage, .anchor = {id}};
}

// On a GPU, a convolution reads an element once for each tap, along its last axis. So an image that has its channels
// last is better transposed first.
bool Fuser::reads_across_memory(ValueId convolution) {
  if (!choices_.options.limits.runs_in_blocks) return false;
  const Placement& image = placement(graph_[convolution].operands[0]);
  const Lengths& weight = graph_[graph_[convolution].operands[1]].shape;
  const View& view = image.view.value();
  if (!image.is_alias || view.strides.back().is(1) || view.shape.back().is(1)) return false;
  const auto is_dense = [&](std::size_t axis) { return view.strides[axis].is(1) && !view.shape[axis].is(1); };
  return (is_dense(0) || is_dense(1) || is_dense(2)) && !product_of({weight.begin() + 2, weight.end()}).is(1);
}

void Fuser::store_if_shared_and_costly(ValueId id) {
  constexpr int kMostRepeated = 64;
  costs_[id] = 1;
  for (const ValueId operand : graph_[id].operands) costs_[id] += costs_[operand];
  if (uses_[id] == 1 || costs_[id] <= kMostRepeated) return;
  placement(id).stage = put_in_memory(id);
  costs_[id] = 1;
}

// As `join` for the value's operands, whose regions it joins. Those of the largest go to memory until the rest fit.
Placement Fuser::join_within_budget(ValueId id, const Lengths& shape, Stage earliest) {
  // A reduction is a pass over the row, which on a GPU may compute all that came before it again.
  constexpr int kSizeOfReduction = 32;
  const Value& value = graph_[id];
  Placement result = join(value.operands, shape, earliest);
  Regions& regions = fusion_.regions;
  const auto size_behind = [&](ValueId operand) { return regions.size_of(regions.root_of(operand)); };
  int size = value.is<kind::Reduce>() ? kSizeOfReduction : 1;
  ValueId largest;
  roots_.clear();
  for (const ValueId operand : value.operands) {
    if (!is_computed(operand, result.stage)) {
      ++size;
      continue;
    }
    const ValueId root = regions.root_of(operand);
    if (std::ranges::count(roots_, root) > 0) continue;
    size += size_behind(operand);
    if (!largest.exists() || size_behind(operand) > size_behind(largest)) largest = operand;
    // Every user computes a single number for itself, so that it does not tie them all into one region.
    if (!graph_[operand].shape.empty()) roots_.push_back(root);
  }
  if (size > choices_.options.budget_of(id) && largest.exists()) {
    const Stage ready = put_in_memory(largest);
    return join_within_budget(id, shape, std::max(result.stage, ready));
  }
  regions.merge(id, roots_, size);
  return result;
}

bool Fuser::is_computed(ValueId id, Stage stage) {
  return !graph_[id].is<kind::Constant, kind::Number>() && placement(id).view_at(stage) == nullptr;
}

// The placement of pointwise work of this shape. Operands that cannot share its loop are put in memory.
Placement Fuser::join(std::span<const ValueId> operands, const Lengths& shape, Stage earliest) {
  Placement result{.stage = earliest};
  for (const ValueId operand : operands) result.stage = std::max(result.stage, placement(operand).stage);
  const auto without = [&](ValueId evicted) {
    return join(operands, shape, std::max(result.stage, put_in_memory(evicted)));
  };
  ValueId anchored;
  for (const ValueId operand : operands) {
    const Placement& given = placement(operand);
    if (given.view_at(result.stage) != nullptr) continue;
    if (given.pieces > kMostPieces) return without(operand);
    result.pieces = std::max(result.pieces, given.pieces);
    result.masks = std::max(result.masks, given.masks);
    result.checks_ids |= given.checks_ids;
    if (!given.anchor) continue;

    const bool has_one_path = given.has_one_path && uses_[operand] == 1;
    // Reductions may be done again at a later stage, but a product costs too much.
    const bool would_repeat = graph_[given.anchor.value].is_product() && !has_one_path && given.stage < result.stage;
    const bool fits = !would_repeat && fits_loop_of(given.anchor, shape);
    // Of two rivals, the one to keep is the one that can wait for the other.
    if (!fits || !share_a_loop(result.anchor, given.anchor)) return without(fits && has_one_path ? anchored : operand);
    anchored = operand;
    result.anchor = given.anchor;
    result.has_one_path = result.has_one_path && has_one_path;
  }
  return result;
}

bool Fuser::fits_loop_of(Anchor anchor, const Lengths& shape) const {
  if (anchor.last_view.exists()) return same_shape(shape, graph_[anchor.last_view].shape);
  const Value& value = graph_[anchor.value];
  if (value.is_product()) return same_shape(shape, value.shape);
  return !value.as<kind::Reduce>().by_tiles &&
         (same_shape(shape, value.shape) || same_shape(shape, graph_[value.operands[0]].shape));
}

bool Fuser::share_a_loop(Anchor a, Anchor b) const {
  if (!a) return true;
  if (a.last_view != b.last_view) return false;
  const auto* first = std::get_if<kind::Reduce>(&graph_[a.value].kind);
  const auto* second = std::get_if<kind::Reduce>(&graph_[b.value].kind);
  if (first == nullptr || second == nullptr) return a.value == b.value;
  return first->axes == second->axes && first->by_tiles == second->by_tiles &&
         same_shape(domain_of_anchor(graph_, a.value), domain_of_anchor(graph_, b.value));
}

Lengths domain_of_anchor(const Graph& graph, ValueId anchor) {
  const Value& value = graph[anchor];
  if (!value.is_product()) return graph[value.operands[0]].shape;
  Lengths domain = value.shape;
  if (domain.size() == 1) domain.insert(domain.begin(), 1);
  return domain;
}

Fusion fuse(Plan& plan, const FusionChoices& choices) { return Fuser{plan, choices}.run(); }

}  // namespace warpsmith::ops
