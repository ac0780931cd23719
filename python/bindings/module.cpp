#include <sys/syscall.h>
#include <unistd.h>

#include "bindings.h"
#include "core/error.h"
#include "numpy_arrays.h"
#include "sass/emulator/emulator.h"

namespace warpsmith::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* error_type) {
  const auto translated = [type = nb::handle{static_cast<PyObject*>(error_type)}](const Error& error) {
    return type(error.code(), to_python(error.message()), error.kind() == ErrorKind::kKernelFault);
  };
  nb::object raised;
  try {
    std::rethrow_exception(thrown);
  } catch (const emulator::KernelFaults& error) {
    nb::list faults;
    for (const Error& fault : error.faults()) faults.append(translated(fault));
    raised = translated(error);
    raised.attr("_faults") = faults;
  } catch (const Error& error) {
    raised = translated(error);
  }
  PyErr_SetObject(raised.type().ptr(), raised.ptr());  // Its code may have chosen a subclass.
}

void bind_module(nb::module_& module) {
  nb::set_leak_warnings(false);  // Other libraries keep users' objects alive past the end of the interpreter.
  nb::object error_type = nb::module_::import_("warpsmith._error").attr("Error");
  nb::register_exception_translator(translate_error, error_type.release().ptr());
  load_numpy();
  module.attr("version") = WARPSMITH_VERSION;
  bind_defaults(module);
  bind_devices(module);
  bind_dlpack(module);
  bind_constant(module);
  bind_expr(module);
  bind_arrays(module);
  bind_program(module);
  bind_launcher(module);
  bind_kernels(module);
  bind_shortcuts(module);
  bind_sass(module);
  bind_launch(module);
  bind_model(module);
}

}  // namespace

void check_signals() {
  if (syscall(SYS_gettid) != getpid()) return;
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() < 0) throw nb::python_error{};
}

}  // namespace warpsmith::python

NB_MODULE(_core, module) { warpsmith::python::bind_module(module); }
