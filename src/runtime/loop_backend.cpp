#include "runtime/loop_backend.h"

#include "ops/terms.h"

namespace warpsmith::runtime {
namespace {

using Role = ops::Buffer::Role;

class PreparedPlan final : public Prepared {
 public:
  PreparedPlan(ops::Plan plan, std::vector<std::shared_ptr<const CompiledLoop>> loops, Memory& memory)
      : plan_{std::move(plan)}, loops_{std::move(loops)}, memory_{memory}, last_steps_(plan_.buffers.size()) {
    for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
      for (const int buffer : plan_.steps[step].buffers) last_steps_[buffer] = step;
    }
  }

  const ops::Graph& graph() const override { return plan_.graph; }

  std::vector<Tensor> run(const Call& call) const override {
    std::vector<Binding> bindings;
    bindings.reserve(plan_.buffers.size());
    for (const ops::Buffer& buffer : plan_.buffers) bindings.push_back(bind(buffer, call));
    for (std::size_t step = 0; step < plan_.steps.size(); ++step) run_step(step, bindings, call);
    if (plan_.status_buffer >= 0) refuse_bad_ids(bindings[plan_.status_buffer].fetch(memory_));

    std::vector<Tensor> outputs;
    outputs.reserve(plan_.output_buffers.size());
    for (const int buffer : plan_.output_buffers) outputs.push_back(bindings[buffer].fetch(memory_));
    return outputs;
  }

 private:
  Binding bind(const ops::Buffer& buffer, const Call& call) const {
    if (buffer.role == Role::kScratch) return {"scratch"};
    if (buffer.role == Role::kStatus) return {"status", memory_.zeros(buffer.dtype, ops::values_of(buffer.shape))};
    if (buffer.role == Role::kOutput) {
      const Tensor* given = call.destinations[buffer.index];
      return {plan_.graph.outputs[buffer.index].name,
              given != nullptr ? *given : memory_.allocate(buffer.dtype, ops::values_of(buffer.shape))};
    }
    Binding binding{plan_.graph.inputs[buffer.index].name};
    const Input* input = call.inputs[buffer.index];
    if (const auto* tensor = std::get_if<Tensor>(input)) binding.tensor = memory_.upload(*tensor);
    if (const auto* constant = std::get_if<Constant>(input)) binding.constant = &constant->store();
    return binding;
  }

  // Scratch buffers live from their first step to their last.
  void run_step(std::size_t index, std::vector<Binding>& bindings, const Call& call) const {
    const ops::Step& step = plan_.steps[index];
    std::vector<const Binding*> buffers;
    buffers.reserve(step.buffers.size());
    for (const int id : step.buffers) {
      const ops::Buffer& buffer = plan_.buffers[id];
      if (buffer.role == Role::kScratch && !bindings[id].tensor) {
        bindings[id].tensor = memory_.allocate(buffer.dtype, ops::values_of(buffer.shape));
      }
      buffers.push_back(&bindings[id]);
    }
    ops::LoopArguments arguments{.buffers = std::vector<std::byte*>(buffers.size()),
                                 .sizes = ops::values_of(step.sizes)};
    for (std::size_t i = 0; i < step.numbers.size(); ++i) {
      arguments.numbers.push_back(number_bits(step.numbers[i], step.loop.numbers[i], call));
    }
    loops_[index]->run(buffers, arguments, call.threads);
    for (const int id : step.buffers) {
      if (plan_.buffers[id].role == Role::kScratch && last_steps_[id] == index) bindings[id].tensor.reset();
    }
  }

  std::uint64_t number_bits(const ops::NumberSource& source, DType type, const Call& call) const {
    if (source.input < 0) return ops::typed_number(source.length.known().value(), type).bits;
    return ops::typed_number(std::get<Number>(*call.inputs[source.input]), type, plan_.graph.inputs[source.input].name)
        .bits;
  }

  // Undoes ops::id_fault_key.
  void refuse_bad_ids(const Tensor& status) const {
    const Tensor on_host = memory_.download(status);
    const std::span<const std::uint64_t> keys = on_host.values<std::uint64_t>();
    for (std::size_t slot = 0; slot < plan_.graph.gathers.size(); ++slot) {
      const std::uint64_t low = keys[2 * slot];
      const std::uint64_t high = keys[2 * slot + 1];
      if (low == 0) continue;
      plan_.graph.gathers[slot].refuse(static_cast<std::int64_t>(high << 32 | (low & 0xffff'ffff)),
                                       static_cast<std::int64_t>(~low >> 32));
    }
  }

  ops::Plan plan_;
  std::vector<std::shared_ptr<const CompiledLoop>> loops_;
  Memory& memory_;
  std::vector<std::size_t> last_steps_;  // By buffer.
};

}  // namespace

std::unique_ptr<const Prepared> LoopBackend::prepare(ops::Graph graph, ops::PlanOptions options) {
  options.widest_row = widest_row_;
  ops::Plan plan = ops::make_plan(std::move(graph), options);
  std::vector<std::shared_ptr<const CompiledLoop>> loops;
  loops.reserve(plan.steps.size());
  for (const ops::Step& step : plan.steps) loops.push_back(cached(step.loop));
  return std::make_unique<PreparedPlan>(std::move(plan), std::move(loops), memory());
}

std::shared_ptr<const CompiledLoop> LoopBackend::cached(const ops::Loop& loop) {
  const std::string key = ops::key_of(loop);
  const Digest identity = sha256(std::as_bytes(std::span{key}));
  const std::scoped_lock lock{mutex_};
  if (const auto found = by_identity_.find(identity); found != by_identity_.end()) {
    by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
    return found->second->second;
  }
  by_recency_.emplace_front(identity, compile(loop));
  by_identity_.emplace(identity, by_recency_.begin());
  ++kernels_compiled_;
  if (by_recency_.size() > kCacheCapacity) {
    by_identity_.erase(by_recency_.back().first);
    by_recency_.pop_back();
  }
  return by_recency_.front().second;
}

}  // namespace warpsmith::runtime
