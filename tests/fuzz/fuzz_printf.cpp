// Any format and arguments that a kernel gives to printf yield text or a fault.
#include <cstdint>
#include <cstring>

#include "sass/emulator/fault.h"
#include "sass/emulator/printf_format.h"

// The input is all of memory. The format is at its start, and the arguments are in its second half.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith::emulator;
  const ReadMemory read = [&](std::uint64_t address, std::uint32_t bytes) {
    if (address > size || bytes > size - address) fault(warpsmith::errors::kAccessOutOfBounds, 0, "out of bounds");
    std::uint64_t value = 0;
    std::memcpy(&value, data + address, bytes);
    return value;
  };
  try {
    format_printf(read_string(read, 0), size / 2, read, 0);
  } catch (const LaneFault&) {
  }
  return 0;
}
