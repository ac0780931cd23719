// Loading modules, and the attributes and occupancy of their kernels.
#include <algorithm>
#include <array>

#include "core/file.h"
#include "exec/cudart/launch_config.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::exec {
namespace {

// CUfunction_attribute. cudaFuncAttribute has the same numbers, for those that can be set.
enum class KernelAttribute : int {
  kMaxThreads,
  kStaticShared,
  kConstantBytes,
  kLocalBytes,
  kRegisters,
  kPtxVersion,
  kBinaryVersion,
  kCachesAll,
  kMaxDynamicShared,
  kCarveout,
  kNeedsCluster,
  kClusterX,
  kClusterY,
  kClusterZ,
  kLargeClusters,
  kClusterPolicy,
};

// cudaFuncAttributes, without what it reserves.
struct KernelAttributes {
  std::array<std::size_t, 3> sizes;
  std::array<int, 13> others;
};

Function& kernel_at(Session& session, const void* kernel) {
  return session.device.functions.at(session.registry.function_at(kernel));
}

int kernel_attribute(Session& session, const Function& function, KernelAttribute attribute) {
  constexpr int kUserBank = 3;
  const sass::Kernel& kernel = function.kernel;
  const Module& module = session.device.modules.at(function.module);
  const Dim3 cluster = kernel.required_cluster.value_or(Dim3{0, 0, 0});
  const std::array<std::int64_t, 16> values{function.max_threads(),
                                            kernel.shared_bytes,
                                            std::ssize(module.data.bank(kUserBank)),
                                            kernel.local_bytes,
                                            kernel.registers,
                                            module.code.virtual_sm != 0 ? module.code.virtual_sm : kernel.target->sm,
                                            kernel.target->sm,
                                            0,
                                            function.max_dynamic_shared_bytes,
                                            function.preferred_carveout,
                                            kernel.needs_cluster,
                                            cluster.x,
                                            cluster.y,
                                            cluster.z,
                                            function.allows_large_clusters,
                                            function.cluster_policy};
  const auto index = static_cast<std::size_t>(attribute);
  if (index >= values.size()) refuse(Status::kInvalidValue, "there is no attribute {}", index);
  return static_cast<int>(values[index]);
}

int resident_blocks(Session& session, const Function& function, int threads, std::size_t dynamic_shared) {
  if (threads <= 0) refuse(Status::kInvalidValue, "a block has {} threads", threads);
  const auto most_shared = static_cast<std::size_t>(function.max_dynamic_shared_bytes);
  if (threads > function.max_threads() || dynamic_shared > most_shared) return 0;
  const sass::Kernel& kernel = function.kernel;
  const sass::BlockNeeds needs{threads, kernel.registers, kernel.shared_bytes + dynamic_shared, kernel.barriers};
  return sass::occupancy(*session.registry.gpu().target, needs).blocks;
}

int resident_on_device(Session& session, const Function& function, const LaunchConfig& config) {
  const auto threads = static_cast<int>(config.block.count());
  return resident_blocks(session, function, threads, config.shared_bytes) * session.registry.gpu().multiprocessors;
}

}  // namespace

extern "C" {

// The options are for compiling PTX.
Status cuModuleLoadData(Handle* module, const void* image) {
  return enter(__func__, [&](Session& session) { at(module) = session.registry.load(code_at(image)); });
}
WS_SYNONYM(cuModuleLoadDataEx, cuModuleLoadData)
WS_SYNONYM(cuModuleLoadFatBinary, cuModuleLoadData)
WS_SYNONYM(cuLibraryLoadData, cuModuleLoadData)
WS_SYNONYM(cudaLibraryLoadData, cuModuleLoadData)

Status cuModuleLoad(Handle* module, const char* path) {
  return enter(__func__, [&](Session& session) {
    FileContents file;
    try {
      file = read_file(&at(path));
    } catch (const Error& error) {
      refuse(Status::kFileNotFound, "{}", error.message());
    }
    try {
      at(module) = session.registry.load(file.bytes);
    } catch (const Error& error) {
      throw error.at(path);
    }
  });
}
WS_SYNONYM(cuLibraryLoadFromFile, cuModuleLoad)
WS_SYNONYM(cudaLibraryLoadFromFile, cuModuleLoad)

Status cuModuleUnload(Handle module) {
  return enter(__func__, [&](Session& session) {
    session.device.streams.synchronize_all();
    session.device.unload(module);
  });
}
WS_SYNONYM(cuLibraryUnload, cuModuleUnload)
WS_SYNONYM(cudaLibraryUnload, cuModuleUnload)

Status cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return enter(__func__, [&](Session& session) { at(function) = session.device.function_named(module, &at(name)); });
}
WS_SYNONYM(cuLibraryGetKernel, cuModuleGetFunction)
WS_SYNONYM(cudaLibraryGetKernel, cuModuleGetFunction)

