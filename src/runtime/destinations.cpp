#include "runtime/destinations.h"

#include <algorithm>

#include "core/fail.h"
#include "runtime/errors.h"
#include "runtime/overlap.h"
#include "runtime/signature.h"

namespace warpsmith::runtime {
namespace {

bool is_in_place_of(const Tensor& output, const Input& input) {
  const auto* tensor = std::get_if<Tensor>(&input);
  return tensor != nullptr && tensor->data() == output.data() && tensor->dtype() == output.dtype() &&
         tensor->shape() == output.shape() &&
         (tensor->strides() == output.strides() || (tensor->is_row_major() && output.is_row_major()));
}

bool has_order(const Tensor& tensor, const ops::AxisOrder& order) {
  if (order.empty()) return tensor.is_row_major();
  const Strides strides = ops::dense_strides(tensor.shape(), order);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (tensor.size() > 0 && tensor.shape()[axis] > 1 && tensor.strides()[axis] != strides[axis]) return false;
  }
  return true;
}

Shape output_shape(const ops::Graph& graph, std::size_t output, const Destinations::OutputLength& length) {
  Shape shape(graph[graph.outputs[output].value].shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = length(output, axis);
  return shape;
}

}  // namespace

std::pmr::vector<const Tensor*> given_outputs(const Tensors& out, std::span<const std::string> names,
                                              std::pmr::memory_resource& arena) {
  std::pmr::vector<const Tensor*> given(names.size(), &arena);
  std::size_t count = 0;
  for (std::size_t output = 0; output < names.size() && count < out.size(); ++output) {
    const auto found = out.find(names[output]);
    if (found == out.end()) continue;
    given[output] = &found->second;
    ++count;
  }
  if (count == out.size()) return given;
  const auto unknown =
      std::ranges::find_if(out, [&](const auto& each) { return std::ranges::count(names, each.first) == 0; });
  fail(errors::kBadOutput, "'{}' is not an output; the outputs are {}", unknown->first, join(names));
}

Destinations::Destinations(std::span<const Tensor* const> out, const Interface& names,
                           std::span<const Input* const> inputs, Place place, std::pmr::memory_resource& arena)
    : given(out.begin(), out.end(), &arena), on_device(given.size(), &arena), routes(given.size(), kApart, &arena) {
  if (std::ranges::count(given, nullptr) == std::ssize(given)) return;
  for (std::size_t output = 0; output < given.size(); ++output) {
    if (given[output] == nullptr) continue;
    if (may_overlap_itself(*given[output])) {
      fail(errors::kBadOutput, "the elements of the tensor for '{}' overlap; give it its own memory",
           names.outputs[output]);
    }
    if (given[output]->place() == place) on_device[output] = given[output];
  }

  std::pmr::vector<const Tensor*> tensors{&arena};
  tensors.reserve(given.size() + inputs.size());
  tensors.assign(given.begin(), given.end());
  for (const Input* input : inputs) tensors.push_back(layout_of(*input));
  const auto note_pair = [&](std::size_t output, std::size_t other) {
    if (other < given.size()) {
      if (!overlap(*given[output], *given[other])) return;
      fail(errors::kBadOutput, "the tensors for '{}' and '{}' overlap; give each its own memory", names.outputs[output],
           names.outputs[other]);
    }
    const std::size_t input = other - given.size();
    if (std::holds_alternative<Constant>(*inputs[input]) && overlap(*given[output], *tensors[other])) {
      fail(errors::kBadOutput,
           "the tensor for '{}' overlaps the constant '{}', which must not change; give '{}' as a "
           "plain tensor",
           names.outputs[output], names.inputs[input], names.inputs[input]);
    }
    if (on_device[output] == nullptr) {
      copies_to_host_input = true;
    } else {
      const bool is_in_place = routes[output] == kApart && is_in_place_of(*given[output], *inputs[input]);
      routes[output] = is_in_place ? static_cast<int>(input) : kCopied;
    }
  };
  for_each_close_pair(tensors, given.size(), arena, std::cref(note_pair));
}

ops::PlanOptions Destinations::plan_options(const ops::Graph& graph, std::span<const ops::AxisOrder> orders) const {
  ops::PlanOptions options;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const ops::Output& output = graph.outputs[index];
    options.in_place.push_back(std::max(routes[index], kApart));
    options.is_copied.push_back(routes[index] == kCopied);
    std::optional<ops::Lengths>& strides = options.strides.emplace_back();
    const ops::Lengths& shape = graph[output.value].shape;
    if (on_device[index] != nullptr && routes[index] < 0) {
      strides = strides_of(destination_name(output.name), *on_device[index], shape);
    } else if (given[index] == nullptr && !orders.empty() && !orders[index].empty()) {
      strides = ops::dense_strides(shape, orders[index]);
    }
  }
  return options;
}

void Destinations::require_fit(const ops::Graph& graph, const OutputLength& length) const {
  for (std::size_t index = 0; index < given.size(); ++index) {
    if (given[index] == nullptr) continue;
    const ops::Output& output = graph.outputs[index];
    const Shape& shape = given[index]->shape();
    bool fits = given[index]->dtype() == output.storage && shape.size() == graph[output.value].shape.size();
    for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) fits = shape[axis] == length(index, axis);
    if (fits) continue;
    fail(errors::kBadOutput, "the output '{}' is {}, but the tensor given for it is {}", output.name,
         describe(output.storage, output_shape(graph, index, length)), describe(*given[index]));
  }
}

void Destinations::allocate_missing(const ops::Graph& graph, const OutputLength& length,
                                    std::span<const ops::AxisOrder> orders, Memory& memory,
                                    const RunOptions::Allocate& allocate) {
  static const ops::AxisOrder kRowMajor;
  allocated_.reserve(given.size());  // The lists point into it.
  for (std::size_t index = 0; index < given.size(); ++index) {
    const ops::AxisOrder& order = orders.empty() ? kRowMajor : orders[index];
    if (given[index] != nullptr || (!allocate && order.empty())) continue;
    const ops::Output& output = graph.outputs[index];
    const Shape shape = output_shape(graph, index, length);
    if (!allocate) {
      on_device[index] = &allocated_.emplace_back(
          memory.allocate(output.storage, shape).restrided(shape, ops::dense_strides(shape, order)));
      continue;
    }
    const Tensor& made = allocated_.emplace_back(allocate(output.name, output.storage, shape, order));
    given[index] = on_device[index] = &made;
    if (made.shape() == shape && (made.place() != memory.place() || !has_order(made, order))) {
      fail(errors::kBadOutput,
           "the tensor allocated for '{}' must be in the device's memory, with no gaps, and with its axes in the order "
           "asked for",
           output.name);
    }
  }
  require_fit(graph, length);
}

}  // namespace warpsmith::runtime
