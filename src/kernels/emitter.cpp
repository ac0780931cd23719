#include "kernels/emitter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

using ops::NodeKind;

// Loads are issued ahead of the arithmetic before them, to overlap in memory, until this many elements wait.
constexpr int kMaxElementsInFlight = 64;

}  // namespace

std::vector<int> stored_nodes(const ops::Loop& loop) {
  std::vector<int> nodes;
  for (const ops::Store& store : loop.stores) {
    if (!store.per_row) nodes.push_back(store.node);
  }
  return nodes;
}

Emitter::Emitter(Frame& frame, Strip strip)
    : frame_{&frame},
      arithmetic_{frame.builder(), frame.loop().math},
      strip_{std::move(strip)},
      done_(frame.loop().nodes.size()),
      values_(done_.size() * strip_.elements()),
      raw_(values_.size()) {}

Emitter::Emitter(const Emitter& row, Strip strip) : Emitter{*row.frame_, std::move(strip)} {
  for (int node = 0; node < std::ssize(done_); ++node) {
    if (!row.done_[node] || !node_at(node).per_row) continue;
    done_[node] = true;
    values_[cell(node, 0)] = row.value(node, 0);
    raw_[cell(node, 0)] = row.raw_[row.cell(node, 0)];
  }
}

void Emitter::supply(int node, std::span<const AnyValue> values) {
  WS_CHECK(std::ssize(values) == count_of(node));
  std::copy(values.begin(), values.end(), &values_[cell(node, 0)]);
  done_[node] = true;
}

