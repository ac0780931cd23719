#include "lazy/array.h"

#include <array>
#include <cmath>

#include "core/float_mode.h"
#include "core/format.h"
#include "numeric/scalar.h"

namespace warpsmith::lazy {

std::uint64_t Storage::count_made = 0;

std::string Home::name() const {
  if (kind == Kind::kCuda) return strf("cuda:{}", gpu);
  return std::array{"cpu", "emulator", "reference"}.at(static_cast<std::size_t>(kind));
}

void Storage::settle(RegionPtr region, BufferPtr holder) {
  memory = std::move(region);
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

Array Array::of_region(RegionPtr region, Home home, Tenure tenure, const Loan* loan) {
  auto storage = make_ref<Storage>(region->dtype, region->layout, home);
  storage->tenure = tenure;
  storage->loan = Ref<const Loan>{loan};
  storage->settle(std::move(region), loan != nullptr ? loan->buffer : make_ref<Buffer>());
  return Array{std::move(storage)};
}

bool Array::is_whole() const { return offset == 0 && dtype == storage->dtype && layout->is_like(*storage->layout); }

bool Array::has_elements_of(const Array& other) const {
  return storage == other.storage && offset == other.offset && dtype == other.dtype && layout->is_like(*other.layout);
}

RegionPtr Array::part_of(const RegionPtr& whole) const {
  if (offset == 0 && dtype == whole->dtype && layout->is_like(*whole->layout)) return whole;
  RegionPtr part = make_ref<const Region>(whole->data + offset, dtype, layout, whole->owner, whole->place);
  // Elements of another type may be out of alignment. A Tensor refuses those, but a replayed run would make none.
  if (dtype != whole->dtype) part->tensor();
  return part;
}

// A NaN would lose its bits.
NodePtr as_number(const Region& element) {
  if (!element.layout->shape.empty() || element.place != Place::kHost) return nullptr;
  const StandardFloatMode mode;
  const Scalar value = numeric::load(element.dtype, element.data);
  if (value.is_negative_integer() && is_integer(value.type))
    return number_node(static_cast<std::int64_t>(value.extended()), value.type);
  if (!is_float(value.type)) return number_node(value.bits, value.type);
  const double real = value.type == DType::kF32 ? value.as<float>() : value.as<double>();
  return std::isnan(real) ? nullptr : number_node(real, element.dtype);
}

}  // namespace warpsmith::lazy
