#include "result_memory.h"

#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

namespace warpsmith::python {
namespace {

constexpr std::size_t kResultAlignment = 64;

void delete_tensor(void* tensor) { delete static_cast<Tensor*>(tensor); }
void free_block(void* block) { std::free(block); }

template <void (*kFree)(void*)>
void free_capsule(PyObject* capsule) {
  kFree(PyCapsule_GetPointer(capsule, nullptr));
}

}  // namespace

ResultMemory::ResultMemory(Tensor tensor)
    : data_{tensor.data()}, owner_{new Tensor{std::move(tensor)}, delete_tensor} {}

ResultMemory::ResultMemory(std::size_t bytes) : data_{}, owner_{std::malloc(bytes + kResultAlignment), free_block} {
  if (owner_ == nullptr) throw std::bad_alloc{};
  data_ = static_cast<std::byte*>(owner_.get()) + -reinterpret_cast<std::uintptr_t>(owner_.get()) % kResultAlignment;
}

nb::object ResultMemory::into_capsule() && {
  const bool is_block = owner_.get_deleter() == free_block;
  PyObject* capsule =
      PyCapsule_New(owner_.get(), nullptr, is_block ? free_capsule<free_block> : free_capsule<delete_tensor>);
  if (capsule == nullptr) throw nb::python_error{};
  static_cast<void>(owner_.release());
  return nb::steal(capsule);
}

}  // namespace warpsmith::python
