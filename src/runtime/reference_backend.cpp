#include "ops/reference.h"
#include "runtime/backend.h"

namespace warpsmith::runtime {
namespace {

class PreparedReference final : public Prepared {
 public:
  PreparedReference(ops::Graph graph, Memory& memory) : graph_{std::move(graph)}, memory_{memory} {}

  const ops::Graph& graph() const override { return graph_; }

  std::vector<Tensor> run(const Call& call) const override {
    std::vector<ops::Argument> arguments;
    for (const Input* input : call.inputs) {
      if (const auto* tensor = std::get_if<Tensor>(input)) arguments.emplace_back(memory_.upload(*tensor));
      if (const auto* constant = std::get_if<Constant>(input))
        arguments.emplace_back(memory_.resident(constant->store()));
      if (const auto* number = std::get_if<Number>(input)) arguments.emplace_back(*number);
    }
    return ops::evaluate_reference(graph_, arguments);
  }

 private:
  ops::Graph graph_;
  Memory& memory_;
};

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend() : Backend{"reference", std::make_unique<Memory>()} {}

  std::unique_ptr<const Prepared> prepare(ops::Graph graph, ops::PlanOptions /*options*/) override {
    return std::make_unique<PreparedReference>(std::move(graph), memory());
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace warpsmith::runtime
