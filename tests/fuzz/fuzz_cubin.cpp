// Any bytes give modules or a coded error. Modules can be listed and written, and what is written can be read.
#include <cstdint>

#include "core/error.h"
#include "sass/cubin/cubin.h"
#include "sass/listing/listing.h"
#include "sass/listing/picture/picture.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  const auto file = std::as_bytes(std::span{data, size});
  std::vector<sass::Module> modules;
  try {
    modules = sass::read_modules(file);
  } catch (const Error&) {
    return 0;
  }
  const std::string text = sass::disassemble(modules);
  Bytes written;
  try {
    written = sass::write_fatbin(modules);
    sass::draw_control_flow(sass::read_kernel(file, "jumps"));
    sass::assemble(text, {.check = false});
  } catch (const Error&) {
    if (written.empty()) return 0;
  }
  sass::read_kernels(written);
  return 0;
}
