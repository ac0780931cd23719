#include "kernels/emitter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

using ops::NodeKind;

// Loads are issued ahead of the arithmetic before them, to overlap in memory, until this many elements wait. One
// that a cache serves is worth fewer registers.
constexpr int kMaxElementsInFlight = 64;
constexpr int kMaxElementsBeforeCached = 16;
// A per_row value is made at once, and so is held until the batch that uses it is computed.
constexpr int kMaxRowValuesHeld = 64;

bool reads_memory(const ops::Node& node) { return node.kind == NodeKind::kLoad || node.kind == NodeKind::kLookup; }

// Exact divisions are cheaper for all of a thread's values at once, since those can share a slow path.
bool is_exact_division(const ops::Loop& loop, const ops::Node& node) {
  return node.kind == NodeKind::kApply && (node.op == Op::kDivide || node.op == Op::kRecip) && !is_relaxed(loop, node);
}

// Storing as bf16 rounds anyway.
int node_to_store(const ops::Loop& loop, const ops::Store& store) {
  const ops::Node& node = loop.nodes[store.node];
  const bool rounds = node.kind == NodeKind::kApply && node.op == Op::kRoundBF16 && node.type == DType::kF32;
  return rounds && loop.buffers[store.access.buffer].dtype == DType::kBF16 ? node.operands[0] : store.node;
}

}  // namespace

// Comparing again at each use costs less than spilling a predicate. The copy stops the builder from sharing the result.
Pred Strip::holds(int element) const {
  if (!left) return inside.empty() ? Pred{true} : inside[element / width];
  return distance(element) < certain ? Pred{true} : left->builder()->variable(*left).get() > distance(element);
}

std::vector<int> stored_nodes(const ops::Loop& loop) {
  std::vector<int> nodes;
  for (const ops::Store& store : loop.stores) {
    if (!store.per_row) nodes.push_back(node_to_store(loop, store));
  }
  return nodes;
}

Emitter::Emitter(Frame& frame, Strip strip)
    : frame_{&frame},
      arithmetic_{frame.builder(), frame.loop().math},
      strip_{std::move(strip)},
      states_(frame.loop().nodes.size()) {
  WS_CHECK(strip_.elements() <= kMaxStripElements);
  int cells = 0;
  for (int node = 0; node < std::ssize(states_); ++node) {
    states_[node].first_cell = cells;
    cells += count_of(node);
  }
  cells_.resize(cells + strip_.elements());
}

Emitter::Emitter(const Emitter& row, Strip strip) : Emitter{*row.frame_, std::move(strip)} {
  for (int node = 0; node < std::ssize(states_); ++node) {
    if (row.states_[node].progress != Progress::kDone || !node_at(node).per_row) continue;
    states_[node].progress = Progress::kDone;
    cells_[cell(node, 0)] = row.cells_[row.cell(node, 0)];
  }
}

Emitter Emitter::knowing_alignment(bool aligned) const {
  Emitter copy = *this;
  copy.strip_.aligned = aligned;
  copy.strip_.stores_early = copy.strip_.reads_late = true;
  return copy;
}

void Emitter::supply(int node, std::span<const AnyValue> values) {
  WS_CHECK(std::ssize(values) == count_of(node));
  for (int element = 0; element < count_of(node); ++element) cells_[cell(node, element)].word = values[element];
  states_[node].progress = Progress::kDone;
}

void Emitter::supply_loaded(int node, const RawElement& element) {
  cells_[cell(node, 0)] = element;
  states_[node].progress = Progress::kDone;
}

void Emitter::need(int node) {
  if (states_[node].progress == Progress::kUntouched) states_[node].progress = Progress::kNeeded;
}

void Emitter::compute(std::span<const int> roots, bool only_per_row) {
  for (const int root : roots) need(root);
  compute_needed(only_per_row);
}

