// Any text gives a cubin or a coded error. The cubin can be read, and its own listing gives the same code.
#include <algorithm>
#include <cstdint>

#include "core/fail.h"
#include "sass/cubin/cubin.h"
#include "sass/listing/listing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  Bytes image;
  try {
    image = sass::assemble({reinterpret_cast<const char*>(data), size}).image;
  } catch (const Error&) {
    return 0;
  }
  const std::string text = sass::disassemble(sass::read_modules(image));
  const std::vector<sass::Kernel> first = sass::read_kernels(image);
  const std::vector<sass::Kernel> second = sass::read_kernels(sass::assemble(text, {.check = false}).image);
  WS_CHECK(std::equal(first.begin(), first.end(), second.begin(), second.end(),
                      [](const sass::Kernel& a, const sass::Kernel& b) { return a.code == b.code; }));
  return 0;
}
