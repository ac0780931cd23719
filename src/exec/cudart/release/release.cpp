// libcudart.so.12 and libcudart.so.13. Each has only what differs between the two releases under one name, and gets the
// rest from the library that it is linked to.
#include <cstddef>

extern "C" {

int cudaDriverGetVersion(int* version);
int cudaGraphAddDependencies_v2(void* graph, const void* from, const void* to, const void* edges, std::size_t count);

int cudaRuntimeGetVersion(int* version) {
  if (version == nullptr) return cudaDriverGetVersion(version);  // It refuses that, and keeps the error.
  *version = WARPSMITH_CUDA_RELEASE == 12 ? 12090 : 13000;
  return 0;
}

#if WARPSMITH_CUDA_RELEASE == 12

int cudaGraphAddDependencies(void* graph, const void* from, const void* to, std::size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

#else

int cudaGraphAddDependencies(void* graph, const void* from, const void* to, const void* edges, std::size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, edges, count);
}

int warpsmith_cuda_13_properties(void* properties, int device);
int cudaGetDeviceProperties(void* properties, int device) { return warpsmith_cuda_13_properties(properties, device); }

#endif

}  // extern "C"
