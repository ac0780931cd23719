// A kernel apart from its container: what the compiler makes, a cubin holds, and the checker and emulator take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/launch_shape.h"
#include "sass/isa/source.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"

namespace warpsmith::sass {

struct Parameter {
  std::uint32_t offset = 0;  // From the kernel's parameter base.
  std::uint32_t size = 0;
};

// The loader writes the 64-bit address of `symbol`, plus `addend`, at `offset` in a bank or variable.
struct Address {
  std::uint32_t offset = 0;
  std::string symbol;
  std::int64_t addend = 0;
};

// The loader writes an address into the instruction at `offset`: half of it as an immediate, or all as a call's target.
struct CodeAddress {
  enum class Part : std::uint8_t { kLow, kHigh, kCallee };

  Address address;
  Part part = Part::kLow;
};

// A named part of a constant bank or of code.
struct Symbol {
  std::string name;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const Symbol&) const = default;
};

// A variable in global memory, such as `__device__` data.
struct GlobalVariable {
  std::string name;
  std::uint64_t size = 0;
  std::vector<std::byte> initial;  // Empty for zeros.
  std::uint32_t alignment = 8;
  std::vector<Address> addresses;
};

// A constant bank other than 0: literals and jump tables, `__constant__` data, or the addresses of variables.
struct ConstantBank {
  using Address = sass::Address;

  int number = 0;
  std::vector<std::byte> bytes;
  std::vector<Address> addresses;
  std::vector<Symbol> symbols;
};

// What all the kernels of a module share.
struct ModuleData {
  std::vector<ConstantBank> banks;
  std::vector<GlobalVariable> globals;
};

// Where the indirect branch at a byte offset of the code may go.
struct IndirectBranch {
  std::uint32_t offset = 0;
  std::vector<std::uint32_t> targets;
};

struct Kernel {
  std::string name;
  const Target* target = nullptr;
  std::vector<Word> code;  // As read from a cubin, it ends in padding; the writer adds that where it is missing.

  std::uint32_t parameter_base = 0;  // In constant bank 0.
  std::vector<Parameter> parameters;

  // Resources, as declared.
  int registers = 0;
  int barriers = 0;
  std::uint32_t shared_bytes = 0;  // Static, less the part that the target reserves.
  std::uint32_t local_bytes = 0;   // For each thread.
  std::optional<Dim3> max_block;
  std::optional<Dim3> required_block;
  std::optional<Dim3> required_cluster;
  std::optional<std::uint32_t> max_cluster_blocks;
  bool needs_cluster = false;  // Even where it requires no shape, a launch must give one.

  // The byte offsets of the instructions that use an mbarrier. Before Hopper, most are plain loads and atomics.
  std::vector<std::uint32_t> mbarrier_instructions;

  std::vector<ConstantBank> banks;
  std::vector<GlobalVariable> globals;
  std::vector<IndirectBranch> indirect_branches;

  // With `nvcc -G` or `-rdc`, the functions that the kernel can reach were compiled apart. Their code follows its own.
  std::vector<Symbol> functions;
  std::vector<CodeAddress> code_addresses;
  std::vector<std::string>
      driver_calls;  // The functions that it may call and that the module lacks, such as `vprintf`.

  // Why the code cannot run as it stands, such as a relocation of an unknown type. Usually empty.
  std::string obstacle;

  SourceMap source;  // Empty unless it was read from a cubin that has a line table. It is never written to one.
};

}  // namespace warpsmith::sass