void Emitter::compute_needed(bool only_per_row) {
  finish_batch();
  const int end = static_cast<int>(states_.size());
  for (int node = end; node-- > 0;) {
    if (states_[node].progress != Progress::kNeeded) continue;
    for (const int operand : node_at(node).operands) {
      if (operand >= 0) need(operand);
    }
    if (only_per_row && !node_at(node).per_row) states_[node].progress = Progress::kUntouched;
  }
  const auto is_waiting = [&](int node) { return node >= 0 && states_[node].progress == Progress::kNeeded; };
  for (int node = 0; node < end; ++node) {
    if (!is_waiting(node)) continue;
    const ops::Node& each = node_at(node);
    // A loop may list all its loads first. Those that are not worth registers yet wait for their first use.
    const bool can_wait = batch_.in_flight >= kMaxElementsInFlight || is_shared_by_rows(frame_->loop(), each);
    if (each.kind == NodeKind::kLoad && !each.per_row && can_wait) continue;
    if (each.per_row && each.kind != NodeKind::kConstant && ++batch_.row_values > kMaxRowValuesHeld) finish_batch();
    for (const int operand : each.operands) {
      if (is_waiting(operand)) start_reading(operand);
    }
    if (reads_memory(each)) {
      start_reading(node);
    } else if (is_exact_division(frame_->loop(), each)) {
      if (!each.per_row) finish_batch();
      divide(node);
    } else {
      admit(node);
    }
  }
  for (int node = 0; node < end; ++node) {
    if (is_waiting(node)) start_reading(node);
  }
}

// Such a load joins the batch. It may then come after a store, so its buffer must not be one that is written.
bool Emitter::is_read_late(const ops::Node& node) const {
  const ops::Loop& loop = frame_->loop();
  return strip_.reads_late && node.kind == NodeKind::kLoad && !node.per_row &&
         (is_shared_by_rows(loop, node) || batch_.in_flight >= strip_.elements()) &&
         !loop.buffers[source_of(loop, node).buffer].written;
}

void Emitter::start_reading(int node) {
  const ops::Node& each = node_at(node);
  if (is_read_late(each)) return admit(node);
  const bool needs_batch = std::any_of(each.operands.begin(), each.operands.end(),
                                       [&](int operand) { return operand >= 0 && !node_at(operand).per_row; });
  const int limit = is_shared_by_rows(frame_->loop(), each) ? kMaxElementsBeforeCached : kMaxElementsInFlight;
  if (needs_batch || (!each.per_row && batch_.in_flight >= limit)) finish_batch();
  each.kind == NodeKind::kLoad ? load(node, 0, count_of(node)) : look_up(node);
  batch_.in_flight += count_of(node);
  states_[node].progress = Progress::kDone;
}

void Emitter::admit(int node) {
  if (node_at(node).per_row) return supply(node, std::array{compute_element(node, 0)});
  states_[node].progress = Progress::kInBatch;
  batch_.begin = std::min(batch_.begin, node);
  batch_.end = std::max(batch_.end, node + 1);
}

void Emitter::compute_in_batch(int element) {
  if ((batch_.computed >> element & 1) != 0) return;
  batch_.computed |= 1U << element;
  const int run = element / grain();
  const bool begins_run = (batch_.begun >> run & 1) == 0;
  batch_.begun |= 1U << run;
  for (int node = batch_.begin; node < batch_.end; ++node) {
    const NodeState& state = states_[node];
    if (state.progress != Progress::kInBatch) continue;
    if (node_at(node).kind != NodeKind::kLoad) {
      cells_[state.first_cell + element].word = compute_element(node, element);
    } else if (begins_run) {
      load(node, run * grain(), grain());
    }
  }
}

void Emitter::finish_batch() {
  for (int element = 0; element < strip_.elements(); ++element) compute_in_batch(element);
  for (int node = batch_.begin; node < batch_.end; ++node) {
    if (states_[node].progress == Progress::kInBatch) states_[node].progress = Progress::kDone;
  }
  batch_ = {};
}

void Emitter::settle(std::span<const int> nodes) {
  if (nodes.empty()) return;
  Batch rest = batch_;
  rest.begin = std::max(rest.begin, nodes.back() + 1);
  batch_.end = std::min(batch_.end, nodes.back() + 1);
  for (int element = 0; element < strip_.elements(); ++element) {
    for (const int node : nodes) value(node, element);
  }
  finish_batch();
  batch_ = rest;
}

AnyValue Emitter::value(int node, int element) {
  if (states_[node].progress == Progress::kInBatch) compute_in_batch(element);
  const RawElement& held = cells_[cell(node, element)];
  return reads_memory(node_at(node)) ? widen(frame_->dtype(source_of(frame_->loop(), node_at(node)).buffer), held)
                                     : held.word;
}

