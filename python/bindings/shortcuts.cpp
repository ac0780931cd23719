// `Shortcuts`: the `__torch_dispatch__` of warpsmith/torch/_dispatch.py, which says what each operator's shortcut is.
// It serves the usual call with no Python, and gives any other to the mode's `_dispatch`.
#include <unordered_map>

#include "kernels.h"

namespace warpsmith::python {
namespace {

class Shortcuts {
 public:
  explicit Shortcuts(nb::object plain_types)
      : plain_types_{std::move(plain_types)},
        count_modes_{nb::module_::import_("torch").attr("_C").attr("_len_torch_dispatch_stack")} {}

  // The way is a `Kernels`, or a function that takes the operator's arguments. An operator keeps its first.
  void add(const nb::object& op, const nb::object& way) {
    Kernels* kernels = nb::isinstance<Kernels>(way) ? nb::cast<Kernels*>(way) : nullptr;
    by_operator_.emplace(op.ptr(), Shortcut{op, way, kernels});
  }

  nb::object dispatch(nb::handle mode, nb::handle op, nb::handle types, nb::handle args, nb::handle kwargs) const {
    const auto found = by_operator_.find(op.ptr());
    if (found != by_operator_.end() && is_usual(types, args, kwargs)) {
      const Shortcut& shortcut = found->second;
      if (shortcut.kernels == nullptr) {
        PyObject* result = PyObject_Call(shortcut.way.ptr(), args.ptr(), kwargs.ptr());
        if (result == nullptr) throw nb::python_error{};
        return nb::steal(result);
      }
      nb::object result = shortcut.kernels->repeat(nb::borrow<nb::tuple>(args), nb::borrow<nb::dict>(kwargs));
      if (result.ptr() != Py_NotImplemented) return result;
    }
    return mode.attr(slow_way_)(op, types, args, kwargs);
  }

 private:
  struct Shortcut {
    nb::object op;
    nb::object way;
    Kernels* kernels;
  };

  // No subclass of tensor takes part, and no other mode lies below ours, which is off the stack by now.
  bool is_usual(nb::handle types, nb::handle args, nb::handle kwargs) const {
    if (!PyTuple_Check(types.ptr()) || !PyTuple_Check(args.ptr()) || !PyDict_Check(kwargs.ptr())) return false;
    for (const nb::handle type : nb::borrow<nb::tuple>(types)) {
      if (PySet_Contains(plain_types_.ptr(), type.ptr()) != 1) return false;
    }
    return nb::cast<int>(count_modes_()) == 0;
  }

  nb::object plain_types_;
  nb::object count_modes_;
  nb::object slow_way_ = interned_name("_dispatch");
  std::unordered_map<PyObject*, Shortcut> by_operator_;
};

nb::object method_of(nb::pointer_and_handle<Shortcuts> self) {
  const auto dispatch = [kept = nb::borrow(self.h), own = self.p](nb::handle mode, nb::handle op, nb::handle types,
                                                                  nb::handle args, nb::handle kwargs) {
    return own->dispatch(mode, op, types, args, kwargs);
  };
  return nb::cpp_function(dispatch, nb::is_method(), nb::name("__torch_dispatch__"), nb::arg("func"), nb::arg("types"),
                          nb::arg("args") = nb::tuple{}, nb::arg("kwargs").none() = nb::none());
}

}  // namespace

void bind_shortcuts(nb::module_& module) {
  nb::class_<Shortcuts>(module, "Shortcuts")
      .def(nb::init<nb::object>())
      .def("add", &Shortcuts::add)
      .def("method", method_of);
}

}  // namespace warpsmith::python
