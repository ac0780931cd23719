// Any bytes give tensors whose every element can be read, or a coded error.
#include "fuzz/fuzzing.h"
#include "npz/npz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warpsmith::test::read_every_tensor<warpsmith::io::Npz>(data, size);
}
