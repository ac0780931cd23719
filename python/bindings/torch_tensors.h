// PyTorch's tensors, read through DLPack's C exchange API, which costs no call into Python and no link to PyTorch.
// Everything here needs the GIL.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

#include "bindings.h"
#include "core/borrowed_team.h"
#include "numpy_arrays.h"

namespace warpsmith::python {

class TorchTensors {
 public:
  // It imports PyTorch.
  TorchTensors();

  // Null unless the value is a Tensor or a Parameter, and no subclass, of a PyTorch that has the API. It imports
  // nothing new.
  static const TorchTensors* of_ordinary(nb::handle value);

  bool is_tensor(nb::handle value) const {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type_.ptr())) != 0;
  }

  // Nothing, unless the tensor is dense, of one of our types, on the CPU or CUDA, and has its values in its memory.
  // The description points into the tensor, and is good until that is resized.
  std::optional<nb::dlpack::dltensor> describe(nb::handle tensor) const;

  // For an ordinary tensor that has just been allocated, and so needs no check.
  nb::dlpack::dltensor describe_new(nb::handle tensor) const;

  // As `describe`, for `Program.run`, so also nothing for a tensor that is on a GPU, is misaligned, or may have a
  // gradient to lose. One that is to be written has its version raised.
  std::optional<runtime::Elements> lend(nb::handle tensor, Use use) const;

  // A new tensor on the CPU, with the type, shape and strides of `layout`.
  nb::object adopt(const Tensor& layout, ResultMemory memory) const;
  nb::object adopt(Tensor tensor) const;

  std::uintptr_t current_stream(int gpu) const;
  int thread_count() const { return nb::cast<int>(get_num_threads_()); }

  // The threads that PyTorch's own loops use, or null if they are not OpenMP's.
  static BorrowedTeam::Run team();

 private:
  struct ExchangeApi;

  bool may_have_gradient(nb::handle tensor) const;
  bool has_memory(nb::handle tensor, const nb::dlpack::dltensor& description) const;

  nb::object type_;
  nb::object parameter_type_;
  nb::object is_neg_;
  nb::object storage_offset_;
  nb::object requires_grad_;  // The attribute's name.
  nb::object is_grad_enabled_;
  nb::object forward_ad_;     // The module's variables,
  nb::object current_level_;  // and the name of one.
  nb::object increment_version_;
  nb::object get_num_threads_;
  const ExchangeApi* api_ = nullptr;
};

}  // namespace warpsmith::python
