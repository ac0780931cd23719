// Turns a fusion's writes into loops. It makes sure that no loop overwrites an input that is still to be read, or
// before every id has been checked.
#include "ops/plan/plan.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/id_table.h"
#include "numeric/types.h"
#include "ops/plan/fusion.h"
#include "ops/plan/groups.h"
#include "ops/plan/loop_writer.h"
#include "ops/plan/lower.h"
#include "ops/plan/order.h"

namespace warpsmith::ops {
namespace {

// The buffers that a step stores to, and also reads in any way but element by element, just ahead of the store.
std::vector<BufferId> stored_too_early(const Step& step) {
  const Loop& loop = step.loop;
  IdTable stores;  // By buffer.
  for (int index = 0; index < std::ssize(loop.stores); ++index) stores.add(loop.stores[index].access.buffer, index);
  std::vector<BufferId> buffers;
  const auto note_read = [&](const Access& read, bool is_of_each_element) {
    const auto is_too_early = [&](int index) {
      const Access& stored = loop.stores[index].access;
      return stored.buffer == read.buffer && (!is_of_each_element || read != stored);
    };
    if (stores.find(read.buffer, is_too_early) != IdTable::kNone) buffers.push_back(step.buffers[read.buffer]);
  };
  if (const auto* product = std::get_if<Matmul>(&loop.product)) {
    note_read(product->a, false);
    note_read(product->b, false);
  } else if (const auto* convolution = std::get_if<Convolution>(&loop.product)) {
    note_read(convolution->image, false);
    note_read(convolution->weight, false);
  }
  for (const Node& node : loop.nodes) {
    if (node.kind == NodeKind::kLookup) note_read(loop.lookups[node.item].table, false);
    if (node.kind == NodeKind::kLoad) note_read(loop.accesses[node.item], !node.per_row);
  }
  return buffers;
}

// Why an attempt's steps are of no use. The next attempt fuses less.
struct Conflicts {
  std::vector<ValueId> to_unfuse;   // See FusionChoices::is_unfused.
  std::vector<BufferId> clobbered;  // Inputs that were overwritten while they were still to be read.
  std::vector<BufferId> unchecked;  // Inputs that were written before the last check of ids,
  Stage last_check = 0;             // whose stage this is.
  bool repeats_too_much = false;

  bool any() const { return !to_unfuse.empty() || !clobbered.empty() || !unchecked.empty() || repeats_too_much; }
};

class StepWriter {
 public:
  StepWriter(Plan& plan, Fusion fusion, const PlanOptions& options, std::int64_t most_work)
      : plan_{plan},
        graph_{plan.graph},
        fusion_{std::move(fusion)},
        phases_{phases_of(graph_)},
        options_{options},
        work_left_{most_work},
        loop_writer_{plan, fusion_, options.math},
        is_written_(plan.buffers.size()) {}

  // Adds the steps, unless together they would load or compute more values than `most_work`.
  Conflicts run() && {
    std::ranges::stable_sort(fusion_.writes, {}, &Write::stage);
    std::ranges::stable_sort(fusion_.id_checks, {}, &IdCheck::stage);
    std::ranges::stable_sort(fusion_.calls, {}, &PlacedCall::stage);
    auto write = fusion_.writes.begin();
    auto call = fusion_.calls.begin();
    for (Stage stage = 0; write != fusion_.writes.end() || call != fusion_.calls.end(); ++stage) {
      add_id_checks(stage);
      for (; call != fusion_.calls.end() && call->stage == stage; ++call) add_call_step(*call);
      const auto last =
          std::find_if(write, fusion_.writes.end(), [&](const Write& each) { return each.stage > stage; });
      if (last != write) add_writes({std::exchange(write, last), last});
      if (work_left_ < 0) return {.repeats_too_much = true};
    }
    if (plan_.steps.size() > 2 && phases_.back() > 1) restore_program_order(plan_);
    for (const Fusion::Copy& copy : fusion_.final_copies) {
      if (is_empty(copy.source.shape)) continue;
      StepBuilder builder{plan_, copy.source.shape, {}, options_.math};
      builder.store(builder.load(copy.source, loop_type(plan_.buffers[copy.source.buffer].dtype)), copy.destination,
                    true);
      builder.guard();
      add_step(std::move(builder).finish());
    }
    if (!fusion_.id_checks.empty()) conflicts_.last_check = fusion_.id_checks.back().stage;
    return std::move(conflicts_);
  }

 private:
  bool is_input(const View& view) const { return plan_.buffers[view.buffer].role == Buffer::Role::kInput; }

  void note_if_unchecked(const View& written_input) {
    if (checks_done_ < fusion_.id_checks.size()) conflicts_.unchecked.push_back(written_input.buffer);
  }

  // They are all of one stage.
  void add_writes(std::span<const Write> writes) {
    for (Group& group : group_writes(graph_, writes, fusion_.regions, phases_, options_)) {
      if (work_left_ >= 0) add_group(group);
    }
  }

