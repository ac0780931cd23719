// The memory of a result on the host, which another library's array is about to own. Freeing it needs no GIL.
#pragma once

#include <cstddef>
#include <memory>

#include "bindings.h"
#include "core/tensor.h"

namespace warpsmith::python {

class ResultMemory {
 public:
  // From this size on, the device's own allocator is worth its cost.
  static constexpr std::size_t kFewestBytesOfATensor = 128 << 10;

  explicit ResultMemory(Tensor tensor);
  // It starts a cache line, and takes one allocation where a Tensor would take four.
  explicit ResultMemory(std::size_t bytes);

  std::byte* data() const { return data_; }
  // If it was made from one. The reference lasts as long as the memory.
  const Tensor& tensor() const { return *static_cast<const Tensor*>(owner_.get()); }

  nb::object into_capsule() &&;

 private:
  std::byte* data_;
  std::unique_ptr<void, void (*)(void*)> owner_;
};

}  // namespace warpsmith::python
