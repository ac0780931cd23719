#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "ops/graph/errors.h"
#include "runtime/errors.h"

namespace warpsmith::python {
namespace {

DType dtype_from_dlpack(nb::dlpack::dtype type) {
  if (const std::optional<DType> known = find_dtype(type)) return *known;
  if (type.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex))
    fail(errors::kUnsupportedInput, "a complex array cannot be used; give its .real and .imag as two arrays");
  fail(errors::kUnsupportedInput, "an array of DLPack's type {} with {} bits cannot be used; {}", type.code, type.bits,
       type.bits <= 16 ? "convert it to float32, which keeps every value"
                       : "programs take booleans, integers, and floats of at most 64 bits");
}

// `layout` is a view that starts `skew` bytes before the elements do.
Tensor realigned(const Tensor& layout, std::size_t skew) {
  const std::span<const std::byte> bytes = layout.footprint();
  if (bytes.empty()) return layout;
  const int size = size_of(layout.dtype());
  const Tensor block =
      Tensor::from_bytes(layout.dtype(), {std::ssize(bytes) / size}, {bytes.data() + skew, bytes.size()});
  return block.restrided(layout.shape(), layout.strides(), (layout.data() - bytes.data()) / size);
}

template <typename Array>
Tensor owning_view_of(const Array& array, Use use) {
  const nb::dlpack::dltensor description{.data = const_cast<void*>(static_cast<const void*>(array.data())),
                                         .device = {array.device_type(), array.device_id()},
                                         .ndim = static_cast<std::int32_t>(array.ndim()),
                                         .dtype = array.dtype(),
                                         .shape = const_cast<std::int64_t*>(array.shape_ptr()),
                                         .strides = const_cast<std::int64_t*>(array.stride_ptr())};
  return view_of(description, use, std::make_shared<Array>(array));
}

struct Result {
  Tensor tensor;
  Device device;
  int gpu = 0;

  bool is_on_gpu() const { return tensor.place() == Place::kGpu; }
};

// An object with `__dlpack__` and `__dlpack_device__`, which knows nothing of streams.
nb::ndarray<nb::array_api> exporter_of(nb::pointer_and_handle<Result> self) {
  const Tensor& tensor = self.p->tensor;
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return {tensor.data(),
          tensor.rank(),
          shape.data(),
          self.h,
          tensor.strides().data(),
          dtype_to_dlpack(tensor.dtype()),
          self.p->is_on_gpu() ? nb::device::cuda::value : nb::device::cpu::value,
          self.p->is_on_gpu() ? self.p->gpu : 0};
}

}  // namespace

nb::dlpack::dtype dtype_to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (is_float(dtype)) code = dtype == DType::kBF16 ? Code::Bfloat : Code::Float;
  if (dtype == DType::kBool) code = Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

std::optional<DType> find_dtype(nb::dlpack::dtype type) {
  static const auto kTypes = [] {
    std::array<nb::dlpack::dtype, static_cast<std::size_t>(DType::kU64) + 1> types;
    for (std::size_t known = 0; known < types.size(); ++known)
      types[known] = dtype_to_dlpack(static_cast<DType>(known));
    return types;
  }();
  const auto* found = std::find(kTypes.begin(), kTypes.end(), type);
  return found == kTypes.end() ? std::nullopt : std::optional{static_cast<DType>(found - kTypes.begin())};
}

std::optional<runtime::Elements> elements_on_host(const nb::dlpack::dltensor& array) {
  const std::optional<DType> dtype = find_dtype(array.dtype);
  std::byte* data = static_cast<std::byte*>(array.data) + array.byte_offset;
  if (!dtype || array.device.device_type != nb::device::cpu::value) return std::nullopt;
  if ((reinterpret_cast<std::uintptr_t>(data) & (size_of(*dtype) - 1)) != 0) return std::nullopt;
  return runtime::Elements{data, *dtype, {array.shape, static_cast<std::size_t>(array.ndim)}, array.strides};
}

Tensor view_of(const nb::dlpack::dltensor& array, Use use, std::shared_ptr<const void> owner) {
  const DType dtype = dtype_from_dlpack(array.dtype);
  const bool is_on_gpu = array.device.device_type == nb::device::cuda::value ||
                         array.device.device_type == nb::device::cuda_managed::value;
  Shape shape(array.shape, array.shape + array.ndim);
  if (array.data == nullptr && element_count(shape) > 0)
    fail(errors::kUnsupportedInput, "this array has a shape but no memory, as when its storage has been freed");
  std::byte* data = static_cast<std::byte*>(array.data) + array.byte_offset;
  const std::size_t skew =
      is_on_gpu || use == Use::kWrite ? 0 : reinterpret_cast<std::uintptr_t>(data) % size_of(dtype);
  Tensor view = Tensor::view(data - skew, dtype, std::move(shape), Strides(array.strides, array.strides + array.ndim),
                             std::move(owner), is_on_gpu ? Place::kGpu : Place::kHost);
  if (skew != 0) return realigned(view, skew);
  return view;
}

Tensor from_dlpack(nb::handle capsule, Use use) {
  if (use == Use::kWrite) {
    if (nb::ndarray<> array; nb::try_cast(capsule, array, false)) return owning_view_of(array, use);
    fail(errors::kBadOutput, "this array is read-only, so it cannot be written; give one that is not");
  }
  if (nb::ndarray<nb::ro> array; nb::try_cast(capsule, array, false)) return owning_view_of(array, use);
  fail(errors::kUnsupportedInput, "its __dlpack__ gave something other than an unused DLPack capsule");
}

std::pair<Tensor, bool> shared_from_dlpack(nb::handle capsule) {
  if (nb::ndarray<> array; nb::try_cast(capsule, array, false)) return {owning_view_of(array, Use::kWrite), true};
  return {from_dlpack(capsule, Use::kRead), false};
}

nb::object to_dlpack(Tensor tensor, const Device& device, int gpu) {
  return nb::cast(Result{std::move(tensor), device, gpu});
}

void bind_dlpack(nb::module_& module) {
  nb::class_<Result>(module, "Result")
      .def_prop_ro("dtype", [](const Result& self) { return name_of(self.tensor.dtype()); })
      .def_prop_ro("shape", [](const Result& self) { return self.tensor.shape(); })
      .def("exporter", exporter_of)
      .def("wait", [](const Result& self) { without_gil([&] { self.device.synchronize(); }); });
}

}  // namespace warpsmith::python
