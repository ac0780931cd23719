#include "cpu/schedule.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "cpu/sweeps.h"
#include "numeric/reductions.h"

namespace warpsmith::cpu {
namespace {

using ops::NodeKind;

// Turns nodes and stores into steps whose inputs are all of the step's own level, or uniform.
class Lowering {
 public:
  Lowering(const ops::Loop& loop, const Routines& routines, Schedule& schedule)
      : loop_(loop), routines_(routines), schedule_(schedule), is_read_(loop.buffers.size()) {}

  // Returns the first pass that could use each step.
  std::vector<int> lower() && {
    for (const ops::Node& node : loop_.nodes) {
      const int stored = add(step_for(node));
      stored_.push_back(stored);
      values_.push_back(widened(stored));
    }
    for (const ops::Store& store : loop_.stores) add(store.access.buffer >= 0 ? step_for(store) : yield_step(store));
    return std::move(ready_);
  }

 private:
  int add(BlockStep step, int earliest_pass = 0) {
    for (const int input : step.inputs) {
      if (input >= 0) earliest_pass = std::max(earliest_pass, ready_[input]);
    }
    for (int& input : step.inputs) {
      if (input >= 0 && ready_[input] < earliest_pass && is_cheaper_to_repeat(input))
        input = repeated(input, earliest_pass);
    }
    schedule_.steps.push_back(step);
    ready_.push_back(earliest_pass + (is_reduction(step) ? 1 : 0));
    return static_cast<int>(schedule_.steps.size()) - 1;
  }

  // A sweep makes such a value from one load and an instruction or two, which beats keeping another array in cache.
  bool is_cheaper_to_repeat(int id) const {
    const BlockStep& step = schedule_.steps[id];
    if (!schedule_.mode.whole_rows || step.level != Level::kElement) return false;
    if (step.action == Action::kWiden) return true;
    if (step.action != Action::kMap) return false;
    if (step.op != Op::kAdd && step.op != Op::kSubtract && step.op != Op::kMultiply) return false;
    const BlockStep& first = schedule_.steps[step.inputs[0]];
    const BlockStep& second = schedule_.steps[step.inputs[1]];
    return (reads_memory(first) || first.action == Action::kWiden) &&
           (second.action == Action::kSpread || second.level == Level::kUniform);
  }

  int repeated(int id, int pass) {
    const auto [known, is_new] = repeats_.try_emplace({id, pass});
    if (is_new) known->second = add(schedule_.steps[id], pass);
    return known->second;
  }

  int add_access(const ops::Access& access, Span span) {
    schedule_.accesses.push_back({access, span, access.buffer >= 0 && is_read_[access.buffer]});
    return static_cast<int>(schedule_.accesses.size()) - 1;
  }

  const ops::LoopBuffer& buffer_of(const BlockStep& step) const {
    return loop_.buffers[schedule_.accesses[step.access].access.buffer];
  }

  static bool reads_memory(const BlockStep& step) {
    return step.action == Action::kLoad || step.action == Action::kLookup;
  }

  int widened(int id) {
    const BlockStep& step = schedule_.steps[id];
    const Map widen = reads_memory(step) ? routines_.widen(buffer_of(step).dtype) : nullptr;
    if (widen == nullptr) return id;
    return add(
        {.action = Action::kWiden, .level = step.level, .inputs = {id, -1, -1}, .type = step.type, .map = widen});
  }

  // Maps take a repeated group as it is. Other steps need a whole array.
  int at_level(int id, Level level, bool whole) {
    const Level from = result_level(schedule_.steps[id]);
    if (from == level || (from == Level::kUniform && !whole)) return id;
    const auto [known, is_new] = spreads_.try_emplace({id, level, whole});
    if (is_new) {
      const int size = schedule_.steps[id].size;
      known->second = add({Action::kSpread, level, size, {id, -1, -1}});
      schedule_.steps.back().in_slot = whole;
    }
    return known->second;
  }

  Level highest_operand(const ops::Node& node) const {
    Level level = Level::kUniform;
    for (const int operand : node.operands) {
      if (operand >= 0) level = std::max(level, result_level(schedule_.steps[values_[operand]]));
    }
    return level;
  }

