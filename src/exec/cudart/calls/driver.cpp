// What only the driver has: contexts, tensor maps, and the finding of its own functions.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "exec/cudart/errors.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"
#include "sass/emulator/tensor_map.h"

namespace warpsmith::exec {
namespace {

// Every context is the one emulated device, under a handle of its own.
struct ContextStack {
  std::array<Handle, 32> contexts;
  std::size_t depth = 0;
};

// The start of CUctxCreateParams.
struct Affinities {
  const void* list = nullptr;
  int count = 0;
};

ContextStack& context_stack() {
  constinit thread_local ContextStack stack{};
  return stack;
}

Handle primary_context() {
  static const Handle context = new_handle();
  return context;
}

// The runtime makes the primary context current by itself.
Handle current_context() {
  const ContextStack& stack = context_stack();
  return stack.depth > 0 ? stack.contexts[stack.depth - 1] : caller().has_used_runtime ? primary_context() : nullptr;
}

void push_context(Handle context) {
  ContextStack& stack = context_stack();
  if (context == nullptr) refuse(Status::kInvalidContext, "the context is null");
  if (stack.depth == stack.contexts.size()) lack("so many contexts on a thread's stack");
  stack.contexts[stack.depth++] = context;
}

// The latest form of a function serves those who ask for an earlier one, unless it takes other arguments. These do, and
// cudaTypedefs.h has the release that brought each.
bool is_too_new(std::string_view function, int release) {
  constexpr std::array<std::pair<std::string_view, int>, 6> kChanges{{{"cuCtxCreate_v3", 11040},
                                                                      {"cuCtxCreate_v4", 12050},
                                                                      {"cuGetProcAddress_v2", 12000},
                                                                      {"cuStreamGetCaptureInfo_v2", 11030},
                                                                      {"cuStreamGetCaptureInfo_v3", 12030},
                                                                      {"cuStreamGetCtx_v2", 12050}}};
  return std::ranges::any_of(kChanges,
                             [&](const auto& change) { return change.first == function && release < change.second; });
}

void* find_entry_point(std::string_view name, int release, bool is_per_thread) {
  if (!name.starts_with("cu") || name.starts_with("cuda")) return nullptr;
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&find_entry_point), &own);
  static void* const library = dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  for (const std::string_view version : {"_v4", "_v3", "_v2", ""}) {
    if (is_too_new(strf("{}{}", name, version), release)) continue;
    for (const std::string_view form : {"_ptsz", "_ptds", ""}) {
      if (!is_per_thread && !form.empty()) continue;
      if (void* found = dlsym(library, strf("{}{}{}", name, version, form).c_str())) return found;
    }
  }
  return nullptr;
}

// NVIDIA's libraries, such as libcublas.so.13, each have a runtime inside.
bool is_nvidia_library(const std::string& path) {
  constexpr std::array kNames{"cublas",   "cudart",   "cudnn",    "cudss", "cufft", "cufile",  "cupti",  "curand",
                              "cusolver", "cusparse", "cutensor", "nccl",  "npp",   "nvinfer", "nvjpeg", "nvshmem"};
  const std::string file = std::filesystem::path{path}.filename();
  return std::ranges::any_of(kNames, [&](const char* name) { return file.starts_with(strf("lib{}", name)); });
}

Error error_for_foreign_runtime(const CallStack& stack) {
  const std::vector<CallStack::Frame> frames = stack.frames();
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (!is_nvidia_library(frame->file)) continue;
    return {
        errors::kCallNotEmulated,
        strf("the program calls {} of {}, which needs NVIDIA's own driver; exec stands in only for libcudart.so.12, "
             "libcudart.so.13 and libcuda.so.1",
             frame->symbol.empty() ? "a function" : frame->symbol, frame->file)};
  }
  return {errors::kStaticRuntime,
          strf("{} has the CUDA runtime linked into it, as nvcc does by default; link it again with `nvcc -cudart "
               "shared`, or in CMake with -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
               frames.empty() ? "the program" : frames.front().file)};
}

}  // namespace

extern "C" {

// Every function of CUDA that is not defined in this folder is one that calls this; see CMakeLists.txt.
[[noreturn]] void warpsmith_lack(const char* name) {
  const NamedCall named{name};
  lack();
}

// NVIDIA's runtime cannot start without the driver's private tables, so asking for one gives it away.
[[noreturn]] void cuGetExportTable() {
  const CallStack stack = CallStack::here();
  Reporter{}.end(error_for_foreign_runtime(stack), "the call", stack);
}

Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int* outcome) {
  constexpr std::uint64_t kPerThread = 2;
  return enter(__func__, [&](Session& /*session*/) {
    const bool is_per_thread =
        flags == kPerThread || (flags == 0 && std::string_view{caller().call}.ends_with("_ptsz"));
    at(function) = find_entry_point(&at(name), version, is_per_thread);
    if (outcome != nullptr) *outcome = *function != nullptr ? 0 : 1;
  });
}
WS_STREAM_SYNONYM(cudaGetDriverEntryPointByVersion, cuGetProcAddress_v2)

Status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Status status = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return status != Status::kSuccess || *function != nullptr ? status : Status::kNotFound;
}

Status cudaGetDriverEntryPoint(const char* name, void** function, std::uint64_t flags, int* outcome) {
  const NamedCall named{__func__};
  return cuGetProcAddress_v2(name, function, kDriverVersion, flags, outcome);
}
WS_PTSZ(cudaGetDriverEntryPoint)

