// The C++ door of benchmarks/python/sweep, which loads this with ctypes. It holds one call at a time.
#include <optional>

#include "runtime/program.h"

namespace warpsmith {
namespace {

struct Call {
  Program program;
  Inputs inputs;
  RunOptions options;
};

std::optional<Call>& current_call() {
  static std::optional<Call> call;
  return call;
}

}  // namespace

extern "C" void begin(const char* text, int threads, bool keeps_layout) {
  const Layout layout = keeps_layout ? Layout::kLikeInputs : Layout::kRowMajor;
  current_call() = {Program{text}, {}, {.device = Device::cpu(), .threads = threads, .layout = layout}};
}

extern "C" void give(const char* name, bool is_output, const char* dtype, void* data, int rank,
                     const std::int64_t* shape, const std::int64_t* strides) {
  Call& call = current_call().value();
  Tensor tensor =
      Tensor::view(data, dtype_named(dtype).value(), Shape(shape, shape + rank), Strides(strides, strides + rank));
  if (is_output) {
    call.options.out.emplace(name, std::move(tensor));
  } else {
    call.inputs.emplace(name, std::move(tensor));
  }
}

extern "C" void repeat(int count) {
  const Call& call = current_call().value();
  for (int i = 0; i < count; ++i) call.program.run(call.inputs, call.options);
}

}  // namespace warpsmith
