// The Alpha embedding gather: out[t] = table[ids[t]], on f32 rows and 32-bit ids. Block y is the token, and each
// thread moves four floats. The code checks no id, so plan_gather_launch does.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "alpha/image.h"
#include "core/launch_shape.h"
#include "sass/isa/kernel.h"

namespace warpsmith::alpha {

inline constexpr std::array<std::uint32_t, 4> kGatherWidths{1024, 576, 512, 256};
inline constexpr std::uint32_t kDefaultWidth = 1024;
inline constexpr std::uint32_t kVocabulary = 12288;
inline constexpr std::uint32_t kMostTokens = 65535;

// The ordinals of the kernel's arguments, which are pointers.
inline constexpr int kOutputArgument = 0;
inline constexpr int kTokenIdsArgument = 1;
inline constexpr int kEmbeddingArgument = 2;
inline constexpr int kGatherArguments = 3;

// The byte offset of an element of the table. The token is checked first, and then the channel.
std::uint64_t gather_offset(std::uint64_t token, std::uint64_t channel, std::uint32_t width = kDefaultWidth);

struct GatherTelemetry {
  std::uint64_t expected_instructions = 0;
  std::uint64_t instructions = 0;
  std::uint32_t registers = 0;
  std::uint32_t tokens = 0;
  std::uint32_t grid_y = 0;
  std::uint32_t block_x = 0;
  std::uint32_t width = 0;
  std::uint32_t vocabulary = 0;
  std::uint32_t scalar_loads = 0;  // From the table, by each thread. The load of the id is not counted.
  std::uint32_t scalar_stores = 0;
  std::uint32_t host_operations = 0;
  // Zero in a plan, and from the encoder in an image.
  std::uint64_t encoded_bytes = 0;
  std::uint64_t encoded_fields = 0;
  std::uint64_t encoded_bits = 0;
};

struct GatherPlan {
  Program program;
  GatherTelemetry telemetry;
};

struct GatherImage {
  Image image;
  GatherTelemetry telemetry;
};

Program gather_program(std::uint32_t width = kDefaultWidth);
GatherPlan plan_gather(std::uint64_t tokens, std::uint32_t width = kDefaultWidth);
GatherImage build_gather(const GatherPlan& plan, const Hasher& hasher = sha256_hex);

// Write the 64 bits of `value` at `offset` from the start of the launch descriptor.
struct ParameterPatch {
  int ordinal = 0;
  std::uint64_t offset = 0;
  std::uint64_t value = 0;

  bool operator==(const ParameterPatch&) const = default;
};

struct GatherLaunch {
  LaunchShape shape;
  std::array<ParameterPatch, kGatherArguments> patches;
};

// `ids` is the host's copy of the token ids, `pointers` are device addresses by ordinal, and `bank_base` is where
// constant bank 0 lies from the start of the launch descriptor. `rows` is for a table shorter than the vocabulary.
GatherLaunch plan_gather_launch(const GatherPlan& plan, std::span<const std::uint32_t> ids,
                                const std::array<std::uint64_t, kGatherArguments>& pointers, std::uint32_t bank_base,
                                std::uint32_t rows = kVocabulary);

// The same 20 instructions, for a cubin or the emulator.
sass::Kernel gather_kernel(std::uint32_t width = kDefaultWidth);

}  // namespace warpsmith::alpha
