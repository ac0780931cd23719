#include "runtime/prepared_plan.h"

#include <algorithm>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

#include "core/stack_arena.h"
#include "ops/plan/arena.h"
#include "runtime/id_checks.h"

namespace warpsmith::runtime {
namespace {

using Role = ops::Buffer::Role;

// A thread's runs pass one set of lists on, so that a launch allocates nothing. A run inside another starts a new set.
class BorrowedArguments {
 public:
  BorrowedArguments() : arguments_{std::move(spare())} {}
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;
  ~BorrowedArguments() { spare() = std::move(arguments_); }

  ops::LoopArguments& get() { return arguments_; }

 private:
  static ops::LoopArguments& spare() {
    thread_local ops::LoopArguments arguments;
    return arguments;
  }

  ops::LoopArguments arguments_;
};

// AddressSanitizer then sees an overrun of one buffer, as if each were an allocation.
void poison_gaps([[maybe_unused]] const Tensor& arena, [[maybe_unused]] std::span<const ops::Arena::Block> blocks) {
#if defined(__SANITIZE_ADDRESS__)
  if (arena.place() != Place::kHost) return;
  ASAN_POISON_MEMORY_REGION(arena.data(), arena.size_bytes());
  for (const auto [offset, bytes] : blocks) ASAN_UNPOISON_MEMORY_REGION(arena.data() + offset, bytes);
#endif
}

class RecordedPlan;

class PreparedPlan final : public Prepared {
 public:
  PreparedPlan(ops::Plan plan, CompiledLoops loops, ops::ShapeEnv& shapes)
      : plan_{std::move(plan)},
        loops_{std::move(loops)},
        arena_{plan_},
        gathers_{std::make_shared<const std::vector<ops::Gather>>(plan_.graph.gathers)},
        gather_lengths_{shapes.compile(Gathers::lengths_of(*gathers_))} {
    for (const ops::Buffer& buffer : plan_.buffers)
      buffer_shapes_.push_back(buffer.role == Role::kInput ? ops::CompiledLengths{} : shapes.compile(buffer.shape));
    for (const ops::Step& step : plan_.steps) step_sizes_.push_back(shapes.compile(step.sizes));
    for (const ops::NumberProgram::Step& step : plan_.graph.numbers.steps) {
      const auto* length = std::get_if<ops::Length>(&step.head);
      number_lengths_.push_back(shapes.compile(length != nullptr ? *length : ops::Length{}));
    }
  }

  const ops::Graph& graph() const override { return plan_.graph; }

  std::pmr::vector<Tensor> run(const Call& call) const override {
    std::pmr::vector<Binding> bindings{&call.arena};
    bindings.reserve(plan_.buffers.size());
    for (int id = 0; id < std::ssize(plan_.buffers); ++id)
      bind(bindings.emplace_back(buffer_name(plan_.buffers[id])), id, call);
    const std::optional<Tensor> scratch = bind_scratch(bindings, call);
    plan_.status_buffer < 0 ? run_steps(bindings, call) : run_steps_checking_ids(bindings, call);

    std::pmr::vector<Tensor> outputs{&call.arena};
    outputs.reserve(plan_.output_buffers.size());
    for (const int buffer : plan_.output_buffers) {
      std::optional<Tensor>& made = bindings[buffer].made;
      outputs.push_back(made ? std::move(*made) : Tensor{bindings[buffer].tensor(call.memory)});
    }
    return outputs;
  }

  std::unique_ptr<Recording> record(std::span<const std::int64_t> slots, Memory& memory) const override;

  bool has_size_that_depends_on(const ops::Length::Variable& variable) const override {
    const auto depend = [&](const ops::Lengths& lengths) {
      return std::ranges::any_of(lengths, [&](const ops::Length& length) { return length.mentions(variable); });
    };
    const auto shape_depends = [&](const ops::Output& output) { return depend(plan_.graph[output.value].shape); };
    return std::ranges::any_of(plan_.graph.outputs, shape_depends) ||
           std::ranges::any_of(plan_.buffers, depend, &ops::Buffer::shape) ||
           std::ranges::any_of(plan_.steps, depend, &ops::Step::sizes);
  }

 private:
  friend class RecordedPlan;

  std::string_view buffer_name(const ops::Buffer& buffer) const {
    if (buffer.role == Role::kInput) return plan_.graph.inputs[buffer.index].name;
    if (buffer.role == Role::kOutput) return plan_.graph.outputs[buffer.index].name;
    return buffer.role == Role::kScratch ? "scratch" : "status";
  }

  Shape shape_of(int id, const Call& call) const { return ops::values_of(buffer_shapes_[id], call.slots); }

