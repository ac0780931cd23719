// Mistakes in a program's use of CUDA, chosen by its argument. A comment marks each line that a report must name.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

__constant__ int table[4];

__global__ void increment(int* x) {
  x[threadIdx.x] += 1;  // access
}

__global__ void smear(int* x) { x[0] = threadIdx.x + blockIdx.x; }

// The second block overwrites what the first has read. Only a load of the first one's flag makes that safe.
__global__ void overtake(int* x, bool waits) {
  volatile int* flag = x + 1;
  if (blockIdx.x == 0) {
    *flag = x[0] + 1;
    return;
  }
  if (waits) {
    while (*flag == 0) continue;
  } else {
    atomicAdd(x + 2, 1);
  }
  x[0] = 5;
}

int main(int, char** arguments) {
  const auto is = [&](const char* name) { return std::strcmp(arguments[1], name) == 0; };
  std::vector<int> host(64);
  int* x = nullptr;
  cudaMalloc(&x, 128);  // allocation
  if (!is("unwritten") && !is("unwritten-result")) cudaMemset(x, 0, 128);
  std::puts("started");

  if (is("use-after-free") || is("double-free") || is("copy-after-free")) cudaFree(x);  // free
  if (is("overrun")) increment<<<1, 33>>>(x);                                           // overrun
  if (is("use-after-free")) increment<<<1, 32>>>(x);                                    // use-after-free
  if (is("unwritten")) increment<<<1, 32>>>(x);                                         // unwritten
  if (is("host-pointer")) increment<<<1, 32>>>(host.data());                            // host-pointer
  if (is("null-pointer")) increment<<<1, 32>>>(nullptr);                                // null-pointer
  if (is("race")) smear<<<2, 1>>>(x);                                                   // race
  if (is("overtaking")) overtake<<<2, 1>>>(x, false);                                   // overtaking
  if (is("following")) overtake<<<2, 1>>>(x, true);
  if (is("ignored-launch")) increment<<<1, 2000>>>(x);  // ignored-launch
  if (is("empty-launch")) increment<<<0, 32>>>(x);
  if (is("double-free")) std::puts(cudaGetErrorName(cudaFree(x)));                     // double-free
  if (is("inner-free")) cudaFree(x + 1);                                               // inner-free
  if (is("wrong-free")) cudaFreeHost(x);                                               // wrong-free
  if (is("long-copy")) cudaMemcpy(host.data(), x + 1, 128, cudaMemcpyDeviceToHost);    // long-copy
  if (is("swapped-copy")) cudaMemcpy(host.data(), x, 128, cudaMemcpyHostToDevice);     // swapped-copy
  if (is("copy-after-free")) cudaMemcpy(x, host.data(), 128, cudaMemcpyHostToDevice);  // copy-after-free
  if (is("overlapping-copy")) cudaMemcpy(x + 1, x, 64, cudaMemcpyDeviceToDevice);      // overlapping-copy
  if (is("long-fill")) cudaMemset(x, 0, 129);                                          // long-fill
  if (is("long-symbol")) cudaMemcpyToSymbol(table, host.data(), 20);                   // long-symbol
  if (is("host-access")) return x[3];                                                  // host-access
  if (is("early-free")) {
    cudaFreeAsync(x, 0);
    cudaMemsetAsync(x, 0, 4);  // early-free
  }
  if (is("stale-stream")) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamDestroy(stream);
    increment<<<1, 32, 0, stream>>>(x);  // stale-stream
  }
  if (is("double-free-after-reset")) {
    cudaDeviceReset();
    cudaMalloc(&x, 4);
    cudaFree(x);
    cudaFree(x);  // double-free-after-reset
  }
  if (is("cleanup-after-reset")) {
    cudaDeviceReset();
    cudaFree(x);
  }
  if (is("no-wait")) {
    cudaMallocManaged(&x, 4);
    *x = 0;
    increment<<<1, 1>>>(x);
    return *x == 1 ? 0 : 3;
  }
  if (is("unwritten-result")) {
    cudaMemset(x, 0, 120);
    cudaMemcpy(host.data(), x, 128, cudaMemcpyDeviceToHost);  // unwritten-result
    return host[31] == 0 ? 0 : 3;
  }
  if (is("array")) {
    cudaArray_t array;
    const cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaMallocArray(&array, &format, 8);  // array
  }
  if (is("dependency-count")) {
    cudaStreamCaptureStatus status;
    std::size_t count = 0;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    cudaStreamGetCaptureInfo(cudaStreamPerThread, &status, nullptr, nullptr, nullptr, nullptr, &count);
  }
  if (is("crash")) *static_cast<volatile int*>(nullptr) = 0;
}
