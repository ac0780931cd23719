// cudaDeviceProp, whose layout changed in CUDA 13, and what the driver says of the same things.
#include <array>
#include <cstdio>
#include <cstring>

#include "core/rounding.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

constexpr std::array<char, 16> kUuid{"Warpsmith GPU 0"};

std::string name_of_gpu(const GpuModel& gpu) { return strf("Warpsmith emulator {}", gpu.target->name); }

// Writes the fields of a struct in turn, each at its natural alignment.
class FieldWriter {
 public:
  FieldWriter(const GpuModel& gpu, void* start) : gpu_{gpu}, start_{static_cast<std::byte*>(start)} {}

  template <typename T>
  void put(const T& value) {
    offset_ = round_up(offset_, alignof(T));
    std::memcpy(start_ + offset_, &value, sizeof value);
    offset_ += sizeof value;
  }

  void ints(std::initializer_list<Attribute> attributes) {
    for (const Attribute attribute : attributes) put(attribute_of(gpu_, attribute));
  }

  void sizes(std::initializer_list<Attribute> attributes) {
    for (const Attribute attribute : attributes) put<std::size_t>(attribute_of(gpu_, attribute));
  }

  void zeros(int count) {
    for (int i = 0; i < count; ++i) put(0);
  }

 private:
  const GpuModel& gpu_;
  std::byte* start_;
  std::size_t offset_ = 0;
};

// The comments name the fields that are zero.
void write_properties(Session& session, void* properties, bool is_cuda_12) {
  using enum Attribute;
  FieldWriter out{session.registry.gpu(), properties};
  const int removed = is_cuda_12 ? 1 : 0;
  std::array<char, 256> name{};
  name_of_gpu(session.registry.gpu()).copy(name.data(), name.size());
  out.put(name);
  out.put(kUuid);
  out.zeros(3);  // luid, luidDeviceNodeMask
  out.put(session.device.memory.capacity());
  out.sizes({kBlockShared});
  out.ints({kBlockRegisters, kWarpThreads});
  out.sizes({kPitch});
  out.ints({kBlockThreads, kBlockX, kBlockY, kBlockZ, kGridX, kGridY, kGridZ});
  if (is_cuda_12) out.ints({kClockKilohertz});
  out.sizes({kConstantBytes});
  out.ints({kMajor, kMinor});
  out.sizes({kTextureAlignment, kPitchAlignment});
  if (is_cuda_12) out.ints({kOverlapsCopies});
  out.ints({kMultiprocessors});
  out.zeros(removed + 1);  // kernelExecTimeoutEnabled, integrated
  out.ints({kMapsHostMemory});
  out.zeros(2 * removed + 39);  // computeMode, and the limits of textures and surfaces
  out.sizes({kSurfaceAlignment});
  out.ints({kConcurrentKernels});
  out.zeros(5);  // ECCEnabled to tccDriver
  out.ints({kCopyEngines, kUnifiedAddressing});
  if (is_cuda_12) out.ints({kMemoryKilohertz});
  out.ints({kBusBits, kL2Bytes});
  out.zeros(1);  // persistingL2CacheMaxSize
  out.ints({kMultiprocessorThreads, kStreamPriorities, kCachesGlobals, kCachesLocals});
  out.sizes({kMultiprocessorShared});
  out.ints({kMultiprocessorRegisters, kManagedMemory});
  out.zeros(3);  // isMultiGpuBoard to hostNativeAtomicSupported
  if (is_cuda_12) out.ints({kSingleToDoubleRatio});
  out.zeros(1);  // pageableMemoryAccess
  out.ints({kConcurrentManagedAccess, kPreemption, kHostPointersWhenRegistered, kCooperativeLaunch});
  out.zeros(removed);  // cooperativeMultiDeviceLaunch
  out.sizes({kBlockSharedOptIn});
  out.zeros(2);  // pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost
  out.ints({kMultiprocessorBlocks});
  out.zeros(1);  // accessPolicyMaxWindowSize
  out.sizes({kReservedShared});
  out.ints({kHostRegister});
  out.zeros(3);  // sparseCudaArraySupported to timelineSemaphoreInteropSupported
  out.ints({kMemoryPools});
  out.zeros(6);  // gpuDirectRDMASupported to ipcEventSupported
  out.ints({kClusterLaunch});
  out.zeros(2);  // unifiedFunctionPointers, deviceNumaConfig
  out.ints({kNumaNode});
  out.zeros(1);  // mpsEnabled
  out.ints({kHostNumaNode});
  out.zeros(59);
}

Status get_properties(void* properties, int device, bool is_cuda_12) {
  return enter("cudaGetDeviceProperties", [&](Session& session) {
    require_device(device);
    write_properties(session, &at(static_cast<std::byte*>(properties)), is_cuda_12);
  });
}

}  // namespace

extern "C" {

Status cudaGetDeviceProperties_v2(void* properties, int device) { return get_properties(properties, device, true); }

// CUDA 13 calls it by the name that CUDA 11 has for a smaller struct, so only libcudart.so.13 exports that name.
Status warpsmith_cuda_13_properties(void* properties, int device) { return get_properties(properties, device, false); }

Status cuDeviceGetName(char* name, int room, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    std::snprintf(&at(name), room, "%s", name_of_gpu(session.registry.gpu()).c_str());
  });
}

Status cuDeviceGetUuid(std::array<char, 16>* uuid, int device) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(device);
    at(uuid) = kUuid;
  });
}
WS_SYNONYM(cuDeviceGetUuid_v2, cuDeviceGetUuid)

Status cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(bytes) = session.device.memory.capacity();
  });
}

}  // extern "C"

}  // namespace warpsmith::exec