std::vector<int> Emitter::needed_by(std::span<const int> roots) const {
  std::vector<bool> reached(done_.size());
  for (const int root : roots) reached[root] = true;
  std::vector<int> needed;
  for (int node = static_cast<int>(done_.size()); node-- > 0;) {
    if (!reached[node] || done_[node]) continue;
    needed.push_back(node);
    for (const int operand : node_at(node).operands) {
      if (operand >= 0) reached[operand] = true;
    }
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

// Nodes wait in a batch, which is then computed one element at a time: temporaries, and above all predicates, are so
// alive for one element and not for all.
void Emitter::compute_needed(std::span<const int> roots, bool only_per_row) {
  std::vector<int> batch;
  int in_flight = 0;
  const auto finish_batch = [&] {
    compute_by_element(batch);
    batch.clear();
    in_flight = 0;
  };
  for (const int node : needed_by(roots)) {
    const ops::Node& each = node_at(node);
    if (only_per_row && !each.per_row) continue;
    done_[node] = true;
    if (each.kind == NodeKind::kApply && Arithmetic::is_division(each.op)) {
      if (!each.per_row) finish_batch();
      divide(node);
      continue;
    }
    if (each.kind == NodeKind::kLoad || each.kind == NodeKind::kLookup) {
      const bool needs_batch = std::any_of(each.operands.begin(), each.operands.end(),
                                           [&](int operand) { return operand >= 0 && !node_at(operand).per_row; });
      if (needs_batch || in_flight >= kMaxElementsInFlight) finish_batch();
      each.kind == NodeKind::kLoad ? load(node) : look_up(node);
      in_flight += count_of(node);
    }
    if (each.per_row) {
      values_[cell(node, 0)] = compute_element(node, 0);
    } else {
      batch.push_back(node);
    }
  }
  finish_batch();
}

void Emitter::compute_by_element(std::span<const int> nodes) {
  for (int element = 0; element < strip_.elements(); ++element) {
    for (const int node : nodes) values_[cell(node, element)] = compute_element(node, element);
  }
}

AnyValue Emitter::compute_element(int node, int element) {
  const ops::Loop& loop = frame_->loop();
  const ops::Node& each = node_at(node);
  switch (each.kind) {
    case NodeKind::kConstant:
      return frame_->builder().constant(value_type(each.type), each.bits);
    case NodeKind::kNumber:
      return frame_->number(each.item);
    case NodeKind::kLoad:
    case NodeKind::kLookup:
      return widen(frame_->dtype(source_of(loop, each).buffer), raw_[cell(node, element)]);
    case NodeKind::kIndex: {
      const ops::Access& access = loop.accesses[each.item];
      const Index first = first_element(access, each.per_row);
      const Index number = frame_->index(access.strides.back()) * frame_->index(strip_.distance(element)) + first;
      return untyped::convert(value_type(each.type), number.as_signed());
    }
    case NodeKind::kApply: {
      std::array<AnyValue, 3> operands;
      for (int i = 0; i < arity(each.op); ++i) operands[i] = value(each.operands[i], element);
      if (each.op == Op::kRoundBF16 && frame_->facts(each.operands[0]).is_bf16) return operands[0];
      return arithmetic_.apply(each.op, operands[0], operands[1], operands[2]);
    }
    case NodeKind::kReduce:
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
  for (int element = 0; element < count_of(node); ++element) {
    divisions.push_back({reciprocal ? arithmetic_.literal(value_type(each.type), 1) : value(each.operands[0], element),
                         value(each.operands[reciprocal ? 0 : 1], element), wanted(node, element)});
  }
  supply(node, arithmetic_.divide(divisions));
}

void Emitter::load(int node) {
  const ops::Node& each = node_at(node);
  const ops::Access& access = frame_->loop().accesses[each.item];
  const Index first = first_element(access, each.per_row);
  const int length = each.per_row ? 1 : run_length(access, {});
  for (int element = 0; element < count_of(node); element += length) {
    load_run(frame_->builder(), address_of(access, first, element), frame_->dtype(access.buffer),
             std::span{raw_}.subspan(cell(node, element), length), wanted(node, element));
  }
}

void Emitter::look_up(int node) {
  const ops::Node& each = node_at(node);
  const ops::Lookup& lookup = frame_->loop().lookups[each.item];
  const bool one_id = node_at(each.operands[0]).per_row;
  const Index first = first_element(lookup.table, each.per_row);
  const Index row_stride = frame_->index(lookup.row_stride);
  const int length = one_id && !each.per_row ? run_length(lookup.table, lookup.row_stride) : 1;
  const bool one_check = one_id && node_at(each.operands[1]).per_row;
  Pred valid;
  for (int element = 0; element < count_of(node); element += length) {
    if (element == 0 || !one_check) valid = check_id(node, element);
    const Index start = frame_->index(value(each.operands[0], element)) * row_stride + first;
    const Address from = address_of(lookup.table, start, element);
    load_run(frame_->builder(), from, frame_->dtype(lookup.table.buffer),
             std::span{raw_}.subspan(cell(node, element), length), valid & wanted(node, element));
  }
}

// Whether the id is in the table. One that is not is recorded, as ops::id_fault_key says.
Pred Emitter::check_id(int node, int element) {
  const ops::Node& each = node_at(node);
  const ops::Lookup& lookup = frame_->loop().lookups[each.item];
  Builder& b = frame_->builder();
  const U64 id = convert<U64>(value(each.operands[0], element));  // A negative one becomes huge.
  const Pred valid = id < bit_cast<U64>(frame_->full_size(lookup.rows));
  const Pred real = wanted(each.operands[0], element) & wanted(each.operands[1], element);
  b.if_then((!valid) & real, [&] {
    const U32 rank = ~low_word(value(each.operands[1], element));
    const auto keys = codegen::Ptr<U64>{frame_->buffer(lookup.status)} + 2 * lookup.slot;
    b.atomic_max(keys, join_words(low_word(id), rank));
    b.atomic_max(keys + 1, join_words(high_word(id), rank));
  });
  return valid;
}

Index Emitter::first_element(const ops::Access& access, bool per_row) {
  return frame_->element(access, std::span{strip_.index}.first(strip_.index.size() - (per_row ? 1 : 0)));
}

Address Emitter::address_of(const ops::Access& access, const Index& first, int element) {
  const ops::Size& stride = access.strides.back();
  const std::int64_t distance = strip_.distance(element);
  if (!stride.is_fixed())
    return frame_->address(access.buffer, frame_->index(stride) * frame_->index(distance) + first);
  return frame_->address(access.buffer, first)
      .advanced(I64{distance * stride.fixed}, size_of(frame_->dtype(access.buffer)));
}

int Emitter::run_length(const ops::Access& access, const ops::Size& row_stride) const {
  return moves_vectors(frame_->loop(), access, row_stride, strip_.width) ? strip_.width : 1;
}

void Emitter::store_run_at(const ops::Store& store, const Address& to, int first, int length, const Pred& guard) {
  const DType dtype = frame_->dtype(store.access.buffer);
  if (store.keeps_bits) {
    std::array<RawElement, kMaxVectorWidth> run;
    for (int i = 0; i < length; ++i) run[i] = raw_[cell(store.node, first + i)];
    return store_raw_run(frame_->builder(), to, dtype, std::span{run}.first(length), guard);
  }
  std::array<AnyValue, kMaxVectorWidth> run;
  for (int i = 0; i < length; ++i) {
    run[i] = value(store.node, first + i);
    if (!frame_->facts(store.node).canonical) run[i] = with_canonical_nan(run[i]);
  }
  store_run(frame_->builder(), to, dtype, std::span{run}.first(length), guard);
}

void Emitter::store_elements() {
  compute(stored_nodes(frame_->loop()));
  for (const ops::Store& store : frame_->loop().stores) {
    if (store.per_row) continue;
    const Index first = first_element(store.access, false);
    const int length = run_length(store.access, {});
    for (int element = 0; element < strip_.elements(); element += length) {
      store_run_at(store, address_of(store.access, first, element), element, length, strip_.holds(element));
    }
  }
}

void Emitter::store_row(const ops::Store& store, const Pred& guard, const Index& run) {
  compute(std::array{store.node});
  const Index first = first_element(store.access, true);
  const Index element = run * frame_->index(store.access.strides.back()) + first;
  store_run_at(store, frame_->address(store.access.buffer, element), 0, 1, guard);
}

}  // namespace warpsmith::kernels