Status cuModuleGetGlobal_v2(void** address, std::size_t* size, Handle module, const char* name) {
  return enter(__func__, [&](Session& session) {
    const std::span<std::byte> variable = session.device.variable_named(module, &at(name));
    if (address != nullptr) *address = variable.data();
    if (size != nullptr) *size = variable.size();
  });
}
WS_SYNONYM(cuLibraryGetGlobal, cuModuleGetGlobal_v2)
WS_SYNONYM(cuLibraryGetManaged, cuModuleGetGlobal_v2)
WS_SYNONYM(cudaLibraryGetGlobal, cuModuleGetGlobal_v2)
WS_SYNONYM(cudaLibraryGetManaged, cuModuleGetGlobal_v2)

// With one context, a library is its module and a kernel its function.
Status cuLibraryGetModule(Handle* module, Handle library) {
  return enter(__func__, [&](Session& session) {
    session.device.modules.at(library);
    at(module) = library;
  });
}

Status cudaGetFuncBySymbol(Handle* function, const void* kernel) {
  return enter(__func__, [&](Session& session) { at(function) = session.registry.function_at(kernel); });
}
WS_SYNONYM(cudaGetKernel, cudaGetFuncBySymbol)
WS_SYNONYM(cuKernelGetFunction, cudaGetFuncBySymbol)

Status cudaFuncGetName(const char** name, const void* kernel) {
  return enter(__func__, [&](Session& session) { at(name) = kernel_at(session, kernel).kernel.name.c_str(); });
}
WS_SYNONYM(cuFuncGetName, cudaFuncGetName)
WS_SYNONYM(cuKernelGetName, cudaFuncGetName)

Status cudaFuncGetParamInfo(const void* kernel, std::size_t index, std::size_t* offset, std::size_t* size) {
  return enter(__func__, [&](Session& session) {
    const std::vector<sass::Parameter>& parameters = kernel_at(session, kernel).kernel.parameters;
    if (index >= parameters.size()) refuse(Status::kInvalidValue, "the kernel has {} parameters", parameters.size());
    at(offset) = parameters[index].offset;
    if (size != nullptr) *size = parameters[index].size;
  });
}
WS_SYNONYM(cuFuncGetParamInfo, cudaFuncGetParamInfo)
WS_SYNONYM(cuKernelGetParamInfo, cudaFuncGetParamInfo)

Status cuFuncGetAttribute(int* value, KernelAttribute attribute, const void* kernel) {
  return enter(__func__,
               [&](Session& session) { at(value) = kernel_attribute(session, kernel_at(session, kernel), attribute); });
}
WS_SYNONYM(cuKernelGetAttribute, cuFuncGetAttribute)

Status cudaFuncGetAttributes(KernelAttributes* attributes, const void* kernel) {
  using enum KernelAttribute;
  return enter(__func__, [&](Session& session) {
    const Function& function = kernel_at(session, kernel);
    const auto get = [&](KernelAttribute attribute) { return kernel_attribute(session, function, attribute); };
    std::ranges::transform(std::array{kStaticShared, kConstantBytes, kLocalBytes}, at(attributes).sizes.begin(), get);
    std::ranges::transform(
        std::array{kMaxThreads, kRegisters, kPtxVersion, kBinaryVersion, kCachesAll, kMaxDynamicShared, kCarveout,
                   kNeedsCluster, kClusterX, kClusterY, kClusterZ, kClusterPolicy, kLargeClusters},
        attributes->others.begin(), get);
  });
}

Status cudaFuncSetAttribute(const void* kernel, KernelAttribute attribute, int value) {
  using enum KernelAttribute;
  return enter(__func__, [&](Session& session) {
    Function& function = kernel_at(session, kernel);
    if (attribute == kMaxDynamicShared) {
      function.allow_dynamic_shared(value, attribute_of(session.registry.gpu(), Attribute::kBlockSharedOptIn));
    } else if (attribute == kCarveout && value >= -1 && value <= 100) {
      function.preferred_carveout = value;
    } else if (attribute == kLargeClusters) {
      function.allows_large_clusters = value != 0;
    } else if (attribute == kClusterPolicy) {
      function.cluster_policy = value;
    } else if (attribute >= kNeedsCluster && attribute <= kClusterZ) {
      lack("a cluster's shape");
    } else {
      refuse(Status::kInvalidValue, "attribute {} cannot be set to {}", static_cast<int>(attribute), value);
    }
  });
}
WS_SYNONYM(cudaKernelSetAttributeForDevice, cudaFuncSetAttribute)
WS_SYNONYM(cuFuncSetAttribute, cudaFuncSetAttribute)

