// Elements in memory. Unlike a Tensor, it shares its layout and so costs next to nothing to make.
#pragma once

#include <memory>
#include <optional>

#include "lazy/layout.h"
#include "runtime/call_key.h"
#include "runtime/device.h"

namespace warpsmith::lazy {

// Where work runs, and where its results go.
struct Venue {
  Device device;
  int threads = 0;
  Place place = Place::kHost;
};

// It never changes, and keeps the memory alive.
class Region : public Counted<Region> {
 public:
  // Another library may drop its copy on any thread.
  using Owner = std::shared_ptr<const void>;

  Region(std::byte* first, DType type, LayoutPtr lies, Owner keeper, Place where = Place::kHost)
      : data{first}, dtype{type}, place{where}, layout{std::move(lies)}, owner{std::move(keeper)} {}

  runtime::Elements elements() const { return {data, dtype, layout->shape, layout->strides.data()}; }
  const Input& input() const;
  const Tensor& tensor() const { return std::get<Tensor>(input()); }

  bool has_elements_of(const Region& other) const {
    return data == other.data && dtype == other.dtype && layout->is_like(*other.layout);
  }
  bool overlaps(const Region& other) const;

  std::byte* const data;
  const DType dtype;
  const Place place;
  const LayoutPtr layout;
  const Owner owner;

 private:
  mutable std::unique_ptr<const Input> input_;  // Once it has been asked for.
};

using RegionPtr = Ref<const Region>;

RegionPtr region_of(Tensor tensor);

// Uninitialised. The layout is dense.
RegionPtr allocate(const Venue& venue, DType dtype, const LayoutPtr& layout);

}  // namespace warpsmith::lazy
