#include "torch_tensors.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <utility>

#include "dlpack.h"

namespace warpsmith::python {

namespace {

// DLManagedTensorVersioned of DLPack 1.3, followed by what it points to.
struct ManagedResult {
  std::uint32_t major_version = 1;
  std::uint32_t minor_version = 3;
  void* context = nullptr;
  void (*destroy)(ManagedResult*) = [](ManagedResult* self) { delete self; };
  std::uint64_t flags = 0;
  nb::dlpack::dltensor description;

  std::array<std::int64_t, kMaxRank> shape;
  std::array<std::int64_t, kMaxRank> strides;
  ResultMemory memory;

  ManagedResult(const Tensor& layout, ResultMemory owned) : memory{std::move(owned)} {
    std::ranges::copy(layout.shape(), shape.begin());
    std::ranges::copy(layout.strides(), strides.begin());
    description = {.data = memory.data(),
                   .device = {nb::device::cpu::value, 0},
                   .ndim = static_cast<std::int32_t>(layout.rank()),
                   .dtype = dtype_to_dlpack(layout.dtype()),
                   .shape = shape.data(),
                   .strides = strides.data()};
  }
};

bool has_exchange_api(nb::handle torch) {
  return nb::hasattr(nb::getattr(torch, "Tensor", nb::none()), "__dlpack_c_exchange_api__");
}

}  // namespace

// DLPackExchangeAPI of DLPack 1.3. A function gives 0, or else sets a Python exception.
struct TorchTensors::ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const ExchangeApi* previous;
  void* allocate;
  void* export_managed;
  int (*import_managed)(void* taken, PyObject** tensor);
  int (*describe)(PyObject* tensor, nb::dlpack::dltensor* description);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

TorchTensors::TorchTensors() {
  const nb::module_ torch = nb::module_::import_("torch");
  type_ = torch.attr("Tensor");
  parameter_type_ = torch.attr("nn").attr("Parameter");
  is_neg_ = type_.attr("is_neg");
  storage_offset_ = type_.attr("storage_offset");
  requires_grad_ = interned_name("requires_grad");
  is_grad_enabled_ = torch.attr("is_grad_enabled");
  forward_ad_ = torch.attr("autograd").attr("forward_ad").attr("__dict__");
  current_level_ = interned_name("_current_level");
  increment_version_ = torch.attr("_C").attr("_increment_version");
  get_num_threads_ = torch.attr("get_num_threads");
  const nb::object capsule = nb::getattr(type_, "__dlpack_c_exchange_api__", nb::none());
  if (!capsule.is_none()) {
    api_ = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (api_ == nullptr) throw nb::python_error{};
  }
  while (api_ != nullptr && api_->major_version != 1) api_ = api_->previous;
  if (api_ == nullptr || api_->describe == nullptr)
    throw nb::import_error("warpsmith.torch needs PyTorch 2.11 or later, with version 1 of DLPack's exchange API");
}

const TorchTensors* TorchTensors::of_ordinary(nb::handle value) {
  static constinit const TorchTensors* loaded = nullptr;  // It is never destroyed, since Python may end first.
  static constinit bool is_too_old = false;
  if (loaded == nullptr) {
    const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (is_too_old || !torch.is_valid() || !nb::hasattr(value, "__dlpack__") || !has_exchange_api(torch))
      return nullptr;
    try {
      loaded = new TorchTensors;
    } catch (const std::exception&) {
      is_too_old = true;  // Its tensors still come through `__dlpack__`.
      return nullptr;
    }
  }
  return value.type().is(loaded->type_) || value.type().is(loaded->parameter_type_) ? loaded : nullptr;
}

// A tensor can have a tangent only inside a `dual_level`.
bool TorchTensors::may_have_gradient(nb::handle tensor) const {
  PyObject* level = PyDict_GetItem(forward_ad_.ptr(), current_level_.ptr());
  if (level == nullptr || !PyLong_CheckExact(level) || PyLong_AsLong(level) >= 0) return true;
  return nb::getattr(tensor, requires_grad_).is(Py_True) && is_grad_enabled_().is(Py_True);
}

// A storage that has been freed is at address 0, and so a view of it is at the view's offset.
bool TorchTensors::has_memory(nb::handle tensor, const nb::dlpack::dltensor& description) const {
  constexpr std::uintptr_t kLargestOffset = std::uintptr_t{1} << 42;  // Most memory is above it, and needs no call.
  const auto address = reinterpret_cast<std::uintptr_t>(description.data);
  if (address == 0 || address > kLargestOffset) return address != 0;
  return address != nb::cast<std::uintptr_t>(storage_offset_(tensor)) * (description.dtype.bits / 8);
}

std::optional<runtime::Elements> TorchTensors::lend(nb::handle tensor, Use use) const {
  if (may_have_gradient(tensor)) return std::nullopt;
  const std::optional<nb::dlpack::dltensor> found = describe(tensor);
  const std::optional<runtime::Elements> elements = found ? elements_on_host(*found) : std::nullopt;
  if (elements && use == Use::kWrite) increment_version_(nb::make_tuple(tensor));
  return elements;
}

nb::object TorchTensors::adopt(const Tensor& layout, ResultMemory memory) const {
  PyObject* tensor = nullptr;
  if (api_->import_managed(new ManagedResult{layout, std::move(memory)}, &tensor) != 0) throw nb::python_error{};
  return nb::steal(tensor);
}

nb::object TorchTensors::adopt(Tensor tensor) const {
  ResultMemory memory{std::move(tensor)};
  const Tensor& layout = memory.tensor();
  return adopt(layout, std::move(memory));
}

std::optional<nb::dlpack::dltensor> TorchTensors::describe(nb::handle tensor) const {
  nb::dlpack::dltensor found;
  if (api_->describe(tensor.ptr(), &found) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const int place = found.device.device_type;
  if ((place != nb::device::cpu::value && place != nb::device::cuda::value) || !find_dtype(found.dtype))
    return std::nullopt;
  // PyTorch keeps some zeros with no memory, and some negations as a flag that DLPack lacks.
  if (!has_memory(tensor, found) && std::count(found.shape, found.shape + found.ndim, 0) == 0) return std::nullopt;
  return is_neg_(tensor).is(Py_True) ? std::nullopt : std::optional{found};
}

nb::dlpack::dltensor TorchTensors::describe_new(nb::handle tensor) const {
  nb::dlpack::dltensor found;
  if (api_->describe(tensor.ptr(), &found) != 0) throw nb::python_error{};
  return found;
}

std::uintptr_t TorchTensors::current_stream(int gpu) const {
  void* stream = nullptr;
  if (api_->current_stream(nb::device::cuda::value, gpu, &stream) != 0) throw nb::python_error{};
  return reinterpret_cast<std::uintptr_t>(stream);
}

// GNU's, LLVM's and Intel's libraries all have this entry. The process may hold several, so it is sought from
// PyTorch's.
BorrowedTeam::Run TorchTensors::team() {
  using Parallel = void (*)(void (*work)(void*), void* data, unsigned threads, unsigned flags);
  static void* const kLibrary = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  static const auto kParallel =
      reinterpret_cast<Parallel>(kLibrary == nullptr ? nullptr : dlsym(kLibrary, "GOMP_parallel"));
  if (kParallel == nullptr) return nullptr;
  return [](void (*work)(void*), void* data) { kParallel(work, data, 0, 0); };
}

}  // namespace warpsmith::python
