// Turns a group of writes into the nodes of one loop. From each write it follows operands back to memory, carrying the
// index that is wanted of each, and then emits what it met, operands first.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/id_table.h"
#include "ops/plan/borders.h"
#include "ops/plan/groups.h"
#include "ops/plan/index.h"
#include "ops/plan/step_builder.h"

namespace warpsmith::ops {

class LoopWriter {
 public:
  LoopWriter(const Plan& plan, const Fusion& fusion, Math math);

  struct Result {
    std::optional<StepBuilder> builder;  // Nothing if `obstacle` is in the way.
    ValueId obstacle;                    // A reshape that no choice of extents can follow.
  };
  // With a box, the loop covers only that part of the domain, and leaves out the pieces that it cannot reach.
  Result write(const Group& group, Stage stage, const Box* box = nullptr);

  // Of the loop that was last written: how many values it loads or computes, and which it computes.
  std::int64_t work() const { return std::ssize(uses_); }
  std::vector<ValueId> computed_values() const;

  // Where that loop passes from one piece of a concatenation to another. None if its axes are not the domain's.
  std::vector<Seam> seams() const { return refined_for_.exists() ? std::vector<Seam>{} : seams_; }

 private:
  // An index, whose shape may differ from its value's if `reshape` was crossed and nothing has needed the coordinates
  // since. Most values are wanted at the loop's own index, as broadcasting gives it, and need none.
  struct Context {
    Index index;
    ValueId reshape;
  };
  using ContextId = int;
  static constexpr ContextId kOwnIndex = -1;

  // A value at one index.
  struct Use {
    ValueId value;
    ContextId context;
    std::size_t first_operand = 0;  // Into operands_.
    int node = -1;
  };

  // A reshape that these extents cannot follow.
  struct Failure {
    ValueId reshape;
    Lengths shape;
    Misfit misfit;
  };

  // One that the loop may reach.
  struct Piece {
    ValueId value;
    Length start;
    Length length;
  };

  void attempt(const Group& group, Result& result);
  bool refine_extents(const Group& group, const Failure& failure);

  ContextId intern(Index index, ValueId reshape = {});
  Index index_in(ContextId context, const Lengths& shape);
  ContextId broadcast(ContextId context, const Lengths& from, const Lengths& to);
  ContextId across_reshape(ContextId context, const Lengths& shape, ValueId reshape);
  ContextId context_of(const Write& write, const Lengths& domain);
  View locate(const View& view, ContextId context);

  int want(ValueId value, ContextId context);
  void want_operands(Use use, const Lengths& domain);
  void want_pieces(const Value& concat, const Index& index);
  std::vector<Piece> pieces_of(const Value& concat, const Affine& position) const;
  const View* view_of(ValueId id) const { return fusion_.placements[id].view_at(stage_); }
  ValueId value_to_store(const Write& write) const;

  int emit(StepBuilder& builder, const Use& use);
  int emit_concat(StepBuilder& builder, const Use& use);
  int emit_gather(StepBuilder& builder, const Use& use);
  void emit_store(StepBuilder& builder, const Group& group, const Write& write, ContextId context, int use);
  int operand_node(const Use& use, std::size_t place) const { return uses_[operands_[use.first_operand + place]].node; }

  const Plan& plan_;
  const Graph& graph_;
  const Fusion& fusion_;
  Math math_;
  Stage stage_ = 0;

  // The loop's axes. They start as the group's domain, and may be split or replaced to suit a reshape.
  Lengths extents_;
  Axes reduced_;
  ValueId refined_for_;  // The first such reshape.
  bool is_replaced_ = false;
  ContextId of_domain_ = kOwnIndex;
  std::optional<Failure> failure_;
  const Box* box_ = nullptr;
  std::vector<Seam> seams_;

  std::vector<Context> contexts_;
  IdTable contexts_by_hash_;
  std::vector<Use> uses_;
  std::vector<int> operands_;
  std::vector<int> uses_at_own_index_;  // By value, or -1.
  std::unordered_map<std::uint64_t, int> other_uses_;
};

}  // namespace warpsmith::ops
