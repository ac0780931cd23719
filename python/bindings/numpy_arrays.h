// NumPy's arrays and scalars, read through its C interface, which costs a fraction of the buffer protocol or DLPack.
#pragma once

#include <memory>
#include <optional>

#include "bindings.h"
#include "core/tensor.h"
#include "language/number.h"
#include "lazy/spares.h"
#include "result_memory.h"
#include "runtime/call_key.h"

namespace warpsmith::python {

enum class Use : std::uint8_t { kRead, kWrite };

// Must come before the others.
void load_numpy();

bool is_numpy_array(nb::handle value);
bool is_numpy_dtype(nb::handle value);
bool is_numpy_integer(nb::handle value);

// It is no subclass, and programs take its type.
bool is_ordinary_ndarray(nb::handle value);

// Its elements are aligned to their own size, and not byte-swapped.
bool is_plain(nb::handle array);

// A loan's lock does not count, since it is there to send writes through lazy arrays.
bool is_writable(nb::handle array);

// Whether what lies between the ends of one meets that of the other, as in `numpy.may_share_memory`.
bool may_share_memory(nb::handle a, nb::handle b);

// From and to a `numpy.dtype`.
DType dtype_from_numpy(nb::handle dtype);
nb::object to_numpy(DType dtype);

// Nothing unless it is a bool, or a NumPy scalar of a type that programs take.
std::optional<DType> dtype_of_scalar(nb::handle value);

// Throws for a masked array with a masked element, since only its data would be seen.
void require_nothing_masked(nb::handle array);

// A view, which keeps `owner` alive. Elements that are byte-swapped or not aligned to their own size are
// copied for reading, and refused for writing.
Tensor from_numpy(nb::handle array, Use use, std::shared_ptr<const void> owner = {});

// The same without a Tensor, for an ordinary ndarray that can be used in place. It points into the array's own fields.
std::optional<runtime::Elements> elements_of_array(nb::handle array, Use use);

// An array that shares the memory of a tensor on the host, and keeps it alive.
nb::object to_numpy(const runtime::Elements& elements, nb::object base, bool is_writable);
nb::object to_numpy(const Tensor& layout, ResultMemory memory, bool is_writable = true);
nb::object to_numpy(Tensor tensor, bool is_writable = true);
nb::object to_numpy_scalar(std::byte* element, DType dtype);

// An array whose elements have no bytes, and whose strides count elements. NumPy can make views of it.
nb::object new_phantom(const Shape& shape, const Strides& strides, bool is_writable);

struct PhantomView {
  std::span<const std::int64_t> shape;  // These two point into the array.
  const std::int64_t* strides = nullptr;
  std::int64_t offset = 0;
  bool is_writable = true;
};

// Nothing if the array is no view of a phantom.
std::optional<PhantomView> read_phantom(nb::handle array);

// While this lives, NumPy refuses to write to an array, or to one of the same size that it is a view of. It does
// nothing for another library's array, and needs the GIL.
class WriteLock {
 public:
  enum class Holder : std::uint8_t { kConstant, kLoan };

  explicit WriteLock(Holder holder) : holder_{holder} {}
  explicit WriteLock(nb::handle array) : holder_{Holder::kConstant} { add(array); }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() { release(); }

  void add(nb::handle array);
  void release();

 private:
  lazy::List<nb::object> locked_;
  Holder holder_;
};

// The value of a Python or NumPy scalar.
std::optional<Number> as_number(nb::handle value);

}  // namespace warpsmith::python
