// Any bytes give a tensor whose every element can be read, or a coded error.
#include "fuzz/fuzzing.h"
#include "io/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  return test::allowing_refusal([&] { io::read_npy(test::file_holding(data, size)).clone(); });
}
