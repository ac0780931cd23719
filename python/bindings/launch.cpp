// `warpsmith.launch`. python/warpsmith/_launch.py has checked its options and laid out its structs.
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cstring>

#include "bindings.h"
#include "borrower.h"
#include "cli/profile_json.h"
#include "core/fail.h"
#include "sass.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/lanes.h"
#include "sass/emulator/launch_limits.h"
#include "sass/isa/demangle.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::python {
namespace {

using Axes = std::array<std::uint32_t, 3>;

Dim3 to_dim3(const Axes& axes) { return {axes[0], axes[1], axes[2]}; }

// A kernel's parameters, and the memory that they point to.
class LaunchArguments {
 public:
  // Each argument is a name, its bytes, and the offset and buffer of each pointer that is still to be written there.
  // A buffer is an array, whether the kernel may write it, and a name. `memory` has further buffers.
  LaunchArguments(const sass::Kernel& kernel, const nb::list& arguments, const nb::list& memory) {
    if (arguments.size() != kernel.parameters.size()) {
      fail(errors::kBadKernelArguments, "kernel '{}' takes {} arguments, not {}", sass::brief_name(kernel.name),
           kernel.parameters.size(), arguments.size());
    }
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      try {
        add(kernel.parameters[index], arguments[index]);
      } catch (const Error& error) {
        throw error.at(nb::cast<std::string>(arguments[index][0]));
      }
    }
    for (const nb::handle buffer : memory) add_region(buffer);
  }

  void mark_unwritten(std::string_view name) {
    const auto region = std::ranges::find(regions, name, &emulator::Region::name);
    if (region == regions.end()) {
      fail(errors::kBadKernelArguments, "`unwritten` has '{}', but the arrays are: {}", name,
           join(regions, ", ", [](const emulator::Region& each) { return each.name; }));
    }
    const Tensor& marks = buffers_.emplace_back(Tensor::zeros(DType::kU8, {std::ssize(region->bytes)}));
    region->written = {reinterpret_cast<std::uint8_t*>(marks.data()), region->bytes.size()};
  }

  Bytes parameters;
  std::vector<emulator::Region> regions;

 private:
  void add(sass::Parameter parameter, nb::handle argument) {
    const auto value = nb::cast<nb::bytes>(argument[1]);
    if (value.size() != parameter.size)
      fail(errors::kBadKernelArguments, "it has {} bytes, but the parameter has {}", value.size(), parameter.size);
    parameters.resize(std::max(parameters.size(), std::size_t{parameter.offset} + parameter.size));
    std::ranges::copy(span_of(value), parameters.begin() + parameter.offset);
    for (const nb::handle pointer : argument[2]) {
      const Tensor& buffer = add_region(pointer[1]);
      if (!buffer.is_row_major()) {
        fail(errors::kBadKernelArguments, "a buffer is used in place, so it must be contiguous and on the host");
      }
      const std::byte* address = buffer.data();
      std::memcpy(&parameters[parameter.offset + nb::cast<std::size_t>(pointer[0])], &address, sizeof address);
    }
  }

  // The caller keeps the name alive.
  const Tensor& add_region(nb::handle buffer) {
    const Tensor& tensor = buffers_.emplace_back(borrow_in_place(borrower_, buffer));
    // A report names even an empty array, by its address.
    const std::span<std::byte> bytes = tensor.size_bytes() == 0 ? std::span{tensor.data(), 0} : tensor.footprint();
    regions.push_back({nb::cast<std::string_view>(buffer[2]), bytes, nb::cast<bool>(buffer[1])});
    return tensor;
  }

  Borrower borrower_;
  std::vector<Tensor> buffers_;
};

nb::tuple traced_values(const emulator::TracedValues& values) {
  nb::dict registers;
  for (const emulator::TracedRegister& each : values.registers) registers[each.name.c_str()] = each.bits;
  nb::list memory;
  for (const emulator::TracedMemory& each : values.memory) {
    memory.append(nb::make_tuple(to_python(each.name), each.offset, to_python(each.bytes)));
  }
  return nb::make_tuple(registers, memory);
}

// The emulator calls it with no GIL.
emulator::Trace trace_for(nb::handle trace) {
  const auto sink = [trace](const emulator::TraceStep& step) {
    const nb::gil_scoped_acquire held;
    trace.attr("_add")(step.address, step.instruction, to_python(step.source), static_cast<int>(step.outcome),
                       traced_values(step.reads), traced_values(step.writes), to_python(emulator::trace_text(step)));
  };
  return {{to_dim3(nb::cast<Axes>(trace.attr("block"))), to_dim3(nb::cast<Axes>(trace.attr("thread")))}, sink};
}