std::array<AnyValue, 2> Emitter::factors(int node, int element) {
  const ops::Node& each = node_at(node);
  const AnyValue first = value(each.operands[0], element);
  if (each.op == Op::kSquare) return {first, first};
  const AnyValue second = value(each.operands[1], element);
  return {first, each.op == Op::kDivide ? arithmetic_.apply(Op::kRecip, each.type, {}, {second}) : second};
}

// The product itself is left unused, which costs nothing.
AnyValue Emitter::contract(int node, int element) {
  const ops::Node& each = node_at(node);
  const int side = frame_->facts(node).contracted;
  const auto with_sign = [&](const AnyValue& term, int which) {
    return each.op == Op::kSubtract && which == 1 ? -F32{term} : F32{term};
  };
  const auto [a, b] = factors(each.operands[side], element);
  const F32 factor = with_sign(a, side);
  return fma(factor, F32{b}, with_sign(value(each.operands[1 - side], element), 1 - side));
}

AnyValue Emitter::compute_element(int node, int element) {
  const ops::Loop& loop = frame_->loop();
  const ops::Node& each = node_at(node);
  switch (each.kind) {
    case NodeKind::kConstant:
      return frame_->builder().constant(value_type(each.type), each.bits);
    case NodeKind::kNumber:
      return frame_->number(each.item);
    case NodeKind::kIndex: {
      const ops::Access& access = loop.accesses[each.item];
      const Index first = jumped(access, first_element(access, each.per_row), element, 1);
      const Index number = frame_->index(access.strides.back()) * frame_->index(strip_.distance(element)) + first;
      return untyped::convert(value_type(each.type), number.as_signed());
    }
    case NodeKind::kApply: {
      if (frame_->facts(node).contracted >= 0) return contract(node, element);
      std::array<AnyValue, 3> operands;
      for (int i = 0; i < arity(each.op); ++i) operands[i] = value(each.operands[i], element);
      const DType type = node_at(each.operands[arity(each.op) - 1]).type;
      return arithmetic_.apply(each.op, type, frame_->facts(each.operands[0]), operands);
    }
    case NodeKind::kCheckId: {
      const Type type = value_type(each.type);
      const Pred valid = check_id(node, element);
      return untyped::select(valid, untyped::convert(type, row_of_id(node, element)),
                             frame_->builder().constant(type, 0));
    }
    case NodeKind::kLoad:
    case NodeKind::kLookup:
    case NodeKind::kReduce:
    case NodeKind::kPart:
    case NodeKind::kProduct:
      break;
  }
  WS_UNREACHABLE();
}

void Emitter::divide(int node) {
  const ops::Node& each = node_at(node);
  const bool reciprocal = each.op == Op::kRecip;
  std::vector<Division> divisions;
  divisions.reserve(count_of(node));
  const int masked = frame_->facts(node).masked_load;
  for (int element = 0; element < count_of(node); ++element) {
    // Whatever a masked load left in its register must not send the warp down the slow path.
    const Pred matters = masked < 0 ? wanted(node, element) : unmasked(wanted(node, element), node_at(masked), element);
    divisions.push_back({reciprocal ? arithmetic_.literal(value_type(each.type), 1) : value(each.operands[0], element),
                         value(each.operands[reciprocal ? 0 : 1], element), matters});
  }
  const int divisor = each.operands[reciprocal ? 0 : 1];
  const bool normalises = !reciprocal && frame_->facts(each.operands[0]).least >= 0 &&
                          is_reduction_of(frame_->loop(), divisor, Reduction::kSum, each.operands[0]);
  supply(node, ieee::divide(frame_->builder(), divisions, {frame_->facts(divisor).least, normalises}));
}

