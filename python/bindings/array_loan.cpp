// The calls of fused functions. `_core.Loan` has the arguments of one, which lazy arrays read where they are.
//
// Pending work would see a write that bypasses those arrays. So an argument whose memory the function can also reach by
// a global's or a closure's name, or through another view in some object, is read at once by each operation. Any other
// is read-only until the call ends.
#include <algorithm>
#include <array>
#include <vector>

#include "arrays.h"

namespace warpsmith::python {
namespace {

bool is_code(PyObject* value) {
  static constinit nb::handle function;
  if (!function.is_valid()) function = nb::object{nb::module_::import_("types").attr("FunctionType")}.release();
  return PyModule_Check(value) || PyType_Check(value) || function.is(nb::handle{value}.type());
}

bool has_attribute_dict(nb::handle value) {
  static const nb::handle name = kept_name("__dictoffset__");
  return nb::cast<Py_ssize_t>(nb::getattr(value.type(), name)) != 0;
}

// Invalid if the cell is empty.
nb::object contents_of(nb::handle cell) {
  static const nb::handle name = kept_name("cell_contents");
  return nb::getattr(cell, name, nb::handle{});
}

// Visits the first few items of a container, or attributes of an object. It runs no Python code.
template <typename Visit>
void for_some_parts(PyObject* value, Visit visit) {
  constexpr Py_ssize_t kMostParts = 64;
  if (PyList_Check(value) || PyTuple_Check(value)) {
    for (Py_ssize_t index = 0; index < std::min(count_items(value), kMostParts); ++index)
      visit(nb::borrow(item_of(value, index)));
    return;
  }
  if (is_code(value) || !(PyDict_Check(value) || has_attribute_dict(value))) return;
  const nb::object parts = PyDict_Check(value) ? nb::borrow(value) : nb::steal(PyObject_GenericGetDict(value, nullptr));
  if (!parts.is_valid()) throw nb::python_error{};
  PyObject* part = nullptr;
  Py_ssize_t place = 0;
  for (Py_ssize_t count = 0; count < kMostParts && PyDict_Next(parts.ptr(), &place, nullptr, &part) != 0; ++count)
    visit(nb::borrow(part));
}

// This thread's, with the innermost last. Greenlets end them in any order, and an interrupt may skip an `end`.
std::vector<lazy::Ref<lazy::Loan>>& open_loans() {
  thread_local std::vector<lazy::Ref<lazy::Loan>> loans;
  return loans;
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
    for (const nb::handle cell : cells) note(contents_of(cell).ptr());
    open_loans().push_back(loan_);
  }

  BoundLoan(const BoundLoan&) = delete;
  BoundLoan& operator=(const BoundLoan&) = delete;
  ~BoundLoan() {
    if (!loan_->has_ended) std::erase(open_loans(), loan_);
  }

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

  // Puts lazy arrays in the place of NumPy's. False if some argument is not an array, a number, a word or None.
  bool lend_all(std::span<PyObject*> arguments) {
    for (PyObject*& object : arguments) {
      const nb::handle argument{object};
      if (is_numpy_array(argument)) {
        object = lend(argument).ptr();  // The loan keeps it.
        if (object == Py_None) return false;
      } else if (argument.type().is(type_)) {
        has_lazy_argument_ = true;
      } else if (!PyLong_Check(object) && !PyFloat_Check(object) && !PyUnicode_Check(object) && !argument.is_none() &&
                 !dtype_of_scalar(argument)) {
        return false;
      }
    }
    return !stays_lazy() || lent_.empty();  // Otherwise the result may hold what has been lent.
  }

  // Whether it is a step of another fused function, whose work it joins.
  bool stays_lazy() const { return has_lazy_argument_ && is_nested(); }

  bool is_nested() const { return is_nested_; }

  void end() {
    std::erase(open_loans(), loan_);
    engine().end(*loan_, {});
    lock_.release();
    for (nb::object& array : std::exchange(lent_, {})) recycle(std::move(array));
  }

