#include "torch_tensors.h"

#include <dlfcn.h>

#include <algorithm>

#include "dlpack.h"

namespace warpsmith::python {

// DLPackExchangeAPI of DLPack 1.3. A function gives 0, or else sets a Python exception.
struct TorchTensors::ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const ExchangeApi* previous;
  void* allocate;
  void* export_managed;
  void* import_managed;
  int (*describe)(PyObject* tensor, nb::dlpack::dltensor* description);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

TorchTensors::TorchTensors() {
  const nb::module_ torch = nb::module_::import_("torch");
  type_ = torch.attr("Tensor");
  is_neg_ = type_.attr("is_neg");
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
  if (found.data == nullptr && std::count(found.shape, found.shape + found.ndim, 0) == 0) return std::nullopt;
  return is_neg_(tensor).is(Py_True) ? std::nullopt : std::optional{found};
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
