// The whole of a cubin: what a driver needs to load it, and no more. Of its debug information, only lines are read.
//
// Things refer to each other by name. A name that the module does not define is the driver's to supply, as `vprintf`
// is. Code offsets count bytes from the start of their function.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "sass/isa/kernel.h"

namespace warpsmith::sass {

// The loader patches the address of `symbol`, plus `addend`, into the code or data at `offset`.
struct Relocation {
  static constexpr std::uint32_t kAddress = 2;         // 64 bits.
  static constexpr std::uint32_t kGenericAddress = 4;  // 64 bits, in the generic address space.

  std::uint32_t offset = 0;
  std::uint32_t type = kAddress;
  std::string symbol;
  std::int64_t addend = 0;

  bool is_whole_address() const { return type == kAddress || type == kGenericAddress; }
  bool operator==(const Relocation&) const = default;
};

struct Bank {
  int number = 0;
  std::uint32_t alignment = 8;
  Bytes bytes;
  std::vector<Relocation> relocations;
  std::vector<Symbol> symbols;

  bool operator==(const Bank&) const = default;
};

// A `__device__` or `__managed__` variable.
struct Variable {
  std::string name;
  std::uint64_t size = 0;
  std::uint32_t alignment = 8;
  bool managed = false;
  Bytes initial;  // Empty for zeros, else `size` long.
  std::vector<Relocation> relocations;

  bool operator==(const Variable&) const = default;
};

// A record of a `.nv.info` section. records.h names the attributes.
struct Record {
  enum class Format : std::uint8_t { kFlag = 1, kByte = 2, kHalf = 3, kWords = 4 };

  std::uint8_t attribute = 0;
  Format format = Format::kFlag;
  std::vector<std::uint32_t> values;  // None for a flag, and one for a byte or a half.

  bool operator==(const Record&) const = default;
};

struct Function {
  Kernel body;                         // Its banks and globals are empty: they are held here and in the module.
  bool is_kernel = true;               // False for a device function with a section of its own.
  bool unbounded_stack = false;        // It may recurse, so `body.local_bytes` is only a lower bound.
  std::uint32_t shared_alignment = 0;  // Zero leaves it to the writer.
  std::vector<Bank> banks;             // Its literals and jump tables.
  std::vector<Symbol> subroutines;
  std::vector<std::string> calls;  // Other functions that it may reach.
  std::vector<Relocation> relocations;
  std::vector<Record> records;  // Those that the writer would not derive from the rest.
};

struct Module {
  const Target* target = nullptr;
  Variant variant = Variant::kPlain;
  std::vector<Bank> banks;
  std::vector<Variable> variables;
  std::vector<Function> functions;

  // These are only for a target whose cubins have ELF ABI 8.
  std::vector<Record> compatibility;    // Those of `.nv.compat` that differ from what the writer would give.
  std::vector<Symbol> reserved_shared;  // What instructions such as tcgen05's keep in the reserved shared memory.

  int virtual_sm = 0;  // The 80 of compute_80, if the file that it was read from says. It is not written.
};

constexpr bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         c == '.' || c == '%';
}

// The name of a function or a variable is made of those characters, and does not begin with a digit.
bool is_symbol_name(std::string_view name);

// Every cubin in the file for `target`, or for any of our targets if that is null. Never empty: it throws instead.
std::vector<Module> read_modules(std::span<const std::byte> file, const Target* target = nullptr);

// Those of our targets that the file has code for. It reads no cubin of a fatbin.
std::vector<const Target*> targets_in(std::span<const std::byte> file);

Bytes write_cubin(const Module& module);

// An uncompressed fatbin.
Bytes write_fatbin(std::span<const Module> modules);

Module module_of(std::span<const Kernel> kernels);

// One function of the module, with its own copy of the data that it can reach.
Kernel kernel_of(const Module& module, const Function& function);

// The same, followed by the code of every function that it can reach: all that it takes to run the kernel.
Kernel linked_kernel(const Module& module, const Function& function);

// The two halves of that, for a loader that gives all of a module's kernels one copy of its data.
Kernel link(const Module& module, const Function& function);
ModuleData data_of(const Module& module);

// The mangled name of the kernel that `name` means. That may be any part of its mangled or demangled name that fits no
// other kernel, and a whole name wins over a part of another.
std::string resolve_kernel_name(std::span<const Module> modules, std::string_view name);

// The kernel, linked, of modules that have only one; of several targets, the first's. Throws a list if there are more.
Kernel only_kernel(std::span<const Module> modules);

}  // namespace warpsmith::sass
