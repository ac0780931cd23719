#include "sass/emulator/emulator.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "core/tensor.h"
#include "sass/emulator/bank_zero.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/grid.h"
#include "sass/emulator/launch_limits.h"
#include "sass/emulator/profiler.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {
namespace {

constexpr std::size_t kBankBytes = 0x10000;

// As cudaMalloc aligns.
constexpr std::size_t kVariableAlignment = 256;

[[noreturn]] void refuse_kernel(const sass::Kernel& kernel, std::string_view reason) {
  fail(errors::kNotEmulated, "kernel '{}' cannot be emulated: {}", kernel.name, reason);
}

const sass::Kernel& runnable(const sass::Kernel& kernel) {
  const auto refuse = [&](std::string_view reason) { refuse_kernel(kernel, reason); };
  if (kernel.target == nullptr) refuse("it names no target");
  if (!kernel.obstacle.empty()) refuse(kernel.obstacle);

  if (kernel.parameter_base + parameter_bytes(kernel) > kBankBytes) refuse("its parameters overflow constant bank 0");
  for (const sass::ConstantBank& bank : kernel.banks) {
    if (bank.number < 1 || bank.number >= static_cast<int>(ConstantBanks{}.size())) {
      refuse(strf("there is no constant bank {}", bank.number));
    }
  }
  for (const sass::GlobalVariable& variable : kernel.globals) {
    if (variable.initial.size() > variable.size || variable.size > std::numeric_limits<std::int64_t>::max() / 2) {
      refuse(strf("the variable '{}' has an impossible size", variable.name));
    }
  }
  return kernel;
}

Error as_one(std::span<const Error> faults) {
  WS_CHECK(!faults.empty());
  std::string text{faults.front().message()};
  for (const Error& later : faults.subspan(1)) text += strf("\n{}", later.what());
  return {{faults.front().code(), faults.front().kind()}, text};
}

}  // namespace

struct Executable::Loaded {
  explicit Loaded(const sass::Kernel& kernel) : program(runnable(kernel)), banks(kernel.banks) {
    for (const sass::GlobalVariable& variable : program.kernel().globals) allocate(variable);
    for (std::size_t i = 0; i < variables.size(); ++i) relocate(variables[i].bytes, kernel.globals[i].addresses);
    for (sass::ConstantBank& bank : banks) {
      relocate(bank.bytes, bank.addresses);
      constants[bank.number].bytes = bank.bytes;
    }
  }

  // A function, such as vprintf, keeps the address 0, and a call to it is refused.
  void relocate(std::span<std::byte> bytes, std::span<const sass::Address> addresses) const {
    for (const sass::Address& address : addresses) {
      if (address.offset + sizeof(std::uint64_t) > bytes.size()) {
        refuse_kernel(program.kernel(), strf("the address of '{}' has no room in its table", address.symbol));
      }
      const auto variable = std::ranges::find(variables, address.symbol, &Region::name);
      if (variable == variables.end()) continue;
      const std::uint64_t value = reinterpret_cast<std::uintptr_t>(variable->bytes.data()) + address.addend;
      std::memcpy(&bytes[address.offset], &value, sizeof value);
    }
  }

  void allocate(const sass::GlobalVariable& variable) {
    // The spare bytes also keep an overrun from landing in a neighbour.
    const auto padded = static_cast<std::int64_t>(variable.size + 2 * kVariableAlignment);
    const std::span<std::byte> bytes = storage.emplace_back(Tensor::zeros(DType::kBool, {padded})).bytes();
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(bytes.data()) % kVariableAlignment;
    variables.push_back({variable.name, bytes.subspan(skipped, variable.size)});
    std::ranges::copy(variable.initial, variables.back().bytes.begin());
  }

  // With a `profile` to fill, it counts everything.
  Statistics run(const LaunchShape& shape, std::span<const std::byte> parameters, std::span<const Region> memory,
                 Options options, Profile* profile) const {
    if (!options.cluster) options.cluster = program.kernel().required_cluster;
    require_launchable(program.kernel(), shape, options.cluster);
    const BankZero first_bank{program.kernel(), shape, options.cluster, parameters};
    ConstantBanks all_banks = constants;
    all_banks[0] = first_bank.view();
    std::vector<Region> regions{memory.begin(), memory.end()};
    regions.insert(regions.end(), variables.begin(), variables.end());
    if (program.addresses_parameters()) regions.push_back(first_bank.parameters());

    std::optional<Profiler> profiler;
    if (profile != nullptr) profiler.emplace(program, regions);
    const Statistics statistics =
        Grid{program, shape, options, all_banks, std::move(regions), profiler ? &*profiler : nullptr}.run();
    if (profiler) *profile = std::move(*profiler).finish(shape);
    return statistics;
  }

  Program program;
  std::vector<sass::ConstantBank> banks;
  ConstantBanks constants;
  std::vector<Tensor> storage;
  std::vector<Region> variables;
};

KernelFaults::KernelFaults(std::vector<Error> faults)
    : Error(as_one(faults)), faults_(std::make_shared<const std::vector<Error>>(std::move(faults))) {}

Executable::Executable(const sass::Kernel& kernel) : loaded_(std::make_shared<const Loaded>(kernel)) {}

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
