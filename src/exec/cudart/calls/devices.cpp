// The device, its limits and the thread's last error.
#include <cstdio>
#include <cstring>
#include <utility>

#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

// cudaLimit.
enum class Limit : int { kStack, kPrintfBuffer, kHeap, kSyncDepth, kPendingLaunches, kL2Fetch, kPersistingL2 };

std::size_t& limit_of(Session& session, Limit limit) {
  const auto index = static_cast<std::size_t>(limit);
  if (index >= session.limits.size()) refuse(Status::kUnsupportedLimit, "there is no limit {}", index);
  return session.limits[index];
}

void apply_limit(Session& session, Limit limit) {
  emulator::Options& options = session.device.options;
  if (limit == Limit::kStack) options.stack_bytes = limit_of(session, limit);
  if (limit == Limit::kHeap) options.heap = emulator::make_heap(limit_of(session, limit));
}

}  // namespace

extern "C" {

Status cudaPeekAtLastError() {
  enter(__func__, [](Session& session) { session.ignored_launch.reset(); });
  return caller().last_error;
}

Status cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(caller().last_error, Status::kSuccess);
}

Status cudaDriverGetVersion(int* version) {
  return enter(__func__, [&](Session& /*session*/) { at(version) = kDriverVersion; });
}
WS_SYNONYM(cuDriverGetVersion, cudaDriverGetVersion)

Status cudaGetDeviceCount(int* count) {
  return enter(__func__, [&](Session& /*session*/) { at(count) = 1; });
}
WS_SYNONYM(cuDeviceGetCount, cudaGetDeviceCount)

Status cudaGetDevice(int* device) {
  return enter(__func__, [&](Session& /*session*/) { at(device) = 0; });
}
WS_SYNONYM(cudaChooseDevice, cudaGetDevice)
WS_SYNONYM(cuCtxGetDevice, cudaGetDevice)
WS_SYNONYM(cuCtxGetDevice_v2, cudaGetDevice)

Status cudaSetDevice(int device) {
  return enter(__func__, [&](Session& /*session*/) { require_device(device); });
}
WS_SYNONYM(cudaInitDevice, cudaSetDevice)

Status cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(ordinal);
    at(device) = 0;
  });
}

Status cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(device);
    require_device(peer);
    at(can) = 0;
  });
}
WS_SYNONYM(cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer)

Status cudaDeviceGetAttribute(int* value, Attribute attribute, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(value) = attribute_of(session.registry.gpu(), attribute);
  });
}
WS_SYNONYM(cuDeviceGetAttribute, cudaDeviceGetAttribute)

Status cuDeviceComputeCapability(int* major, int* minor, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(major) = session.registry.gpu().major;
    at(minor) = session.registry.gpu().minor;
  });
}

Status cudaDeviceGetPCIBusId(char* text, int room, int device) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(device);
    std::snprintf(&at(text), room, "0000:00:00.0");
  });
}
WS_SYNONYM(cuDeviceGetPCIBusId, cudaDeviceGetPCIBusId)

Status cudaDeviceSynchronize() {
  return enter(__func__, [](Session& session) { session.device.streams.synchronize_all(); });
}
WS_SYNONYM(cudaThreadSynchronize, cudaDeviceSynchronize)
WS_SYNONYM(cuCtxSynchronize, cudaDeviceSynchronize)
WS_SYNONYM(cuCtxSynchronize_v2, cudaDeviceSynchronize)

Status cudaDeviceReset() {
  return enter(__func__, [](Session& session) {
    Device& device = session.device;
    device.streams.synchronize_all();
    device.streams.destroy_all();
    for (const auto& [start, allocation] : std::map{device.memory.allocations()}) {
      if (allocation.kind == MemoryKind::kVariable || allocation.kind == MemoryKind::kManagedVariable) continue;
      session.reporter.note_free(allocation.name);
      device.memory.release(start);
    }
    session.registry.reset();
    session.limits = Session::kDefaultLimits;
    for (const Limit limit : {Limit::kStack, Limit::kHeap}) apply_limit(session, limit);
    session.is_winding_up = true;
  });
}
WS_SYNONYM(cudaThreadExit, cudaDeviceReset)
WS_SYNONYM(cuDevicePrimaryCtxReset_v2, cudaDeviceReset)

Status cudaDeviceSetLimit(Limit limit, std::size_t value) {
  return enter(__func__, [&](Session& session) {
    constexpr std::size_t kLargestStack = 512 << 10;
    if (limit == Limit::kStack && value > kLargestStack) refuse(Status::kInvalidValue, "a stack has at most 512 KiB");
    if (limit == Limit::kHeap && value > session.device.memory.capacity()) {
      refuse(Status::kOutOfMemory, "the heap would be larger than the device's memory");
    }
    session.device.streams.synchronize_all();
    limit_of(session, limit) = value;
    apply_limit(session, limit);
  });
}
WS_SYNONYM(cuCtxSetLimit, cudaDeviceSetLimit)

Status cudaDeviceGetLimit(std::size_t* value, Limit limit) {
  return enter(__func__, [&](Session& session) { at(value) = limit_of(session, limit); });
}
WS_SYNONYM(cuCtxGetLimit, cudaDeviceGetLimit)

// The flags say how the host waits, and the cache's setting is a preference. Neither changes a result.
Status cudaSetDeviceFlags(unsigned flags) {
  return enter(__func__, [&](Session& session) { session.device_flags = flags; });
}

Status cudaGetDeviceFlags(unsigned* flags) {
  constexpr unsigned kMapsHost = 8;
  return enter(__func__, [&](Session& session) { at(flags) = session.device_flags | kMapsHost; });
}
WS_SYNONYM(cuCtxGetFlags, cudaGetDeviceFlags)

Status cudaDeviceSetCacheConfig(int preference) {
  return enter(__func__, [&](Session& session) { session.cache_preference = preference; });
}
WS_SYNONYM(cuCtxSetCacheConfig, cudaDeviceSetCacheConfig)

Status cudaDeviceGetCacheConfig(int* preference) {
  return enter(__func__, [&](Session& session) { at(preference) = session.cache_preference; });
}
WS_SYNONYM(cuCtxGetCacheConfig, cudaDeviceGetCacheConfig)

Status cudaDeviceGetSharedMemConfig(int* bank_size) {
  constexpr int kFourBytes = 1;
  return enter(__func__, [&](Session& /*session*/) { at(bank_size) = kFourBytes; });
}

// On a GPU these do nothing either, with no profiler, with banks of one size, or with nothing persisting in the cache.
Status cudaProfilerStart() { return Status::kSuccess; }
WS_SYNONYM(cudaProfilerStop, cudaProfilerStart)
WS_SYNONYM(cuProfilerStart, cudaProfilerStart)
WS_SYNONYM(cuProfilerStop, cudaProfilerStart)
WS_SYNONYM(cudaDeviceSetSharedMemConfig, cudaProfilerStart)
WS_SYNONYM(cudaCtxResetPersistingL2Cache, cudaProfilerStart)

}  // extern "C"

}  // namespace warpsmith::exec
