// The state behind `fuse`. Values are placed in order, each after its operands.
#pragma once

#include <span>
#include <vector>

#include "ops/plan/fusion.h"

namespace warpsmith::ops {

class Fuser {
 public:
  Fuser(Plan& plan, const FusionChoices& choices);
  Fusion run() &&;

 private:
  // With more pieces than this, computing all of them for every element costs more than a trip through memory.
  static constexpr int kMostPieces = 4;
  static constexpr int kMostMasks = 8;

  Placement& placement(ValueId id) { return fusion_.placements[id]; }

  // In fusion.cpp: where each kind of value is computed.
  void place(ValueId id);
  void place_pointwise(ValueId id);
  void store_if_repeated_in_each_row(ValueId operand, const Lengths& shape);
  void place_view(ValueId id);
  void place_concat(ValueId id);
  void place_reduction(ValueId id);
  void place_gather(ValueId id);
  void place_product(ValueId id);
  bool reads_across_memory(ValueId convolution);
  void compact_strided_table(ValueId gather);
  void add_id_check(ValueId gather);
  void store_if_shared_and_costly(ValueId id);
  Placement join_within_budget(ValueId id, const Lengths& shape, Stage earliest = 0);
  Placement join(std::span<const ValueId> operands, const Lengths& shape, Stage earliest = 0);
  bool is_computed(ValueId id, Stage stage);
  bool fits_loop_of(Anchor anchor, const Lengths& shape) const;
  bool share_a_loop(Anchor a, Anchor b) const;

  // In writes.cpp: how values get into memory. Each gives the first stage that can read what was written.
  void add_buffers();
  BufferId add_buffer(Buffer buffer);
  View whole(BufferId buffer) const;
  View new_scratch(ValueId id);
  View memory_for(ValueId id);
  void set_view(ValueId id, View view, Stage ready);
  std::optional<View> alias_of(ValueId id);
  Stage put_in_memory(ValueId id);
  Stage put_in_memory_or_alias(ValueId id);
  void store_reshape(ValueId id);
  Stage fill(const View& whole, ValueId id);
  Stage write(ValueId id, const View& destination, Stage earliest = 0);
  Stage first_stage_to_write(const View& view) const;
  void write_outputs();

  // In calls.cpp: algorithms, whose operands and results are all in memory.
  void place_call(ValueId id);
  void place_updating_call(ValueId id);

  // In updates.cpp: slice assignments and scatters, which cost what they touch.
  struct Updatable {
    View memory;
    Stage earliest = 0;
    bool is_in_place = false;
  };
  Updatable prepare_update(ValueId id);
  void find_users();
  bool can_overwrite_operand(ValueId update) const;
  void place_update(ValueId id);
  Stage finish_reading(ValueId old, ValueId update);
  void copy_alias(ValueId id);

  Plan& plan_;
  const Graph& graph_;
  const FusionChoices& choices_;
  Fusion fusion_;
  bool may_write_inputs_ = false;
  std::vector<BufferId> targets_;  // By output: the buffer that it is computed into.
  std::vector<ValueId> roots_;     // Room for join_within_budget.

  // These are by value. Those after `homes_` are empty unless they are needed.
  std::vector<int> uses_;
  std::vector<BufferId> homes_;      // The output buffer that can hold it exactly, if any.
  std::vector<std::int64_t> costs_;  // The operations that computing it again takes.
  std::vector<std::vector<ValueId>> users_;
  std::vector<ValueId> last_users_;  // Past every value, for an output.
  std::vector<ValueId> reached_by_;  // The last update whose old values it was found to read.
};

}  // namespace warpsmith::ops
