// cudaLaunchConfig_t and cudaLaunchAttribute.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/launch_shape.h"
#include "exec/device/handles.h"
#include "sass/isa/target.h"

namespace warpsmith::exec {

// The attributes that are not named here are hints, or let a kernel start before the one ahead of it has ended.
struct LaunchAttribute {
  static constexpr int kCooperative = 2;
  static constexpr int kCluster = 4;
  static constexpr int kProgrammaticEvent = 7;
  static constexpr int kCompletionEvent = 12;
  static constexpr int kUpdatableFromDevice = 13;

  int id;
  union {
    int flag;
    std::array<std::uint32_t, 3> cluster;
    Handle event;
    std::array<std::byte, 64> bytes;
  } value;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;
  Handle stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;

  // CUlaunchConfig has only 32 bits for the shared memory, and padding after them.
  LaunchConfig from_driver() const {
    return {grid, block, static_cast<std::uint32_t>(shared_bytes), stream, attributes, attribute_count};
  }

  LaunchShape shape() const {
    return {grid, block, static_cast<std::uint32_t>(std::min<std::size_t>(shared_bytes, UINT32_MAX))};
  }

  const LaunchAttribute* find(int id) const {
    const LaunchAttribute* found =
        std::ranges::find(attributes, attributes + attribute_count, id, &LaunchAttribute::id);
    return found != attributes + attribute_count ? found : nullptr;
  }

  // Portable code asks for clusters of one block on a GPU that has none.
  std::optional<Dim3> cluster(const sass::Target& target) const {
    const LaunchAttribute* found = find(LaunchAttribute::kCluster);
    if (found == nullptr) return std::nullopt;
    const Dim3 size{found->value.cluster[0], found->value.cluster[1], found->value.cluster[2]};
    if (size == Dim3{0, 0, 0} || (size == Dim3{} && !target.driver_words.cluster)) return std::nullopt;
    return size;
  }
};

}  // namespace warpsmith::exec
