// Graphs, plans and loops as text, for people to read. docs/reference/commands.md explains the notation.
#pragma once

#include <string>

#include "ops/plan/plan.h"

namespace warpsmith::ops {

// Each value that some output needs, with its type and shape.
std::string print(const Graph& graph);

// The outputs, the scratch buffers with their lifetimes, and each loop.
std::string print(const Plan& plan);

// A loop alone, whose buffers and arguments have only numbers.
std::string print(const Loop& loop);

// Such as "x" or "scratch.3". Those that we make have a dot in them, so that they are not a program's.
std::string buffer_name(const Plan& plan, int buffer);

// Such as "rows_2": what kind of loop a step has, and its place.
std::string step_name(const Plan& plan, std::size_t step);

}  // namespace warpsmith::ops
