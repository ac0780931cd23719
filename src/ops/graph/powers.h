// Powers of floats whose exponent is a literal that needs no logarithm. They cost a tenth of the general power or less.
#pragma once

#include <optional>

#include "ops/graph/graph.h"

namespace warpsmith::ops {

// Nothing for any other power. docs/reference/numerics.md lists them.
std::optional<ValueId> add_simple_power(Graph& graph, ValueId x, const Number& exponent);

}  // namespace warpsmith::ops
