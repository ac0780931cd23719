#include "launcher.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "bound_program.h"
#include "core/borrowed_team.h"
#include "core/fail.h"
#include "core/stack_arena.h"
#include "defaults.h"
#include "devices.h"
#include "dlpack.h"
#include "ops/graph/errors.h"
#include "runtime/errors.h"
#include "runtime/run_by_key.h"

namespace warpsmith::python {
namespace {

// PyTorch's large results are fresh from the system, and a fault for each 4 KiB would cost more than most loops do.
// NumPy gives the same advice, from the same size.
void ask_for_huge_pages(const nb::dlpack::dltensor& result) {
  constexpr std::int64_t kHugePage = 2 << 20;
  std::int64_t size = result.dtype.bits / 8;
  for (int axis = 0; axis < result.ndim; ++axis) size *= result.shape[axis];
  if (result.device.device_type != nb::device::cpu::value || size < 2 * kHugePage) return;
  const std::span<std::byte> bytes = view_of(result, Use::kWrite).footprint();
  const std::int64_t skipped = -reinterpret_cast<std::intptr_t>(bytes.data()) & (kHugePage - 1);
  if (std::ssize(bytes) > skipped)
    madvise(bytes.data() + skipped, (std::ssize(bytes) - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// A launch's operands, as a key. An ordinary tensor on the host needs no Tensor for that.
class LaunchKey {
 public:
  LaunchKey(const Program& program, std::pmr::memory_resource& arena)
      : key{program.inputs().size(), program.outputs().size(), arena},
        count_{program.inputs().size() + program.outputs().size()},
        kept_{&arena} {}

  void add(const LaunchOperand& operand, Use use) {
    const auto* tensor = std::get_if<nb::dlpack::dltensor>(&operand);
    if (tensor == nullptr) return keep(std::get<Number>(operand));
    const std::optional<runtime::Elements> elements = elements_on_host(*tensor);
    elements ? key.add(*elements) : keep(view_of(*tensor, use));
  }

  runtime::CallKey key;

 private:
  void keep(Input&& input) {
    kept_.reserve(count_);  // The key points into it.
    key.add(kept_.emplace_back(std::move(input)));
  }

  std::size_t count_;
  std::pmr::vector<Input> kept_;
};

void call_launcher(const Launcher& self, const nb::sequence& inputs, const nb::sequence& outputs,
                   nb::handle generator) {
  // Another thread could empty a list while the GIL is released.
  const nb::tuple held_inputs{inputs};
  const nb::tuple held_outputs{outputs};
  const auto operands_from = [&](const nb::tuple& values) {
    std::vector<LaunchOperand> operands;
    operands.reserve(values.size());
    for (const nb::handle value : values) operands.push_back(self.operand_from(value));
    return operands;
  };
  self.run(operands_from(held_inputs), operands_from(held_outputs), generator);
}

}  // namespace

Launcher::Launcher(Program program, const std::vector<std::string>& inputs, const std::vector<std::string>& seeds,
                   nb::object draw_seeds)
    : program_{std::move(program)},
      input_count_{inputs.size()},
      seed_count_{seeds.size()},
      draw_seeds_{std::move(draw_seeds)} {
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t input = 0; input < input_count_; ++input) places.emplace(inputs[input], input);
  for (std::size_t seed = 0; seed < seed_count_; ++seed) places.emplace(seeds[seed], input_count_ + seed);
  for (const std::string& name : program_.inputs()) {
    const auto found = places.find(name);
    if (found == places.end()) fail(errors::kMissingInput, "a launcher is not given the input '{}'", name);
    sources_.push_back(found->second);
  }
}

LaunchOperand Launcher::operand_from(nb::handle value) const {
  if (torch_.is_tensor(value)) {
    if (const auto description = torch_.describe(value)) return *description;
    fail(errors::kUnsupportedInput,
         "a tensor must be dense and real, on the CPU or CUDA, and have its values in memory; one that is negated "
         "lazily needs .resolve_neg()");
  }
  if (const std::optional<Number> number = as_number(value)) return *number;
  fail(errors::kUnsupportedInput, "this {} is neither a tensor nor a number", nb::inst_name(value).c_str());
}

void Launcher::run(std::span<const LaunchOperand> inputs, std::span<const LaunchOperand> outputs,
                   nb::handle generator) const {
  if (inputs.size() != input_count_ || outputs.size() != program_.outputs().size())
    throw nb::value_error("a launch has the wrong number of inputs or outputs");
  RunOptions options{.waits_for_ids = true};
  const Defaults defaults = current_defaults();
  options.device = device_for(inputs, outputs, defaults.device, defaults.target);
  options.threads = defaults.threads ? *defaults.threads : torch_.thread_count();
  const nb::object seeds = seed_count_ > 0 ? draw_seeds_(seed_count_, generator) : nb::object{};

  StackArena arena;
  LaunchKey call{program_, arena};
  for (const std::size_t source : sources_) {
    source < input_count_ ? call.add(inputs[source], Use::kRead)
                          : call.add(Number{nb::cast<std::int64_t>(seeds[source - input_count_])}, Use::kRead);
  }
  for (const LaunchOperand& output : outputs) {
    ask_for_huge_pages(std::get<nb::dlpack::dltensor>(output));
    call.add(output, Use::kWrite);
  }
  // PyTorch's team has PyTorch's number of threads.
  const BorrowedTeam team{!defaults.threads && options.device->name() == "cpu" ? TorchTensors::team() : nullptr};
  runtime::run_by_key(program_, call.key, options, arena, [](const auto& work) { interruptibly(work); });
}

// To PyTorch, "auto" is where the tensors are.
Device Launcher::device_for(std::span<const LaunchOperand> inputs, std::span<const LaunchOperand> outputs,
                            const std::string& name, const std::string& target) const {
  std::optional<int> gpu;
  for (const std::span<const LaunchOperand> operands : {inputs, outputs}) {
    for (const LaunchOperand& operand : operands) {
      const auto* tensor = std::get_if<nb::dlpack::dltensor>(&operand);
      if (tensor == nullptr || tensor->device.device_type != nb::device::cuda::value) continue;
      if (gpu && *gpu != tensor->device.device_id)
        fail(errors::kWrongPlace, "tensors are on GPUs {} and {}; move them all to one", *gpu,
             tensor->device.device_id);
      gpu = tensor->device.device_id;
    }
  }
  if (gpu) return choose_device(name, target, GpuPlace{*gpu, torch_.current_stream(*gpu)});
  // Beside a model on a GPU, PyTorch keeps small things such as counts of steps on the CPU, where no target applies.
  return name == "auto" ? Device::cpu() : Device::named(name, target);
}

void bind_launcher(nb::module_& module) {
  nb::class_<Launcher>(module, "Launcher")
      .def("__init__",
           [](Launcher* self, nb::handle program, const std::vector<std::string>& inputs,
              const std::vector<std::string>& seeds, nb::object draw_seeds) {
             new (self) Launcher{program_of(program), inputs, seeds, std::move(draw_seeds)};
           })
      .def("__call__", call_launcher, nb::arg("inputs"), nb::arg("outputs"), nb::arg("generator").none() = nb::none());
}

}  // namespace warpsmith::python
