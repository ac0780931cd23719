#include "numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <array>
#include <map>
#include <utility>

#include "core/fail.h"
#include "core/float_mode.h"
#include "ops/graph/errors.h"
#include "runtime/errors.h"

namespace warpsmith::python {
namespace {

struct NumpyType {
  DType dtype;
  char kind;
  int number;
};

constexpr auto kNumpyTypes = std::to_array<NumpyType>({
    {DType::kF32, 'f', NPY_FLOAT32},
    {DType::kF64, 'f', NPY_FLOAT64},
    {DType::kF16, 'f', NPY_FLOAT16},
    {DType::kI32, 'i', NPY_INT32},
    {DType::kI64, 'i', NPY_INT64},
    {DType::kBool, 'b', NPY_BOOL},
    {DType::kI8, 'i', NPY_INT8},
    {DType::kI16, 'i', NPY_INT16},
    {DType::kU8, 'u', NPY_UINT8},
    {DType::kU16, 'u', NPY_UINT16},
    {DType::kU32, 'u', NPY_UINT32},
    {DType::kU64, 'u', NPY_UINT64},
});

template <typename Object>
Object* checked(Object* result) {
  if (result == nullptr) throw nb::python_error{};
  return result;
}

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

bool is_bfloat16(PyTypeObject* scalar_type) {
  static constinit nb::handle known;  // Asking for the name takes as long as a small run.
  if (known.is(scalar_type)) return true;
  const nb::handle type{scalar_type};
  if (nb::cast<std::string>(type.attr("__name__")) != "bfloat16") return false;
  known = type.inc_ref();
  return true;
}

// Nothing here may change a value.
std::string_view advice_for(PyArray_Descr* type) {
  if (type->kind == 'c') return "give its .real and .imag as two arrays";
  if (PyDataType_HASFIELDS(type)) return "give each field as an array of its own";
  const nb::object float32 = nb::steal(reinterpret_cast<PyObject*>(checked(PyArray_DescrFromType(NPY_FLOAT32))));
  if (PyArray_CanCastTo(type, reinterpret_cast<PyArray_Descr*>(float32.ptr())))
    return "convert it with .astype(numpy.float32), which keeps every value";
  return "programs take booleans, integers, and floats of at most 64 bits";
}

std::optional<DType> find_dtype(PyArray_Descr* type) {
  if (type->type_num >= NPY_USERDEF) return is_bfloat16(type->typeobj) ? std::optional{DType::kBF16} : std::nullopt;
  for (const NumpyType& known : kNumpyTypes) {
    if (known.kind == type->kind && size_of(known.dtype) == PyDataType_ELSIZE(type)) return known.dtype;
  }
  return std::nullopt;
}

DType dtype_from_descr(PyArray_Descr* type) {
  if (const std::optional<DType> known = find_dtype(type)) return *known;
  fail(errors::kUnsupportedInput, "an array of {} cannot be used; {}",
       nb::str(nb::handle{reinterpret_cast<PyObject*>(type)}).c_str(), advice_for(type));
}

// A new reference.
PyArray_Descr* dtype_to_numpy(DType dtype) {
  for (const NumpyType& known : kNumpyTypes) {
    if (known.dtype == dtype) return checked(PyArray_DescrFromType(known.number));
  }
  static constinit PyArray_Descr* bfloat16 = nullptr;  // An import may give up the GIL, so this has no guard.
  if (bfloat16 == nullptr)
    bfloat16 = checked(PyArray_DescrFromTypeObject(nb::module_::import_("ml_dtypes").attr("bfloat16").ptr()));
  Py_INCREF(reinterpret_cast<PyObject*>(bfloat16));
  return bfloat16;
}

// NumPy does the copying, which also puts the bytes in order.
Tensor plain_copy(PyArrayObject* array, DType dtype, Shape shape) {
  Tensor copy = Tensor::uninitialized(dtype, std::move(shape));
  if (PyArray_CopyInto(as_array(to_numpy(copy)), array) < 0) throw nb::python_error{};
  return copy;
}

Number whole_number(nb::handle value) {
  int overflow = 0;
  const std::int64_t whole = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return whole;
  // From the digits, so that it is rounded once.
  return Number::parse(nb::str(nb::int_(value)).c_str()).value();
}

// How many WriteLocks an array has.
struct LockCounts {
  int all = 0;
  int constants = 0;
};

using LocksByArray =
    std::map<PyObject*, LockCounts, std::less<>, lazy::SpareAllocator<std::pair<PyObject* const, LockCounts>>>;

LocksByArray& write_lock_counts() {
  static auto& counts = *new LocksByArray;  // Constants may outlive static objects.
  return counts;
}

// No allocation is near this address, and nothing is ever read from it.
constexpr std::intptr_t kPhantomAddress = std::intptr_t{1} << 62;

// An integer keeps its type. A float gets f32 if that holds every value of its type, and otherwise f64.
std::optional<Number> numpy_number(nb::handle value) {
  PyObject* object = value.ptr();
  if (is_numpy_integer(value)) return whole_number(value).with_own_type(dtype_of_scalar(value).value());
  const bool fits_f32 =
      PyArray_IsScalar(object, Float) || PyArray_IsScalar(object, Half) || is_bfloat16(Py_TYPE(object));
  if (!fits_f32 && !PyArray_IsScalar(object, Floating)) return std::nullopt;
  return Number{PyFloat_AsDouble(object)}.with_own_type(fits_f32 ? DType::kF32 : DType::kF64);
}

}  // namespace

void load_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error{};
}

