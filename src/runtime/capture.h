// A stream's memory while the stream is being captured into a CUDA graph.
//
// A graph keeps the addresses and kernels that it saw, and may be replayed on any stream at any later time. So this
// holds all of ours that it saw, until the graph is destroyed, and shares no block with a stream's pool. What would
// have to wait for the stream is refused before the driver sees it, which leaves the capture valid.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "runtime/gpu_context.h"
#include "runtime/gpu_memory.h"
#include "runtime/id_checks.h"

namespace warpsmith::runtime {

class Capture final : public GpuMemory, private UncheckedIds {
 public:
  Capture(GpuContext& context, driver::Stream stream);

  Tensor upload(const Tensor& tensor) override;
  Tensor download(const Tensor& tensor) override;
  const Tensor& resident(ConstantStore& constant) override;
  void synchronize() override;
  bool is_capturing() const override { return true; }

  bool can_load_kernels() const override;
  void before_planning() const override;
  void before_copying_to_host() const override;
  void hold(const std::shared_ptr<const driver::Function>& kernel) override;
  UncheckedIds* unchecked_ids() override { return this; }

  // The first id outside its table that a replay has met since the last call.
  std::optional<Error> take_bad_id();

 private:
  std::shared_ptr<const Tensor> status_for(const Gathers& gathers, DType dtype, Shape shape) override;
  void clear_now(const Tensor& status) const;

  // Under the brief mutex.
  std::set<std::shared_ptr<const driver::Function>> kernels_;
  std::map<const std::byte*, Tensor> constants_;
  std::map<Gathers, std::shared_ptr<const Tensor>> statuses_;
};

}  // namespace warpsmith::runtime
