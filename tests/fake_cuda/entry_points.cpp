// The functions that the stand-in exports. cuda.h's macros give them their versioned names.
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "fake_cuda/fake_driver.h"

// The driver exports the first version of this too, and we call that one.
#undef cuEventElapsedTime

namespace warpsmith::fake_cuda {
namespace {

// Handles differ from ordinals, so that a caller who confuses them is caught.
constexpr int kFirstDevice = 100;

FakeGpu& gpu_of(CUdevice device) {
  std::deque<FakeGpu>& gpus = the_driver().gpus;
  insist(device >= kFirstDevice && device - kFirstDevice < std::ssize(gpus), CUDA_ERROR_INVALID_DEVICE);
  return gpus[device - kFirstDevice];
}

void start() {
  Driver& driver = the_driver();
  insist(driver.started_in == 0 || driver.started_in == getpid(), CUDA_ERROR_NOT_INITIALIZED);
  if (driver.started_in != 0) return;
  const std::size_t memory = std::strtoull(setting("FAKE_CUDA_MEMORY", "4294967296"), nullptr, 10);
  const char* rest = setting("FAKE_CUDA_GPUS", "8.6");
  for (int major = 0, minor = 0, used = 0; std::sscanf(rest, "%d.%d%n", &major, &minor, &used) == 2;) {
    const CUdevice device = kFirstDevice + std::ssize(driver.gpus);
    driver.gpus.emplace_back(major, minor, memory).device = device;
    rest += used + (rest[used] == ',' ? 1 : 0);
  }
  insist(!driver.gpus.empty(), CUDA_ERROR_NO_DEVICE);
  driver.started_in = getpid();
}

int driver_version() { return std::atoi(setting("FAKE_CUDA_VERSION", "12040")); }

// In exclusive mode, the first process to make a context keeps the others out until it ends.
void claim_gpus() {
  static const int lock = open(setting("FAKE_CUDA_EXCLUSIVE", ""), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  insist(lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0, CUDA_ERROR_DEVICE_UNAVAILABLE);
}

// NVIDIA's Warp loads no module during a capture on a driver before CUDA 12.3.
void before_loading(const FakeGpu& gpu) {
  the_captures().before_potentially_unsafe_call();
  if (driver_version() < 12030) the_captures().before_waiting_for(gpu.streams);
}

exec::Rows on_device(CUdeviceptr address) { return {reinterpret_cast<const void*>(address), exec::Side::kDevice}; }

Bytes packed_parameters(void** extra) {
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      insist(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      size = *static_cast<std::size_t*>(extra[1]);
    }
  }
  insist(buffer != nullptr || size == 0);
  return {static_cast<const std::byte*>(buffer), static_cast<const std::byte*>(buffer) + size};
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned flags) {
  return entered(__func__, [&] {
    insist(flags == 0);
    start();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return entered(__func__, [&] { *version = driver_version(); });
}

CUresult cuDeviceGetCount(int* count) {
  return started(__func__, [&] { *count = std::ssize(the_driver().gpus); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return started(__func__, [&] { gpu_of(*device = kFirstDevice + ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return started(__func__, [&] {
    std::snprintf(name, length, "Stand-in GPU %d.%d", gpu_of(device).model.major, gpu_of(device).model.minor);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  return started(__func__, [&] { *value = gpu_of(device).attribute(which); });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return started(__func__, [&] { *bytes = gpu_of(device).memory.capacity(); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return started(__func__, [&] {
    claim_gpus();
    gpu_of(device).retained = true;
    *context = reinterpret_cast<CUcontext>(&gpu_of(device));
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/, CUdevice device) {
  return started(__func__, [&] {
    claim_gpus();
    const FakeGpu& primary = gpu_of(device);
    FakeGpu& made =
        the_driver().created.emplace_back(primary.model.major, primary.model.minor, primary.memory.capacity());
    made.device = device;
    made.retained = true;
    context_stack.at(context_depth++) = &made;
    *context = reinterpret_cast<CUcontext>(&made);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return started(__func__, [&] {
    *context = context_depth > 0 ? reinterpret_cast<CUcontext>(context_stack.at(context_depth - 1)) : nullptr;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context(__func__, [&](const FakeGpu& gpu) { *device = gpu.device; });
}

// No context is ever destroyed, so its address will do.
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return started(__func__, [&] { *id = reinterpret_cast<std::uintptr_t>(context); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return started(__func__, [&] {
    auto* pushed = reinterpret_cast<FakeGpu*>(context);
    const auto is_pushed = [&](const FakeGpu& gpu) { return &gpu == pushed && gpu.retained; };
    insist(std::ranges::any_of(the_driver().gpus, is_pushed) || std::ranges::any_of(the_driver().created, is_pushed),
           CUDA_ERROR_INVALID_CONTEXT);
    context_stack.at(context_depth++) = pushed;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return started(__func__, [&] {
    insist(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    *context = reinterpret_cast<CUcontext>(context_stack.at(--context_depth));
  });
}

CUresult cuCtxSynchronize() {
  return in_context(__func__, [](FakeGpu& gpu) { gpu.streams.synchronize_all(); });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    the_captures().before_potentially_unsafe_call();
    const exec::Allocation& made = gpu.memory.allocate("device memory", exec::MemoryKind::kDevice, bytes);
    *address = reinterpret_cast<CUdeviceptr>(made.bytes.data());
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    the_captures().before_potentially_unsafe_call();
    gpu.streams.queue.finish_all();
    gpu.memory.release(on_device(address).start);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    gpu.enqueue(stream, exec::Copy{on_device(to), {from, exec::Side::kHost}, {bytes}});
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    gpu.enqueue(stream, exec::Copy{{to, exec::Side::kHost}, on_device(from), {bytes}});
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(to + bytes <= from || from + bytes <= to);  // Even a copy onto itself is undefined.
    gpu.enqueue(stream, exec::Copy{on_device(to), on_device(from), {bytes}});
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) { gpu.enqueue(stream, exec::Fill{on_device(to), {bytes}, value}); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    before_loading(gpu);
    give(module, gpu.load_cubin(image));
  });
}

// It takes only PTX, and only the options of the error log.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  std::string log;
  const CUresult result = in_context(__func__, [&](FakeGpu& gpu) {
    before_loading(gpu);
    insist(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER && options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    give(module, gpu.load_ptx(static_cast<const char*>(image), log));
  });
  if (!log.empty())
    std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<std::size_t>(values[1]), "%s", log.c_str());
  return result;
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    the_captures().before_waiting_for(gpu.streams);
    gpu.unload(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(__func__, [&](FakeGpu& gpu) { give(function, gpu.function_named(module, name)); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    *value = static_cast<int>(gpu.functions.at(function).kernel.shared_bytes);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    const int limit = gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    gpu.functions.at(function).allow_dynamic_shared(value, limit);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** separate,
                        void** extra) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(separate == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    gpu.enqueue(stream, exec::Launch{function, shape, packed_parameters(extra)});
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(__func__, [&](FakeGpu& gpu) { give(stream, gpu.streams.create(flags != CU_STREAM_NON_BLOCKING)); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) { gpu.streams.synchronize(gpu.streams.at(stream)); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(flags == CU_EVENT_DEFAULT, CUDA_ERROR_NOT_SUPPORTED);
    give(event, gpu.streams.events.add({}));
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__,
                    [&](FakeGpu& gpu) { gpu.streams.record(gpu.streams.events.at(event), gpu.streams.at(stream)); });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context(__func__, [&](FakeGpu& gpu) { gpu.streams.synchronize(gpu.streams.events.at(event)); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    *milliseconds = gpu.streams.milliseconds_between(gpu.streams.events.at(start), gpu.streams.events.at(end));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&](FakeGpu& gpu) { gpu.streams.events.remove(event); });
}

int fake_cuda_module_count() {
  int count = -1;
  in_context(__func__, [&](FakeGpu& gpu) { count = std::ssize(gpu.modules.all()); });
  return count;
}

int fake_cuda_allocation_count() {
  int count = -1;
  in_context(__func__, [&](const FakeGpu& gpu) {
    const auto is_callers = [](const auto& entry) { return entry.second.kind == exec::MemoryKind::kDevice; };
    count = std::ranges::count_if(gpu.memory.allocations(), is_callers);
  });
  return count;
}

}  // extern "C"

}  // namespace warpsmith::fake_cuda