  void add_group(Group& group) {
    LoopWriter::Result written = loop_writer_.write(group, group.writes[0].stage);
    const auto is_anchored = [](const Write& write) { return static_cast<bool>(write.anchor); };
    const auto is_anchor = [&](ValueId id) { return fusion_.placements[id].anchor.value == id; };
    if (!written.builder) return conflicts_.to_unfuse.push_back(written.obstacle);
    if (std::ranges::any_of(group.writes, is_anchored) &&
        std::ranges::none_of(loop_writer_.computed_values(), is_anchor)) {
      // The anchor has since been put in memory for another user, and no longer dictates the extents.
      for (Write& write : group.writes) write.anchor = {};
      return add_writes(group.writes);
    }

    const auto writes_input = [&](const Write& write) { return is_input(write.destination); };
    if (std::ranges::any_of(group.writes, writes_input)) written.builder->guard();
    const std::vector<BufferId> initial_reads = written.builder->initial_reads();
    Step step = std::move(*written.builder).finish();
    if (mixes_too_much(step.loop)) {
      const auto pointwise = std::stable_partition(group.writes.begin(), group.writes.end(), is_anchored);
      if (pointwise != group.writes.end()) {
        add_writes({group.writes.begin(), pointwise});
        return add_writes({pointwise, group.writes.end()});
      }
      std::ranges::copy_if(loop_writer_.computed_values(), std::back_inserter(conflicts_.to_unfuse), [&](ValueId id) {
        return graph_[id].is<kind::Concat>() || (graph_[id].is<kind::Gather>() && !group.product.exists());
      });
    }
    work_left_ -= loop_writer_.work();
    for (const Write& write : group.writes) {
      if (writes_input(write)) note_if_unchecked(write.destination);
    }
    const auto is_read = [&](const Write& write) {
      return std::ranges::any_of(step.loop.accesses, [&](const Access& access) {
        return access.buffer >= 0 && step.buffers[access.buffer] == write.destination.buffer;
      });
    };
    const bool can_be_cut = step.loop.lookups.empty() && std::ranges::none_of(group.writes, is_anchored) &&
                            std::ranges::none_of(group.writes, is_read);
    name_values(step, group);
    std::vector<Step> steps = can_be_cut ? peel_borders(group, step.loop.guard >= 0) : std::vector<Step>{};
    if (steps.empty()) steps.push_back(std::move(step));
    for (Step& each : steps) add_step(std::move(each), initial_reads, group.writes);
  }

  void name_values(Step& step, const Group& group) const {
    step.values = loop_writer_.computed_values();
    for (const Write& write : group.writes) step.values.push_back(write.value);
  }

  // Loops to run in place of the one that was last written, or none.
  std::vector<Step> peel_borders(const Group& group, bool is_guarded) {
    std::vector<Step> steps;
    for (const Box& box : boxes_between(loop_writer_.seams(), group.domain, options_.limits)) {
      LoopWriter::Result written = loop_writer_.write(group, group.writes[0].stage, &box);
      if (!written.builder) return {};
      if (is_guarded) written.builder->guard();
      name_values(steps.emplace_back(std::move(*written.builder).finish()), group);
    }
    return steps;
  }

  void add_call_step(const PlacedCall& call) {
    if (std::ranges::all_of(call.results, [](const auto& result) { return !result || is_empty(result->shape); }))
      return;
    const Value& value = graph_[call.value];
    const auto& how = value.as<kind::Call>();
    if (value.is_update() && is_empty(call.operands[1].shape)) return;
    StepBuilder builder{plan_, lengths_along(value.shape, ~how.core), {}, options_.math};
    builder.call(how, call.operands, call.results);
    const bool writes_input = value.is_update() && is_input(call.operands[0]);
    if (writes_input) note_if_unchecked(call.operands[0]);
    // An algorithm trusts its operands, such as a scatter's targets, and a guarded step may have left them unwritten.
    if (writes_input || has_guarded_step_) builder.guard();
    const std::vector<BufferId> initial_reads = builder.initial_reads();
    Step step = std::move(builder).finish();
    step.values = {call.value};
    add_step(std::move(step), initial_reads);
  }

  // No check is left over, since the gather itself is part of some write at this stage or a later one.
  void add_id_checks(Stage stage) {
    for (; checks_done_ < fusion_.id_checks.size() && fusion_.id_checks[checks_done_].stage <= stage; ++checks_done_) {
      const IdCheck& check = fusion_.id_checks[checks_done_];
      const Value& gather = graph_[check.gather];
      const ValueId ids = gather.operands[1];
      StepBuilder builder{plan_, check.destination.shape, {}, options_.math};
      const std::array operands{builder.load(*fusion_.placements[ids].view_at(check.stage), graph_[ids].type),
                                builder.load(View::whole(View::kNoBuffer, graph_[ids].shape), DType::kI64)};
      const auto& how = gather.as<kind::Gather>();
      const View rows = View::whole(View::kNoBuffer, {graph_.gathers[how.site].rows});
      const DType stored = plan_.buffers[check.destination.buffer].dtype;
      const bool is_read = stored != DType::kBool;
      const auto check_into = [&](BufferId status, int slot) {
        return builder.lookup({.site = slot, .from_end = how.from_end}, rows, {}, operands,
                              is_read ? stored : DType::kI32, status);
      };
      const std::array both{check_into(plan_.status_buffer, how.site), check_into(plan_.guard_buffer, 0), -1};
      builder.store(
          builder.node(
              {.kind = NodeKind::kApply, .type = stored, .op = is_read ? Op::kMinimum : Op::kEqual, .operands = both}),
          check.destination, false);
      const std::vector<BufferId> initial_reads = builder.initial_reads();
      add_step(std::move(builder).finish(), initial_reads);
    }
  }