  void bind(Binding& binding, int id, const Call& call) const {
    const ops::Buffer& buffer = plan_.buffers[id];
    if (buffer.role == Role::kOutput) {
      binding.given = call.destinations[buffer.index];
      if (binding.given == nullptr) binding.made = call.memory.allocate(buffer.dtype, shape_of(id, call));
    } else if (buffer.role == Role::kInput) {
      const Input* input = call.inputs[buffer.index];
      if (const auto* constant = std::get_if<Constant>(input)) binding.constant = &constant->store();
      binding.given = std::get_if<Tensor>(input);
      if (binding.given != nullptr && binding.given->place() != call.memory.place())
        binding.made = call.memory.upload(*binding.given);
    }
  }

  // Gives the arena. It comes from the stream's own pool, like any tensor, so no other run can be using it.
  std::optional<Tensor> bind_scratch(std::span<Binding> bindings, const Call& call) const {
    if (arena_.buffers().empty()) return std::nullopt;
    std::pmr::vector<ops::Arena::Block> blocks(arena_.buffers().size(), &call.arena);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const int id = arena_.buffers()[index];
      blocks[index].bytes = size_of(plan_.buffers[id].dtype);
      for (const ops::CompiledLength& length : buffer_shapes_[id]) blocks[index].bytes *= length.value(call.slots);
    }
    Tensor scratch = call.memory.allocate_scratch(arena_.lay_out(blocks));
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const auto [offset, bytes] = blocks[index];
      bindings[arena_.buffers()[index]].bytes = {scratch.data() + offset, static_cast<std::size_t>(bytes)};
    }
    poison_gaps(scratch, blocks);
    return scratch;
  }

  void run_steps_checking_ids(std::span<Binding> bindings, const Call& call) const {
    const Gathers gathers{gathers_, ops::values_of(gather_lengths_, call.slots)};
    const DType dtype = plan_.buffers[plan_.status_buffer].dtype;
    Shape shape = shape_of(plan_.status_buffer, call);
    UncheckedIds* for_later = call.memory.unchecked_ids();
    const std::shared_ptr<const Tensor> status =
        for_later != nullptr ? for_later->status_for(gathers, dtype, std::move(shape))
                             : std::make_shared<const Tensor>(call.memory.zeros(dtype, std::move(shape)));
    bindings[plan_.status_buffer].given = status.get();
    if (const int guard = plan_.guard_buffer; guard >= 0)
      bindings[guard].made = call.memory.zeros(plan_.buffers[guard].dtype, shape_of(guard, call));
    run_steps(bindings, call);
    if (for_later == nullptr) refuse_bad_ids(gathers, *status, call.memory);
  }

  // `number_at(input)` gives an input that is a number. One that is refused is so refused before anything is written.
  template <typename NumberAt>
  std::pmr::vector<std::uint64_t> numbers_of(const Call& call, NumberAt number_at) const {
    const auto length_at = [this, &call](int step) { return number_lengths_[step].value(call.slots); };
    return plan_.graph.numbers.evaluate(number_at, length_at, call.arena);
  }

  void set_numbers(std::size_t step, std::span<const std::uint64_t> numbers, ops::LoopArguments& arguments) const {
    arguments.numbers.clear();
    for (const int result : plan_.steps[step].numbers) arguments.numbers.push_back(numbers[result]);
  }

  // It also makes room for the addresses.
  void set_sizes(std::size_t step, std::span<const std::int64_t> slots, ops::LoopArguments& arguments) const {
    arguments.buffers.assign(plan_.steps[step].buffers.size(), nullptr);
    arguments.sizes.clear();
    for (const ops::CompiledLength& size : step_sizes_[step]) arguments.sizes.push_back(size.value(slots));
  }

  void run_steps(std::span<const Binding> bindings, const Call& call) const {
    const auto numbers =
        numbers_of(call, [&call](int input) -> const Number& { return std::get<Number>(*call.inputs[input]); });
    BorrowedArguments borrowed;
    ops::LoopArguments& arguments = borrowed.get();
    std::pmr::vector<const Binding*> buffers{&call.arena};
    buffers.reserve(bindings.size());
    for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
      buffers.clear();
      for (const int id : plan_.steps[step].buffers) buffers.push_back(&bindings[id]);
      set_numbers(step, numbers, arguments);
      set_sizes(step, call.slots, arguments);
      loops_[step]->run(buffers, arguments, call);
    }
  }

  // The plan's own lengths have the values of the call that it was made for. A run uses only the compiled ones.
  ops::Plan plan_;
  CompiledLoops loops_;
  ops::Arena arena_;
  std::shared_ptr<const std::vector<ops::Gather>> gathers_;
  ops::CompiledLengths gather_lengths_;
  std::vector<ops::CompiledLengths> buffer_shapes_;
  std::vector<ops::CompiledLengths> step_sizes_;
  ops::CompiledLengths number_lengths_;  // By step of the NumberProgram.
};

