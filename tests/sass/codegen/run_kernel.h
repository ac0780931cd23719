// Runs a kernel as the tests of this folder do: through a cubin's bytes, past the checker, and on the emulator.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/emulator.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"

namespace warpsmith::test {

// Every parameter has 64 bits: a pointer for each buffer, and then the numbers.
inline void run_kernel(const sass::Kernel& compiled, const std::vector<std::span<std::byte>>& buffers,
                       std::span<const std::uint64_t> numbers = {}, Dim3 grid = {}) {
  const sass::Kernel kernel = sass::read_kernel(sass::write_cubin(compiled), compiled.name);
  for (const sass::Finding& finding : sass::check(kernel)) ADD_FAILURE() << sass::describe(finding);
  std::vector<std::uint64_t> parameters;
  std::vector<emulator::Region> memory;
  for (const std::span<std::byte> buffer : buffers) {
    parameters.push_back(reinterpret_cast<std::uintptr_t>(buffer.data()));
    memory.push_back({.name = "buffer", .bytes = buffer});
  }
  parameters.insert(parameters.end(), numbers.begin(), numbers.end());
  emulator::Executable{kernel}.launch({.grid = grid, .block = compiled.required_block.value_or(Dim3{})},
                                      std::as_bytes(std::span{parameters}), memory, {.mufu_seed = 1, .threads = 1});
}

template <typename T>
std::span<std::byte> bytes_of(std::vector<T>& elements) {
  return std::as_writable_bytes(std::span{elements});
}

inline std::vector<sass::Instruction> instructions_of(const sass::Kernel& kernel) {
  std::vector<sass::Instruction> instructions;
  instructions.reserve(kernel.code.size());
  for (const sass::Word word : kernel.code) instructions.push_back(sass::decode(*kernel.target, word).value());
  return instructions;
}

inline std::string listing_of(const sass::Kernel& kernel) {
  std::string text;
  std::uint32_t address = 0;
  for (const sass::Instruction& instruction : instructions_of(kernel)) {
    text += sass::print(*kernel.target, instruction, {.address = address}) + "\n";
    address += sass::kWordBytes;
  }
  return text;
}

class OnEveryTarget : public testing::TestWithParam<const char*> {
 protected:
  static const sass::Target& target() { return sass::target_named(GetParam()); }
};

}  // namespace warpsmith::test

// sm_121 gets the code of sm_120.
#define INSTANTIATE_ON_EVERY_TARGET(suite)                                                                    \
  INSTANTIATE_TEST_SUITE_P(Targets, suite,                                                                    \
                           testing::Values("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_103", "sm_120"), \
                           [](const auto& named) { return std::string{named.param}; })
