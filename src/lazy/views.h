// A view is an offset and strides into memory. These spell it in the language, for values that are not in memory yet.
#pragma once

#include "lazy/node.h"

namespace warpsmith::lazy {

// The elements that `view` would find, from `offset` elements on, if `whole` were stored densely as `memory`.
// Null if no reshape, slice, permutation and broadcast, in that order, give them. The view is not empty.
NodePtr view_node(NodePtr whole, const Layout& memory, const LayoutPtr& view, std::int64_t offset, const Venue& venue);

// As the right side of an assignment is repeated. Throws if it does not fit.
NodePtr broadcast_node(NodePtr value, const Layout& target, const Venue& venue);

}  // namespace warpsmith::lazy
