// What the emulated GPU says of itself.
#pragma once

#include <cstddef>
#include <optional>

#include "sass/isa/target.h"

namespace warpsmith::exec {

struct GpuModel {
  int major = 0;
  int minor = 0;
  const sass::Target* target = nullptr;  // Whose limits it has.
  int multiprocessors = 0;
};

// Shared memory for a block, unless its kernel has asked for more.
inline constexpr int kDefaultSharedBytes = 48 << 10;

// The numbers of cudaDeviceAttr and CUdevice_attribute. Those that are missing here are 0: they are the limits of
// textures and surfaces, the place on the bus, and features that the emulated GPU lacks.
enum class Attribute : int {
  kBlockThreads = 1,
  kBlockX = 2,
  kBlockY = 3,
  kBlockZ = 4,
  kGridX = 5,
  kGridY = 6,
  kGridZ = 7,
  kBlockShared = 8,
  kConstantBytes = 9,
  kWarpThreads = 10,
  kPitch = 11,
  kBlockRegisters = 12,
  kClockKilohertz = 13,
  kTextureAlignment = 14,
  kOverlapsCopies = 15,
  kMultiprocessors = 16,
  kMapsHostMemory = 19,
  kSurfaceAlignment = 30,
  kConcurrentKernels = 31,
  kMemoryKilohertz = 36,
  kBusBits = 37,
  kL2Bytes = 38,
  kMultiprocessorThreads = 39,
  kCopyEngines = 40,
  kUnifiedAddressing = 41,
  kPitchAlignment = 51,
  kMajor = 75,
  kMinor = 76,
  kStreamPriorities = 78,
  kCachesGlobals = 79,
  kCachesLocals = 80,
  kMultiprocessorShared = 81,
  kMultiprocessorRegisters = 82,
  kManagedMemory = 83,
  kSingleToDoubleRatio = 87,
  kConcurrentManagedAccess = 89,
  kPreemption = 90,
  kHostPointersWhenRegistered = 91,
  kCooperativeLaunch = 95,
  kBlockSharedOptIn = 97,
  kHostRegister = 99,
  kMultiprocessorBlocks = 106,
  kReservedShared = 111,
  kMemoryPools = 115,
  kClusterLaunch = 120,
  kSyncDomains = 126,
  kTensorMaps = 127,
  kNumaNode = 131,
  kHostNumaNode = 134,
  kLast = 147,
};

// An unknown number is refused.
int attribute_of(const GpuModel& gpu, Attribute attribute);

}  // namespace warpsmith::exec
