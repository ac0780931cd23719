// Decides which values go through memory, and how early each can be computed.
//
// Work runs in stages. A value is computed in registers, inside every loop that needs it, unless an earlier stage
// left it in memory. It goes to memory only if it is an output, if it is viewed, gathered from or multiplied, or if
// its loop cannot be its user's loop.
#pragma once

#include <optional>
#include <vector>

#include "ops/plan.h"
#include "ops/view.h"

namespace warpsmith::ops {

struct Placement {
  int stage = 0;  // The first stage that can compute it.

  // The reduction or product that is computed on the way to this value, if any. It dictates the loop's extents.
  ValueId anchor = -1;
  bool has_one_path = true;  // From the anchor, so the anchor's work can wait for this value's user.

  std::optional<View> view;
  int ready = 0;  // The first stage that can read the view.

  bool is_in_memory_at(int reader_stage) const { return view && ready <= reader_stage; }
};

struct Write {
  ValueId value = -1;
  View destination;
  int stage = 0;
  ValueId anchor = -1;
};

struct Fusion {
  std::vector<Placement> placements;  // By value.
  std::vector<Write> writes;

  struct Copy {
    View source;
    View destination;
  };
  std::vector<Copy> final_copies;
};

// The extents of the loop that computes a reduction or a product.
Lengths domain_of_anchor(const Graph& graph, ValueId anchor);

struct FusionChoices {
  std::vector<int> in_place;  // As in PlanOptions, for every output.

  // By output: it is computed elsewhere, and copied over its input after everything else.
  std::vector<bool> deferred;

  // A value with several users goes through memory once it is costly, so that no loop repeats much of another.
  bool stores_shared_work = false;
};

// Adds the buffers to `plan`, whose graph is lowered.
Fusion fuse(Plan& plan, const FusionChoices& choices);

}  // namespace warpsmith::ops
