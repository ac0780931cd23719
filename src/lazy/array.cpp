#include "lazy/array.h"

#include <array>

#include "core/format.h"

namespace warpsmith::lazy {

std::string Home::name() const {
  if (kind == Kind::kCuda) return strf("cuda:{}", gpu);
  return std::array{"cpu", "emulator", "reference"}.at(static_cast<std::size_t>(kind));
}

void Storage::settle(InputPtr tensor, BufferPtr holder) {
  memory = std::move(tensor);
  buffer = std::move(holder);
  buffer->has_owner = true;
  value.reset();
}

void Storage::release_memory() {
  if (buffer != nullptr && tenure == Tenure::kOwned) {
    buffer->has_owner = false;
    buffer->abandoned_bytes = bytes();
  }
  buffer.reset();
  memory.reset();
}

Array Array::of(NodePtr value, LayoutPtr layout, Home home) {
  auto storage = make_ref<Storage>(value->dtype, std::move(layout), home);
  storage->value = std::move(value);
  return Array{std::move(storage)};
}

Array Array::of_number(const Number& number, DType dtype, Home home) {
  NodePtr value = number_node(number, dtype);
  LayoutPtr layout = value->layout;
  return of(std::move(value), std::move(layout), home);
}

Array Array::of_tensor(Tensor tensor, Home home, Tenure tenure, const std::shared_ptr<Loan>& loan) {
  const Layout* last = loan ? loan->last_layout.get() : nullptr;
  const bool is_like_last = last != nullptr && last->shape == tensor.shape() && last->strides == tensor.strides();
  auto storage = make_ref<Storage>(tensor.dtype(), is_like_last ? loan->last_layout : layout_of(tensor), home);
  if (loan && !is_like_last) loan->last_layout = storage->layout;
  storage->tenure = tenure;
  storage->loan = loan;
  storage->settle(share(std::move(tensor)), loan ? BufferPtr{loan, &loan->buffer} : std::make_shared<Buffer>());
  return Array{std::move(storage)};
}

bool Array::is_whole() const {
  return offset == 0 && dtype == storage->dtype && (layout == storage->layout || layout->is_like(*storage->layout));
}

bool Array::has_elements_of(const Array& other) const {
  return storage == other.storage && offset == other.offset && dtype == other.dtype && layout->is_like(*other.layout);
}

InputPtr Array::part_of(const InputPtr& whole) const {
  const auto& tensor = std::get<Tensor>(*whole);
  if (offset == 0 && dtype == tensor.dtype() && shape() == tensor.shape() && layout->has_strides(tensor.strides()))
    return whole;
  return share(Tensor::view(tensor.data() + offset, dtype, shape(), layout->strides, whole, tensor.place()));
}

}  // namespace warpsmith::lazy
