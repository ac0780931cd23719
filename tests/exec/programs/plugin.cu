// The least that has a kernel. It is built as a shared library, as a fatbin, and as programs that cannot run.
#include <cstdio>

extern "C" __global__ void add_to(int* x, int amount) { x[threadIdx.x] += amount; }

extern "C" void add_ten(int* x) { add_to<<<1, 3>>>(x, 10); }

int main() {
  int* x = nullptr;
  cudaMalloc(&x, 12);
  cudaMemset(x, 0, 12);
  add_ten(x);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