  void add_step(Step step, std::span<const BufferId> initial_reads = {}, std::span<const Write> writes = {}) {
    for (const BufferId buffer : initial_reads) {
      if (is_written_[buffer]) conflicts_.clobbered.push_back(buffer);
    }
    for (std::size_t index = 0; index < step.buffers.size(); ++index) {
      if (step.loop.buffers[index].written) is_written_[step.buffers[index]] = true;
    }
    for (const BufferId buffer : stored_too_early(step)) {
      const auto updates_it = [&](const Write& write) {
        return write.update.exists() && write.destination.buffer == buffer;
      };
      const auto update = std::ranges::find_if(writes, updates_it);
      update != writes.end() ? conflicts_.to_unfuse.push_back(update->update) : conflicts_.clobbered.push_back(buffer);
    }
    has_guarded_step_ |= step.loop.guard >= 0;
    plan_.steps.push_back(std::move(step));
  }

  Plan& plan_;
  const Graph& graph_;
  Fusion fusion_;
  std::vector<int> phases_;
  const PlanOptions& options_;
  std::int64_t work_left_;
  LoopWriter loop_writer_;
  std::vector<bool> is_written_;
  Conflicts conflicts_;
  std::size_t checks_done_ = 0;
  bool has_guarded_step_ = false;
};

// Changes the choices so that these conflicts do not come again. One of them at least must change.
void avoid(Conflicts conflicts, const Graph& graph, FusionChoices& choices) {
  bool has_changed = conflicts.repeats_too_much;
  choices.stores_shared_work |= conflicts.repeats_too_much;
  for (const ValueId id : conflicts.to_unfuse) {
    has_changed |= !choices.is_unfused[id];
    choices.is_unfused[id] = true;
  }
  if (has_changed) return;  // The stages will be others, and with them what is overwritten when.

  // Writes first wait for the checks. If a check then waits for one of them, they are made elsewhere instead.
  if (choices.first_stage_to_write_inputs == 0 && !conflicts.unchecked.empty()) {
    choices.first_stage_to_write_inputs = conflicts.last_check;
    has_changed = true;
  } else {
    conflicts.clobbered.insert(conflicts.clobbered.end(), conflicts.unchecked.begin(), conflicts.unchecked.end());
  }
  std::ranges::sort(conflicts.clobbered);
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    if (!std::ranges::binary_search(conflicts.clobbered, BufferId{choices.options.in_place[output]})) continue;
    has_changed |= !choices.options.is_copied[output];
    choices.options.is_copied[output] = true;
  }
  WS_CHECK(has_changed);
}

}  // namespace

Plan make_plan(Graph graph, const PlanOptions& options) {
  graph = lower(std::move(graph), options.limits);
  FusionChoices choices{.options = options, .is_unfused = std::vector<bool>(graph.values.size())};
  choices.options.in_place.resize(graph.outputs.size(), -1);
  choices.options.strides.resize(graph.outputs.size());
  choices.options.is_copied.resize(graph.outputs.size());
  for (int attempt = 0;; ++attempt) {
    // Computing a value again beats a trip through memory, but many loops that each repeat a long chain are quadratic.
    const std::int64_t most_work =
        choices.stores_shared_work ? std::numeric_limits<std::int64_t>::max() : 8 * std::ssize(graph.values) + 1024;
    // A loop shows one obstacle at a time, so a chain of them would take an attempt for each.
    constexpr int kPatience = 8;
    for (std::size_t id = 0; attempt == kPatience && id < graph.values.size(); ++id) {
      if (graph.values[id].is<kind::Reshape>()) choices.is_unfused[id] = true;
    }
    Plan plan{.graph = std::move(graph)};
    Conflicts conflicts = StepWriter{plan, fuse(plan, choices), options, most_work}.run();
    if (!conflicts.any()) return plan;
    graph = std::move(plan.graph);
    avoid(std::move(conflicts), graph, choices);
  }
}

std::vector<Lifetime> lifetimes_of(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    for (const BufferId buffer : plan.steps[step].buffers) {
      if (lifetimes[buffer].first < 0) lifetimes[buffer].first = step;
      lifetimes[buffer].last = step;
    }
  }
  return lifetimes;
}

}  // namespace warpsmith::ops
