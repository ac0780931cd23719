#include "exec/device/device.h"

#include <algorithm>

#include "exec/device/attributes.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/bank_zero.h"
#include "sass/emulator/launch_limits.h"
#include "sass/isa/demangle.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::exec {
namespace {

constexpr std::uint64_t kPortableClusterBlocks = 8;

int threads_that_registers_allow(const sass::Kernel& kernel) {
  int threads = 1024;
  while (threads > 0 && sass::occupancy(*kernel.target, {threads, kernel.registers}).blocks == 0) threads -= 32;
  return threads;
}

// The emulator has the rules and the words, and CUDA a status for each kind of limit.
void check_limits(const sass::Kernel& kernel, const Launch& launch) {
  Status status = Status::kInvalidConfiguration;
  try {
    emulator::require_launchable({.name = kernel.name, .target = kernel.target},
                                 {launch.shape.grid, launch.shape.block});
    const bool lacks_registers = static_cast<int>(launch.shape.block.count()) > threads_that_registers_allow(kernel);
    const bool has_clusters = launch.cluster || kernel.required_cluster || kernel.needs_cluster;
    status = lacks_registers ? Status::kOutOfResources
             : has_clusters  ? Status::kInvalidClusterSize
                             : Status::kInvalidValue;
    emulator::require_launchable(kernel, launch.shape, launch.cluster);
  } catch (const Error& error) {
    refuse(status, "{}", error.message());
  }
}

}  // namespace

int Function::max_threads() const {
  const std::optional<Dim3> bounds = kernel.max_block ? kernel.max_block : kernel.required_block;
  return std::min(threads_that_registers_allow(kernel), bounds ? static_cast<int>(bounds->count()) : 1024);
}

void Function::allow_dynamic_shared(int bytes, int gpu_limit) {
  const int most = gpu_limit - static_cast<int>(kernel.shared_bytes);
  if (bytes < 0 || bytes > most) {
    refuse(Status::kInvalidValue, "kernel '{}' asks for {} bytes of dynamic shared memory, but this GPU has {} for it",
           sass::brief_name(kernel.name), bytes, most);
  }
  max_dynamic_shared_bytes = bytes;
}

Device::Device(std::mutex& mutex, Captures& captures, std::size_t memory_bytes, emulator::Options launch_options)
    : memory{memory_bytes, launch_options.has(emulator::Check::kUnwrittenGlobal)},
      streams{mutex, captures},
      options{std::move(launch_options)} {
  options.describe_stray = [this](std::uint64_t address) {
    return memory.describe_stray(reinterpret_cast<const void*>(address));
  };
}

Handle Device::load(sass::Module code) {
  emulator::LoadedModule data{sass::data_of(code)};
  for (const emulator::Region& region : data.regions()) {
    if (region.bytes.empty()) continue;
    const auto variable = std::ranges::find(code.variables, region.name, &sass::Variable::name);
    const bool is_managed = variable != code.variables.end() && variable->managed;
    memory.add({.name = sass::demangle(region.name),
                .kind = is_managed ? MemoryKind::kManagedVariable : MemoryKind::kVariable,
                .bytes = region.bytes,
                .is_constant = !region.writable});
  }
  return modules.add({std::move(code), std::move(data)});
}

void Device::unload(Handle module) {
  for (const emulator::Region& region : modules.at(module).data.regions()) {
    if (!region.bytes.empty()) memory.release(region.bytes.data());
  }
  for (const auto& [name, function] : modules.at(module).functions) functions.remove(function);
  modules.remove(module);
}

Handle Device::function_named(Handle module, std::string_view name) {
  Module& holder = modules.at(module);
  if (const auto known = holder.functions.find(name); known != holder.functions.end()) return known->second;
  for (const sass::Function& candidate : holder.code.functions) {
    if (!candidate.is_kernel || candidate.body.name != name) continue;
    Function function{.module = module, .kernel = sass::link(holder.code, candidate)};
    function.max_dynamic_shared_bytes = kDefaultSharedBytes - static_cast<int>(function.kernel.shared_bytes);
    return holder.functions[std::string{name}] = functions.add(std::move(function));
  }
  refuse(Status::kNotFound, "the module has no kernel '{}'", name);
}

