// Runs a program on this process's own memory, and then compiles it for a GPU.
#include <warpsmith/warpsmith.h>

#include <cstdio>
#include <vector>

int main() {
  using namespace warpsmith;
  const Program program{"y = relu2(x)"};

  std::vector<float> x{-1, 0.5, 2, 3};
  const Tensor y = program.run({{"x", Tensor::view(x.data(), DType::kF32, {4})}}).at("y");
  for (const float value : y.values<float>()) std::printf("%g\n", value);

  const Image image = program.compile({{"x", "f32[4096]"}}, {.target = "sm_86"});
  std::printf("%zu bytes of cubin, %s\n", image.cubin.size(), image.sha256.c_str());

  try {
    program.run({});
  } catch (const Error& error) {
    std::puts(error.what());
  }
}