bool is_numpy_array(nb::handle value) { return PyArray_Check(value.ptr()); }

bool is_numpy_dtype(nb::handle value) { return PyArray_DescrCheck(value.ptr()); }

bool is_numpy_integer(nb::handle value) {
  return PyArray_IsScalar(value.ptr(), Integer) && !PyArray_IsScalar(value.ptr(), Timedelta);
}

bool is_ordinary_ndarray(nb::handle value) {
  return PyArray_CheckExact(value.ptr()) && find_dtype(PyArray_DESCR(as_array(value)));
}

bool is_plain(nb::handle value) {
  PyArrayObject* array = as_array(value);
  auto offsets = reinterpret_cast<std::intptr_t>(PyArray_DATA(array));
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_DIM(array, axis) > 1) offsets |= PyArray_STRIDE(array, axis);
  }
  return (offsets & (PyArray_ITEMSIZE(array) - 1)) == 0 && PyArray_ISNOTSWAPPED(array);
}

bool is_writable(nb::handle array) {
  if (PyArray_ISWRITEABLE(as_array(array))) return true;
  const auto locks = write_lock_counts().find(array.ptr());
  return locks != write_lock_counts().end() && locks->second.constants == 0;
}

DType dtype_from_numpy(nb::handle dtype) {
  if (!PyArray_DescrCheck(dtype.ptr())) throw nb::type_error("a numpy.dtype is wanted");
  return dtype_from_descr(reinterpret_cast<PyArray_Descr*>(dtype.ptr()));
}

nb::object to_numpy(DType dtype) { return nb::steal(reinterpret_cast<PyObject*>(dtype_to_numpy(dtype))); }

std::optional<DType> dtype_of_scalar(nb::handle value) {
  if (PyBool_Check(value.ptr())) return DType::kBool;
  if (!PyArray_IsScalar(value.ptr(), Generic)) return std::nullopt;
  const nb::object type = nb::steal(reinterpret_cast<PyObject*>(checked(PyArray_DescrFromScalar(value.ptr()))));
  return find_dtype(reinterpret_cast<PyArray_Descr*>(type.ptr()));
}

// By the attribute and not the class, since astropy's masked arrays are not numpy.ma's.
void require_nothing_masked(nb::handle array) {
  if (PyArray_CheckExact(array.ptr()) || !nb::hasattr(array, "mask")) return;
  if (!nb::cast<bool>(nb::bool_(nb::module_::import_("numpy").attr("any")(array.attr("mask"))))) return;
  fail(errors::kUnsupportedInput,
       "this array has a mask, which a program would ignore; give .filled(value), and the mask as an array of its own");
}

Tensor from_numpy(nb::handle value, Use use, std::shared_ptr<const void> owner) {
  PyArrayObject* array = as_array(value);
  const DType dtype = dtype_from_descr(PyArray_DESCR(array));
  require_nothing_masked(value);
  const int rank = PyArray_NDIM(array);
  const int size_bits = std::countr_zero(static_cast<unsigned>(size_of(dtype)));
  Shape shape(PyArray_DIMS(array), PyArray_DIMS(array) + rank);
  Strides strides(PyArray_STRIDES(array), PyArray_STRIDES(array) + rank);
  for (std::int64_t& stride : strides) stride >>= size_bits;
  const bool is_in_place = is_plain(value);
  if (use == Use::kWrite && !(is_in_place && PyArray_ISWRITEABLE(array))) {
    const bool is_locked = write_lock_counts().contains(value.ptr());
    const char* state = !is_locked           ? "read-only"
                        : is_writable(value) ? "lent to a fused function"
                                             : "held by a constant";
    fail(errors::kBadOutput, "this array is {}, so it cannot be written; give one of its own, as from numpy.empty",
         is_in_place ? state : "byte-swapped or not aligned to the size of an element");
  }
  if (!is_in_place) return plain_copy(array, dtype, std::move(shape));
  return Tensor::view(PyArray_DATA(array), dtype, std::move(shape), std::move(strides), std::move(owner));
}

std::optional<runtime::Elements> elements_of_array(nb::handle value, Use use) {
  if (!PyArray_CheckExact(value.ptr())) return std::nullopt;
  PyArrayObject* array = as_array(value);
  const std::optional<DType> dtype = find_dtype(PyArray_DESCR(array));
  if (!dtype || !is_plain(value) || (use == Use::kWrite && !PyArray_ISWRITEABLE(array))) return std::nullopt;
  return runtime::Elements{static_cast<std::byte*>(PyArray_DATA(array)),
                           *dtype,
                           {PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))},
                           PyArray_STRIDES(array),
                           std::countr_zero(static_cast<unsigned>(size_of(*dtype)))};
}

