// Runs a fusion plan: works out its sizes for the call, binds its buffers to memory, and launches its loops in order.
#pragma once

#include "runtime/backend.h"

namespace warpsmith::runtime {

// One buffer of a running plan. A constant is fetched only if a loop reads it as it is, and not a packed form.
struct Binding {
  explicit Binding(std::string_view buffer_name) : name{buffer_name} {}

  std::string_view name;

  // The first of these that is set is the buffer.
  std::optional<Tensor> made;     // For this run.
  const Tensor* given = nullptr;  // By the caller.
  ConstantStore* constant = nullptr;
  std::span<std::byte> bytes;  // In the run's arena. A Recording also gives an operand's address this way.

  // As Tensor::data and Tensor::footprint.
  std::byte* address(Memory& memory) const { return is_tensor() ? tensor(memory).data() : bytes.data(); }
  std::span<std::byte> footprint(Memory& memory) const { return is_tensor() ? tensor(memory).footprint() : bytes; }

  bool is_tensor() const { return made || given != nullptr || constant != nullptr; }
  const Tensor& tensor(Memory& memory) const {
    if (made) return *made;
    return given != nullptr ? *given : memory.resident(*constant);
  }
};

class CompiledLoop {
 public:
  virtual ~CompiledLoop() = default;

  // `buffers` are the loop's. `arguments` has the numbers and sizes, and room for the addresses.
  virtual void run(std::span<const Binding* const> buffers, ops::LoopArguments& arguments, const Call& call) const = 0;
};
using CompiledLoops = std::vector<std::shared_ptr<const CompiledLoop>>;

// There is a loop for each step.
std::unique_ptr<const Prepared> prepare_plan(ops::Plan plan, CompiledLoops loops, ops::ShapeEnv& shapes);

}  // namespace warpsmith::runtime
