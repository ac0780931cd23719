// `_core.Loan`: the arguments of one call of a fused function, which lazy arrays read where they are.
//
// Pending work would see a write that bypasses those arrays. So an argument that the function can also reach by a
// global's or a closure's name is read at once by each operation, and any other is read-only until the call ends.
#include <algorithm>
#include <list>

#include "arrays.h"

namespace warpsmith::python {
namespace {

class BoundLoan {
 public:
  // `names` are those of the function's globals, and `cells` is its closure.
  BoundLoan(nb::handle type, const nb::dict& globals, const nb::tuple& names, const nb::tuple& cells)
      : type_{nb::borrow(type)}, outer_{std::exchange(current_loan(), loan_)} {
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

  // None if some argument is neither such an array nor a number, a word or None.
  nb::object lend_all(const nb::tuple& arguments) {
    nb::list given;
    for (const nb::handle argument : arguments) {
      PyObject* object = argument.ptr();
      if (PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) || argument.is_none()) {
        given.append(argument);
        continue;
      }
      const nb::object lent = lend(argument);
      if (lent.is_none()) return lent;
      given.append(lent);
    }
    return given;
  }

  bool is_nested() const { return outer_ != nullptr; }
  bool has_locks() const { return !locks_.empty(); }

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

}  // namespace

std::shared_ptr<lazy::Loan>& current_loan() {
  thread_local std::shared_ptr<lazy::Loan> loan;
  return loan;
}

void bind_loan(nb::module_& module) {
  nb::class_<BoundLoan>(module, "Loan")
      .def(nb::init<nb::handle, const nb::dict&, const nb::tuple&, const nb::tuple&>())
      .def("lend", &BoundLoan::lend)
      .def("lend_all", &BoundLoan::lend_all)
      .def("is_nested", &BoundLoan::is_nested)
      .def("has_locks", &BoundLoan::has_locks)
      .def("end", &BoundLoan::end);
  module.def("is_fusing", [] { return current_loan() != nullptr; });
}

}  // namespace warpsmith::python
