// Stages run everything as early as it can be. In a deep model that would draw the random numbers of every layer at the
// start, and hold them until they are out of cache. The program's own order keeps a value near its use.
#pragma once

#include <vector>

#include "ops/plan/plan.h"

namespace warpsmith::ops {

// For each value, how many products and calls come before it. Large work of two phases is not worth one loop.
std::vector<int> phases_of(const Graph& graph);

// Puts the steps in the order of their values, as far as what they read and write allows.
void restore_program_order(Plan& plan);

}  // namespace warpsmith::ops
