#include "lazy/node.h"

#include <algorithm>
#include <utility>

#include "numeric/scalar.h"

namespace warpsmith::lazy {
namespace {

constinit Tally tally;

}  // namespace

Backlog Node::backlog_by_tally() const {
  return {static_cast<int>(std::min<std::uint64_t>(tally.nodes - began.nodes, backlog.nodes)),
          static_cast<std::int64_t>(std::min<std::uint64_t>(tally.bytes - began.bytes, backlog.bytes))};
}

void Node::find_beginning() {
  began = made;
  for (const NodePtr& operand : operands) {
    if (operand->is_pending() && operand->began.nodes < began.nodes) began = operand->began;
  }
}

Node::~Node() {
  watched_as.reset();
  leave_buffer();
}

void Node::store(RegionPtr stored, BufferPtr memory) {
  leave_buffer();
  // To free what it read may run another library's code, which must find the node whole.
  const RegionPtr earlier = std::exchange(region, std::move(stored));
  buffer = std::move(memory);
  place_in_buffer_ = buffer->readers.size();
  if (place_in_buffer_ == 0) buffer->readers.reserve(4);
  buffer->readers.push_back(this);
  // An axis that repeats its elements takes no memory.
  backlog = {.bytes = std::min(region->layout->size, region->layout->extent) * size_of(dtype)};
  is_volatile = false;
  formula.reset();
  skipped_by.reset();
  operands = List<NodePtr>{};
}

void Node::leave_buffer() {
  if (buffer == nullptr) return;
  Node* const last = buffer->readers.back();
  buffer->readers[place_in_buffer_] = last;
  last->place_in_buffer_ = place_in_buffer_;
  buffer->readers.pop_back();
}

NodePtr number_node(const Number& number, DType dtype) {
  static const LayoutPtr kNoAxes = row_major_layout({});
  auto node = make_ref<Node>(dtype, kNoAxes, nullptr);
  // A whole float would otherwise be planned apart from the rest.
  const Number plain = is_float(dtype) && number.is_integer() ? number.as(DType::kF64).value().as<double>() : number;
  node->number = plain.with_own_type(is_float(dtype) ? DType::kF64 : dtype);
  return node;
}

NodePtr leaf_node(RegionPtr region, LayoutPtr layout, const BufferPtr& buffer, const Venue& venue) {
  constexpr std::size_t kMostSought = 16;
  for (Node* reader : std::span{buffer->readers}.last(std::min(buffer->readers.size(), kMostSought))) {
    if (reader->region->has_elements_of(*region)) return NodePtr{reader};
  }
  auto node = make_ref<Node>(region->dtype, std::move(layout), &venue);
  node->store(std::move(region), buffer);
  return node;
}

NodePtr pending_node(FormulaPtr formula, List<NodePtr> operands, DType dtype, LayoutPtr layout, const Venue& venue) {
  constexpr int kMostCounted = 1 << 29;
  auto node = make_ref<Node>(dtype, std::move(layout), &venue);
  node->made = tally;
  ++tally.nodes;
  const Node* previous = nullptr;
  for (const NodePtr& operand : operands) {
    if (std::exchange(previous, operand.get()) == operand.get()) continue;
    if (!operand->is_pending()) tally = {tally.nodes + 1, tally.bytes + operand->backlog.bytes};
    node->backlog.nodes = std::min(node->backlog.nodes + operand->backlog.nodes, kMostCounted);
    node->backlog.bytes = std::min(node->backlog.bytes + operand->backlog.bytes, kMaxElements);
    node->is_volatile |= operand->is_volatile;
  }
  node->formula = std::move(formula);
  node->operands = std::move(operands);
  node->find_beginning();
  return node;
}

}  // namespace warpsmith::lazy