Status cuInit(unsigned flags) { return flags == 0 ? Status::kSuccess : Status::kInvalidValue; }

Status cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(device);
    at(context) = primary_context();
  });
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&](Session& /*session*/) { require_device(device); });
}

Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(flags) = session.device_flags;
    at(is_active) = 1;
  });
}

// The flags say how the host waits.
Status cuCtxCreate_v3(Handle* context, const void* /*affinities*/, int affinity_count, unsigned /*flags*/, int device) {
  return enter(__func__, [&](Session& /*session*/) {
    require_device(device);
    if (affinity_count != 0) lack("a share of the multiprocessors");
    push_context(at(context) = new_handle());
  });
}

Status cuCtxCreate_v2(Handle* context, unsigned flags, int device) {
  return cuCtxCreate_v3(context, nullptr, 0, flags, device);
}

Status cuCtxCreate_v4(Handle* context, const Affinities* given, unsigned flags, int device) {
  const Affinities affinities = given != nullptr ? *given : Affinities{};
  return cuCtxCreate_v3(context, affinities.list, affinities.count, flags, device);
}

Status cuCtxDestroy_v2(Handle context) {
  return enter(__func__, [&](Session& session) {
    session.device.streams.synchronize_all();
    if (context_stack().depth > 0 && current_context() == context) --context_stack().depth;
  });
}

Status cuCtxGetCurrent(Handle* context) {
  return enter(__func__, [&](Session& /*session*/) { at(context) = current_context(); });
}

// No handle is given out twice, so it serves as the ID.
Status cuCtxGetId(Handle context, unsigned long long* id) {
  return enter(__func__, [&](Session& /*session*/) {
    const Handle meant = context != nullptr ? context : current_context();
    if (meant == nullptr) refuse(Status::kInvalidContext, "the thread has no context");
    at(id) = reinterpret_cast<std::uintptr_t>(meant);
  });
}

Status cuCtxSetCurrent(Handle context) {
  return enter(__func__, [&](Session& /*session*/) {
    if (context_stack().depth > 0) --context_stack().depth;
    caller().has_used_runtime = false;
    if (context != nullptr) push_context(context);
  });
}

Status cuCtxPushCurrent_v2(Handle context) {
  return enter(__func__, [&](Session& /*session*/) { push_context(context); });
}

Status cuCtxPopCurrent_v2(Handle* context) {
  return enter(__func__, [&](Session& /*session*/) {
    if (current_context() == nullptr) refuse(Status::kInvalidContext, "the thread has no context");
    if (context != nullptr) *context = current_context();
    if (context_stack().depth > 0) {
      --context_stack().depth;
    } else {
      caller().has_used_runtime = false;
    }
  });
}

Status cuStreamGetCtx(Handle stream, Handle* context) {
  return enter(__func__, [&](Session& session) {
    session.stream(stream);
    at(context) = current_context() != nullptr ? current_context() : primary_context();
  });
}
WS_PTSZ(cuStreamGetCtx)

Status cuStreamGetCtx_v2(Handle stream, Handle* context, Handle* green_context) {
  const NamedCall named{__func__};
  if (green_context != nullptr) *green_context = nullptr;
  return cuStreamGetCtx(stream, context);
}
WS_PTSZ(cuStreamGetCtx_v2)

Status cuTensorMapEncodeTiled(emulator::TensorMapBytes* bytes, emulator::TensorMap::Type type, std::uint32_t rank,
                              std::uint64_t address, const std::uint64_t* lengths, const std::uint64_t* strides,
                              const std::uint32_t* box, const std::uint32_t* element_strides,
                              emulator::TensorMap::Interleave interleave, emulator::TensorMap::Swizzle swizzle,
                              int /*l2_promotion*/, emulator::TensorMap::Fill fill) {
  using emulator::TensorMap;
  return enter(__func__, [&](Session& /*session*/) {
    if (type > TensorMap::Type::kTF32Ftz || swizzle > TensorMap::Swizzle::kBytes128)
      lack("a type or swizzle of Blackwell's");
    if (rank < 1 || rank > TensorMap::kMaxRank)
      refuse(Status::kInvalidValue, "the rank is {}, but must be 1 to 5", rank);
    TensorMap map{
        .type = type, .rank = rank, .address = address, .interleave = interleave, .swizzle = swizzle, .fill = fill};
    std::copy_n(&at(lengths), rank, map.lengths.begin());
    if (rank > 1) std::copy_n(&at(strides), rank - 1, map.strides.begin());
    std::copy_n(&at(box), rank, map.box.begin());
    std::copy_n(&at(element_strides), rank, map.element_strides.begin());
    if (const std::string fault = emulator::tensor_map_fault(map); !fault.empty())
      refuse(Status::kInvalidValue, "{}", fault);
    at(bytes) = emulator::encode_tensor_map(map);
  });
}

Status cuTensorMapReplaceAddress(emulator::TensorMapBytes* bytes, std::uint64_t address) {
  return enter(__func__, [&](Session& /*session*/) {
    std::optional<emulator::TensorMap> map = emulator::decode_tensor_map(at(bytes));
    if (!map) refuse(Status::kInvalidValue, "the bytes are not a tensor map");
    map->address = address;
    if (const std::string fault = emulator::tensor_map_fault(*map); !fault.empty())
      refuse(Status::kInvalidValue, "{}", fault);
    *bytes = emulator::encode_tensor_map(*map);
  });
}

}  // extern "C"

}  // namespace warpsmith::exec
