// Views of lazy arrays, and writes through them.
//
// NumPy works each view out on a *phantom*: an ndarray with the array's shape and strides, whose elements have no
// bytes. So the layouts and the errors are NumPy's own.
#include <algorithm>
#include <array>

#include "arrays.h"
#include "core/fail.h"

namespace warpsmith::python {
namespace {

nb::object phantom_of(const BoundArray& self) {
  return new_phantom(self.array.shape(), self.array.layout->strides, self.is_writable || self.is_scalar);
}

// Nothing if NumPy had to copy the phantom.
std::optional<BoundArray> view_like(const BoundArray& self, nb::handle phantom) {
  const std::optional<PhantomView> found = read_phantom(phantom);
  if (!found) return std::nullopt;
  BoundArray view{self.array, self.follows_numpy, false, found->is_writable};
  view.array.layout = lazy::layout_of(found->shape, found->strides);
  if (view.array.layout->size > 0) view.array.offset += found->offset * size_of(view.array.dtype);
  return view;
}

lazy::Array copy_of(const lazy::Array& array) {
  return engine().copy(array, lazy::dense_like(array.layout), array.storage->home);
}

// A scalar never changes, so a view of one is of a copy.
nb::object as_view(nb::pointer_and_handle<BoundArray> self, nb::handle phantom) {
  std::optional<BoundArray> view =
      view_like(self.p->is_scalar ? BoundArray{copy_of(self.p->array), self.p->follows_numpy} : *self.p, phantom);
  return view ? new_array(self.h.type(), std::move(*view)) : nb::none();
}

enum class IndexKind : std::uint8_t { kIntegers, kBasic, kAdvanced };

IndexKind kind_of_item(nb::handle item) {
  if (PyLong_CheckExact(item.ptr()) || is_numpy_integer(item)) return IndexKind::kIntegers;
  return PySlice_Check(item.ptr()) || item.is_none() || item.ptr() == Py_Ellipsis ? IndexKind::kBasic
                                                                                  : IndexKind::kAdvanced;
}

IndexKind kind_of_index(nb::handle index) {
  if (!PyTuple_CheckExact(index.ptr())) return kind_of_item(index);
  IndexKind kind = IndexKind::kIntegers;
  for (const nb::handle item : nb::borrow<nb::tuple>(index)) kind = std::max(kind, kind_of_item(item));
  return kind;
}

// With an ellipsis, NumPy gives a view even of one element.
nb::object indexed_phantom(const BoundArray& self, nb::handle index, IndexKind kind) {
  const nb::object phantom = phantom_of(self);
  if (kind == IndexKind::kBasic) return phantom[index];
  if (!PyTuple_CheckExact(index.ptr())) return phantom[nb::make_tuple(index, nb::ellipsis{})];
  return phantom[index + nb::make_tuple(nb::ellipsis{})];
}

nb::object get_item(nb::pointer_and_handle<BoundArray> self, nb::handle index) {
  const IndexKind kind = kind_of_index(index);
  static const nb::handle kGetAdvanced = kept_name("_get_advanced");
  if (kind == IndexKind::kAdvanced) return self.h.attr(kGetAdvanced)(index);
  nb::object view = as_view(self, indexed_phantom(*self.p, index, kind));
  const lazy::Array& part = nb::inst_ptr<BoundArray>(view)->array;
  return kind == IndexKind::kIntegers && part.shape().empty() ? result_like(self.h, copy_of(part)) : view;
}

// Anything but an array of the target's type, or a number that needs no cast, is converted in Python.
void assign_to(nb::handle type, const BoundArray& target, nb::handle value, lazy::Array* spent = nullptr) {
  require_writable(target);
  const DType dtype = target.array.dtype;
  if (const BoundArray* given = as_lazy_array(value); given != nullptr && given->array.dtype == dtype)
    return engine().assign(target.array, given->array, spent);
  if (PyLong_CheckExact(value.ptr()) || (PyFloat_CheckExact(value.ptr()) && is_float(dtype))) {
    const Number number = as_number(value).value();
    if (number.as(arithmetic_type(dtype))) return engine().assign(target.array, lazy::Array::of_number(number, dtype));
  }
  const nb::object converted = type.attr("_convert")(value, to_numpy(dtype), target.array.storage->home.name());
  const lazy::Array& array = nb::cast<const BoundArray&>(converted).array;
  if (array.dtype != dtype) throw nb::type_error("_convert gave another type");
  engine().assign(target.array, array);
}

void set_item(nb::pointer_and_handle<BoundArray> self, nb::handle index, nb::handle value) {
  require_writable(*self.p);
  const IndexKind kind = kind_of_index(index);
  if (kind == IndexKind::kAdvanced) {
    const bool is_spent = if_spent(value) != nullptr;
    static const nb::handle kSetAdvanced = kept_name("_set_advanced");
    self.h.attr(kSetAdvanced)(index, value, is_spent);
    return;
  }
  if (const BoundArray* row = PyLong_CheckExact(index.ptr()) ? as_lazy_array(value) : nullptr;
      row != nullptr && row->array.storage == self.p->array.storage) {
    static const nb::handle kRefuseShuffle = kept_name("_refuse_shuffle");
    self.h.attr(kRefuseShuffle)();
  }
  assign_to(self.h.type(), view_like(*self.p, indexed_phantom(*self.p, index, kind)).value(), value, if_spent(value));
}

nb::pointer_and_handle<BoundArray> with_array(PyObject* self) {
  BoundArray* own = as_lazy_array(self);
  if (own == nullptr) throw nb::type_error("this object holds no array");
  return {own, self};
}

PyObject* subscript_slot(PyObject* self, PyObject* index) {
  return in_slot([&] { return get_item(with_array(self), index); });
}

// With this, it is a sequence to `reversed` and the like.
PyObject* item_slot(PyObject* self, Py_ssize_t index) {
  return in_slot([&] { return get_item(with_array(self), nb::int_(index)); });
}

int assign_subscript_slot(PyObject* self, PyObject* index, PyObject* value) {
  const nb::object none = nb::steal(in_slot([&] {
    if (value == nullptr) throw nb::value_error("cannot delete array elements");
    set_item(with_array(self), index, value);
    return nb::none();
  }));
  return none.is_valid() ? 0 : -1;
}

// The last axis is contiguous if the sizes differ, and the caller has checked that the lengths divide.
nb::object reinterpreted(nb::pointer_and_handle<BoundArray> self, nb::handle dtype, Shape shape, Strides strides) {
  BoundArray view{self.p->array, self.p->follows_numpy, self.p->is_scalar, self.p->is_writable};
  view.array.dtype = dtype_from_numpy(dtype);
  if (shape.size() != strides.size()) throw nb::value_error("each axis needs a stride");
  view.array.layout = lazy::make_ref<const lazy::Layout>(std::move(shape), std::move(strides));
  return new_array(self.h.type(), std::move(view));
}

// A module for the stable ABI runs on later versions than that of its headers.
unsigned long running_python() {
#if PY_VERSION_HEX >= 0x030B0000
  return Py_Version;
#else
  return PY_VERSION_HEX;
#endif
}

}  // namespace

// A count of one is not enough: a tuple of arguments may hold that reference, and from Python 3.14 a variable may.
lazy::Array* if_spent(nb::handle value) {
  constexpr std::int64_t kFewElements = 1 << 13;
  BoundArray* own = Py_REFCNT(value.ptr()) == 1 && running_python() < 0x030E0000 ? as_lazy_array(value) : nullptr;
  if (own == nullptr || own->array.layout->size < kFewElements || own->array.storage->is_settled()) return nullptr;
  return nb::cast<bool>(value.type().attr("_is_in_statement")()) ? &own->array : nullptr;
}

void bind_views(nb::class_<BoundArray>& type) {
  type.def("_phantom", phantom_of)
      .def("_assign_where",
           [](const BoundArray& self, const BoundArray& mask, const BoundArray& flat, BoundArray& packed,
              bool is_spent) {
             return engine().assign_where(self.array, mask.array, flat.array, packed.array,
                                          is_spent ? &packed.array : nullptr);
           })
      .def("_view", as_view)
      .def("_reinterpret", reinterpreted)
      .def("_shares_storage",
           [](const BoundArray& self, const BoundArray& other) { return self.array.storage == other.array.storage; })
      .def(
          "_assign",
          [](nb::pointer_and_handle<BoundArray> self, nb::handle value) { assign_to(self.h.type(), *self.p, value); },
          nb::arg().none());
}

void add_index_slots(std::vector<PyType_Slot>& slots) {
  slots.push_back({Py_mp_subscript, reinterpret_cast<void*>(&subscript_slot)});
  slots.push_back({Py_sq_item, reinterpret_cast<void*>(&item_slot)});
  slots.push_back({Py_mp_ass_subscript, reinterpret_cast<void*>(&assign_subscript_slot)});
}

}  // namespace warpsmith::python
