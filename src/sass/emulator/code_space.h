// Where a kernel's code lies, in the addresses that its calls, its returns and its function pointers use.
//
// The emulator numbers the instructions of a linked kernel in one run. A program sees each function at the address that
// the module gives it. The driver's routines have addresses too, and no code.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sass/emulator/loaded_module.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

enum class Routine : std::uint8_t { kPrintf, kAssertFail, kMalloc, kAlignedMalloc, kFree };

std::optional<Routine> routine_named(std::string_view name);

class CodeSpace {
 public:
  struct Function {
    std::string name;
    std::uint64_t address = 0;
    std::uint32_t first = 0;  // The index of its first instruction.
    std::uint32_t count = 0;
  };

  CodeSpace(const sass::Kernel& kernel, LoadedModule module);

  const LoadedModule& module() const { return module_; }

  // The kernel's words, with the addresses that a loader writes into their immediates.
  std::vector<sass::Word> relocated(const sass::Kernel& kernel) const;

  // Where the call at this index goes, if it has no register to say so. Zero if nothing says.
  std::uint64_t callee_at(std::uint32_t index) const;

  const Function& function_of(std::uint32_t index) const;
  std::uint64_t address_of(std::uint32_t index) const;
  std::optional<std::uint32_t> index_at(std::uint64_t address) const;
  std::optional<Routine> routine_at(std::uint64_t address) const;

 private:
  LoadedModule module_;
  std::vector<Function> functions_;  // In the order of the code, so the kernel is first.
  std::map<std::uint64_t, std::size_t> by_address_;
  std::map<std::uint32_t, std::uint64_t> callees_;
  std::map<std::uint64_t, Routine> routines_;
};

}  // namespace warpsmith::emulator
