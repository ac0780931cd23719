#include "lazy/node.h"

#include <algorithm>
#include <utility>

#include "numeric/scalar.h"
#include "runtime/memory.h"

namespace warpsmith::lazy {
namespace {

// An axis that repeats its elements takes no memory.
std::int64_t distinct_bytes(const Tensor& tensor) {
  return static_cast<std::int64_t>(std::min(tensor.size_bytes(), tensor.footprint().size()));
}

}  // namespace

Node::~Node() {
  watched_as.reset();
  leave_buffer();
}

void Node::store(InputPtr stored, BufferPtr memory) {
  leave_buffer();
  // To free what it read may run another library's code, which must find the node whole.
  const InputPtr earlier = std::exchange(input, std::move(stored));
  buffer = std::move(memory);
  place_in_buffer_ = buffer->readers.size();
  if (place_in_buffer_ == 0) buffer->readers.reserve(4);
  buffer->readers.push_back(this);
  backlog = {.bytes = distinct_bytes(*tensor())};
  is_volatile = false;
  formula.reset();
  skipped_by.reset();
  operands = std::vector<NodePtr>{};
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
  node->input = std::make_shared<const Input>(plain.with_own_type(is_float(dtype) ? DType::kF64 : dtype));
  return node;
}

NodePtr leaf_node(InputPtr tensor, LayoutPtr layout, const BufferPtr& buffer, const Venue& venue) {
  constexpr std::size_t kMostSought = 16;
  const auto& wanted = std::get<Tensor>(*tensor);
  for (Node* reader : std::span{buffer->readers}.last(std::min(buffer->readers.size(), kMostSought))) {
    const Tensor& held = *reader->tensor();
    if (held.data() == wanted.data() && held.dtype() == wanted.dtype() && held.shape() == wanted.shape() &&
        held.strides() == wanted.strides()) {
      return NodePtr{reader};
    }
  }
  auto node = make_ref<Node>(wanted.dtype(), std::move(layout), &venue);
  node->store(std::move(tensor), buffer);
  return node;
}

NodePtr pending_node(FormulaPtr formula, std::vector<NodePtr> operands, DType dtype, LayoutPtr layout,
                     const Venue& venue) {
  auto node = make_ref<Node>(dtype, std::move(layout), &venue);
  const Node* previous = nullptr;
  for (const NodePtr& operand : operands) {
    if (std::exchange(previous, operand.get()) == operand.get()) continue;
    node->backlog.nodes += operand->backlog.nodes;
    node->backlog.bytes = std::min(node->backlog.bytes + operand->backlog.bytes, kMaxElements);
    node->is_volatile |= operand->is_volatile;
  }
  node->formula = std::move(formula);
  node->operands = std::move(operands);
  return node;
}

Tensor allocate(const Venue& venue, DType dtype, const Layout& layout) {
  runtime::Memory& memory = venue.device.memory();
  Tensor tensor =
      memory.place() == venue.place ? memory.allocate(dtype, layout.shape) : Tensor::uninitialized(dtype, layout.shape);
  if (layout.has_strides(tensor.strides())) return tensor;
  return tensor.restrided(layout.shape, layout.strides);
}

}  // namespace warpsmith::lazy