  BlockStep step_for(const ops::Node& node) {
    const Level level = node.per_row ? Level::kRow : Level::kElement;
    const int size = value_size(node.type);
    switch (node.kind) {
      case NodeKind::kConstant:
        return {.action = Action::kConstant,
                .level = Level::kUniform,
                .size = size,
                .bits = register_bits(node.type, node.bits)};
      case NodeKind::kNumber:
        return {.action = Action::kNumber, .level = Level::kUniform, .size = size, .item = node.item};
      case NodeKind::kLoad:
        return memory_step(Action::kLoad, level, loop_.accesses[node.item]);
      case NodeKind::kLookup:
        return with_ids(node, memory_step(Action::kLookup, level, loop_.lookups[node.item].table));
      case NodeKind::kCheckId:
        return with_ids(node, {.action = Action::kCheckId, .level = level, .size = size});
      case NodeKind::kIndex:
        return {.action = Action::kIndex,
                .level = level,
                .size = size,
                .access = add_access(loop_.accesses[node.item], node.per_row ? Span::kRow : Span::kElement)};
      case NodeKind::kApply:
        return map_step(node);
      case NodeKind::kReduce:
        return numeric::parts_of(node.reduction) == 1 ? reduction_step(node) : tuple_step(node);
      case NodeKind::kPart:
        return {
            .action = Action::kPart, .level = Level::kRow, .size = size, .inputs = {values_[node.operands[0]], -1, -1}};
      case NodeKind::kProduct:
        return {.action = Action::kProduct, .size = size};
    }
    WS_UNREACHABLE();
  }

  bool is_plain_row(const BlockStep& step) const {
    if (step.action != Action::kLoad) return false;
    const ops::Access& access = schedule_.accesses[step.access].access;
    return access.is_affine() && access.strides.back().is(1);
  }

  // For rows that are only loaded, a sweep is the quicker way to an extreme, but not to an ordered sum.
  BlockStep reduction_step(const ops::Node& node) {
    BlockStep step{.action = Action::kReduce,
                   .size = value_size(node.type),
                   .reduction = node.reduction,
                   .type = node.type,
                   .reducer = routines_.reduction(node.reduction, node.type)};
    const int operand = values_[node.operands[0]];
    if (is_plain_row(schedule_.steps[operand]) &&
        (!schedule_.mode.whole_rows || numeric::is_ordered(node.reduction, node.type))) {
      step.access = schedule_.steps[operand].access;
    } else {
      step.inputs[0] = at_level(operand, Level::kElement, true);
    }
    return step;
  }

  BlockStep tuple_step(const ops::Node& node) {
    BlockStep step{.action = counted_argmax_index(loop_, node) != nullptr ? Action::kArgmax : Action::kTuple,
                   .size = value_size(node.type),
                   .reduction = node.reduction,
                   .type = node.type,
                   .item = static_cast<int>(schedule_.tuples.size())};
    schedule_.tuples.emplace_back(node.reduction, Tuple<DType>{node.type, loop_.nodes[node.operands[1]].type},
                                  routines_);
    const BlockStep& stored = schedule_.steps[stored_[node.operands[0]]];
    const bool stays_narrow = step.action == Action::kArgmax && schedule_.mode.whole_rows &&
                              stored.action == Action::kLoad && is_narrow_integer(stored.type);
    if (stays_narrow) step.type = stored.type;
    step.inputs[0] = at_level((stays_narrow ? stored_ : values_)[node.operands[0]], Level::kElement, true);
    if (step.action == Action::kArgmax) step.access = schedule_.steps[values_[node.operands[1]]].access;
    if (step.action == Action::kTuple) step.inputs[1] = at_level(values_[node.operands[1]], Level::kElement, true);
    return step;
  }

  BlockStep memory_step(Action action, Level level, const ops::Access& access) {
    if (action != Action::kStore) is_read_[access.buffer] = true;
    return {.action = action,
            .level = level,
            .size = size_of(loop_.buffers[access.buffer].dtype),
            .type = loop_.buffers[access.buffer].dtype,
            .access = add_access(access, level == Level::kRow ? Span::kRow : Span::kElement)};
  }

  // The ids stay one to a row where they can, even when the lookup has a value for each element.
  BlockStep with_ids(const ops::Node& node, BlockStep step) {
    step.inputs[0] = at_level(values_[node.operands[0]], std::max(Level::kRow, highest_operand(node)), true);
    schedule_.steps[step.inputs[0]].is_of_ids = true;
    step.positions = schedule_.steps[values_[node.operands[1]]].access;
    step.item = node.item;
    return step;
  }

  BlockStep map_step(const ops::Node& node) {
    const int count = arity(node.op);
    BlockStep step{.level = highest_operand(node), .size = value_size(node.type)};
    for (int i = 0; i < count; ++i) step.inputs[i] = at_level(values_[node.operands[i]], step.level, false);
    step.op = node.op;
    step.type = loop_.nodes[node.operands[count - 1]].type;
    step.map = routines_.operation(step.op, step.type);
    return step;
  }