nb::object to_numpy(const runtime::Elements& elements, nb::object base, bool is_writable) {
  std::array<npy_intp, kMaxRank> strides;
  for (std::size_t axis = 0; axis < elements.shape.size(); ++axis)
    strides[axis] = (elements.strides[axis] >> elements.stride_shift) * size_of(elements.dtype);
  nb::object array = nb::steal(checked(PyArray_NewFromDescr(
      &PyArray_Type, dtype_to_numpy(elements.dtype), static_cast<int>(elements.shape.size()), elements.shape.data(),
      strides.data(), elements.data, is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr)));
  if (PyArray_SetBaseObject(as_array(array), base.release().ptr()) < 0) throw nb::python_error{};
  return array;
}

nb::object to_numpy(const Tensor& layout, ResultMemory memory, bool is_writable) {
  const runtime::Elements elements{memory.data(), layout.dtype(), layout.shape(), layout.strides().data()};
  return to_numpy(elements, std::move(memory).into_capsule(), is_writable);
}

nb::object to_numpy(Tensor tensor, bool is_writable) {
  ResultMemory memory{std::move(tensor)};
  const Tensor& layout = memory.tensor();
  return to_numpy(layout, std::move(memory), is_writable);
}

nb::object to_numpy_scalar(std::byte* element, DType dtype) {
  const nb::object type = to_numpy(dtype);
  return nb::steal(checked(PyArray_Scalar(element, reinterpret_cast<PyArray_Descr*>(type.ptr()), nullptr)));
}

nb::object new_phantom(const Shape& shape, const Strides& strides, bool is_writable) {
  static const nb::handle no_fields = nb::module_::import_("numpy").attr("dtype")(nb::list{}).release();
  return nb::steal(checked(
      PyArray_NewFromDescr(&PyArray_Type, reinterpret_cast<PyArray_Descr*>(no_fields.inc_ref().ptr()),
                           static_cast<int>(shape.size()), shape.data(), strides.data(),
                           std::bit_cast<void*>(kPhantomAddress), is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr)));
}

std::optional<PhantomView> read_phantom(nb::handle value) {
  if (!is_numpy_array(value)) return std::nullopt;
  PyArrayObject* array = as_array(value);
  const std::int64_t offset = reinterpret_cast<std::intptr_t>(PyArray_DATA(array)) - kPhantomAddress;
  if (std::abs(offset) > kMaxElements && PyArray_SIZE(array) > 0) return std::nullopt;
  return PhantomView{{PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))},
                     PyArray_STRIDES(array),
                     offset,
                     PyArray_ISWRITEABLE(array) != 0};
}

bool may_share_memory(nb::handle a, nb::handle b) {
  const auto ends_of = [](PyArrayObject* array) {
    auto low = reinterpret_cast<std::intptr_t>(PyArray_DATA(array));
    std::intptr_t high = low + PyArray_ITEMSIZE(array);
    for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
      const std::intptr_t reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
      (reach < 0 ? low : high) += reach;
    }
    return std::pair{low, high};
  };
  if (PyArray_NBYTES(as_array(a)) == 0 || PyArray_NBYTES(as_array(b)) == 0) return false;
  const auto [a_low, a_high] = ends_of(as_array(a));
  const auto [b_low, b_high] = ends_of(as_array(b));
  return a_low < b_high && b_low < a_high;
}

void WriteLock::add(nb::handle array) {
  if (locked_.empty()) locked_.reserve(4);
  // A larger base has other parts, which its owner may go on changing.
  const auto is_same_size = [&](PyObject* other) {
    return other != nullptr && PyArray_Check(other) &&
           PyArray_NBYTES(as_array(other)) == PyArray_NBYTES(as_array(array));
  };
  for (PyObject* each = array.ptr(); is_same_size(each); each = PyArray_BASE(as_array(each))) {
    if (!PyArray_ISWRITEABLE(as_array(each)) && !write_lock_counts().contains(each)) continue;
    locked_.push_back(nb::borrow(each));
    LockCounts& counts = write_lock_counts()[each];
    ++counts.all;
    counts.constants += holder_ == Holder::kConstant ? 1 : 0;
    PyArray_CLEARFLAGS(as_array(each), NPY_ARRAY_WRITEABLE);
  }
}

void WriteLock::release() {
  for (const nb::object& array : std::exchange(locked_, {})) {
    const auto counts = write_lock_counts().find(array.ptr());
    counts->second.constants -= holder_ == Holder::kConstant ? 1 : 0;
    if (--counts->second.all > 0) continue;
    write_lock_counts().erase(counts);
    PyArray_ENABLEFLAGS(as_array(array), NPY_ARRAY_WRITEABLE);
  }
}

std::optional<Number> as_number(nb::handle value) {
  const StandardFloatMode mode;
  PyObject* object = value.ptr();
  if (PyBool_Check(object) || PyArray_IsScalar(object, Bool))
    return Number{PyObject_IsTrue(object)}.with_own_type(DType::kBool);
  if (PyArray_IsScalar(object, Generic)) return numpy_number(value);
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyLong_Check(object)) return whole_number(value);
  return std::nullopt;
}

}  // namespace warpsmith::python