// Reads `count` of the node's elements, from `first` on. read(element, run) loads a run of them. Whichever way they
// come, they end in the same words.
template <typename Read>
void Emitter::read_runs(int node, int first, int count, int length, Read read) {
  const std::span<RawElement> elements = std::span{cells_}.subspan(cell(node, first), count);
  const auto read_by = [&](std::size_t together, std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; i += together)
      read(first + static_cast<int>(i), elements.subspan(i, together));
  };
  if (length == 1 || strip_.aligned.is(1)) return read_by(length, 0, elements.size());

  Builder& b = frame_->builder();
  const DType dtype = frame_->dtype(source_of(frame_->loop(), node_at(node)).buffer);
  const std::size_t parts = std::min(elements_per_word(dtype), length);
  std::vector<Variable> words(elements.size() / parts);
  for (Variable& word : words) word = b.unset_variable<AnyValue>(word_type(dtype));
  const auto fill_by = [&](std::size_t together) {
    for (std::size_t i = 0; i < elements.size(); i += parts) {
      if (i % together == 0) read_by(together, i, i + std::max(parts, together));
      words[i / parts].set(join_in_word(dtype, elements.subspan(i, parts)));
    }
  };
  b.if_else(
      !strip_.aligned, [&] { fill_by(1); }, [&] { fill_by(length); });
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = {i % parts == 0 ? words[i / parts].get() : elements[i - 1].word, static_cast<int>(i % parts)};
  }
}

void Emitter::load(int node, int first_wanted, int count) {
  const ops::Node& each = node_at(node);
  const ops::Access& access = frame_->loop().accesses[each.item];
  const Index first = first_element(access, each.per_row);
  const int length = each.per_row ? 1 : run_length(access, {});
  read_runs(node, first_wanted, count, length, [&](int element, std::span<RawElement> run) {
    const Pred guard = unmasked(wanted(node, element), each, element);
    const Address from = address_of(access, first, element, static_cast<int>(run.size()));
    load_run(frame_->builder(), from, frame_->dtype(access.buffer), run, guard);
  });
}

void Emitter::look_up(int node) {
  const ops::Node& each = node_at(node);
  const ops::Lookup& lookup = frame_->loop().lookups[each.item];
  const bool one_id = node_at(each.operands[0]).per_row;
  const Index first = first_element(lookup.table, each.per_row);
  const Index row_stride = frame_->index(lookup.row_stride);
  const int length = one_id && !each.per_row ? run_length(lookup.table, lookup.row_stride) : 1;
  const bool one_check = one_id && node_at(each.operands[1]).per_row;
  const Pred all_valid = one_check ? check_id(node, 0) : Pred{true};
  read_runs(node, 0, count_of(node), length, [&](int element, std::span<RawElement> run) {
    const Pred valid = one_check ? all_valid : check_id(node, element);
    const Index start = frame_->index(row_of_id(node, element)) * row_stride + first;
    const Address from = address_of(lookup.table, start, element, static_cast<int>(run.size()));
    load_run(frame_->builder(), from, frame_->dtype(lookup.table.buffer), run, valid & wanted(node, element));
  });
}

// The id, counted from the start of the table.
AnyValue Emitter::row_of_id(int node, int element) {
  const ops::Lookup& lookup = frame_->loop().lookups[node_at(node).item];
  const AnyValue id = value(node_at(node).operands[0], element);
  if (!lookup.from_end) return id;
  const I64 rows = frame_->full_size(lookup.rows);
  if (id.type() == Type::kI32 && !frame_->loop().wide) return I32{id} + ((I32{id} >> 31) & convert<I32>(rows));
  return convert<I64>(id) + ((convert<I64>(id) >> 63) & rows);
}

// Whether the id is in the table. One that is not is recorded, as ops::id_fault_key says.
Pred Emitter::check_id(int node, int element) {
  const ops::Node& each = node_at(node);
  const ops::Lookup& lookup = frame_->loop().lookups[each.item];
  Builder& b = frame_->builder();
  const U64 id = convert<U64>(value(each.operands[0], element));
  const U64 row = convert<U64>(row_of_id(node, element));  // A negative one becomes huge.
  const Pred valid = row < bit_cast<U64>(frame_->full_size(lookup.rows));
  const Pred real = wanted(each.operands[0], element) & wanted(each.operands[1], element);
  b.if_then((!valid) & real, [&] {
    const U32 rank = ~low_word(value(each.operands[1], element));
    const auto keys = codegen::Ptr<U64>{frame_->buffer(lookup.status)} + 2 * lookup.slot;
    b.atomic_max(keys, join_words(low_word(id), rank));
    b.atomic_max(keys + 1, join_words(high_word(id), rank));
  });
  return valid;
}

// The strip's index, without the column for something that is per_row.
std::span<const Index> Emitter::axes(bool per_row) const {
  return std::span{strip_.index}.first(strip_.index.size() - (per_row ? 1 : 0));
}

