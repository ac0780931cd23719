// What stands behind a Device: it makes a graph ready, once, and then runs it on any inputs that pass its guards.
#pragma once

#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fail.h"
#include "cpu/kernel.h"
#include "driver/isolated_gpu.h"
#include "ops/graph/shape_env.h"
#include "ops/plan/plan.h"
#include "runtime/call_key.h"
#include "runtime/input.h"
#include "runtime/memory.h"
#include "sass/isa/kernel.h"
#include "sass/isa/ptx_target.h"

namespace warpsmith::runtime {

struct Call {
  std::span<const Input* const> inputs;  // In the graph's order.

  // For each output, a tensor in the device's memory that it may be written to, or null. Each is laid out, and
  // overlaps inputs, as the plan's options say.
  std::span<const Tensor* const> destinations;
  std::span<const std::int64_t> slots;  // What a CompiledLength is worked out from.
  int threads = 0;
  Memory& memory;                    // The device's, on the call's stream.
  std::pmr::memory_resource& arena;  // For lists that end with the call.
  cpu::Memo* memo = nullptr;         // The loop's, in a Recording.
};

// The launches of one call, to be made again on other operands with the same CallKey. One thread at a time may run it.
class Recording {
 public:
  virtual ~Recording() = default;

  // The caller holds a StandardFloatMode.
  virtual void run(std::span<const CallKey::Operand> operands, int threads) = 0;
};

// Any number of threads may run it at once.
class Prepared {
 public:
  virtual ~Prepared() = default;
  virtual const ops::Graph& graph() const = 0;

  // The outputs, in the device's memory. Each is its destination, or else is new and row-major.
  virtual std::pmr::vector<Tensor> run(const Call& call) const = 0;

  // Only for a back end that can_record(). The slots must outlive the recording. They may change between its runs, but
  // only by variables that no size depends on.
  virtual std::unique_ptr<Recording> record(std::span<const std::int64_t> /*slots*/, Memory& /*memory*/) const {
    WS_UNREACHABLE();
  }
  virtual bool has_size_that_depends_on(const ops::Length::Variable& /*variable*/) const { return true; }
};

class Backend {
 public:
  Backend(std::string description, std::unique_ptr<Memory> memory)
      : description_{std::move(description)}, memory_{std::move(memory)} {}
  virtual ~Backend() = default;

  const std::string& description() const { return description_; }
  Memory& memory() const { return *memory_; }  // On the default stream.

  // The result serves any lengths that pass the guards of `shapes`, and finds their values through it.
  virtual std::unique_ptr<const Prepared> prepare(ops::Graph graph, ops::PlanOptions options, ops::ShapeEnv& shapes,
                                                  int threads) = 0;
  virtual std::uint64_t kernels_compiled() const { return 0; }
  virtual bool can_record() const { return false; }

 private:
  std::string description_;
  std::unique_ptr<Memory> memory_;
};

std::unique_ptr<Backend> make_reference_backend();
std::unique_ptr<Backend> make_cpu_backend(cpu::VectorWidth width, JitUse jit);
std::unique_ptr<Backend> make_emulator_backend(const sass::Target& target, bool checks);

// Tensors stay on the host, and `launch` runs each kernel on them. It must outlive the back end.
using HostLaunch = std::function<void(const sass::Kernel&, const LaunchShape&, std::span<const std::byte> parameters,
                                      std::span<const driver::IsolatedGpu::Buffer>)>;
enum class Indices : std::uint8_t { kAsNeeded, kWide };
std::unique_ptr<Backend> make_host_launch_backend(const sass::Target& target, const HostLaunch& launch,
                                                  Indices indices);

// The caller of these holds the setup mutex.
std::unique_ptr<Backend> make_cuda_backend(const driver::Gpu& gpu, const sass::Target& target,
                                           std::optional<sass::PtxTarget> if_refused);
std::unique_ptr<Backend> make_cuda_backend(const driver::Gpu& gpu, const sass::PtxTarget& target);

}  // namespace warpsmith::runtime
