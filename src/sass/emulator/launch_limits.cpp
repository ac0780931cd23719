#include "sass/emulator/launch_limits.h"

#include <algorithm>

#include "core/dimensions.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "sass/emulator/block.h"
#include "sass/emulator/errors.h"
#include "sass/isa/demangle.h"
#include "sass/isa/resources.h"

namespace warpsmith::emulator {
namespace {

constexpr Dim3 kLargestGrid{0x7FFF'FFFF, 65535, 65535};
constexpr Dim3 kLargestBlock{1024, 1024, 64};
constexpr std::uint64_t kMaxBlockThreads = std::uint64_t{kMaxWarps} * kWarpSize;
constexpr std::uint64_t kMaxStaticShared = 48 * 1024;
constexpr std::uint32_t kMaxClusterBlocks = 16;  // More than 8 is not portable.
constexpr std::uint64_t kMaxLocalBytes = 512 * 1024;

// Warps are dealt to four schedulers, each with a quarter of the registers, which it gives out 256 at a time.
constexpr std::uint64_t kSchedulers = 4;
constexpr std::uint64_t kRegisterUnit = 256;

void require_cluster(const sass::Kernel& kernel, const Dim3& grid, const std::optional<Dim3>& cluster) {
  const auto refuse = [&](std::string_view why) {
    fail(errors::kLaunchRefused, "kernel '{}': {}", sass::brief_name(kernel.name), why);
  };
  if (!cluster) {
    if (kernel.needs_cluster) refuse("it runs only in clusters; give the launch a cluster's shape");
    return;
  }
  const std::string given = strf("the cluster is {}", dim3_text(*cluster));
  if (!kernel.target->driver_words.cluster) refuse(strf("{}, but {} has no clusters", given, kernel.target->name));
  if (kernel.required_cluster && cluster != kernel.required_cluster) {
    refuse(strf("{}, but the kernel requires {}", given, dim3_text(*kernel.required_cluster)));
  }
  const std::uint32_t most = std::min(kMaxClusterBlocks, kernel.max_cluster_blocks.value_or(kMaxClusterBlocks));
  if (std::max({cluster->x, cluster->y, cluster->z}) > most || cluster->count() == 0 || cluster->count() > most) {
    refuse(strf("{}, but it must have from 1 to {} blocks", given, most));
  }
  if (grid.x % cluster->x != 0 || grid.y % cluster->y != 0 || grid.z % cluster->z != 0) {
    refuse(strf("{}, which must divide the grid, {}", given, dim3_text(grid)));
  }
}

}  // namespace

void require_launchable(const sass::Kernel& kernel, const LaunchShape& shape, std::optional<Dim3> cluster) {
  const auto require = [&](std::string_view what, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
    if (value >= least && value <= most) return;
    fail(errors::kLaunchRefused, "kernel '{}': {} is {}, but on {} it must be from {} to {}",
         sass::brief_name(kernel.name), what, value, kernel.target->name, least, most);
  };
  require("the grid's x", shape.grid.x, 1, kLargestGrid.x);
  require("the grid's y", shape.grid.y, 1, kLargestGrid.y);
  require("the grid's z", shape.grid.z, 1, kLargestGrid.z);
  require("the block's x", shape.block.x, 1, kLargestBlock.x);
  require("the block's y", shape.block.y, 1, kLargestBlock.y);
  require("the block's z", shape.block.z, 1, kLargestBlock.z);
  const std::uint64_t threads = shape.block.count();
  require("the number of threads in a block", threads, 1, kMaxBlockThreads);

  require("the number of registers for a thread", kernel.registers, 0, sass::kMaxRegisters);
  const std::uint64_t warps = round_up(divide_up(threads, kWarpSize), kSchedulers);
  require("the number of registers for a block", warps * round_up(kernel.registers * kWarpSize, kRegisterUnit), 0,
          kBlockRegisters);
  require("the size of static shared memory", kernel.shared_bytes, 0, kMaxStaticShared);
  require("the size of shared memory", shared_bytes_of(kernel, shape), 0, kernel.target->max_shared_bytes);
  require("the size of a thread's local memory", kernel.local_bytes, 0, kMaxLocalBytes);

  if (kernel.max_block && threads > kernel.max_block->count()) {
    fail(errors::kLaunchRefused, "kernel '{}': a block has {} threads, but the kernel's launch bounds allow {}",
         sass::brief_name(kernel.name), threads, kernel.max_block->count());
  }
  if (kernel.required_block && shape.block != *kernel.required_block) {
    fail(errors::kLaunchRefused, "kernel '{}': the block is {}, but the kernel requires {}",
         sass::brief_name(kernel.name), dim3_text(shape.block), dim3_text(*kernel.required_block));
  }
  require_cluster(kernel, shape.grid, cluster ? cluster : kernel.required_cluster);
}

std::uint64_t cooperative_blocks(const sass::Kernel& kernel, const LaunchShape& shape, int multiprocessors) {
  const std::uint64_t count = multiprocessors > 0 ? multiprocessors : kernel.target->residency.multiprocessors;
  return count * occupancy_of(kernel, shape).blocks;
}

void require_resources(const sass::Kernel& kernel, const LaunchShape& shape, const Options& options) {
  if (options.stack_bytes > kMaxLocalBytes) {
    fail(errors::kLaunchRefused, "kernel '{}': the stack has {} bytes, but a thread can have at most {}",
         sass::brief_name(kernel.name), options.stack_bytes, kMaxLocalBytes);
  }
  if (!options.cooperative) return;
  const std::uint64_t most = cooperative_blocks(kernel, shape, options.multiprocessors);
  if (shape.grid.count() <= most) return;
  const sass::Occupancy fit = occupancy_of(kernel, shape);
  fail(errors::kLaunchRefused,
       "kernel '{}': a cooperative launch has {} blocks, but only {} can be resident: {} on each multiprocessor, as "
       "its {} allow; launch fewer blocks, and give each a loop",
       sass::brief_name(kernel.name), shape.grid.count(), most, fit.blocks, fit.limit);
}

}  // namespace warpsmith::emulator