std::span<std::byte> Device::variable_named(Handle module, std::string_view name) {
  const std::optional<emulator::Region> variable = modules.at(module).data.variable(name);
  if (!variable) refuse(Status::kNotFound, "the module has no variable '{}'", name);
  return variable->bytes;
}

void Device::check(const Launch& launch) {
  const Function& function = functions.at(launch.function);
  const sass::Kernel& kernel = function.kernel;
  const auto reject = [&](Status status, std::string_view why) {
    refuse(status, "kernel '{}': {}", sass::brief_name(kernel.name), why);
  };
  if (std::int64_t{launch.shape.dynamic_shared_bytes} > function.max_dynamic_shared_bytes) {
    reject(Status::kInvalidValue,
           strf("the launch has {} bytes of dynamic shared memory, but the kernel is allowed {}; "
                "raise its cudaFuncAttributeMaxDynamicSharedMemorySize",
                launch.shape.dynamic_shared_bytes, function.max_dynamic_shared_bytes));
  }
  check_limits(kernel, launch);
  if (launch.parameters.size() != emulator::parameter_bytes(kernel)) {
    reject(Status::kOutOfResources, strf("it takes {} bytes of parameters, but the launch gives {}",
                                         emulator::parameter_bytes(kernel), launch.parameters.size()));
  }
  const Dim3 cluster = launch.cluster.value_or(kernel.required_cluster.value_or(Dim3{}));
  if (cluster.count() > kPortableClusterBlocks && !function.allows_large_clusters) {
    reject(Status::kInvalidClusterSize,
           "a cluster of over 8 blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed");
  }
  if (!launch.is_cooperative) return;
  const std::uint64_t most = emulator::cooperative_blocks(kernel, launch.shape, options.multiprocessors);
  if (launch.shape.grid.count() > most) {
    reject(Status::kCooperativeTooLarge,
           strf("the cooperative grid has {} blocks, but only {} fit on {} multiprocessors; see --multiprocessors",
                launch.shape.grid.count(), most, options.multiprocessors));
  }
}

void Device::perform(const Launch& launch) {
  Function& function = functions.at(launch.function);
  if (!function.executable) function.executable.emplace(function.kernel, modules.at(function.module).data);
  options.cluster = launch.cluster;
  options.cooperative = launch.is_cooperative;
  const Unlocked unlocked{memory.device_span()};
  streams.cycle += function.executable->launch(launch.shape, launch.parameters, memory.regions(), options).issue_cycles;
}

// Code runs on the same major version, at an equal or higher minor one, unless it is for one chip alone.
sass::Module module_for_gpu(std::span<const std::byte> image, int major, int minor) {
  const int own = 10 * major + minor;
  std::vector<const sass::Target*> targets = sass::targets_in(image);
  std::ranges::sort(targets, std::greater{}, &sass::Target::sm);
  for (const sass::Target* target : targets) {
    if (target->sm / 10 != major || target->sm > own) continue;
    std::vector<sass::Module> found = sass::read_modules(image, target);
    const auto is_for_one_chip = [](const sass::Module& one) { return one.variant == sass::Variant::kArchitecture; };
    if (target->sm != own) std::erase_if(found, is_for_one_chip);
    const auto best = std::ranges::max_element(found, {}, is_for_one_chip);
    if (best != found.end()) return std::move(*best);
  }
  const sass::Target* exact = sass::find_target(own);
  if (exact == nullptr) refuse(Status::kNoCodeForGpu, "there is no code for sm_{}", own);
  return std::move(sass::read_modules(image, exact).front());  // It throws, and says what the image holds.
}

}  // namespace warpsmith::exec
