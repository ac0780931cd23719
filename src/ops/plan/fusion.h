// Decides which values go through memory, and how early each can be computed.
//
// Work runs in stages. A value is computed in registers, inside every loop that needs it and at whatever index that
// loop wants, unless an earlier stage left it in memory. docs/internals/planner.md gives the main reasons for a value
// to go to memory. It also goes there if:
//   - it is a concatenation of more than four pieces, one that is nested over eight deep, one that is sliced and then
//     only stored, or one that meets a product or a row with jumps;
//   - it is a reshape that no extents can follow, as when its two sides broadcast along axes that do not line up;
//   - it is costly and has several users, and the loops would together compute over eight times the graph's values;
//   - on the CPU, each row of a large result would compute it again, or would gather it from a strided slice;
//   - on the CPU, it is a table with strided rows, and a gather takes over twice its size from it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ops/plan/plan.h"
#include "ops/plan/regions.h"
#include "ops/plan/view.h"

namespace warpsmith::ops {

// Loops of one stage read only what earlier stages wrote.
using Stage = int;

// The reduction or product that is computed on the way to a value. It dictates the extents of the value's loop.
struct Anchor {
  ValueId value;
  ValueId last_view;  // The last reshape or permutation on that way.

  explicit operator bool() const { return value.exists(); }
};

struct Placement {
  Stage stage = 0;  // The first stage that can compute it.
  Anchor anchor;
  bool has_one_path = true;  // From the anchor, so the anchor's work can wait for this value's user.
  bool checks_ids = false;   // A gather is computed on the way, so no element may be left out.
  int pieces = 0;            // The most pieces of concatenations that one element chooses among.
  int masks = 0;             // The most concatenations that lie within one another on the way.
  ValueId concat;            // The concatenation that it is, or is a view of.

  std::optional<View> view;
  Stage ready = 0;        // The first stage that can read the view.
  bool is_alias = false;  // It began as a view of another value's memory.

  // Where an alias lay until it was copied out of the way of an update.
  std::shared_ptr<const View> former_view;

  // Null if a loop at this stage has to compute it.
  const View* view_at(Stage reader_stage) const { return view && ready <= reader_stage ? &*view : former_view.get(); }
};

struct Write {
  ValueId value;
  View destination;
  Stage stage = 0;
  Anchor anchor;
  std::optional<View> source;  // A copy of the value, to be read instead.
  ValueId update;              // The update in place that this write carries out.
};

// A gather's ids, checked ahead of it so that a bad one is found before any input is written. The result is
// not read, unless the table is iota: the check is then the gather itself.
struct IdCheck {
  ValueId gather;
  View destination;
  Stage stage = 0;
};

// A call of an algorithm. `value` is the first of its results that is used.
struct PlacedCall {
  ValueId value;
  Stage stage = 0;
  std::vector<std::optional<View>> results;
  std::vector<View> operands;
};

struct Fusion {
  std::vector<Placement> placements;  // By value.
  Regions regions;
  std::vector<Write> writes;
  std::vector<IdCheck> id_checks;
  std::vector<PlacedCall> calls;

  struct Copy {
    View source;
    View destination;
  };
  std::vector<Copy> final_copies;
};

// The extents of the loop that computes a reduction or a product.
Lengths domain_of_anchor(const Graph& graph, ValueId anchor);

// What the plan's options and its earlier attempts have settled.
struct FusionChoices {
  PlanOptions options;  // Its lists have an entry for every output.
  Stage first_stage_to_write_inputs = 0;

  // By value: no loop may compute it on the way to another. For an update, this is said of its new values.
  std::vector<bool> is_unfused;

  // A value with several users goes through memory once it is costly, so that no loop repeats much of another.
  bool stores_shared_work = false;
};

// Adds the buffers to `plan`, whose graph is lowered.
Fusion fuse(Plan& plan, const FusionChoices& choices);

}  // namespace warpsmith::ops
