// Which of a loop's values are the same all along a row.
#pragma once

#include "ops/loop/loop.h"

namespace warpsmith::ops {

// Sets each Node::per_row from the loop's accesses.
void mark_per_row_nodes(Loop& loop);

}  // namespace warpsmith::ops
