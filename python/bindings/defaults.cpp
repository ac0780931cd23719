#include "defaults.h"

#include <array>

namespace warpsmith::python {
namespace {

// The module owns both, and warpsmith/_defaults.py changes them.
struct UseBlocks {
  nb::handle get_innermost;  // The `get` of a ContextVar of (device, target, threads), each of which may be None.
  nb::handle open;           // A list with an item for each block that is open in any thread.
};

constinit UseBlocks use_blocks;

}  // namespace

nb::object innermost_block() {
  const std::array<PyObject*, 1> otherwise{Py_None};
  nb::object found = nb::steal(PyObject_Vectorcall(use_blocks.get_innermost.ptr(), otherwise.data(), 1, nullptr));
  if (!found.is_valid()) throw nb::python_error{};
  if (!found.is_none() || PyList_Size(use_blocks.open.ptr()) == 0) return found;
  return nb::module_::import_("warpsmith._defaults").attr("lent_by_autograd")();
}

Defaults current_defaults() {
  Defaults defaults;
  const nb::object block = innermost_block();
  if (block.is_none()) return defaults;
  const auto given = nb::borrow<nb::tuple>(block);
  if (!given[0].is_none()) defaults.device = nb::cast<std::string_view>(given[0]);
  if (!given[1].is_none()) defaults.target = nb::cast<std::string_view>(given[1]);
  if (!given[2].is_none()) defaults.threads = nb::cast<int>(given[2]);
  return defaults;
}

void bind_defaults(nb::module_& module) {
  const nb::object innermost = nb::module_::import_("contextvars").attr("ContextVar")("warpsmith_defaults");
  use_blocks = {nb::object{innermost.attr("get")}.release(), nb::list{}.release()};
  module.attr("block") = innermost;
  module.attr("open_blocks") = use_blocks.open;
  module.def("innermost_block", innermost_block);
}

}  // namespace warpsmith::python
