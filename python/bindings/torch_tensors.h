// PyTorch's tensors, read through DLPack's C exchange API, which costs no call into Python and no link to PyTorch.
// Everything here needs the GIL.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

#include "bindings.h"
#include "core/borrowed_team.h"

namespace warpsmith::python {

class TorchTensors {
 public:
  // It imports PyTorch.
  TorchTensors();

  bool is_tensor(nb::handle value) const {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type_.ptr())) != 0;
  }

  // Nothing, unless the tensor is dense, of one of our types, on the CPU or CUDA, and has its values in its memory.
  // The description points into the tensor, and is good until that is resized.
  std::optional<nb::dlpack::dltensor> describe(nb::handle tensor) const;

  std::uintptr_t current_stream(int gpu) const;
  int thread_count() const { return nb::cast<int>(get_num_threads_()); }

  // The threads that PyTorch's own loops use, or null if they are not OpenMP's.
  static BorrowedTeam::Run team();

 private:
  struct ExchangeApi;

  nb::object type_;
  nb::object is_neg_;
  nb::object get_num_threads_;
  const ExchangeApi* api_ = nullptr;
};

}  // namespace warpsmith::python
