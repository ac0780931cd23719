#include "cpu/stages.h"

#include <algorithm>
#include <utility>

#include "cpu/schedule.h"

namespace warpsmith::cpu {
namespace {

using ops::NodeKind;

constexpr int kDeepestNesting = 4;

template <typename T>
void swap_last_two(std::vector<T>& axes) {
  std::swap(axes.back(), axes[axes.size() - 2]);
}

ops::Access swapped(ops::Access access) {
  swap_last_two(access.strides);
  for (ops::Bound& bound : access.mask) swap_last_two(bound.strides);
  return access;
}

bool is_argmax_of_columns(const ops::Loop& loop, const ops::Node& node) {
  const ops::Access* index = counted_argmax_index(loop, node);
  return index != nullptr && index->offset.is(0) &&
         std::all_of(index->strides.begin(), index->strides.end() - 1, [](ops::Size stride) { return stride.is(0); });
}

// For each node, the longest chain of reductions that leads to it.
std::vector<int> depths_of(const ops::Loop& loop) {
  std::vector<int> depths;
  depths.reserve(loop.nodes.size());
  for (const ops::Node& node : loop.nodes) {
    int depth = 0;
    for (const int operand : node.operands) depth = std::max(depth, operand >= 0 ? depths[operand] : 0);
    depths.push_back(depth + (node.kind == NodeKind::kReduce ? 1 : 0));
  }
  return depths;
}

// The arithmetic that is done once for a row and then used all along it. Numbers alone need no home.
std::vector<bool> worth_a_home(const ops::Loop& loop) {
  std::vector<bool> is_uniform(loop.nodes.size()), wanted(loop.nodes.size());
  const auto use_along_row = [&](int id) {
    wanted[id] = !loop.tiled && loop.nodes[id].kind == NodeKind::kApply && loop.nodes[id].per_row && !is_uniform[id];
  };
  for (std::size_t id = 0; id < loop.nodes.size(); ++id) {
    const ops::Node& node = loop.nodes[id];
    is_uniform[id] =
        node.kind == NodeKind::kConstant || node.kind == NodeKind::kNumber || node.kind == NodeKind::kApply;
    for (const int operand : node.operands) {
      if (operand < 0) continue;
      if (!is_uniform[operand]) is_uniform[id] = false;
      if (!node.per_row || node.kind == NodeKind::kReduce) use_along_row(operand);
    }
  }
  for (const ops::Store& store : loop.stores) {
    if (!store.per_row) use_along_row(store.node);
  }
  return wanted;
}

class Splitter {
 public:
  Splitter(const ops::Loop& loop, std::vector<int> depths)
      : loop_(loop),
        depths_(std::move(depths)),
        is_worth_a_home_(worth_a_home(loop)),
        homes_(loop.nodes.size(), {-1, -1}) {}

  Stages split(int deepest) && {
    for (int depth = 0; depth < deepest; ++depth) {
      add_results_stage(depth, {});
      add_folding_stage(depth + 1);
    }
    std::vector<ops::Store> per_row, per_element;
    for (ops::Store store : loop_.stores) {
      if (store.per_row) store.access.jumps.clear();
      if (store.per_row && !loop_.tiled) store.access.strides.back() = {};
      (store.per_row ? per_row : per_element).push_back({store.node, swapped(store.access), false, store.keeps_bits});
    }
    add_results_stage(deepest, std::move(per_row));
    add_stage(loop_.extents.back(), std::move(per_element));
    for (Stage& stage : made_.stages) {
      for (const DType type : made_.homes) stage.loop.buffers.push_back({type});
    }
    return std::move(made_);
  }

 private:
  int outer_axes() const { return static_cast<int>(loop_.extents.size()) - 2; }
  ops::Size added_size(int index) const { return {.argument = loop_.size_arguments + index}; }

  int new_home(DType type) {
    made_.homes.push_back(type);
    return static_cast<int>(made_.homes.size()) - 1;
  }

  ops::Access access_to(int home) const {
    ops::Access access{.buffer = static_cast<int>(loop_.buffers.size()) + home};
    for (int axis = 0; axis < outer_axes(); ++axis) access.strides.push_back(added_size(axis));
    access.strides.push_back(loop_.tiled ? loop_.extents[outer_axes()] : ops::Size{});
    access.strides.push_back({.fixed = 1});
    return access;
  }

  // -1 unless an earlier stage has left the node's value in one.
  int home_of(int id) const {
    const ops::Node& node = loop_.nodes[id];
    return node.kind == NodeKind::kPart ? homes_[node.operands[0]][node.item] : homes_[id][0];
  }

  void add_results_stage(int depth, std::vector<ops::Store> stores) {
    std::vector<std::pair<int, int>> housed;
    for (int id = 0; id < std::ssize(loop_.nodes); ++id) {
      if (!is_worth_a_home_[id] || depths_[id] != depth) continue;
      housed.emplace_back(id, new_home(loop_.nodes[id].type));
      stores.push_back({id, access_to(housed.back().second)});
    }
    add_stage(loop_.tiled ? added_size(outer_axes()) : ops::Size{.fixed = 1}, std::move(stores));
    for (const auto& [id, home] : housed) homes_[id][0] = home;
  }

