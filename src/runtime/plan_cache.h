// A program's plans. Each serves the calls that have its signature and pass its guards.
#pragma once

#include <atomic>
#include <list>

#include "runtime/backend.h"
#include "runtime/destinations.h"
#include "runtime/signature.h"

namespace warpsmith::runtime {

// Where a call's variables get their values.
struct Operands {
  InputList inputs;
  const Destinations& destinations;
};

// Those of an ops::ShapeProgram.
using Slots = std::pmr::vector<std::int64_t>;

class GuardedPlan {
 public:
  // `shapes` has watched the graph being built and prepared.
  GuardedPlan(std::unique_ptr<const Prepared> prepared, std::vector<ops::AxisOrder> output_orders,
              ops::ShapeEnv&& shapes);

  const Prepared& prepared() const { return *prepared_; }
  const ops::CompiledLengths& output_shape(std::size_t output) const { return output_shapes_[output]; }
  std::span<const ops::AxisOrder> output_orders() const { return output_orders_; }

  // An integer among the inputs may be a variable only so that a guard can hold it to the range of its type.
  bool has_numbers_as_variables() const { return has_numbers_as_variables_; }
  bool has_numbers_as_lengths() const { return has_numbers_as_lengths_; }

  // Fills the slots for a call with this plan's signature, and says whether it passes the guards.
  bool evaluate(const Operands& operands, Slots& slots) const;
  // The same where they were filled for a call that had other numbers, and was alike otherwise.
  bool evaluate_again(std::span<const CallKey::Operand> operands, std::span<std::int64_t> slots) const;

 private:
  // Of a variable.
  struct Source {
    ops::Length::Variable::Kind kind;
    std::size_t operand = 0;  // The inputs are numbered first, and then the outputs.
    std::size_t axis = 0;
    std::uint32_t slot = 0;
  };

  std::unique_ptr<const Prepared> prepared_;
  std::vector<ops::CompiledLengths> output_shapes_;
  std::vector<ops::AxisOrder> output_orders_;
  ops::ShapeProgram program_;
  std::vector<Source> sources_;
  bool has_numbers_as_variables_ = false;
  bool has_numbers_as_lengths_ = false;
};

// Any thread may use it.
class PlanCache {
 public:
  // Past this many, the least recently used is dropped. Its kernels stay in the device's cache.
  static constexpr std::size_t kCapacity = 32;

  // Null if no plan serves the call. Otherwise the slots are filled for the one that does.
  std::shared_ptr<const GuardedPlan> find(const Signature& signature, const Operands& operands, Slots& slots);

  void add(const Signature& signature, std::shared_ptr<const GuardedPlan> plan);
  std::uint64_t count_added() const { return added_; }

 private:
  std::list<std::pair<Signature, std::shared_ptr<const GuardedPlan>>> by_recency_;  // Under the brief mutex.
  std::atomic<std::uint64_t> added_ = 0;
};

}  // namespace warpsmith::runtime