  BlockStep step_for(const ops::Store& store) {
    BlockStep step = memory_step(Action::kStore, store.per_row ? Level::kRow : Level::kElement, store.access);
    if (loop_.tiled) schedule_.accesses[step.access].span = Span::kSumTile;
    const DType type = buffer_of(step).dtype;
    if (!store.keeps_bits) step.map = routines_.narrow(type);
    step.inputs[0] = at_level((store.keeps_bits ? stored_ : values_)[store.node], step.level, true);

    // An earlier store, as in a swap, could overwrite a view.
    BlockStep& source = schedule_.steps[step.inputs[0]];
    if (reads_memory(source) && buffer_of(source).written) source.in_slot = true;
    return step;
  }

  BlockStep yield_step(const ops::Store& store) {
    const int source = (store.keeps_bits ? stored_ : values_)[store.node];
    const BlockStep value = schedule_.steps[source];
    BlockStep step{.action = Action::kYield, .size = value.size};
    step.has_spare = store.keeps_bits && value.action == Action::kLoad && !schedule_.is_masked(value) &&
                     schedule_.accesses[value.access].access.strides.back().is(1);
    if (step.has_spare) {
      step.access = value.access;
    } else {
      step.inputs[0] = at_level(source, Level::kElement, true);
    }
    return step;
  }

