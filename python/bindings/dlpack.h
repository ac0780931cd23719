// Tensors to and from DLPack. Streams, and the ways of each array library, are left to warpsmith/_exchange.py.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <optional>

#include "numpy_arrays.h"
#include "runtime/device.h"

namespace warpsmith::python {

std::optional<DType> find_dtype(nb::dlpack::dtype type);
nb::dlpack::dtype dtype_to_dlpack(DType dtype);

// Nothing unless it is on the host, of one of our types, and aligned to the size of an element.
std::optional<runtime::Elements> elements_on_host(const nb::dlpack::dltensor& array);

// Elements on the host that are not aligned to their own size are copied for reading.
Tensor view_of(const nb::dlpack::dltensor& array, Use use, std::shared_ptr<const void> owner = {});

// The same, and it keeps the producer's memory alive.
Tensor from_dlpack(nb::handle capsule, Use use);

// The same, and whether the producer allows it to be written.
std::pair<Tensor, bool> shared_from_dlpack(nb::handle capsule);

// A result that `device` is working on, as a `_core.Result`. `gpu` is its ordinal, if the tensor is on one.
nb::object to_dlpack(Tensor tensor, const Device& device, int gpu);

}  // namespace warpsmith::python
