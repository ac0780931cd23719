// `x[mask] = f(a[mask], b[mask])` need not pack elements together and spread them out again. It is `f(a, b)` wherever
// the mask holds, which is one loop.
#pragma once

#include "lazy/node.h"

namespace warpsmith::lazy {

// A node whose first axis is as long as the mask, and which has the rows of `packed` where that holds. Null unless
// `packed` is elementwise work on what the mask has picked. It has one row for each true element.
NodePtr unpacked(const NodePtr& packed, const Node& mask, const Venue& venue);

}  // namespace warpsmith::lazy
