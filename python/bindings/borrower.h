// The arrays of one call: lends them as tensors, and gives results back as arrays of the same kind.
// The tensors are valid for as long as the Borrower is. A call with only NumPy's arrays, or ordinary tensors of
// PyTorch's on the CPU, runs no Python code.
#pragma once

#include <array>
#include <vector>

#include "devices.h"
#include "numpy_arrays.h"
#include "torch_tensors.h"

namespace warpsmith::python {

// Throws a warpsmith.Error from Python as the library's own, so that the caller can say which array it is about. It is
// for a handler, and throws any other exception on.
[[noreturn]] void rethrow_as_ours(const nb::python_error& raised);

class Borrower {
 public:
  // `stream` is the caller's argument of that name.
  explicit Borrower(nb::handle stream = nb::none());

  Tensor borrow(nb::handle array, Use use);

  // The same with no Tensor, for the commonest arrays. Nothing means that `borrow` must be asked. The shape and strides
  // are good until Python code runs.
  std::optional<runtime::Elements> glance(nb::handle array, Use use);

  // Whether every array was NumPy's or was glanced at, and no stream was named.
  bool is_plain() const { return !exchange_.is_valid(); }

  void hold(nb::handle owner);

  // For an array on a GPU that was borrowed before, as a constant's is.
  void borrow_again(nb::handle array);

  // Nothing, unless an array is on a GPU or the caller named a stream.
  std::optional<GpuPlace> gpu() const;

  // Whether the arrays' library makes results on the GPU itself. `allocate` is then for RunOptions, and takes the GIL.
  bool has_gpu_allocator() const;
  Tensor allocate(std::string_view name, DType dtype, const Shape& shape, const std::vector<std::size_t>& order) const;
  nb::dict hand_over_allocated() const;

  nb::object give_back(Tensor result, const Device& device) const;
  nb::object give_back(const Tensor& layout, ResultMemory memory) const;  // If is_plain().

 private:
  const nb::object& exchange();

  nb::handle stream_;
  nb::object exchange_;                  // A warpsmith._exchange.Exchange, once one is needed.
  const TorchTensors* torch_ = nullptr;  // Once one of its tensors has been glanced at.
  std::size_t held_count_ = 0;
  std::array<nb::object, 6> first_held_;  // Most calls need no allocation.
  std::vector<nb::object> held_;
};

}  // namespace warpsmith::python
