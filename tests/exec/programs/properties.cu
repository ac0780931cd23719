// The device's properties against its attributes, and the other calls that differ between CUDA 12 and 13.
// It has no kernel, so the C++ compiler builds it with either release's headers.
#include <cstring>

#include "expect.cuh"

#define SAME(field, name) EXPECT(static_cast<long>(properties.field) == attribute(cudaDevAttr##name))

int attribute(cudaDeviceAttr which) {
  int value = -7;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

void check_attributes(const cudaDeviceProp& properties) {
  SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  SAME(regsPerBlock, MaxRegistersPerBlock);
  SAME(warpSize, WarpSize);
  SAME(memPitch, MaxPitch);
  SAME(maxThreadsPerBlock, MaxThreadsPerBlock);
  SAME(maxThreadsDim[2], MaxBlockDimZ);
  SAME(maxGridSize[0], MaxGridDimX);
  SAME(maxGridSize[2], MaxGridDimZ);
  SAME(totalConstMem, TotalConstantMemory);
  SAME(major, ComputeCapabilityMajor);
  SAME(minor, ComputeCapabilityMinor);
  SAME(texturePitchAlignment, TexturePitchAlignment);
  SAME(multiProcessorCount, MultiProcessorCount);
  SAME(integrated, Integrated);
  SAME(canMapHostMemory, CanMapHostMemory);
  SAME(surfaceAlignment, SurfaceAlignment);
  SAME(concurrentKernels, ConcurrentKernels);
  SAME(asyncEngineCount, AsyncEngineCount);
  SAME(unifiedAddressing, UnifiedAddressing);
  SAME(memoryBusWidth, GlobalMemoryBusWidth);
  SAME(l2CacheSize, L2CacheSize);
  SAME(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  SAME(managedMemory, ManagedMemory);
  SAME(pageableMemoryAccess, PageableMemoryAccess);
  SAME(concurrentManagedAccess, ConcurrentManagedAccess);
  SAME(cooperativeLaunch, CooperativeLaunch);
  SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  SAME(hostRegisterSupported, HostRegisterSupported);
  SAME(memoryPoolsSupported, MemoryPoolsSupported);
  SAME(clusterLaunch, ClusterLaunch);
#if CUDART_VERSION < 13000
  SAME(clockRate, ClockRate);
  SAME(memoryClockRate, MemoryClockRate);
  SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#else
  SAME(hostNumaId, HostNumaId);
#endif
}

void check_a_cycle_is_refused() {
  cudaGraph_t graph;
  cudaGraphNode_t first, second;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
  OK(cudaGraphAddEmptyNode(&second, graph, &first, 1));
#if CUDART_VERSION < 13000
  OK(cudaGraphAddDependencies(graph, &second, &first, 1));
#else
  OK(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
#endif
  cudaGraphExec_t executable;
  EXPECT(cudaGraphInstantiate(&executable, graph) == cudaErrorInvalidValue);
}

int main() {
  cudaDeviceProp two[2];
  std::memset(two, 0x55, sizeof two);
  const cudaDeviceProp& properties = two[0];
  OK(cudaGetDeviceProperties(two, 0));
  EXPECT(reinterpret_cast<const char*>(two + 1)[-1] == 0 && two[1].name[0] == 0x55);
  check_attributes(properties);
  check_a_cycle_is_refused();
  int version = 0;
  OK(cudaRuntimeGetVersion(&version));
  EXPECT(version / 1000 == CUDART_VERSION / 1000);
  std::printf("%s: %d.%d, %d multiprocessors, %zu MiB, %zu KiB shared, %d threads\n", properties.name, properties.major,
              properties.minor, properties.multiProcessorCount, properties.totalGlobalMem >> 20,
              properties.sharedMemPerBlockOptin >> 10, properties.maxThreadsPerMultiProcessor);
}