// An option of None keeps the emulator's default.
emulator::Options options_from(const nb::dict& given) {
  emulator::Options options;
  const auto take = [&]<typename Value>(const char* name, Value& value) {
    if (!given[name].is_none()) value = nb::cast<Value>(given[name]);
  };
  take("checks", options.checks);
  take("max_faults", options.max_faults);
  take("mufu_seed", options.mufu_seed);
  take("threads", options.threads);
  take("budget", options.instruction_budget);
  take("cooperative", options.cooperative);
  take("multiprocessors", options.multiprocessors);
  take("stack", options.stack_bytes);
  if (!given["heap"].is_none()) options.heap = emulator::make_heap(nb::cast<std::uint64_t>(given["heap"]));
  for (const nb::handle name : given["skip"]) options.skipped.add(emulator::check_named(nb::cast<std::string>(name)));
  if (!given["cluster"].is_none()) options.cluster = to_dim3(nb::cast<Axes>(given["cluster"]));
  if (!given["trace"].is_none()) options.trace = trace_for(given["trace"]);
  options.progress = emulator::terminal_progress();
  options.print = [](std::string_view text) {
    const nb::gil_scoped_acquire held;
    nb::print(to_python(text), nb::str(""));
  };
  return options;
}

nb::tuple launch(const nb::bytes& cubin, std::string_view name, const OptionalName& target, const nb::list& values,
                 const nb::list& memory, Axes grid, Axes block, std::uint32_t shared, const nb::dict& given) {
  const std::span<const std::byte> file = span_of(cubin);
  const sass::Kernel kernel = without_gil([&] { return sass::read_kernel(file, name, target_or_any(target)); });
  LaunchArguments arguments{kernel, values, memory};
  for (const nb::handle array : given["unwritten"]) arguments.mark_unwritten(nb::cast<std::string_view>(array));
  const LaunchShape shape{to_dim3(grid), to_dim3(block), shared};
  const emulator::Options options = options_from(given);
  if (options.trace) emulator::require_thread(shape, options.trace->thread);
  const bool proves = nb::cast<bool>(given["static_check"]) && options.has(emulator::Check::kControlCodes);
  const emulator::Executable executable = interruptibly([&] {
    if (proves) {
      for (const sass::Kernel& function : sass::read_code(file, kernel.name, kernel.target).functions) {
        sass::require_no_faults(function);
      }
    }
    return emulator::Executable{kernel};
  });
  if (!nb::cast<bool>(given["profile"])) {
    const emulator::Statistics done =
        interruptibly([&] { return executable.launch(shape, arguments.parameters, arguments.regions, options); });
    return nb::make_tuple(done.blocks, done.warp_instructions, done.issue_cycles, nb::none());
  }
  const emulator::Profile profile =
      interruptibly([&] { return executable.profile(shape, arguments.parameters, arguments.regions, options); });
  const std::string json = cli::profile_json(kernel, profile).dump(-1, ' ', false, cli::Json::error_handler_t::replace);
  return nb::make_tuple(shape.grid.count(), profile.total.warp_instructions, profile.total.issue_cycles,
                        nb::make_tuple(json, to_python(emulator::summary(kernel, profile)),
                                       to_python(emulator::annotated_listing(kernel, profile))));
}

// What a driver tells of a kernel that it has loaded: registers, local bytes, and the most threads in a block.
nb::tuple kernel_resources(const nb::bytes& cubin, std::string_view name) {
  const sass::Kernel kernel = sass::read_kernel(span_of(cubin), name);
  int threads = emulator::kMaxWarps * emulator::kWarpSize;
  while (threads > 0 && sass::occupancy(*kernel.target, {threads, kernel.registers}).blocks == 0) {
    threads -= emulator::kWarpSize;
  }
  return nb::make_tuple(kernel.registers, kernel.local_bytes, threads);
}

nb::dict target_limits(std::string_view name) {
  const sass::Target& target = sass::target_named(name);
  nb::dict limits;
  limits["sm"] = target.sm;
  limits["shared_bytes"] = target.max_shared_bytes;
  limits["registers"] = emulator::kBlockRegisters;
  limits["multiprocessors"] = target.residency.multiprocessors;
  return limits;
}

}  // namespace

void bind_launch(nb::module_& module) {
  module.def("launch", launch, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg());
  module.def("kernel_resources", kernel_resources);
  module.def("target_limits", target_limits);
  module.def("parse_thread", [](std::string_view text) {
    const auto [block, thread] = emulator::parse_thread(text);
    return std::tuple{Axes{block.x, block.y, block.z}, Axes{thread.x, thread.y, thread.z}};
  });
}

}  // namespace warpsmith::python
