// A module as a driver loads it: its variables and constants are in memory, and each of its functions has an address.
// All of these last across launches, and are the same for every kernel, so one kernel can call through a pointer that
// another has stored.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sass/emulator/emulator.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

// Copies share everything. Several threads may use it at once.
class LoadedModule {
 public:
  // A function's code lies within this many bytes of its address.
  static constexpr std::uint64_t kFunctionSpan = 1 << 28;

  explicit LoadedModule(sass::ModuleData data);

  // A `__device__`, `__managed__` or `__constant__` variable, by its mangled name. The host may write any of them.
  std::optional<Region> variable(std::string_view name) const;
  std::span<const Region> regions() const;

  // Empty if the module has no such bank.
  std::span<const std::byte> bank(int number) const;

  // Any name that is no variable's is taken for a function's, whether of the module or of the driver.
  std::uint64_t address_of(std::string_view symbol) const;
  std::optional<std::string> function_at(std::uint64_t address) const;

  // Writes the addresses into a bank or a variable.
  void relocate(std::span<std::byte> bytes, std::span<const sass::Address> addresses) const;

  const std::shared_ptr<Heap>& heap() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace warpsmith::emulator
