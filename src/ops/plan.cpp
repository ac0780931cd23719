// Groups a fusion's writes into loops, and makes sure that no loop overwrites an input that is still to be read.
#include "ops/plan.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "ops/fusion.h"
#include "ops/lower.h"
#include "ops/step_builder.h"

namespace warpsmith::ops {
namespace {

// Writes of one stage that can share a loop.
struct Group {
  Lengths domain;
  ValueId product = -1;
  bool is_tiled = false;
  std::vector<Write> writes;
};

std::vector<Group> group_writes(const Graph& graph, std::span<const Write> writes) {
  std::vector<Group> groups;
  for (const Write& write : writes) {
    if (is_empty(write.destination.shape)) continue;
    const ValueKind anchor = write.anchor < 0 ? ValueKind::kApply : graph[write.anchor].kind;
    Group wanted{.domain = write.anchor < 0 ? write.destination.shape : domain_of_anchor(graph, write.anchor),
                 .product = is_product(anchor) ? write.anchor : -1,
                 .is_tiled = anchor == ValueKind::kTileReduce};
    const auto found = std::ranges::find_if(groups, [&](const Group& group) {
      return group.product == wanted.product && group.is_tiled == wanted.is_tiled &&
             same_shape(group.domain, wanted.domain);
    });
    (found != groups.end() ? *found : groups.emplace_back(std::move(wanted))).writes.push_back(write);
  }
  return groups;
}

class StepWriter {
 public:
  StepWriter(Plan& plan, Fusion fusion, Math math)
      : plan_{plan},
        graph_{plan.graph},
        fusion_{std::move(fusion)},
        math_{math},
        nodes_(graph_.values.size(), kUnused),
        is_written_(plan.buffers.size()) {}

  // Adds the steps. Gives the buffers that were overwritten too early, if any; the steps are then of no use.
  std::vector<int> run() && {
    std::ranges::stable_sort(fusion_.writes, {}, &Write::stage);
    for (auto first = fusion_.writes.begin(); first != fusion_.writes.end();) {
      const auto last =
          std::find_if(first, fusion_.writes.end(), [&](const Write& each) { return each.stage != first->stage; });
      for (Group& group : group_writes(graph_, {first, last})) add_group(group, first->stage);
      first = last;
    }
    for (const Fusion::Copy& copy : fusion_.final_copies) {
      if (is_empty(copy.source.shape)) continue;
      StepBuilder builder{plan_, copy.source.shape, math_};
      builder.store(builder.load(copy.source, arithmetic_type(plan_.buffers[copy.source.buffer].dtype)),
                    copy.destination, true);
      add_step(std::move(builder));
    }
    return std::move(clobbered_);
  }

 private:
  static constexpr int kUnused = -1;
  static constexpr int kWanted = -2;

  bool is_loaded(ValueId id, int stage) const { return fusion_.placements[id].is_in_memory_at(stage); }

  // A store rounds to bf16 or f16 by itself, so the same rounding just before it need not be computed.
  ValueId value_to_store(const Write& write) const {
    const DType storage = plan_.buffers[write.destination.buffer].dtype;
    ValueId id = write.value;
    while (is_half(storage) && graph_[id].kind == ValueKind::kApply && !is_loaded(id, write.stage) &&
           graph_[id].op == (storage == DType::kBF16 ? Op::kRoundBF16 : Op::kRoundF16)) {
      id = graph_[id].operands[0];
    }
    return id;
  }

  // What the group loads or computes, operands first.
  std::vector<ValueId> values_needed_by(const Group& group, int stage) {
    std::vector<ValueId> needed;
    const auto want = [&](ValueId id) {
      if (std::exchange(nodes_[id], kWanted) != kWanted) needed.push_back(id);
    };
    for (const Write& write : group.writes) want(value_to_store(write));
    for (std::size_t next = 0; next < needed.size();) {
      const ValueId id = needed[next++];
      if (is_loaded(id, stage) || graph_[id].kind == ValueKind::kGather || is_product(graph_[id].kind)) continue;
      for (const ValueId operand : graph_[id].operands) want(operand);
    }
    for (const ValueId id : needed) nodes_[id] = kUnused;
    std::ranges::sort(needed);
    return needed;
  }

