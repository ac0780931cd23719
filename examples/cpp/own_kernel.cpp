// Builds a kernel, prints its SASS, proves its control codes, and runs it on the emulator.
#include <warpsmith/sass.h>

#include <array>
#include <cstdio>
#include <span>

using namespace warpsmith;

sass::Kernel doubling_kernel(const sass::Target& target) {
  using namespace codegen;
  Builder b{target, "twice", Threads{4}};
  const auto x = b.param<Ptr<F32>>("x") + b.thread_index();
  b.store(x, b.load(x) * 2.0F);
  return std::move(b).finish();
}

int main() {
  const Bytes cubin = sass::write_cubin(doubling_kernel(sass::target_named("sm_90")));
  const sass::Kernel kernel = sass::read_kernel(cubin, "twice");
  std::puts(sass::disassemble(kernel).c_str());
  sass::require_no_faults(kernel);

  std::array<float, 4> x{1, 2, 3, 4};
  const std::array parameters{x.data()};
  const std::array memory{emulator::Region{"x", std::as_writable_bytes(std::span{x})}};
  emulator::Executable{kernel}.launch({.block = {4}}, std::as_bytes(std::span{parameters}), memory);
  std::printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);
}
