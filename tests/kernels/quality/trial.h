// One workload at its small size, compiled three ways and profiled in the emulator. Each run's results are held to the
// reference, and a wrong one throws: ours and ptxas's bit for bit under exact math, the others within a tolerance.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/quality/figures.h"
#include "ops/plan/plan.h"
#include "workloads/workloads.h"

namespace warpsmith::quality {

bool has_cuda_peer(const workloads::Workload& workload);

// Programs that are short of registers when their indices have 64 bits, as `warpsmith compile` makes them for a `?`.
std::span<const workloads::Workload> crowded_workloads();

class Trial {
 public:
  explicit Trial(const workloads::Workload& workload, bool wide_indices = false);

  const workloads::Workload& workload() const { return workload_; }

  Launches ours(const sass::Target& target) const;

  // NVIDIA's cubins are kept in the build folder, by the hash of their source.
  Launches ptxas(const sass::Target& target) const;            // From our PTX.
  Launches nvcc(const sass::Target& target, Math math) const;  // From peers.cu, with -use_fast_math for kFast.

  std::string ptx(const sass::Target& target) const;

  // The sectors requested of the tensors that stream through, over the fewest that hold them. That leaves out a vector
  // that every row shares, such as a norm's weight, which a cache serves.
  double excess_sectors(const Launches& launches) const;

 private:
  template <typename Compile>
  Launches run_plan(Compile compile) const;
  void require_right(std::span<const Tensor> outputs, bool exact) const;

  const workloads::Workload& workload_;
  Tensors inputs_;
  ops::Plan plan_;
  std::vector<Tensor> expected_;
};

}  // namespace warpsmith::quality