Status cuKernelSetAttribute(KernelAttribute attribute, int value, const void* kernel) {
  const NamedCall named{__func__};
  return cudaFuncSetAttribute(kernel, attribute, value);
}

// These are preferences, which change no result.
Status cudaFuncSetCacheConfig(const void* kernel) {
  return enter(__func__, [&](Session& session) { kernel_at(session, kernel); });
}
WS_SYNONYM(cudaFuncSetSharedMemConfig, cudaFuncSetCacheConfig)
WS_SYNONYM(cuFuncSetCacheConfig, cudaFuncSetCacheConfig)

Status cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, std::size_t shared) {
  return enter(__func__, [&](Session& session) {
    at(blocks) = resident_blocks(session, kernel_at(session, kernel), threads, shared);
  });
}
WS_SYNONYM(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cudaOccupancyMaxActiveBlocksPerMultiprocessor)
WS_SYNONYM(cuOccupancyMaxActiveBlocksPerMultiprocessor, cudaOccupancyMaxActiveBlocksPerMultiprocessor)
WS_SYNONYM(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cudaOccupancyMaxActiveBlocksPerMultiprocessor)

Status cudaOccupancyAvailableDynamicSMemPerBlock(std::size_t* shared, const void* kernel, int blocks, int threads) {
  return enter(__func__, [&](Session& session) {
    const Function& function = kernel_at(session, kernel);
    const auto fits = [&](std::size_t bytes) { return resident_blocks(session, function, threads, bytes) >= blocks; };
    if (blocks <= 0 || !fits(0)) refuse(Status::kInvalidValue, "{} blocks do not fit on a multiprocessor", blocks);
    at(shared) = 0;
    for (std::size_t step = 1 << 20; step != 0; step /= 2) *shared += fits(*shared + step) ? step : 0;
  });
}
WS_SYNONYM(cuOccupancyAvailableDynamicSMemPerBlock, cudaOccupancyAvailableDynamicSMemPerBlock)

// The runtime has this in its headers. The largest block wins a tie.
Status cuOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* kernel, std::size_t (*shared_for)(int),
                                        std::size_t shared, int limit) {
  return enter(__func__, [&](Session& session) {
    const Function& function = kernel_at(session, kernel);
    at(grid) = at(block) = 0;
    int most = 0;
    const int largest = limit > 0 ? std::min(limit, function.max_threads()) : function.max_threads();
    for (int threads = largest; threads > 0; threads = (threads - 1) / 32 * 32) {
      const int blocks = resident_blocks(session, function, threads, shared_for ? shared_for(threads) : shared);
      if (blocks * threads <= most) continue;
      most = blocks * threads;
      *grid = blocks * session.registry.gpu().multiprocessors;
      *block = threads;
    }
  });
}
WS_SYNONYM(cuOccupancyMaxPotentialBlockSizeWithFlags, cuOccupancyMaxPotentialBlockSize)

// Any multiprocessors may make up a cluster.
Status cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel, const LaunchConfig* config) {
  return enter(__func__, [&](Session& session) {
    const Function& function = kernel_at(session, kernel);
    const std::optional<Dim3> given = at(config).cluster(*function.kernel.target);
    const Dim3 cluster = given.value_or(function.kernel.required_cluster.value_or(Dim3{0, 0, 0}));
    if (cluster.count() == 0) refuse(Status::kInvalidClusterSize, "neither the launch nor the kernel has a cluster");
    at(clusters) = resident_on_device(session, function, config->from_driver()) / static_cast<int>(cluster.count());
  });
}
WS_SYNONYM(cuOccupancyMaxActiveClusters, cudaOccupancyMaxActiveClusters)

Status cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel, const LaunchConfig* config) {
  return enter(__func__, [&](Session& session) {
    const Function& function = kernel_at(session, kernel);
    const sass::Kernel& code = function.kernel;
    const std::uint64_t allowed = !code.target->driver_words.cluster ? 0 : function.allows_large_clusters ? 16 : 8;
    const std::uint64_t wanted =
        code.required_cluster ? code.required_cluster->count() : code.max_cluster_blocks.value_or(16);
    at(blocks) = std::min(static_cast<int>(std::min(allowed, wanted)),
                          resident_on_device(session, function, at(config).from_driver()));
  });
}
WS_SYNONYM(cuOccupancyMaxPotentialClusterSize, cudaOccupancyMaxPotentialClusterSize)

}  // extern "C"

}  // namespace warpsmith::exec
