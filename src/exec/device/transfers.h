// Copies and fills of up to three axes. Each is checked when it is asked for, and again when its turn comes, since
// its memory may have been freed in between.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exec/device/memory.h"

namespace warpsmith::exec {

// Laid out as cudaExtent. The width is in bytes.
struct Extent {
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
};

// Where the program says that some memory is.
enum class Side : std::uint8_t { kHost, kDevice, kEither };

struct Rows {
  const void* start = nullptr;
  Side side = Side::kEither;
  std::size_t pitch = 0;  // It matters only if there are several rows.
  std::size_t slice_pitch = 0;
};

struct Copy {
  Rows to;
  Rows from;
  Extent extent;
};

struct Fill {
  Rows to;
  Extent extent;
  std::uint32_t value = 0;
  std::size_t element_bytes = 1;
};

void check(const Memory& memory, const Copy& copy);
void check(const Memory& memory, const Fill& fill);

// Gives the number of bytes that nothing had written, and that went where that is not kept track of.
std::size_t perform(const Memory& memory, const Copy& copy);
void perform(const Memory& memory, const Fill& fill);

}  // namespace warpsmith::exec
