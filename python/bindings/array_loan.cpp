// `_core.Loan`: the arguments of one call of a fused function, which lazy arrays read where they are.
//
// Pending work would see a write that bypasses those arrays. So an argument whose memory the function can also reach by
// a global's or a closure's name, or through another view in some object, is read at once by each operation. Any other
// is read-only until the call ends.
#include <algorithm>
#include <array>

#include "arrays.h"

namespace warpsmith::python {
namespace {

// Visits the first few items of a container, or attributes of an object. It runs no Python code.
template <typename Visit>
void for_some_parts(PyObject* value, Visit visit) {
  constexpr Py_ssize_t kMostParts = 64;
  if (PyList_Check(value) || PyTuple_Check(value)) {
    for (Py_ssize_t index = 0; index < std::min(PySequence_Fast_GET_SIZE(value), kMostParts); ++index)
      visit(nb::borrow(PySequence_Fast_GET_ITEM(value, index)));
    return;
  }
  const bool is_code = PyModule_Check(value) || PyType_Check(value) || PyFunction_Check(value);
  if (is_code || !(PyDict_Check(value) || Py_TYPE(value)->tp_dictoffset != 0)) return;
  const nb::object parts = PyDict_Check(value) ? nb::borrow(value) : nb::steal(PyObject_GenericGetDict(value, nullptr));
  if (!parts.is_valid()) throw nb::python_error{};
  PyObject* part = nullptr;
  Py_ssize_t place = 0;
  for (Py_ssize_t count = 0; count < kMostParts && PyDict_Next(parts.ptr(), &place, nullptr, &part) != 0; ++count)
    visit(nb::borrow(part));
}

class BoundLoan {
 public:
  // `names` are those of the function's globals, and `cells` is its closure.
  BoundLoan(nb::handle type, const nb::dict& globals, const nb::tuple& names, const nb::tuple& cells)
      : type_{nb::borrow(type)} {
    lent_.reserve(4);
    const auto note = [&](PyObject* value) {
      if (value == nullptr) return;
      if (is_numpy_array(value)) return named_.push_back(nb::borrow(value));
      search(nb::borrow(value));
    };
    for (const nb::handle name : names) note(PyDict_GetItem(globals.ptr(), name.ptr()));
    for (const nb::handle cell : cells) note(PyCell_Check(cell.ptr()) ? PyCell_GET(cell.ptr()) : nullptr);
    outer_ = std::exchange(current_loan(), loan_);
  }

  BoundLoan(const BoundLoan&) = delete;
  BoundLoan& operator=(const BoundLoan&) = delete;

  // The function can reach this object, and so the arrays in it, as in `self.u` or `self.fields["u"]`.
  void search(const nb::object& holder) {
    const auto note = [&](const nb::object& part) {
      if (is_numpy_array(part)) held_.push_back(part);
    };
    for_some_parts(holder.ptr(), [&](const nb::object& part) {
      note(part);
      for_some_parts(part.ptr(), note);
    });
  }

  // None unless it is an ordinary array whose elements can be used where they are.
  nb::object lend(nb::handle array) {
    if (!is_ordinary_ndarray(array) || !is_plain(array)) return nb::none();
    constexpr std::size_t kMostSought = 16;
    for (const nb::object& earlier : std::span{lent_}.last(std::min(lent_.size(), kMostSought))) {
      if (as_lazy_array(earlier)->origin.is(array)) return earlier;
    }
    const auto overlaps = [&](nb::handle other) { return may_share_memory(array, other); };
    // The lock is enough for the array itself, so `self.step(self.u)` still fuses.
    const auto is_other_view = [&](nb::handle other) { return !other.is(array) && overlaps(other); };
    const bool is_shared = std::ranges::any_of(named_, overlaps) || std::ranges::any_of(held_, is_other_view);
    lent_.push_back(new_array(type_, {view_of_numpy(array, is_shared ? lazy::Tenure::kShared : lazy::Tenure::kLent),
                                      true, false, is_writable(array), nb::borrow(array)}));
    if (!is_shared) lock_.add(array);
    return lent_.back();
  }

  // False if some argument is neither such an array nor a number, a word or None.
  bool lend_all(const nb::tuple& arguments, std::span<PyObject*> given) {
    for (std::size_t index = 0; index < given.size(); ++index) {
      const nb::handle argument = arguments[index];
      PyObject* object = argument.ptr();
      const bool is_simple = !is_numpy_array(argument) && (PyLong_Check(object) || PyUnicode_Check(object) ||
                                                           argument.is_none() || PyFloat_Check(object));
      given[index] = is_simple ? object : lend(argument).ptr();  // The loan keeps it.
      if (!is_simple && given[index] == Py_None) return false;
    }
    return true;
  }

  bool is_nested() const { return outer_ != nullptr; }

  void end() {
    current_loan() = std::move(outer_);
    engine().end(*loan_, {});
    lock_.release();
  }

 private:
  nb::object type_;
  std::shared_ptr<lazy::Loan> loan_ = std::make_shared<lazy::Loan>();
  std::shared_ptr<lazy::Loan> outer_;
  std::vector<nb::object> named_;  // The arrays that are globals or in the closure.
  std::vector<nb::object> held_;   // Those that a search has found.
  std::vector<nb::object> lent_;
  WriteLock lock_{WriteLock::Holder::kLoan};
};

// The usual call, with no Python between. It gives NotImplemented, and calls nothing, for any other.
nb::object call_fused(nb::handle function, const nb::tuple& arguments, nb::handle type, const nb::tuple& scope,
                      nb::handle finish) {
  std::array<PyObject*, 16> given{};
  if (arguments.size() > given.size()) return nb::not_implemented();
  BoundLoan loan{type, nb::cast<nb::dict>(scope[0]), nb::cast<nb::tuple>(scope[1]), nb::cast<nb::tuple>(scope[2])};
  nb::object result = nb::not_implemented();
  try {
    if (loan.lend_all(arguments, std::span{given}.first(arguments.size()))) {
      result = nb::steal(PyObject_Vectorcall(function.ptr(), given.data(), arguments.size(), nullptr));
      if (!result.is_valid()) throw nb::python_error{};
      if (!result.is_none()) result = result.type().is(type) ? finished(*as_lazy_array(result)) : finish(result);
      if (result.ptr() == Py_NotImplemented) throw nb::type_error("a fused function cannot return NotImplemented");
    }
  } catch (...) {
    loan.end();
    throw;
  }
  loan.end();
  return result;
}

}  // namespace

std::shared_ptr<lazy::Loan>& current_loan() {
  thread_local std::shared_ptr<lazy::Loan> loan;
  return loan;
}

void bind_loan(nb::module_& module) {
  nb::class_<BoundLoan>(module, "Loan")
      .def(nb::init<nb::handle, const nb::dict&, const nb::tuple&, const nb::tuple&>())
      .def("search", &BoundLoan::search, nb::arg().none())
      .def("lend", &BoundLoan::lend)
      .def("is_nested", &BoundLoan::is_nested)
      .def("end", &BoundLoan::end);
  module.def("call_fused", call_fused);
  module.def("is_fusing", [] { return current_loan() != nullptr; });
}

}  // namespace warpsmith::python
