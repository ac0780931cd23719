// A stand-in for NVIDIA's libcuda.so.1 that runs kernels on the emulator, to test the code that loads the real one.
//
// It is at least as strict as the driver. Calls need cuInit and a current context, and fail after a fork. The host
// cannot touch device memory, which starts as garbage. Work waits in its stream until something synchronises, so
// that is when a fault shows, and after one every call fails. The environment sets it up:
//
//   FAKE_CUDA_GPUS=8.6,9.0        the GPUs' compute capabilities, read by cuInit; one 8.6 if unset
//   FAKE_CUDA_MEMORY=1000000      the bytes of memory on each, read by cuInit; 4 GiB if unset
//   FAKE_CUDA_FAIL=cuMemAlloc=2   calls whose names start like this give this result, for as long as it is set
#pragma once

#include <dlfcn.h>

#include <stdexcept>

#include "support/tools.h"

namespace warpsmith::test {

// Loads the stand-in, so that whatever asks for libcuda.so.1 in this process gets it. Needs NVIDIA's tools.
inline void* use_fake_cuda() {
  void* library = dlopen(FAKE_CUDA_FOLDER "/libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error{dlerror()};
  return library;
}

}  // namespace warpsmith::test
