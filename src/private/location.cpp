#include "private/location.h"

#include <dlfcn.h>

namespace warpsmith {
namespace {

Dl_info object_at(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

Dl_info own_object() { return object_at(reinterpret_cast<const void*>(&object_at)); }

}  // namespace

std::filesystem::path private_library_folder() {
  return std::filesystem::weakly_canonical(own_object().dli_fname).parent_path();
}

bool is_in_private_library(const void* address) { return object_at(address).dli_fbase == own_object().dli_fbase; }

}  // namespace warpsmith