  const ops::Loop& loop_;
  const Routines& routines_;
  Schedule& schedule_;
  std::vector<bool> is_read_;
  std::vector<int> stored_;  // Each node's step before it is widened,
  std::vector<int> values_;  // and after.
  std::vector<int> ready_;   // By step: the first pass that could use it.
  std::map<std::tuple<int, Level, bool>, int> spreads_;
  std::map<std::pair<int, int>, int> repeats_;
};

constexpr int kNoPass = std::numeric_limits<int>::max();

// A reduction runs as soon as it can and a store at the end. Any other step waits until its first use, so that as
// little as possible is kept. A step with no use gets kNoPass.
std::vector<int> choose_passes(const std::vector<BlockStep>& steps, const std::vector<int>& ready) {
  int last = 0;
  for (std::size_t id = 0; id < steps.size(); ++id) {
    if (steps[id].action == Action::kStore) last = std::max(last, ready[id]);
  }

  std::vector<int> passes(steps.size(), kNoPass);
  for (std::size_t id = steps.size(); id-- > 0;) {
    if (steps[id].action == Action::kStore || steps[id].action == Action::kYield) passes[id] = last;
    if (is_reduction(steps[id]) && passes[id] != kNoPass) passes[id] = ready[id] - 1;
    if (steps[id].positions >= 0) passes[id] = std::min(passes[id], last);  // It may have a bad id to report.
    for (const int input : steps[id].inputs) {
      if (input >= 0) passes[input] = std::min(passes[input], passes[id]);
    }
  }
  return passes;
}

void add_once(std::vector<int>& list, int id) {
  if (std::find(list.begin(), list.end(), id) == list.end()) list.push_back(id);
}

void fill_passes(Schedule& schedule, const std::vector<int>& pass_of) {
  schedule.passes.resize(1);
  for (int id = 0; id < static_cast<int>(pass_of.size()); ++id) {
    if (pass_of[id] == kNoPass) continue;
    if (pass_of[id] >= static_cast<int>(schedule.passes.size())) schedule.passes.resize(pass_of[id] + 1);
    const BlockStep& step = schedule.steps[id];
    Pass& pass = schedule.passes[pass_of[id]];
    if (step.action == Action::kYield) {
      schedule.yields.push_back(id);
      if (!step.has_spare) add_once(pass.kept, step.inputs[0]);
      continue;
    }
    if (step.level == Level::kUniform) schedule.uniform_steps.push_back(id);
    if (step.level == Level::kRow) (step.action == Action::kStore ? schedule.row_stores : pass.row_steps).push_back(id);
    if (step.level == Level::kElement) pass.element_steps.push_back(id);
    if (is_reduction(step)) pass.reductions.push_back(id);

    for (const int input : step.inputs) {
      if (input < 0 || result_level(schedule.steps[input]) != Level::kElement || pass_of[input] == pass_of[id])
        continue;
      add_once(pass.recalled, input);
      add_once(schedule.passes[pass_of[input]].kept, input);
    }
  }
}

void find_direct_stores(Schedule& schedule) {
  const auto is_copied = [&](const BlockStep& step) {
    if (step.action != Action::kLoad) return step.action == Action::kLookup;
    return step.level == Level::kElement && !schedule.is_masked(step);
  };
  const auto keeps_bits = [](const BlockStep& step) { return step.action == Action::kStore && step.map == nullptr; };
  if (!schedule.yields.empty() || std::ranges::none_of(schedule.steps, keeps_bits)) return;
  std::vector<int> users(schedule.steps.size());
  for (const Pass& pass : schedule.passes) {
    for (const int id : pass.element_steps) {
      for (const int input : schedule.steps[id].inputs) {
        if (input >= 0) ++users[input];
      }
    }
  }
  for (const int id : schedule.passes.back().element_steps) {
    const BlockStep& store = schedule.steps[id];
    if (!keeps_bits(store) || schedule.accesses[store.access].is_read) continue;
    BlockStep& source = schedule.steps[store.inputs[0]];
    if (is_copied(source) && users[store.inputs[0]] == 1 && !source.in_slot) source.direct_store = id;
  }
}

Slot new_slot(Schedule& schedule, Home home, int size) {
  std::int64_t& used = schedule.bytes_per_value[static_cast<int>(home)];
  used += size;
  return {home, used - size};
}

// Calls visit(step, is_written) for each step whose slot this one uses.
template <typename Visit>
void for_each_slot_used(const Schedule& schedule, int id, Visit visit) {
  const BlockStep& step = schedule.steps[id];
  if (step.action != Action::kSweep) {
    for (const int input : step.inputs) {
      if (input >= 0 && !schedule.steps[input].is_borrowed) visit(input, false);
    }
    return visit(id, true);
  }
  for (const Stream& stream : schedule.sweeps[step.item].streams) {
    const bool is_written = stream.kind == StreamKind::kOut || stream.kind == StreamKind::kStore;
    if ((is_written || stream.kind == StreamKind::kIn) && !schedule.steps[stream.step].is_borrowed)
      visit(stream.step, is_written);
  }
}

// A block's slot is used again, the most recently freed first, so that a pass stays in the nearest cache.
void assign_element_slots(Schedule& schedule, const Pass& pass, std::map<int, std::vector<Slot>>& free_by_size) {
  std::map<int, int> last_use;
  for (const int user : pass.element_steps) {
    for_each_slot_used(schedule, user, [&](int id, bool /*is_written*/) { last_use[id] = user; });
  }
  for (const int user : pass.element_steps) {
    for_each_slot_used(schedule, user, [&](int id, bool is_written) {
      BlockStep& step = schedule.steps[id];
      if (!is_written || step.slot.home != Home::kBlock) return;
      std::vector<Slot>& free = free_by_size[step.size];
      if (free.empty()) free.push_back(new_slot(schedule, Home::kBlock, step.size));
      step.slot = free.back();
      free.pop_back();
    });
    for_each_slot_used(schedule, user, [&](int id, bool /*is_written*/) {
      if (last_use[id] != user || schedule.steps[id].slot.home != Home::kBlock) return;
      free_by_size[schedule.steps[id].size].push_back(schedule.steps[id].slot);
      last_use[id] = -1;
    });
  }
}

void assign_slots(Schedule& schedule) {
  for (BlockStep& step : schedule.steps) {
    const Level level = result_level(step);
    if (level == Level::kUniform) step.slot = new_slot(schedule, Home::kUniform, step.size);
    if (level == Level::kRow) step.slot = new_slot(schedule, Home::kRow, step.size);
    if (step.has_spare) step.slot = new_slot(schedule, Home::kBlock, step.size);
    if (is_reduction(step)) step.partials[0] = new_slot(schedule, Home::kPartials, step.size);
    if (step.action == Action::kReduce && !reduces_in_place(step))
      step.folded = new_slot(schedule, Home::kFolded, step.size);
    if (is_tuple(step)) {
      const int size = schedule.tuples[step.item].size(1);
      step.second_part = new_slot(schedule, Home::kRow, size);
      step.partials[1] = new_slot(schedule, Home::kPartials, size);
    }
  }
  std::map<int, std::vector<Slot>> free_by_size;
  for (const Pass& pass : schedule.passes) {
    for (const int id : pass.kept) {
      BlockStep& step = schedule.steps[id];
      if (!step.is_borrowed) step.slot = new_slot(schedule, Home::kWholeRow, step.size);
    }
    assign_element_slots(schedule, pass, free_by_size);
  }
}

}  // namespace

const ops::Access* counted_argmax_index(const ops::Loop& loop, const ops::Node& node) {
  if (!numeric::located_by(node.reduction) || loop.nodes[node.operands[1]].kind != NodeKind::kIndex) return nullptr;
  const ops::Access& index = loop.accesses[loop.nodes[node.operands[1]].item];
  return index.is_affine() && index.strides.back().is(1) ? &index : nullptr;
}

Schedule::Schedule(const ops::Loop& loop, const Routines& routines, SweepMode how) : mode(how) {
  const std::vector<int> ready = Lowering(loop, routines, *this).lower();
  fill_passes(*this, choose_passes(steps, ready));
  cost = static_cast<double>(yields.empty() ? steps.size() : passes[0].element_steps.size());
  if (mode.streamed_alignment == 0) find_direct_stores(*this);
  if (mode.vector_bytes != 0) form_sweeps(*this);
  assign_slots(*this);
}

}  // namespace warpsmith::cpu
