// The parts of the module `warpsmith._core`. python/warpsmith/_core.pyi declares what they define.
// Whatever may take long runs without the GIL, and touches no Python object meanwhile.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/cancellation.h"
#include "core/file.h"

namespace warpsmith::python {

namespace nb = nanobind;

void bind_defaults(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_constant(nb::module_& module);
void bind_expr(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_program(nb::module_& module);
void bind_launcher(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_shortcuts(nb::module_& module);
void bind_sass(nb::module_& module);
void bind_launch(nb::module_& module);
void bind_model(nb::module_& module);

template <typename Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

// Runs Python's signal handlers if this is the main thread, and throws what they raise. It takes the GIL.
void check_signals();

// Without the GIL, and Ctrl-C stops it. The work must not open a device: that holds a lock which the GIL's holder may
// be waiting for.
template <typename Work>
auto interruptibly(Work work) {
  const CancellationScope scope{check_signals};
  return without_gil(work);
}

// For a slot or a method that Python calls directly, without nanobind's search through overloads.
template <typename Work>
PyObject* in_slot(Work work) noexcept {
  try {
    return work().release().ptr();
  } catch (...) {
    // Only a bound function turns an exception into Python's.
    const std::exception_ptr thrown = std::current_exception();
    return PyObject_CallNoArgs(nb::cpp_function([&thrown] { std::rethrow_exception(thrown); }).ptr());
  }
}

inline nb::object interned_name(const char* name) {
  PyObject* text = PyUnicode_InternFromString(name);
  if (text == nullptr) throw nb::python_error{};
  return nb::steal(text);
}

// These two take a list or a tuple.
inline Py_ssize_t count_items(PyObject* items) {
  return PyList_Check(items) ? PyList_Size(items) : PyTuple_Size(items);
}
inline nb::handle item_of(PyObject* items, Py_ssize_t index) {
  return PyList_Check(items) ? PyList_GetItem(items, index) : PyTuple_GetItem(items, index);
}

inline nb::bytes to_python(const Bytes& bytes) { return nb::bytes{bytes.data(), bytes.size()}; }

// Names and messages may quote a file's bytes, which need not be UTF-8.
inline nb::object to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error{};
  return nb::steal(decoded);
}

}  // namespace warpsmith::python
