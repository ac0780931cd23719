// A stand-in for NVIDIA's libcuda.so.1 that runs kernels on the emulator, to test the code that loads the real one.
// Its memory, streams, captures and launches are those of src/exec/device.
//
// It is at least as strict as the driver. Calls need cuInit and a current context, and fail after a fork. The host
// cannot touch device memory, which starts as garbage. Work waits in its stream until something synchronises, so
// that is when a fault shows, and after one every call fails. The environment sets it up:
//
//   FAKE_CUDA_GPUS=8.6,9.0        the GPUs' compute capabilities, read by cuInit; one 8.6 if unset
//   FAKE_CUDA_MEMORY=1000000      the bytes of memory on each, read by cuInit; 4 GiB if unset
//   FAKE_CUDA_FAIL=cuMemAlloc=2   calls whose names start like this give this result, for as long as it is set
//   FAKE_CUDA_VERSION=12020       the driver's CUDA version; 12.4 if unset
//   FAKE_CUDA_EXCLUSIVE=path      one process at a time may have contexts, among those that name the same file
//   FAKE_CUDA_CUBINS=fault        what becomes of a kernel that comes as a cubin and not as PTX: it is "refused" or
//                                 "misread", it has a "fault" or a "hang", or the process has a "crash" or is "killed"
//
// A GPU of compute capability 8.7 is a Tegra, which refuses every cubin.
//
// Streams can be captured, in each of the three modes, with cuStreamBeginCapture_v2 and cuStreamEndCapture. A call that
// a capture forbids fails and invalidates it. cuGraphInstantiateWithFlags and cuGraphLaunch replay the graph, which
// faults if its memory was freed or its kernel unloaded.
//
// It compiles PTX with ptxas, up to the version that our oldest supported driver takes, unless CUDA_DISABLE_PTX_JIT is
// set. So it can be a Turing (7.5) or a Blackwell (12.0) too.
//
// It also exports `int fake_cuda_module_count()` and `int fake_cuda_allocation_count()`, for the current context.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "support/tools.h"

namespace warpsmith::test {

// Loads the stand-in, so that whatever asks for libcuda.so.1 in this process gets it. Needs NVIDIA's tools.
// Verdicts go to the build folder, which all the tests share, so that each kind of GPU is proved once.
inline void* use_fake_cuda() {
  setenv("WARPSMITH_CACHE_DIR", FAKE_CUDA_FOLDER "/cache", 0);
  void* library = dlopen(FAKE_CUDA_FOLDER "/libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error{dlerror()};
  return library;
}

// Calls the stand-in as the program around Warpsmith would.
template <typename... Arguments>
int call_cuda(const char* symbol, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(use_fake_cuda(), symbol))(arguments...);
}

// Makes a GPU's primary context current, and leaves it so.
inline void* enter_primary_context(int index) {
  int device = 0;
  void* context = nullptr;
  call_cuda("cuDeviceGet", &device, index);
  call_cuda("cuDevicePrimaryCtxRetain", &context, device);
  call_cuda("cuCtxPushCurrent_v2", context);
  return context;
}

inline void* leave_context() {
  void* context = nullptr;
  call_cuda("cuCtxPopCurrent_v2", &context);
  return context;
}

}  // namespace warpsmith::test
