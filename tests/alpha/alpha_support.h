// What the Alpha tests share.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "alpha/image.h"
#include "core/tensor.h"
#include "sass/emulator/emulator.h"

namespace warpsmith::alpha {

// Every parameter is a pointer to one of the buffers.
inline void emulate(const sass::Kernel& kernel, const Dim3& grid, const std::vector<Tensor>& buffers) {
  std::vector<const std::byte*> pointers;
  std::vector<emulator::Region> memory;
  for (const Tensor& buffer : buffers) {
    pointers.push_back(buffer.data());
    memory.push_back({"buffer", buffer.bytes()});
  }
  emulator::Executable{kernel}.launch({grid, kernel.required_block.value()}, std::as_bytes(std::span{pointers}), memory,
                                      {.threads = 1});
}

// "code ordinal", and then the cause if there is one.
inline std::string rejection_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Rejection& rejection) {
    const std::string text = std::string{rejection.code()} + " " + std::to_string(rejection.ordinal());
    return rejection.cause().empty() ? text : text + " " + std::string{rejection.cause()};
  }
  return "accepted";
}

inline std::optional<std::string> failing_hash(std::span<const std::byte> /*bytes*/) { return std::nullopt; }
inline std::optional<std::string> short_hash(std::span<const std::byte> /*bytes*/) { return std::string(63, 'a'); }

}  // namespace warpsmith::alpha
