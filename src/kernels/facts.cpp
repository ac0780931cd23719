#include "kernels/facts.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/fail.h"
#include "kernels/arithmetic.h"
#include "numeric/reductions.h"
#include "numeric/scalar.h"

namespace warpsmith::kernels {
namespace {

NodeFacts facts_of_constant(const Scalar& constant) {
  const bool is_f32 = constant.type == DType::kF32;
  const double value = is_f32 ? constant.as<float>() : constant.as<double>();
  if (std::isnan(value)) return {};
  return {.canonical = true, .is_bf16 = is_f32 && (constant.bits & 0xFFFF) == 0, .least = value};
}

// Rounding never carries a result past a float that bounds it, such as an operand or zero.
double least_result(const ops::Node& node, std::span<const NodeFacts> earlier) {
  constexpr double kUnknown = NodeFacts{}.least;
  const auto least = [&](int which) { return earlier[node.operands[which]].least; };
  switch (node.op) {
    case Op::kAbs:
    case Op::kSquare:
    case Op::kSqrt:
    case Op::kExp2:
    case Op::kExp:
      return 0;
    case Op::kAdd:
      return std::min(least(0), least(1)) >= 0 ? std::max(least(0), least(1)) : kUnknown;
    case Op::kMultiply:
      return std::min(least(0), least(1)) >= 0 || node.operands[0] == node.operands[1] ? 0 : kUnknown;
    case Op::kDivide:  // Dividing by -0 would give -infinity.
      return least(0) >= 0 && least(1) > 0 ? 0 : kUnknown;
    case Op::kMaximum:
      return std::max(least(0), least(1));
    default:
      return kUnknown;
  }
}

// Multiplying by 1, 2, 4 and so on changes only an exponent, even of a denormal.
bool only_scales_up(const ops::Node& factor) {
  constexpr std::uint64_t kFraction = 0x7F'FFFF;
  return factor.kind == ops::NodeKind::kConstant && factor.type == DType::kF32 && (factor.bits & kFraction) == 0 &&
         std::abs(Scalar{factor.type, factor.bits}.as<float>()) >= 1;
}

NodeFacts facts_of_result(const ops::Loop& loop, const ops::Node& node, std::span<const NodeFacts> earlier) {
  const auto operand = [&](int which) { return earlier[node.operands[which]]; };
  const bool canonical = makes_canonical_nan(node.op, node.type);
  switch (node.op) {
    case Op::kGate:
      return {operand(1).canonical, operand(1).is_bf16};
    case Op::kWhere:
      return {operand(1).canonical && operand(2).canonical, operand(1).is_bf16 && operand(2).is_bf16};
    case Op::kMinimum:
    case Op::kMaximum:
      return {canonical, operand(0).is_bf16 && operand(1).is_bf16};
    case Op::kMultiply: {
      const auto scales = [&](int which) {
        return only_scales_up(loop.nodes[node.operands[which]]) && operand(1 - which).is_bf16;
      };
      return {canonical, scales(0) || scales(1)};
    }
    case Op::kToF32:
    case Op::kToF64:
      return {.canonical = !is_float(loop.nodes[node.operands[0]].type)};
    default:
      return {canonical, node.op == Op::kRoundBF16};
  }
}

bool keeps_non_negative(Reduction reduction) {
  return reduction == Reduction::kSum || reduction == Reduction::kMax || reduction == Reduction::kMin;
}

NodeFacts facts_of_float(const ops::Loop& loop, const ops::Node& node, std::span<const NodeFacts> earlier) {
  switch (node.kind) {
    case ops::NodeKind::kConstant:
      return facts_of_constant({node.type, node.bits});
    case ops::NodeKind::kLoad:
    case ops::NodeKind::kLookup:
      return {.is_bf16 = loop.buffers[source_of(loop, node).buffer].dtype == DType::kBF16};
    case ops::NodeKind::kApply: {
      NodeFacts facts = facts_of_result(loop, node, earlier);
      facts.least = least_result(node, earlier);
      facts.non_positive =
          node.op == Op::kSubtract && is_reduction_of(loop, node.operands[1], Reduction::kMax, node.operands[0]);
      return facts;
    }
    case ops::NodeKind::kReduce:
      return keeps_non_negative(node.reduction) && earlier[node.operands[0]].least >= 0 ? NodeFacts{.least = 0}
                                                                                        : NodeFacts{};
    default:
      return {};
  }
}

// Float arithmetic cannot hide what a masked load gave, since that may be a NaN. Only a choice can.
int masked_load_of(const ops::Loop& loop, const ops::Node& node, std::span<const NodeFacts> earlier) {
  const int self = static_cast<int>(earlier.size());
  if (node.kind == ops::NodeKind::kLoad) return source_of(loop, node).mask.empty() ? -1 : self;
  if (node.kind != ops::NodeKind::kApply || node.op == Op::kWhere || node.op == Op::kGate) return -1;
  for (const int operand : std::span{node.operands}.first(arity(node.op))) {
    if (earlier[operand].masked_load >= 0) return earlier[operand].masked_load;
  }
  return -1;
}

// For each node, whether it may be what an earlier loop reduced: a broadcast load, or arithmetic on just those and
// constants.
std::vector<bool> find_broadcasts(const ops::Loop& loop) {
  std::vector<bool> found;
  const auto is_zero = [](const ops::Size& stride) { return stride.is(0); };
  const auto is_found = [&](int node) -> bool { return found[node]; };
  const auto is_plain = [&](int node) { return found[node] || loop.nodes[node].kind == ops::NodeKind::kConstant; };
  for (const ops::Node& node : loop.nodes) {
    if (node.kind == ops::NodeKind::kApply) {
      const auto operands = std::span{node.operands}.first(arity(node.op));
      found.push_back(std::ranges::any_of(operands, is_found) && std::ranges::all_of(operands, is_plain));
    } else {
      found.push_back(node.kind == ops::NodeKind::kLoad && std::ranges::any_of(source_of(loop, node).strides, is_zero));
    }
  }
  return found;
}

// Only a product with no other user is contracted, so that nothing sees it both rounded and not. For the same reason,
// its difference from a broadcast value is not: that may be its own maximum, and a softmax needs the exact zero.
void find_contractions(const ops::Loop& loop, std::span<NodeFacts> facts) {
  std::vector<int> uses(loop.nodes.size());
  for (const ops::Store& store : loop.stores) ++uses[store.node];
  for (const ops::Node& node : loop.nodes) {
    for (const int operand : node.operands) {
      if (operand >= 0) ++uses[operand];
    }
  }
  const std::vector<bool> is_broadcast = find_broadcasts(loop);
  for (std::size_t sum = 0; sum < loop.nodes.size(); ++sum) {
    const ops::Node& node = loop.nodes[sum];
    if (node.kind != ops::NodeKind::kApply || (node.op != Op::kAdd && node.op != Op::kSubtract)) continue;
    for (int side = 0; side < 2; ++side) {
      if (node.op == Op::kSubtract && is_broadcast[node.operands[1 - side]]) continue;
      const ops::Node& term = loop.nodes[node.operands[side]];
      if (is_contractible(loop, term) && uses[node.operands[side]] == 1 && term.per_row == node.per_row)
        facts[sum].contracted = side;
    }
  }
}

}  // namespace

std::vector<NodeFacts> find_facts(const ops::Loop& loop) {
  std::vector<NodeFacts> facts;
  facts.reserve(loop.nodes.size());
  for (const ops::Node& node : loop.nodes) {
    NodeFacts found{.canonical = true};
    if (is_float(node.type)) {
      found = facts_of_float(loop, node, facts);
      found.masked_load = masked_load_of(loop, node, facts);
      found.canonical |= is_relaxed(loop, node);
    }
    facts.push_back(found);
  }
  if (loop.math == Math::kFast) find_contractions(loop, facts);
  return facts;
}

bool is_contractible(const ops::Loop& loop, const ops::Node& node) {
  return is_relaxed(loop, node) && node.kind == ops::NodeKind::kApply &&
         (node.op == Op::kMultiply || node.op == Op::kSquare || node.op == Op::kDivide);
}

bool is_ordered(const ops::Loop& loop, const ops::Node& node) {
  return node.kind == ops::NodeKind::kReduce && numeric::is_ordered(node.reduction, node.type) &&
         !is_relaxed(loop, node);
}

int instructions_per_element(const ops::Loop& loop) {
  int instructions = 0;
  for (const ops::Node& node : loop.nodes) {
    if (node.kind == ops::NodeKind::kApply && !node.per_row) {
      instructions += instructions_for(node.op, node.type, loop.math);
    } else if (node.kind == ops::NodeKind::kReduce || !node.per_row) {
      instructions += 2;
    }
  }
  return instructions;
}

bool is_reduction_of(const ops::Loop& loop, int node, Reduction reduction, int operand) {
  const ops::Node& each = loop.nodes[node];
  return each.kind == ops::NodeKind::kReduce && each.reduction == reduction && each.operands[0] == operand;
}

bool is_shared_by_rows(const ops::Loop& loop, const ops::Node& node) {
  if (node.kind != ops::NodeKind::kLoad) return false;
  const std::vector<ops::Size>& strides = source_of(loop, node).strides;
  const auto is_zero = [](const ops::Size& stride) { return stride.is(0); };
  return strides.size() > 1 && std::all_of(strides.begin(), strides.end() - 1, is_zero);
}

const ops::Access& source_of(const ops::Loop& loop, const ops::Node& node) {
  WS_CHECK(node.kind == ops::NodeKind::kLoad || node.kind == ops::NodeKind::kLookup);
  return node.kind == ops::NodeKind::kLoad ? loop.accesses[node.item] : loop.lookups[node.item].table;
}

}  // namespace warpsmith::kernels
