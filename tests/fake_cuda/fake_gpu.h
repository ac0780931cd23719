// One GPU of the stand-in driver, as one context sees it: the device of `warpsmith exec`, and the ways in which a test
// can make it misbehave. A call that fails throws its CUresult, or the device's Refusal.
#pragma once

#include <cuda.h>

#include <cstdlib>
#include <map>
#include <string>

#include "exec/device/attributes.h"
#include "exec/device/device.h"
#include "exec/device/transfers.h"

namespace warpsmith::fake_cuda {

inline void insist(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw otherwise;
}

inline const char* setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

// As the pointer type that cuda.h has for it.
template <typename Pointer>
void give(Pointer* place, exec::Handle handle) {
  *place = static_cast<Pointer>(const_cast<void*>(handle));
}

class FakeGpu : public exec::Device {
 public:
  FakeGpu(int major, int minor, std::size_t memory_bytes);

  int attribute(CUdevice_attribute which) const;

  exec::Handle load_cubin(const void* image);
  exec::Handle load_ptx(std::string_view ptx, std::string& log);

  // The host's memory is treated as pinned: it is not touched until the copy's turn comes.
  void enqueue(CUstream stream, const exec::Copy& copy);
  void enqueue(CUstream stream, const exec::Fill& fill);
  void enqueue(CUstream stream, exec::Launch launch);

  const exec::GpuModel model;
  CUdevice device = 0;
  bool retained = false;
  static inline CUresult fault = CUDA_SUCCESS;  // As cuda.h says, it spoils the process and not just one context.

 private:
  void enqueue(CUstream stream, std::function<void()> work);

  std::map<exec::Handle, std::string> defects_;  // FAKE_CUDA_CUBINS, of each module that came as a cubin.
};

}  // namespace warpsmith::fake_cuda
