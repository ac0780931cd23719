#include "sass/isa/occupancy.h"

#include <gtest/gtest.h>

#include <random>

#include "support/tools.h"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace warpsmith::sass {
namespace {

TEST(Occupancy, NamesWhatKeepsTheNextBlockOut) {
  const Target& target = target_named("sm_86");
  EXPECT_EQ(occupancy(target, {.threads = 256, .registers = 40}), (Occupancy{6, 48, 48, "warps"}));
  EXPECT_EQ(occupancy(target, {.threads = 256, .registers = 41}), (Occupancy{5, 40, 48, "registers"}));
  EXPECT_EQ(occupancy(target, {.threads = 32, .registers = 16}), (Occupancy{16, 16, 48, "blocks"}));
  EXPECT_EQ(occupancy(target, {.threads = 128, .shared_bytes = 48 << 10}), (Occupancy{2, 8, 48, "shared memory"}));
}

TEST(Occupancy, IsThatOfNvidiasCalculator) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
#if __has_include(<cuda_occupancy.h>)
  struct Chip {
    int sm, threads, shared_kib;  // For each multiprocessor, from the CUDA programming guide.
  };
  std::mt19937 random{1};
  for (const Chip chip : {Chip{80, 2048, 164}, Chip{86, 1536, 100}, Chip{89, 1536, 100}, Chip{90, 2048, 228},
                          Chip{100, 2048, 228}, Chip{103, 2048, 228}, Chip{120, 1536, 100}, Chip{121, 1536, 100}}) {
    cudaOccDeviceProp device;
    device.computeMajor = chip.sm / 10;
    device.computeMinor = chip.sm % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = chip.threads;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 48 << 10;
    device.reservedSharedMemPerBlock = 1024;
    device.sharedMemPerMultiprocessor = chip.shared_kib << 10;
    device.sharedMemPerBlockOptin = (chip.shared_kib - 1) << 10;
    for (int round = 0; round < 20000; ++round) {
      const auto up_to = [&](int most) { return static_cast<int>(random() % (most >> random() % 4)) + 1; };
      const BlockNeeds needs{up_to(1024), up_to(255), up_to(48 << 10) * (random() % 3), up_to(16)};
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = 1024;
      kernel.numRegs = needs.registers;
      kernel.numBlockBarriers = needs.barriers;
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      kernel.maxDynamicSharedSizeBytes = needs.shared_bytes;
      const cudaOccDeviceState state;
      cudaOccResult result;
      ASSERT_EQ(
          cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, needs.threads, needs.shared_bytes),
          CUDA_OCC_SUCCESS);
      ASSERT_EQ(occupancy(*find_target(chip.sm), needs).blocks, result.activeBlocksPerMultiprocessor)
          << chip.sm << ": " << needs.threads << " threads, " << needs.registers << " registers, "
          << needs.shared_bytes;
    }
  }
#else
  FAIL() << "NVIDIA's tools are installed without cuda_occupancy.h";
#endif
}

}  // namespace
}  // namespace warpsmith::sass
