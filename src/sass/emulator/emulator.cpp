#include "sass/emulator/emulator.h"

#include <deque>
#include <vector>

#include "core/fail.h"
#include "sass/emulator/bank_zero.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/grid.h"
#include "sass/emulator/grid_barrier.h"
#include "sass/emulator/launch_limits.h"
#include "sass/emulator/loaded_module.h"
#include "sass/emulator/profiler.h"
#include "sass/emulator/program.h"
#include "sass/isa/demangle.h"

namespace warpsmith::emulator {
namespace {

constexpr std::size_t kBankBytes = 0x10000;
constexpr int kConstantDataBank = 3;  // Of `__constant__` variables.

const sass::Kernel& runnable(const sass::Kernel& kernel) {
  const auto refuse = [&](std::string_view reason) {
    fail(errors::kNotEmulated, "kernel '{}' cannot be emulated: {}", sass::brief_name(kernel.name), reason);
  };
  if (kernel.target == nullptr) refuse("it names no target");
  if (!kernel.obstacle.empty()) refuse(kernel.obstacle);

  if (kernel.parameter_base + parameter_bytes(kernel) > kBankBytes) refuse("its parameters overflow constant bank 0");
  for (const sass::ConstantBank& bank : kernel.banks) {
    if (bank.number < 1 || bank.number >= static_cast<int>(ConstantBanks{}.size())) {
      refuse(strf("there is no constant bank {}", bank.number));
    }
  }
  return kernel;
}

void require_valid(const Options& options, std::span<const Region> memory) {
  if (options.max_faults < 1) {
    fail(errors::kBadCheckOption, "the most faults to gather is {}, but it must be at least 1", options.max_faults);
  }
  for (const Region& region : memory) {
    if (region.written.empty() || region.written.size() == region.bytes.size()) continue;
    fail(errors::kBadCheckOption, "'{}' has {} bytes, but {} marks of which are written", region.name,
         region.bytes.size(), region.written.size());
  }
}

Error as_one(std::span<const Error> faults) {
  WS_CHECK(!faults.empty());
  std::string text{faults.front().message()};
  for (const Error& later : faults.subspan(1)) text += strf("\n{}", later.what());
  return {{faults.front().code(), faults.front().kind()}, text};
}

}  // namespace

struct Executable::Loaded {
  Loaded(const sass::Kernel& kernel, const LoadedModule& module) : program(runnable(kernel), module) {
    for (int number = 1; number < std::ssize(constants); ++number) constants[number].bytes = module.bank(number);
    for (const sass::ConstantBank& bank : kernel.banks) {
      if (!constants[bank.number].bytes.empty()) continue;
      std::vector<std::byte>& bytes = own_banks.emplace_back(bank.bytes);
      module.relocate(bytes, bank.addresses);
      constants[bank.number].bytes = bytes;
    }
  }

  // With a `profile` to fill, it counts everything.
  Statistics run(const LaunchShape& shape, std::span<const std::byte> parameters, std::span<const Region> memory,
                 Options options, Profile* profile) const {
    require_valid(options, memory);
    if (const std::optional<Check> check = program.excuse().skipped) options.skipped.add(*check);
    if (!options.cluster) options.cluster = program.kernel().required_cluster;
    require_launchable(program.kernel(), shape, options.cluster);
    require_resources(program.kernel(), shape, options);
    const LoadedModule& module = program.space().module();
    if (!options.heap) options.heap = module.heap();
    std::optional<GridBarrier> barrier;
    if (options.cooperative) barrier.emplace(shape.grid.count());
    BankZero first_bank{program.kernel(), shape, options.cluster, parameters};
    first_bank.put_addresses(constants[kConstantDataBank].bytes.data(), barrier ? barrier->workspace() : Region{});
    ConstantBanks all_banks = constants;
    all_banks[0] = first_bank.view();
    std::vector<Region> regions{memory.begin(), memory.end()};
    regions.insert(regions.end(), module.regions().begin(), module.regions().end());
    if (barrier) regions.push_back(barrier->workspace());
    if (program.addresses_parameters()) regions.push_back(first_bank.parameters());

    std::optional<Profiler> profiler;
    if (profile != nullptr) profiler.emplace(program, regions);
    Grid grid{program, shape, options, all_banks, std::move(regions), profiler ? &*profiler : nullptr};
    if (barrier) grid.cooperate(*barrier);
    const Statistics statistics = grid.run();
    if (profiler) *profile = std::move(*profiler).finish(shape);
    return statistics;
  }

  Program program;
  std::deque<std::vector<std::byte>> own_banks;
  ConstantBanks constants;
};

KernelFaults::KernelFaults(std::vector<Error> faults)
    : Error(as_one(faults)), faults_(std::make_shared<const std::vector<Error>>(std::move(faults))) {}

Executable::Executable(const sass::Kernel& kernel) : Executable(kernel, LoadedModule{{kernel.banks, kernel.globals}}) {}

Executable::Executable(const sass::Kernel& kernel, const LoadedModule& module)
    : loaded_(std::make_shared<const Loaded>(kernel, module)) {}

Statistics Executable::launch(const LaunchShape& shape, std::span<const std::byte> parameters,
                              std::span<const Region> memory, const Options& options) const {
  return loaded_->run(shape, parameters, memory, options, nullptr);
}

Profile Executable::profile(const LaunchShape& shape, std::span<const std::byte> parameters,
                            std::span<const Region> memory, const Options& options) const {
  Profile profile;
  loaded_->run(shape, parameters, memory, options, &profile);
  return profile;
}

}  // namespace warpsmith::emulator