// It keeps all that PreparedPlan::run works out from the slots.
class RecordedPlan final : public Recording {
 public:
  RecordedPlan(const PreparedPlan& prepared, std::span<const std::int64_t> slots, Memory& memory)
      : prepared_{prepared},
        slots_{slots},
        call_{.slots = slots_, .memory = memory, .arena = *std::pmr::new_delete_resource()},
        launches_(prepared.plan_.steps.size()) {
    const ops::Plan& plan = prepared.plan_;
    bindings_.reserve(plan.buffers.size());
    for (int id = 0; id < std::ssize(plan.buffers); ++id) {
      const ops::Buffer& buffer = plan.buffers[id];
      Binding& binding = bindings_.emplace_back(prepared.buffer_name(buffer));
      if (buffer.role == Role::kInput) links_.push_back({&binding, static_cast<std::size_t>(buffer.index)});
      if (buffer.role == Role::kOutput) links_.push_back({&binding, plan.graph.inputs.size() + buffer.index});
      if (buffer.role == Role::kStatus) {
        binding.made = memory.zeros(buffer.dtype, prepared.shape_of(id, call_));
        statuses_.push_back(binding.made->bytes());
      }
    }
    for (std::size_t step = 0; step < launches_.size(); ++step) {
      for (const int id : plan.steps[step].buffers) launches_[step].buffers.push_back(&bindings_[id]);
      prepared.set_sizes(step, slots_, launches_[step].arguments);
    }
  }

  void run(std::span<const CallKey::Operand> operands, int threads) override {
    for (const auto [binding, index] : links_) {
      const auto* constant = std::get_if<Constant>(operands[index].input);
      binding->constant = constant != nullptr ? &constant->store() : nullptr;
      binding->bytes = {operands[index].data, 0};
    }
    if (!prepared_.plan_.graph.numbers.results.empty()) set_numbers(operands);
    call_.threads = threads;
    kept_scratch_ || prepared_.arena_.buffers().empty() ? launch() : launch_with_new_scratch();
  }

 private:
  static constexpr std::size_t kMostKeptScratch = 16 << 10;

  // A buffer that is one of the call's operands.
  struct Link {
    Binding* binding;
    std::size_t operand;
  };

  struct Launch {
    std::vector<const Binding*> buffers;
    ops::LoopArguments arguments;
    cpu::Memo memo;
  };

  void set_numbers(std::span<const CallKey::Operand> operands) {
    StackArena arena;
    const auto numbers =
        prepared_.numbers_of({.slots = slots_, .memory = call_.memory, .arena = arena},
                             [&](int input) -> const Number& { return std::get<Number>(*operands[input].input); });
    for (std::size_t step = 0; step < launches_.size(); ++step)
      prepared_.set_numbers(step, numbers, launches_[step].arguments);
  }

  void launch_with_new_scratch() {
    StackArena arena;
    std::optional<Tensor> scratch =
        prepared_.bind_scratch(bindings_, {.slots = slots_, .memory = call_.memory, .arena = arena});
    if (scratch.value().size_bytes() <= kMostKeptScratch) kept_scratch_.swap(scratch);
    launch();
  }

  void launch() {
    for (const std::span<std::byte> status : statuses_) std::ranges::fill(status, std::byte{});
    for (std::size_t step = 0; step < launches_.size(); ++step) {
      call_.memo = &launches_[step].memo;
      prepared_.loops_[step]->run(launches_[step].buffers, launches_[step].arguments, call_);
    }
    if (prepared_.plan_.status_buffer >= 0) check_ids(bindings_[prepared_.plan_.status_buffer].made.value());
  }

  void check_ids(const Tensor& status) const {
    const std::span keys{reinterpret_cast<const std::uint64_t*>(status.data()),
                         static_cast<std::size_t>(status.size())};
    if (std::ranges::count(keys, 0) == status.size()) return;
    refuse_bad_ids({prepared_.gathers_, ops::values_of(prepared_.gather_lengths_, slots_)}, status, call_.memory);
  }

  const PreparedPlan& prepared_;
  std::span<const std::int64_t> slots_;
  Call call_;
  std::vector<Binding> bindings_;
  std::vector<Link> links_;
  std::vector<std::span<std::byte>> statuses_;
  std::optional<Tensor> kept_scratch_;
  std::vector<Launch> launches_;
};

std::unique_ptr<Recording> PreparedPlan::record(std::span<const std::int64_t> slots, Memory& memory) const {
  return std::make_unique<RecordedPlan>(*this, slots, memory);
}

}  // namespace

std::unique_ptr<const Prepared> prepare_plan(ops::Plan plan, CompiledLoops loops, ops::ShapeEnv& shapes) {
  return std::make_unique<PreparedPlan>(std::move(plan), std::move(loops), shapes);
}

}  // namespace warpsmith::runtime
