// The fusion plan: a graph as a sequence of loops over buffers. docs/internals/planner.md explains fusion.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/graph/graph.h"
#include "ops/loop/loop.h"
#include "ops/plan/view.h"

namespace warpsmith::ops {

// What one loop of a back end may hold. The defaults are the CPU's.
struct LoopLimits {
  // A wider row is reduced in several loops, so that many blocks or threads can share it. From kSumTile to
  // kMaxRowWidth.
  std::int64_t widest_row = kMaxRowWidth;

  // A product with a long k and at most so many results is cut along k, so that many blocks or threads can share it.
  std::int64_t few_products = 1 << 12;

  // About the most operations, loads and stores. At 1, nothing is fused.
  int budget = 1 << 24;

  // A loop is a grid of blocks that cannot wait for one another, so an algorithm on a long row takes several loops.
  bool runs_in_blocks = false;

  // Work on more elements than this is worth more loops or more code, if each element then costs less.
  std::int64_t few_elements = 1 << 14;

  // A GPU's threads index and choose for themselves, so it would gain nothing. The answer becomes a guard.
  bool is_large(const Lengths& shape) const {
    return !runs_in_blocks && Length{few_elements + 1}.is_at_most(product_of(shape));
  }
};

struct PlanOptions {
  Math math = Math::kExact;
  LoopLimits limits;
  std::map<ValueId, int> budgets;  // Lower ones, for values of a graph that has been planned before.

  // Each list is by output, and may be left empty.
  std::vector<int> in_place;                    // The input that it is, in memory and in layout, or -1.
  std::vector<std::optional<Lengths>> strides;  // Of one that is not in place. Nothing means row-major.
  std::vector<bool> is_copied;                  // It may overlap inputs in any way, so it is copied there last.

  int budget_of(ValueId id) const {
    const auto own = budgets.find(id);
    return own == budgets.end() ? limits.budget : std::min(own->second, limits.budget);
  }
};

struct Buffer {
  enum class Role : std::uint8_t {
    kInput,    // Graph::inputs[index]. It is written only if some output is in its place.
    kOutput,   // Graph::outputs[index].
    kScratch,  // Passes values from one step to later ones.
    kStatus,   // Starts as zeros, and records ids that are outside their table; see Lookup.
  };

  Role role = Role::kScratch;
  int index = -1;
  DType dtype = DType::kF32;
  Lengths shape;
  std::optional<Lengths> strides;  // Nothing means row-major.
};

// A loop and where its arguments come from.
struct Step {
  Loop loop;
  std::vector<BufferId> buffers;
  std::vector<int> numbers;  // Of Graph::numbers.results.
  Lengths sizes;
  std::vector<ValueId> values;  // Those that it computes or stores.
};

struct Plan {
  Graph graph;
  std::vector<Buffer> buffers;
  std::vector<BufferId> output_buffers;
  BufferId status_buffer;
  BufferId guard_buffer;    // A second kStatus buffer, if inputs are written. Unlike the first, it serves one run only.
  std::vector<Step> steps;  // To be run in order.
};

Plan make_plan(Graph graph, const PlanOptions& options);

// The first and last steps that use a buffer, or -1 if none does.
struct Lifetime {
  int first = -1;
  int last = -1;
};
std::vector<Lifetime> lifetimes_of(const Plan& plan);

}  // namespace warpsmith::ops