  void add_folding_stage(int depth) {
    std::vector<ops::Store> yields;
    std::vector<StageReduction> reductions;
    for (int id = 0; id < std::ssize(loop_.nodes); ++id) {
      const ops::Node& node = loop_.nodes[id];
      if (node.kind != NodeKind::kReduce || depths_[id] != depth) continue;
      StageReduction& each = reductions.emplace_back(StageReduction{node.reduction});
      const int parts = numeric::parts_of(node.reduction);
      const int yielded = is_argmax_of_columns(loop_, node) ? 1 : parts;
      for (int part = 0; part < parts; ++part) {
        each.types[part] = loop_.nodes[node.operands[part]].type;
        each.homes[part] = homes_[id][part] = new_home(each.types[part]);
        if (part >= yielded) continue;
        each.yields[part] = static_cast<int>(yields.size());
        yields.push_back(yielded == 1 ? lone_yield(node, each) : ops::Store{.node = node.operands[part]});
      }
    }
    add_stage(loop_.extents.back(), std::move(yields));
    made_.stages.back().reductions = std::move(reductions);
  }

  // An operand that is only loaded is folded as it is stored, if a routine can do that.
  ops::Store lone_yield(const ops::Node& reduce, StageReduction& reduction) const {
    const int operand = reduce.operands[0];
    const ops::Node& node = loop_.nodes[operand];
    const bool is_count =
        node.kind == NodeKind::kApply && node.op == Op::kToI32 && loop_.nodes[node.operands[0]].type == DType::kBool;
    const int source = is_count ? node.operands[0] : operand;
    if (loop_.nodes[source].kind != NodeKind::kLoad) return {.node = operand};
    const DType stored = loop_.buffers[loop_.accesses[loop_.nodes[source].item].buffer].dtype;
    if (!has_narrow_fold(reduce.reduction, stored))
      return {.node = operand, .keeps_bits = size_of(stored) == value_size(node.type)};
    reduction.narrow = stored;
    return {.node = source, .keeps_bits = true};
  }

  std::vector<bool> nodes_needed_by(const std::vector<ops::Store>& stores) const {
    std::vector<bool> is_needed(loop_.nodes.size());
    for (const ops::Store& store : stores) is_needed[store.node] = true;
    for (int id = static_cast<int>(loop_.nodes.size()); id-- > 0;) {
      if (!is_needed[id] || home_of(id) >= 0) continue;
      for (const int operand : loop_.nodes[id].operands) {
        if (operand >= 0) is_needed[operand] = true;
      }
    }
    return is_needed;
  }

  // The stores name the original's nodes.
  void add_stage(ops::Size reduced_extent, std::vector<ops::Store> stores) {
    if (stores.empty()) return;
    ops::Loop stage{.extents = loop_.extents, .buffers = loop_.buffers, .numbers = loop_.numbers};
    stage.size_arguments = loop_.size_arguments + outer_axes() + 1;
    stage.extents.back() = reduced_extent;
    swap_last_two(stage.extents);

    const std::vector<bool> is_needed = nodes_needed_by(stores);
    std::vector<int> renamed(loop_.nodes.size(), -1);
    for (int id = 0; id < std::ssize(loop_.nodes); ++id) {
      if (!is_needed[id]) continue;
      const int home = home_of(id);
      ops::Node node = home >= 0 ? ops::Node{NodeKind::kLoad, loop_.nodes[id].type} : loop_.nodes[id];
      node.per_row = true;
      if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex) {
        stage.accesses.push_back(home >= 0 ? access_to(home) : swapped(loop_.accesses[node.item]));
        node.item = static_cast<int>(stage.accesses.size()) - 1;
        node.per_row = stage.accesses.back().is_per_row();
      }
      for (int& operand : node.operands) {
        if (operand < 0) continue;
        operand = renamed[operand];
        node.per_row &= stage.nodes[operand].per_row;
      }
      renamed[id] = static_cast<int>(stage.nodes.size());
      stage.nodes.push_back(node);
    }
    for (ops::Store& store : stores) store.node = renamed[store.node];
    stage.stores = std::move(stores);
    made_.stages.push_back({std::move(stage)});
  }

  const ops::Loop& loop_;
  std::vector<int> depths_;
  std::vector<bool> is_worth_a_home_;
  std::vector<Tuple<int>> homes_;  // By node, and then by part.
  Stages made_;
};

}  // namespace

std::optional<Stages> split_into_stages(const ops::Loop& loop) {
  if (loop.extents.size() < 2 || !loop.lookups.empty()) return std::nullopt;
  std::vector<int> depths = depths_of(loop);
  const int deepest = std::ranges::max(depths);
  if (deepest == 0 || deepest > (loop.tiled ? 1 : kDeepestNesting)) return std::nullopt;
  return Splitter(loop, std::move(depths)).split(deepest);
}

// A home's stride along each outer axis, and then the number of results in a column.
std::vector<std::int64_t> sizes_for_stages(const ops::Loop& loop, std::vector<std::int64_t> sizes) {
  const std::size_t outer_axes = loop.extents.size() - 2;
  sizes.resize(loop.size_arguments + outer_axes + 1);
  sizes.back() = loop.tiled ? divide_up(loop.extents.back().value(sizes), kSumTile) : 1;
  std::int64_t stride = sizes.back();
  for (std::size_t axis = outer_axes; axis-- > 0;) {
    stride *= loop.extents[axis + 1].value(sizes);
    sizes[loop.size_arguments + axis] = stride;
  }
  return sizes;
}

}  // namespace warpsmith::cpu
