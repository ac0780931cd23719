// Products and algorithms read any strides. These rewrites move views next to them, which saves a copy. Each takes
// values whose operands are already in the new graph.
#pragma once

#include <optional>

#include "ops/graph/graph.h"

namespace warpsmith::ops {

// A reshape of a reshape is one reshape, or none.
ValueId add_reshaped(Graph& graph, ValueId x, Lengths shape);

// PyTorch joins the axes of a batch before a product, which copies an operand that has been permuted. This gives the
// same product with those axes apart, or nothing if it has no such operand.
std::optional<Value> with_batch_apart(Graph& graph, const Value& product);

// `permute(x) * s` as `permute(x * s)`, if x is computed and s is one number. The loop that computes x then scales it.
ValueId scaled_before_views(Graph& graph, ValueId id);

}  // namespace warpsmith::ops
