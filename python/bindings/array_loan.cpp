// `_core.Loan`: the arguments of one call of a fused function, which lazy arrays read where they are.
//
// Pending work would see a write that bypasses those arrays. So an argument that the function can also reach by a
// global's or a closure's name is read at once by each operation, and any other is read-only until the call ends.
#include <algorithm>
#include <array>
#include <list>

#include "arrays.h"

namespace warpsmith::python {
namespace {

class BoundLoan {
 public:
  // `names` are those of the function's globals, and `cells` is its closure.
  BoundLoan(nb::handle type, const nb::dict& globals, const nb::tuple& names, const nb::tuple& cells)
      : type_{nb::borrow(type)}, outer_{std::exchange(current_loan(), loan_)} {
    lent_.reserve(4);
    const auto note = [&](PyObject* value) {
      if (value != nullptr && is_numpy_array(value)) reachable_.push_back(nb::borrow(value));
    };
    for (const nb::handle name : names) note(PyDict_GetItem(globals.ptr(), name.ptr()));
    for (const nb::handle cell : cells) note(PyCell_Check(cell.ptr()) ? PyCell_GET(cell.ptr()) : nullptr);
  }

  BoundLoan(const BoundLoan&) = delete;
  BoundLoan& operator=(const BoundLoan&) = delete;

  // None unless it is an ordinary array whose elements can be used where they are.
  nb::object lend(nb::handle array) {
    if (!is_ordinary_ndarray(array) || !is_plain(array)) return nb::none();
    constexpr std::size_t kMostSought = 16;
    for (const nb::object& earlier : std::span{lent_}.last(std::min(lent_.size(), kMostSought))) {
      if (as_lazy_array(earlier)->origin.is(array)) return earlier;
    }
    const bool is_shared = std::ranges::any_of(reachable_, [&](nb::handle other) {
      return nb::cast<bool>(nb::module_::import_("numpy").attr("may_share_memory")(array, other));
    });
    lent_.push_back(new_array(type_, {view_of_numpy(array, is_shared ? lazy::Tenure::kShared : lazy::Tenure::kLent),
                                      true, false, is_writable(array), nb::borrow(array)}));
    if (!is_shared) locks_.emplace_back(array, WriteLock::Holder::kLoan);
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
    const std::list<WriteLock> locks = std::move(locks_);
    engine().end(*loan_, {});
  }

 private:
  nb::object type_;
  std::shared_ptr<lazy::Loan> loan_ = std::make_shared<lazy::Loan>();
  std::shared_ptr<lazy::Loan> outer_;
  std::vector<nb::object> reachable_;
  std::vector<nb::object> lent_;
  std::list<WriteLock> locks_;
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
      .def("lend", &BoundLoan::lend)
      .def("is_nested", &BoundLoan::is_nested)
      .def("end", &BoundLoan::end);
  module.def("call_fused", call_fused);
  module.def("is_fusing", [] { return current_loan() != nullptr; });
}

}  // namespace warpsmith::python
