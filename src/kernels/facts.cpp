#include "kernels/facts.h"

#include <cmath>
#include <span>

#include "kernels/arithmetic.h"
#include "numeric/scalar.h"

namespace warpsmith::kernels {
namespace {

NodeFacts facts_of_constant(const Scalar& constant) {
  if (constant.type == DType::kF64) return {.canonical = !std::isnan(constant.as<double>())};
  return {.canonical = !std::isnan(constant.as<float>()), .is_bf16 = (constant.bits & 0xFFFF) == 0};
}

NodeFacts facts_of_result(const ops::Loop& loop, const ops::Node& node, std::span<const NodeFacts> earlier) {
  const auto operand = [&](int which) { return earlier[node.operands[which]]; };
  const bool canonical = makes_canonical_nan(node.op, node.type, loop.math);
  switch (node.op) {
    case Op::kGate:
      return operand(1);
    case Op::kWhere:
      return {operand(1).canonical && operand(2).canonical, operand(1).is_bf16 && operand(2).is_bf16};
    case Op::kMinimum:
    case Op::kMaximum:
      return {canonical, operand(0).is_bf16 && operand(1).is_bf16};
    case Op::kToF32:
    case Op::kToF64:
      return {.canonical = !is_float(loop.nodes[node.operands[0]].type)};
    default:
      return {canonical, node.op == Op::kRoundBF16};
  }
}

NodeFacts facts_of_float(const ops::Loop& loop, const ops::Node& node, std::span<const NodeFacts> earlier) {
  switch (node.kind) {
    case ops::NodeKind::kConstant:
      return facts_of_constant({node.type, node.bits});
    case ops::NodeKind::kLoad:
    case ops::NodeKind::kLookup:
      return {.is_bf16 = loop.buffers[source_of(loop, node).buffer].dtype == DType::kBF16};
    case ops::NodeKind::kApply:
      return facts_of_result(loop, node, earlier);
    default:
      return {};
  }
}

}  // namespace

std::vector<NodeFacts> find_facts(const ops::Loop& loop) {
  std::vector<NodeFacts> facts;
  facts.reserve(loop.nodes.size());
  for (const ops::Node& node : loop.nodes) {
    facts.push_back(is_float(node.type) ? facts_of_float(loop, node, facts) : NodeFacts{.canonical = true});
  }
  return facts;
}

const ops::Access& source_of(const ops::Loop& loop, const ops::Node& node) {
  return node.kind == ops::NodeKind::kLoad ? loop.accesses[node.item] : loop.lookups[node.item].table;
}

}  // namespace warpsmith::kernels
