#include "defaults.h"

namespace warpsmith::python {
namespace {

// The module owns both, and warpsmith/_defaults.py changes them.
struct UseBlocks {
  nb::handle innermost;  // A ContextVar of (device, target, threads), each of which may be None.
  nb::handle open;       // A list with an item for each block that is open in any thread.
};

constinit UseBlocks use_blocks;

}  // namespace

nb::object innermost_block() {
  PyObject* found = nullptr;
  if (PyContextVar_Get(use_blocks.innermost.ptr(), nullptr, &found) < 0) throw nb::python_error{};
  if (found != nullptr) return nb::steal(found);
  if (PyList_GET_SIZE(use_blocks.open.ptr()) == 0) return nb::none();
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
  use_blocks = {PyContextVar_New("warpsmith_defaults", nullptr), nb::list{}.release()};
  if (!use_blocks.innermost.is_valid()) throw nb::python_error{};
  module.attr("block") = use_blocks.innermost;
  module.attr("open_blocks") = use_blocks.open;
  module.def("innermost_block", innermost_block);
}

}  // namespace warpsmith::python
