#include "launcher.h"

#include <sys/mman.h>

#include "bound_program.h"
#include "core/borrowed_team.h"
#include "core/fail.h"
#include "defaults.h"
#include "devices.h"
#include "dlpack.h"
#include "ops/graph/errors.h"
#include "runtime/errors.h"

namespace warpsmith::python {
namespace {

// PyTorch's large results are fresh from the system, and a fault for each 4 KiB would cost more than most loops do.
// NumPy gives the same advice, from the same size.
void ask_for_huge_pages(const Tensor& result) {
  constexpr std::int64_t kHugePage = 2 << 20;
  if (result.place() != Place::kHost || result.size_bytes() < 2 * kHugePage) return;
  const std::span<std::byte> bytes = result.footprint();
  const std::int64_t skipped = -reinterpret_cast<std::intptr_t>(bytes.data()) & (kHugePage - 1);
  madvise(bytes.data() + skipped, (std::ssize(bytes) - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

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

Launcher::Launcher(Program program, std::vector<std::string> inputs, std::vector<std::string> seeds,
                   nb::object draw_seeds)
    : program_{std::move(program)},
      inputs_{std::move(inputs)},
      seeds_{std::move(seeds)},
      draw_seeds_{std::move(draw_seeds)} {}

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
  if (inputs.size() != inputs_.size() || outputs.size() != program_.outputs().size())
    throw nb::value_error("a launch has the wrong number of inputs or outputs");
  Inputs named;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto* tensor = std::get_if<nb::dlpack::dltensor>(&inputs[index]);
    named.emplace(inputs_[index],
                  tensor != nullptr ? Input{view_of(*tensor, Use::kRead)} : Input{std::get<Number>(inputs[index])});
  }
  RunOptions options{.waits_for_ids = true};
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    Tensor result = view_of(std::get<nb::dlpack::dltensor>(outputs[index]), Use::kWrite);
    ask_for_huge_pages(result);
    options.out.emplace(program_.outputs()[index], std::move(result));
  }
  const Defaults defaults = current_defaults();
  options.device = device_for(inputs, outputs, defaults.device, defaults.target);
  options.threads = defaults.threads ? *defaults.threads : torch_.thread_count();
  if (!seeds_.empty()) {
    const nb::object seeds = draw_seeds_(seeds_.size(), generator);
    for (std::size_t index = 0; index < seeds_.size(); ++index)
      named.emplace(seeds_[index], Number{nb::cast<std::int64_t>(seeds[index])});
  }
  // PyTorch's team has PyTorch's number of threads.
  const BorrowedTeam team{!defaults.threads && options.device->name() == "cpu" ? TorchTensors::team() : nullptr};
  interruptibly([&] { program_.run(named, options); });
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
           [](Launcher* self, nb::handle program, std::vector<std::string> inputs, std::vector<std::string> seeds,
              nb::object draw_seeds) {
             new (self) Launcher{program_of(program), std::move(inputs), std::move(seeds), std::move(draw_seeds)};
           })
      .def("__call__", call_launcher, nb::arg("inputs"), nb::arg("outputs"), nb::arg("generator").none() = nb::none());
}

}  // namespace warpsmith::python
