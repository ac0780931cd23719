#include "exec/device/attributes.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "exec/device/status.h"

namespace warpsmith::exec {

int attribute_of(const GpuModel& gpu, Attribute attribute) {
  using enum Attribute;
  if (attribute < kBlockThreads || attribute > kLast) {
    refuse(Status::kInvalidValue, "there is no attribute {}", static_cast<int>(attribute));
  }
  for (const Attribute feature :
       {kOverlapsCopies, kMapsHostMemory, kConcurrentKernels, kUnifiedAddressing, kStreamPriorities, kCachesGlobals,
        kCachesLocals, kManagedMemory, kConcurrentManagedAccess, kPreemption, kHostPointersWhenRegistered,
        kCooperativeLaunch, kHostRegister, kMemoryPools}) {
    if (attribute == feature) return 1;
  }
  constexpr int kReserved = 1024;
  const sass::Target& target = *gpu.target;
  const int has_clusters = target.driver_words.cluster ? 1 : 0;
  const auto most_shared = static_cast<int>(target.max_shared_bytes);
  // The clocks, the bus and the cache are not modelled. They have round values, since programs divide by them.
  const std::pair<Attribute, int> values[] = {
      {kBlockThreads, 1024},
      {kBlockX, 1024},
      {kBlockY, 1024},
      {kBlockZ, 64},
      {kGridX, INT_MAX},
      {kGridY, 65535},
      {kGridZ, 65535},
      {kBlockShared, kDefaultSharedBytes},
      {kConstantBytes, 64 << 10},
      {kWarpThreads, 32},
      {kPitch, INT_MAX},
      {kBlockRegisters, 64 << 10},
      {kClockKilohertz, 1'000'000},
      {kTextureAlignment, 512},
      {kMultiprocessors, gpu.multiprocessors},
      {kSurfaceAlignment, 512},
      {kMemoryKilohertz, 1'000'000},
      {kBusBits, 256},
      {kL2Bytes, 4 << 20},
      {kMultiprocessorThreads, target.residency.warps * 32},
      {kCopyEngines, 2},
      {kPitchAlignment, 32},
      {kMajor, gpu.major},
      {kMinor, gpu.minor},
      {kMultiprocessorShared, most_shared + kReserved},
      {kMultiprocessorRegisters, 64 << 10},
      {kSingleToDoubleRatio, 2},
      {kBlockSharedOptIn, most_shared},
      {kMultiprocessorBlocks, target.residency.blocks},
      {kReservedShared, kReserved},
      {kClusterLaunch, has_clusters},
      {kSyncDomains, 1},
      {kTensorMaps, has_clusters},
      {kNumaNode, -1},
      {kHostNumaNode, -1},
  };
  const auto* found = std::ranges::find(values, attribute, &std::pair<Attribute, int>::first);
  return found != std::end(values) ? found->second : 0;
}

}  // namespace warpsmith::exec
