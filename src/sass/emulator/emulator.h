// Runs a kernel's machine code on the CPU, and stops at the first thing that a GPU would get wrong or refuse.
//
// A fault is an Error of ErrorKind::kKernelFault that names the instruction, the block and the thread; errors.h has
// a code for each kind. A launch throws its faults as one KernelFaults. Results and reports are the same on any number
// of threads. After a fault, the contents of writable memory are unspecified.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/launch_shape.h"
#include "sass/emulator/checks.h"
#include "sass/emulator/profile.h"
#include "sass/emulator/progress.h"
#include "sass/emulator/trace.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

// A piece of global memory. It is the caller's own, and its device address is its host address.
// Regions may overlap. Pages that the kernel does not touch cost nothing.
struct Region {
  std::string_view name;  // For reports.
  std::span<std::byte> bytes;
  bool writable = true;

  // For memory that starts undefined, as cudaMalloc's does: a byte for each of `bytes`, which is zero until that one
  // has been written. A launch with the checks on reads these and sets them. Without them, all counts as written.
  // A region that has them must be writable, and may not overlap another that has.
  std::span<std::uint8_t> written{};
};

// The memory from which kernels `malloc`. It lasts across launches. The size is that of cudaLimitMallocHeapSize.
class Heap;
inline constexpr std::uint64_t kDefaultHeapBytes = 8 << 20;
std::shared_ptr<Heap> make_heap(std::uint64_t bytes = kDefaultHeapBytes);

class LoadedModule;

struct Options {
  // Those of checks.h, but for the `skipped`. Bounds, alignment and deadlock are always checked.
  bool checks = true;

  // With a seed, each MUFU result is moved within its documented error, as a function of the seed and the input.
  // Without, it is the nearest float, which nvcc's division and root sequences need.
  std::optional<std::uint64_t> mufu_seed;

  int threads = 0;  // 0 for all cores.

  // A block whose warps issue more instructions than this is reported as a runaway loop.
  std::uint64_t instruction_budget = 50'000'000;

  // The blocks in a cluster, as a launch attribute gives them. By default, what the kernel requires, if anything.
  std::optional<Dim3> cluster;

  CheckSet skipped{};

  // The launch goes on until it has found this many distinct faults, or one that it cannot get past.
  int max_faults = 1;

  ProgressCallback progress{};

  // All the blocks run at once, so that `grid.sync()` works. They must fit on this many multiprocessors, or with 0 on
  // those of the target's largest GPU.
  bool cooperative = false;
  int multiprocessors = 0;

  // What a thread has for recursion and `alloca`, beyond what the kernel declares: cudaLimitStackSize.
  std::uint32_t stack_bytes = 1024;

  std::shared_ptr<Heap> heap;  // By default, the module's own.

  // It is given what the kernel prints, in the order of the blocks, and before any fault is thrown. It is called on the
  // launching thread. By default the text goes to standard output.
  std::function<void(std::string_view)> print;

  std::optional<Trace> trace{};

  // Words a global address that is near no region, for a caller that knows more: that it has been freed, say. If it
  // gives nothing, a report goes by the nearest region.
  std::function<std::string(std::uint64_t address)> describe_stray;

  bool has(Check check) const { return checks && !skipped.has(check); }
};

// The faults of a launch, in the order in which they were found. It has the code of the first, and the text of all.
class KernelFaults : public Error {
 public:
  explicit KernelFaults(std::vector<Error> faults);

  const std::vector<Error>& faults() const { return *faults_; }

 private:
  std::shared_ptr<const std::vector<Error>> faults_;  // Copying an exception must not throw.
};

struct Statistics {
  std::uint64_t blocks = 0;
  std::uint64_t warp_instructions = 0;  // Issued, whether or not a guard let any thread take part.
  std::uint64_t issue_cycles = 0;       // The sum of their stall counts.

  bool operator==(const Statistics&) const = default;
};

// A kernel, decoded once, with its `__device__` variables, which keep their values from one launch to the next.
// Copies share both. Several threads may launch it at once.
class Executable {
 public:
  // An instruction that the emulator lacks is refused only when a thread reaches it.
  explicit Executable(const sass::Kernel& kernel);

  // One of several kernels that share the data of a module.
  Executable(const sass::Kernel& kernel, const LoadedModule& module);

  // `parameters` holds each argument at its Parameter::offset. A shape that a GPU would refuse is refused.
  Statistics launch(const LaunchShape& shape, std::span<const std::byte> parameters, std::span<const Region> memory,
                    const Options& options = {}) const;

  // The same launch, on one thread, with everything counted.
  Profile profile(const LaunchShape& shape, std::span<const std::byte> parameters, std::span<const Region> memory,
                  const Options& options = {}) const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace warpsmith::emulator