 private:
  nb::object type_;
  lazy::Ref<lazy::Loan> loan_ = lazy::make_ref<lazy::Loan>();
  bool is_nested_ = current_loan() != nullptr;
  lazy::List<nb::object> named_;  // The arrays that are globals or in the closure.
  lazy::List<nb::object> held_;   // Those that a search has found.
  lazy::List<nb::object> lent_;
  bool has_lazy_argument_ = false;
  WriteLock lock_{WriteLock::Holder::kLoan};
};

// An array, or a tuple of them, needs no Python. `finish` takes any other result.
nb::object finished_result(nb::object result, nb::handle type, nb::handle finish) {
  const auto is_array = [&](nb::handle value) { return value.type().is(type); };
  if (result.is_none()) return result;
  if (is_array(result)) {
    nb::object given = finished(*as_lazy_array(result));
    recycle(std::move(result));
    return given;
  }
  constexpr std::size_t kMostItems = 16;
  if (!PyTuple_CheckExact(result.ptr()) || nb::len(result) > kMostItems) return finish(result);
  const auto items = nb::borrow<nb::tuple>(result);
  lazy::List<const lazy::Array*> arrays;
  for (const nb::handle item : items) {
    if (!item.is_none() && !is_array(item)) return finish(result);
    if (item.is_none()) continue;
    if (std::ranges::count(arrays, &as_lazy_array(item)->array) > 0) return finish(result);
    arrays.push_back(&as_lazy_array(item)->array);
  }
  engine().settle(arrays);
  nb::list given;
  for (const nb::handle item : items) given.append(item.is_none() ? nb::borrow(item) : finished(*as_lazy_array(item)));
  return nb::tuple{given};
}

// The usual call, with no Python between. It gives NotImplemented, and calls nothing, for any other.
nb::object call_fused(nb::handle function, const nb::tuple& arguments, nb::handle keywords, nb::handle type,
                      const nb::tuple& scope, nb::handle finish) {
  std::array<PyObject*, 16> given{};
  const std::size_t named = keywords.is_valid() ? nb::len(keywords) : 0;
  if (arguments.size() + named > given.size()) return nb::not_implemented();
  std::size_t count = 0;
  for (const nb::handle argument : arguments) given[count++] = argument.ptr();
  nb::object names;
  if (named > 0) {
    names = nb::tuple{keywords};
    for (const auto entry : nb::borrow<nb::dict>(keywords)) given[count++] = entry.second.ptr();
  }
  BoundLoan loan{type, nb::cast<nb::dict>(scope[0]), nb::cast<nb::tuple>(scope[1]), nb::cast<nb::tuple>(scope[2])};
  nb::object result = nb::not_implemented();
  try {
    if (loan.lend_all(std::span{given}.first(count))) {
      result = nb::steal(PyObject_Vectorcall(function.ptr(), given.data(), arguments.size(), names.ptr()));
      if (!result.is_valid()) throw nb::python_error{};
      if (!loan.stays_lazy()) result = finished_result(std::move(result), type, finish);
      if (result.ptr() == Py_NotImplemented) throw nb::type_error("a fused function cannot return NotImplemented");
    }
  } catch (...) {
    loan.end();
    throw;
  }
  loan.end();
  return result;
}

// The base of `Fused`, in warpsmith/_lazy/fuse.py, whose methods it calls for all but the usual call.
struct FusedFunction {
  static FusedFunction* of(PyObject* self) {
    return nb::inst_ready(self) ? nb::inst_ptr<FusedFunction>(self) : nullptr;
  }

  static nb::object call(nb::handle self, const nb::tuple& arguments, nb::handle keywords) {
    const FusedFunction* own = of(self.ptr());
    if (own != nullptr && own->usual.is_valid()) {
      const auto usual = nb::borrow<nb::tuple>(own->usual);
      nb::object result =
          call_fused(usual[0], arguments, keywords, usual[1], nb::borrow<nb::tuple>(usual[2]), usual[3]);
      if (result.ptr() != Py_NotImplemented) return result;
    }
    return self.attr("_call")(arguments, keywords.is_valid() ? nb::borrow<nb::dict>(keywords) : nb::dict{});
  }

  static PyObject* call_slot(PyObject* self, PyObject* arguments, PyObject* keywords) {
    return in_slot([&] {
      try {
        return call(self, nb::borrow<nb::tuple>(arguments), keywords);
      } catch (const nb::python_error& raised) {
        if (raised.matches(PyExc_ValueError)) nb::handle{self}.attr("_explain")(raised.value());
        throw;
      }
    });
  }

  // The function's globals usually lead back to this object.
  static int traverse_slot(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (const FusedFunction* own = of(self)) Py_VISIT(own->usual.ptr());
    return 0;
  }

  static int clear_slot(PyObject* self) {
    if (FusedFunction* own = of(self)) std::exchange(own->usual, {});
    return 0;
  }

  nb::object usual;  // What `call_fused` takes besides the arguments, if it is the same at every call.
};

}  // namespace

const lazy::Loan* current_loan() {
  const std::vector<lazy::Ref<lazy::Loan>>& loans = open_loans();
  return loans.empty() ? nullptr : loans.back().get();
}

void bind_loan(nb::module_& module) {
  nb::class_<BoundLoan>(module, "Loan")
      .def(nb::init<nb::handle, const nb::dict&, const nb::tuple&, const nb::tuple&>())
      .def("search", &BoundLoan::search, nb::arg().none())
      .def("lend", &BoundLoan::lend)
      .def("is_nested", &BoundLoan::is_nested)
      .def("end", &BoundLoan::end);
  const auto slots = std::to_array<PyType_Slot>({
      {Py_tp_call, reinterpret_cast<void*>(&FusedFunction::call_slot)},
      {Py_tp_traverse, reinterpret_cast<void*>(&FusedFunction::traverse_slot)},
      {Py_tp_clear, reinterpret_cast<void*>(&FusedFunction::clear_slot)},
      {0, nullptr},
  });
  nb::class_<FusedFunction>(module, "FusedFunction", nb::type_slots(slots.data()), nb::is_generic())
      .def(nb::init<>())
      .def("_keep_usual_call", [](FusedFunction& self, nb::handle function, nb::handle type, const nb::tuple& scope,
                                  nb::handle finish) { self.usual = nb::make_tuple(function, type, scope, finish); });
  module.def("call_fused", [](nb::handle function, const nb::tuple& arguments, const nb::dict& keywords,
                              nb::handle type, const nb::tuple& scope, nb::handle finish) {
    return call_fused(function, arguments, keywords, type, scope, finish);
  });
  module.def("is_fusing", [] { return current_loan() != nullptr; });
}

}  // namespace warpsmith::python
