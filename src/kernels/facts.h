// What can be told of each node's values before the kernel runs, where that saves instructions.
// Facts are optional: nothing is known of an operation that has no rule here, and its bits are the same.
#pragma once

#include <limits>
#include <vector>

#include "ops/loop/loop.h"

namespace warpsmith::kernels {

// Bounds say nothing of NaNs, nor of the sign of a zero.
struct NodeFacts {
  bool canonical = false;  // Any NaN that it may be can be stored as it is.
  bool is_bf16 = false;    // Rounding it to bf16 changes nothing.
  bool non_positive = false;
  double least = -std::numeric_limits<double>::infinity();
  int masked_load = -1;  // A kLoad. Where its mask does not hold, no store depends on this value.
  int contracted = -1;   // Of a sum or a difference under fast math: which operand is a product to take in by an fma.
};

std::vector<NodeFacts> find_facts(const ops::Loop& loop);

// Whether fast math applies to the node. It may then be approximated, contracted or regrouped, and be any NaN.
inline bool is_relaxed(const ops::Loop& loop, const ops::Node& node) {
  return loop.math == Math::kFast && node.type == DType::kF32;
}

// Whether the node is relaxed and ends with a multiplication, which an addition could take in.
bool is_contractible(const ops::Loop& loop, const ops::Node& node);

// Whether the node is a reduction that must take its values in the contract's order.
bool is_ordered(const ops::Loop& loop, const ops::Node& node);

// Roughly how many instructions each element takes, with two for an access or a step of a reduction.
int instructions_per_element(const ops::Loop& loop);

// Whether `node` is this reduction of `operand`.
bool is_reduction_of(const ops::Loop& loop, int node, Reduction reduction, int operand);

// Whether a kLoad reads the same elements for every row, as a norm does its weights. A cache then serves it.
bool is_shared_by_rows(const ops::Loop& loop, const ops::Node& node);

// What a kLoad or kLookup reads.
const ops::Access& source_of(const ops::Loop& loop, const ops::Node& node);

}  // namespace warpsmith::kernels
