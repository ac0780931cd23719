#include "lazy/region.h"

#include <cstdint>

#include "runtime/memory.h"
#include "runtime/overlap.h"

namespace warpsmith::lazy {

const Input& Region::input() const {
  if (input_ == nullptr)
    input_ = std::make_unique<const Input>(Tensor::view(data, dtype, layout->shape, layout->strides, owner, place));
  return *input_;
}

bool Region::overlaps(const Region& other) const {
  const auto ends_before = [](const Region& first, const Region& second) {
    const auto address = [](const Region& region, std::int64_t element) {
      return reinterpret_cast<std::intptr_t>(region.data) + element * size_of(region.dtype);
    };
    return address(first, first.layout->lowest + first.layout->extent) <= address(second, second.layout->lowest);
  };
  if (layout->size == 0 || other.layout->size == 0 || ends_before(*this, other) || ends_before(other, *this))
    return false;
  if (data == other.data || (layout->is_dense && other.layout->is_dense)) return true;
  return runtime::overlap(tensor(), other.tensor());
}

RegionPtr region_of(Tensor tensor) {
  const auto kept = std::make_shared<const Tensor>(std::move(tensor));
  return make_ref<const Region>(kept->data(), kept->dtype(), layout_of(*kept), kept, kept->place());
}

RegionPtr allocate(const Venue& venue, DType dtype, const LayoutPtr& layout) {
  // From this size on, the device's own allocator is worth a Tensor's cost.
  constexpr std::int64_t kFewBytes = 64 << 10;
  constexpr std::size_t kAlignment = 64;
  if (const std::int64_t bytes = layout->size * size_of(dtype); venue.place == Place::kHost && bytes < kFewBytes) {
    std::shared_ptr<std::byte[]> block = std::make_shared_for_overwrite<std::byte[]>(bytes + kAlignment);
    std::byte* const first = block.get() + -reinterpret_cast<std::uintptr_t>(block.get()) % kAlignment;
    return make_ref<const Region>(first, dtype, layout, Region::Owner{std::move(block), first});
  }
  runtime::Memory& memory = venue.device.memory();
  const auto kept =
      std::make_shared<const Tensor>(memory.place() == venue.place ? memory.allocate(dtype, layout->shape)
                                                                   : Tensor::uninitialized(dtype, layout->shape));
  return make_ref<const Region>(kept->data(), dtype, layout, kept, kept->place());
}

}  // namespace warpsmith::lazy