Index Emitter::first_element(const ops::Access& access, bool per_row) { return frame_->element(access, axes(per_row)); }

// Adds the jumps at an element that starts a run. The elements of a vector share them if no period ends within it.
Index Emitter::jumped(const ops::Access& access, const Index& first, int element, int run) {
  if (access.jumps.empty()) return first;
  const ops::Size& period = access.jumps.front().period;
  const int sharing = period.is_fixed() && period.fixed % strip_.width == 0 ? strip_.width : run;
  const Index column = strip_.index.back() + frame_->index(strip_.distance(element - element % sharing));
  return frame_->add_jumps(access, column, first);
}

// Where `guard` holds, and so does the mask of a kLoad.
Pred Emitter::unmasked(const Pred& guard, const ops::Node& load, int element) {
  const std::vector<ops::Bound>& mask = frame_->loop().accesses[load.item].mask;
  return mask.empty() ? guard : guard & frame_->holds(mask, axes(load.per_row), strip_.distance(element));
}

Address Emitter::address_of(const ops::Access& access, const Index& first, int element, int run) {
  return frame_->address(access.buffer, jumped(access, first, element, run), access.strides.back(),
                         strip_.distance(element));
}

int Emitter::run_length(const ops::Access& access, const ops::Size& row_stride) const {
  return moves_vectors(frame_->loop(), access, row_stride, strip_.width) ? grain() : 1;
}

void Emitter::prepare_run(const ops::Store& store, int first, std::span<RawElement> run) {
  const int node = node_to_store(frame_->loop(), store);
  if (store.keeps_bits) {
    if (states_[node].progress == Progress::kInBatch) compute_in_batch(first);
    for (int i = 0; i < std::ssize(run); ++i) run[i] = cells_[cell(node, first + i)];
    return;
  }
  std::array<AnyValue, kMaxVectorWidth> values;
  for (int i = 0; i < std::ssize(run); ++i) {
    values[i] = frame_->facts(node).canonical ? value(node, first + i) : with_canonical_nan(value(node, first + i));
  }
  narrow(frame_->dtype(store.access.buffer), std::span{values}.first(run.size()), run);
}

void Emitter::store_some(const ops::Store& store, int begin, int end) {
  Builder& b = frame_->builder();
  const std::span<RawElement> elements = std::span{cells_}.last(strip_.elements());
  const Index first = first_element(store.access, false);
  const int length = run_length(store.access, {});
  for (int i = begin; i < end; i += length) prepare_run(store, i, elements.subspan(i, length));
  const auto store_by = [&](int together) {
    for (int i = begin; i < end; i += together) {
      store_run(b, address_of(store.access, first, i, together), frame_->dtype(store.access.buffer),
                elements.subspan(i, together), strip_.stores.is(1) ? strip_.holds(i) : strip_.holds(i) & strip_.stores);
    }
  };
  b.if_else(
      length > 1 ? !strip_.aligned : Pred{false}, [&] { store_by(1); }, [&] { store_by(length); });
}

void Emitter::store_elements() {
  if (std::ranges::all_of(frame_->loop().stores, &ops::Store::per_row)) return;  // The batch can go on waiting.
  bool needs_more = false;
  for (const ops::Store& store : frame_->loop().stores) {
    if (store.per_row) continue;
    needs_more |= states_[node_to_store(frame_->loop(), store)].progress == Progress::kUntouched;
    need(node_to_store(frame_->loop(), store));
  }
  if (needs_more || !strip_.stores_early) compute_needed(false);  // That would finish the batch before any store.
  const int together = strip_.stores_early ? grain() : strip_.elements();
  for (int begin = 0; begin < strip_.elements(); begin += together) {
    for (const ops::Store& store : frame_->loop().stores) {
      if (!store.per_row) store_some(store, begin, begin + together);
    }
  }
}

void Emitter::store_row(const ops::Store& store, const Pred& guard, const Index& run) {
  compute(std::array{node_to_store(frame_->loop(), store)});
  const Index first = first_element(store.access, true);
  const Address to = frame_->address(store.access.buffer, run * frame_->index(store.access.strides.back()) + first);
  std::array<RawElement, 1> element;
  prepare_run(store, 0, element);
  store_run(frame_->builder(), to, frame_->dtype(store.access.buffer), element, guard);
}

}  // namespace warpsmith::kernels