  void add_group(Group& group, int stage) {
    const std::vector<ValueId> needed = values_needed_by(group, stage);
    const auto is_anchor_here = [&](ValueId id) {
      return fusion_.placements[id].anchor == id && !is_loaded(id, stage);
    };
    const auto has_anchor = [](const Write& write) { return write.anchor >= 0; };
    if (std::ranges::any_of(group.writes, has_anchor) && std::ranges::none_of(needed, is_anchor_here)) {
      // The anchor has since been put in memory for another user, and no longer dictates the extents.
      for (Write& write : group.writes) write.anchor = -1;
      for (Group& part : group_writes(graph_, group.writes)) add_group(part, stage);
      return;
    }

    StepBuilder builder{plan_, group.domain, math_};
    if (group.is_tiled) builder.set_tiled();
    for (const ValueId id : needed) {
      nodes_[id] = is_loaded(id, stage) ? builder.load(view_of(id), graph_[id].type) : compute(builder, graph_[id]);
    }
    for (const Write& write : group.writes) {
      const ValueId id = value_to_store(write);
      builder.store(nodes_[id], write.destination, id == write.value);
    }
    add_step(std::move(builder));
  }

  const View& view_of(ValueId id) const { return fusion_.placements[id].view.value(); }

  int compute(StepBuilder& builder, const Value& value) const {
    const std::vector<ValueId>& operands = value.operands;
    Node node{.type = value.type, .op = value.op, .reduction = value.reduction, .bits = value.bits};
    switch (value.kind) {
      case ValueKind::kConstant:
        return builder.node(node);
      case ValueKind::kNumber:
        return builder.number(value.type, {.input = value.item});
      case ValueKind::kLength:
        return builder.number(value.type, {.length = value.details[0]});
      case ValueKind::kBroadcast:
        return nodes_[operands[0]];
      case ValueKind::kGather:
        return builder.lookup(view_of(operands[0]), view_of(operands[1]), graph_[operands[1]].type, value.type,
                              value.item);
      case ValueKind::kMatmul:
        return builder.matmul(view_of(operands[0]), view_of(operands[1]));
      case ValueKind::kConv2d: {
        const Shape settings = values_of(value.details);
        return builder.convolution(view_of(operands[0]), view_of(operands[1]), settings[0], settings[1]);
      }
      case ValueKind::kApply:
      case ValueKind::kReduce:
      case ValueKind::kTileReduce:
        node.kind = value.kind == ValueKind::kApply ? NodeKind::kApply : NodeKind::kReduce;
        std::ranges::transform(operands, node.operands.begin(), [&](ValueId operand) { return nodes_[operand]; });
        return builder.node(node);
      default:
        WS_UNREACHABLE();
    }
  }

  void add_step(StepBuilder builder) {
    for (const int buffer : builder.initial_reads()) {
      if (is_written_[buffer]) clobbered_.push_back(buffer);
    }
    const Step& step = plan_.steps.emplace_back(std::move(builder).finish());
    for (const Store& store : step.loop.stores) {
      const int buffer = step.buffers[store.access.buffer];
      is_written_[buffer] = true;
      const bool is_input = plan_.buffers[buffer].role == Buffer::Role::kInput;
      if (is_input && is_read_elsewhere(step.loop, store.access)) clobbered_.push_back(buffer);
    }
  }

  // Whether the loop reads a stored buffer in any way but element by element, just ahead of the store.
  static bool is_read_elsewhere(const Loop& loop, const Access& stored) {
    const auto reads = [&](const Access& access) { return access.buffer == stored.buffer; };
    if (const auto* product = std::get_if<Matmul>(&loop.product); product && (reads(product->a) || reads(product->b)))
      return true;
    if (const auto* product = std::get_if<Convolution>(&loop.product);
        product && (reads(product->image) || reads(product->weight))) {
      return true;
    }
    return std::ranges::any_of(loop.nodes, [&](const Node& node) {
      if (node.kind == NodeKind::kLookup) return reads(loop.lookups[node.item].table);
      return node.kind == NodeKind::kLoad && reads(loop.accesses[node.item]) &&
             (node.per_row || loop.accesses[node.item] != stored);
    });
  }

  Plan& plan_;
  const Graph& graph_;
  Fusion fusion_;
  Math math_;
  std::vector<int> nodes_;  // By value: its node in the loop in hand.
  std::vector<bool> is_written_;
  std::vector<int> clobbered_;
};

}  // namespace

Plan make_plan(Graph graph, const PlanOptions& options) {
  graph = lower(std::move(graph), options.widest_row);
  std::vector<int> in_place = options.in_place;
  in_place.resize(graph.outputs.size(), -1);
  std::vector<bool> deferred(in_place.size());
  while (true) {
    Plan plan{.graph = std::move(graph)};
    const std::vector<int> clobbered = StepWriter{plan, fuse(plan, in_place, deferred), options.math}.run();
    if (clobbered.empty()) return plan;
    for (const int buffer : clobbered) deferred.at(std::ranges::find(in_place, buffer) - in_place.begin()) = true;
    graph = std::move(plan.graph);
  }
}

}  // namespace warpsmith::ops
