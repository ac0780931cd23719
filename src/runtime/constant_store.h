// The forms of one Constant. Each is made when it is first asked for, and kept. Any thread may ask.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>

#include "core/tensor.h"
#include "cpu/kernel.h"
#include "runtime/locks.h"

namespace warpsmith::runtime {

class ConstantStore {
 public:
  explicit ConstantStore(Tensor tensor);
  ConstantStore(DType dtype, Shape shape, std::function<Tensor()> load);

  // Its type, shape and strides. It has no address if the tensor is loaded on demand.
  const Tensor& layout() const { return layout_; }

  // The tensor where it was given or loaded.
  const Tensor& original();

  const Tensor& on_gpu(std::uint64_t context_id, const std::function<Tensor(const Tensor&)>& upload);

  // The offset, depth, columns and two strides of a matrix within the tensor.
  using Window = std::array<std::int64_t, 5>;
  using Pack = std::function<std::optional<cpu::PackedMatrix>(const Tensor&)>;

  // Null if `pack` declines, or if so many windows were packed that they evidently keep changing.
  const cpu::PackedMatrix* packed(const Window& window, const Pack& pack);

 private:
  Tensor borrow() const;
  const Tensor& keep_original(Tensor tensor);

  Tensor layout_;
  std::function<Tensor()> load_;
  LongMutex mutex_;
  std::optional<Tensor> original_;
  std::map<std::uint64_t, Tensor> on_gpu_;
  std::map<Window, cpu::PackedMatrix> packed_;
};

}  // namespace warpsmith::runtime
