#include "driver/api.h"

#include <dlfcn.h>

#include "core/fail.h"
#include "driver/result.h"

namespace warpsmith::driver {
namespace {

template <typename Pointer>
void resolve(void* library, const char* symbol, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(library, symbol));
  if (function != nullptr) return;
  fail(errors::kUnusableDriver, "cannot use a GPU: libcuda.so.1 lacks {}; install NVIDIA's driver 525 or newer",
       symbol);
}

Api start_driver() {
  // Never closed: the driver has threads and exit handlers of its own.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(errors::kNoDriver,
         "cannot use a GPU: NVIDIA's driver is not installed ({}); the cpu and emulator devices need none", dlerror());
  }
  Api functions;
#define WS_RESOLVE(member, symbol, ...) resolve(library, #symbol, functions.member);
  WS_DRIVER_FUNCTIONS(WS_RESOLVE)
#undef WS_RESOLVE

  require(functions.init(0), "use a GPU", errors::kDriverCannotStart);
  int count = 0;
  require(functions.device_count(&count), "use a GPU", errors::kDriverCannotStart);
  if (count == 0)
    fail(errors::kNoGpu, "cannot use a GPU: the driver sees none; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  return functions;
}

}  // namespace

const Api& api() {
  static const Api started = start_driver();
  return started;
}

}  // namespace warpsmith::driver
