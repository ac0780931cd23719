// The device for a call. These functions need the GIL, which guards the handles that they keep.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/device.h"

namespace warpsmith::python {

// A GPU, and the stream on which the arrays are ready.
struct GpuPlace {
  int ordinal = 0;
  std::uintptr_t stream = 0;
};

// With a place, "auto" and "cuda" both mean that GPU and stream.
Device choose_device(std::string_view name, std::string_view target, const std::optional<GpuPlace>& place);

}  // namespace warpsmith::python
