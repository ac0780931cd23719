// CUDA's `printf`: C's conversions, of arguments that the compiler has packed in a buffer, each aligned to its size.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace warpsmith::emulator {

// Gives the 1, 4 or 8 bytes at a generic address.
using ReadMemory = std::function<std::uint64_t(std::uint64_t address, std::uint32_t size)>;

// Up to its zero, or to `most` characters.
std::string read_string(const ReadMemory& read, std::uint64_t address, std::size_t most = std::string::npos);

struct Printed {
  std::string text;
  int arguments = 0;  // That the format used, which is what CUDA's printf returns.
};

// A bad format is a fault of this lane.
Printed format_printf(std::string_view format, std::uint64_t arguments, const ReadMemory& read, int lane);

}  // namespace warpsmith::emulator
