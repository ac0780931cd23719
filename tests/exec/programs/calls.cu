// Sound uses of the runtime and the driver, held to NVIDIA's headers. The argument names the part to run.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <future>
#include <map>
#include <numeric>
#include <string>
#include <thread>

#include "expect.cuh"

namespace cg = cooperative_groups;

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 100;
__managed__ int shared_with_host = 7;

__global__ void add(int* x, int amount, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) x[i] += amount;
}

__global__ void twice(int* x) { x[threadIdx.x] *= 2; }

__global__ void weigh() {
  atomicAdd(&total, weights[threadIdx.x]);
  if (threadIdx.x == 0) shared_with_host += 1;
}

__global__ void __launch_bounds__(128) reverse(int* x) {
  extern __shared__ int staged[];
  staged[threadIdx.x * 128] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = staged[(blockDim.x - 1 - threadIdx.x) * 128];
}

__global__ void rotate(int* x) {
  const cg::grid_group grid = cg::this_grid();
  const int next = x[(grid.thread_rank() + 32) % grid.size()];
  grid.sync();
  x[grid.thread_rank()] = next;
}

__global__ void greet(int number) { printf("device %d\n", number); }

// It copies a box of 4 by 16, which hangs over the tensor's edge, and has a cluster's size added to it.
__global__ void load_box(const __grid_constant__ CUtensorMap map, int* box) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) int tile[64];
  __shared__ std::uint64_t arrived;
  if (cg::this_cluster().block_rank() != 0) return;
  const auto barrier = static_cast<unsigned>(__cvta_generic_to_shared(&arrived));
  asm volatile(
      "{ .reg .pred done; mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {8, 1}], [%0];"
      "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }" ::"r"(barrier),
      "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile))), "l"(&map)
      : "memory");
  for (int i = 0; i < 64; ++i) box[i] = tile[i] + cg::this_cluster().num_blocks();
#endif
}

std::vector<int> counting(int count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

int attribute(cudaDeviceAttr which) {
  int value = -7;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

void memory() {
  const Buffer<float> fresh(1000);
  for (const float value : fresh.read()) EXPECT(std::isnan(value));

  int *managed = nullptr, *pinned = nullptr, *mapped = nullptr;
  std::vector<int> registered = counting(32);
  OK(cudaMallocManaged(&managed, 128));
  OK(cudaHostAlloc(&pinned, 128, cudaHostAllocMapped));
  OK(cudaHostRegister(registered.data(), 128, cudaHostRegisterDefault));
  OK(cudaHostGetDevicePointer(&mapped, registered.data(), 0));
  std::iota(managed, managed + 32, 0);
  OK(cudaMemPrefetchAsync(managed, 128, {cudaMemLocationTypeDevice, 0}, 0));
  OK(cudaMemcpy(pinned, managed, 128, cudaMemcpyDefault));
  for (int* x : {managed, pinned, mapped}) add<<<1, 32>>>(x, 5, 32);
  OK(cudaDeviceSynchronize());
  for (const int* x : {managed, pinned, registered.data()}) EXPECT(std::vector(x, x + 32) == counting(32, 5));

  const std::map<const void*, cudaMemoryType> types{{fresh.data() + 9, cudaMemoryTypeDevice},
                                                    {managed, cudaMemoryTypeManaged},
                                                    {pinned, cudaMemoryTypeHost},
                                                    {&managed, cudaMemoryTypeUnregistered}};
  for (const auto& [pointer, type] : types) {
    cudaPointerAttributes found;
    OK(cudaPointerGetAttributes(&found, pointer));
    EXPECT(found.type == type);
  }
  OK(cudaHostUnregister(registered.data()));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(managed));

  std::size_t before = 0, after = 0, all = 0;
  void* large = nullptr;
  OK(cudaMemGetInfo(&before, &all));
  OK(cudaMalloc(&large, std::size_t{8} << 30));
  OK(cudaMemGetInfo(&after, &all));
  EXPECT(before - after == std::size_t{8} << 30);
  OK(cudaFree(large));
  EXPECT(cudaMalloc(&large, all + 1) == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaSuccess);
  OK(cudaMalloc(&large, 0));
  OK(cudaFree(nullptr));
}

void pitches() {
  const std::vector<int> values = counting(60);
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, make_cudaExtent(20, 4, 3)));
  cudaMemcpy3DParms copy{.srcPtr = make_cudaPitchedPtr(const_cast<int*>(values.data()), 20, 5, 4),
                         .dstPtr = volume,
                         .extent = make_cudaExtent(20, 4, 3),
                         .kind = cudaMemcpyHostToDevice};
  OK(cudaMemcpy3D(&copy));

  int* image = nullptr;
  std::size_t pitch = 0;
  OK(cudaMallocPitch(&image, &pitch, 12, 3));
  OK(cudaMemset2D(image, pitch, 0xff, 12, 3));
  copy = {.srcPos = {4, 1, 2},
          .srcPtr = volume,
          .dstPos = {4, 0, 0},
          .dstPtr = make_cudaPitchedPtr(image, pitch, 3, 3),
          .extent = {8, 2, 1},
          .kind = cudaMemcpyDeviceToDevice};
  OK(cudaMemcpy3DAsync(&copy));
  std::vector<int> found(9);
  OK(cudaMemcpy2D(found.data(), 12, image, pitch, 12, 3, cudaMemcpyDeviceToHost));
  EXPECT(found == std::vector{-1, 46, 47, -1, 51, 52, -1, -1, -1});
}

void symbols() {
  const int heavier[] = {30, 40};
  int found = 0;
  OK(cudaMemcpyToSymbol(weights, heavier, sizeof heavier, 8));
  shared_with_host += 10;
  weigh<<<1, 4>>>();
  int* address = nullptr;
  OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), total));
  add<<<1, 1>>>(address, 1000, 1);
  OK(cudaMemcpyFromSymbol(&found, total, sizeof found));
  EXPECT(found == 1173 && shared_with_host == 18);
  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&found, total, sizeof found));
  EXPECT(found == 100);
}

void pools() {
  cudaStream_t stream;
  cudaMemPool_t pool;
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice}};
  OK(cudaStreamCreate(&stream));
  OK(cudaMemPoolCreate(&pool, &properties));
  int *x = nullptr, *y = nullptr, found = 0;
  OK(cudaMallocAsync(&x, 4, stream));
  OK(cudaMallocFromPoolAsync(&y, 400, pool, stream));
  OK(cudaMemsetAsync(x, 0, 4, stream));
  add<<<1, 1, 0, stream>>>(x, 3, 1);
  OK(cudaMemcpyAsync(y, x, 4, cudaMemcpyDeviceToDevice, stream));
  OK(cudaFreeAsync(x, stream));
  OK(cudaMemcpyAsync(&found, y, 4, cudaMemcpyDeviceToHost, stream));
  OK(cudaFreeAsync(y, stream));
  OK(cudaStreamSynchronize(stream));
  std::uint64_t used = 1, most = 0;
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
  EXPECT(found == 3 && used == 0 && most == 400);
  OK(cudaMemPoolDestroy(pool));
}

void streams() {
  cudaStream_t first, second, blocking;
  cudaEvent_t start, added;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1));
  OK(cudaStreamCreate(&blocking));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&added));
  int* x = nullptr;
  OK(cudaMallocHost(&x, 4));
  *x = 1;
  OK(cudaEventRecord(start, first));
  add<<<1, 1, 0, first>>>(x, 2, 1);
  OK(cudaEventRecord(added, first));
  OK(cudaStreamDestroy(first));
  OK(cudaStreamWaitEvent(second, added));
  twice<<<1, 1, 0, second>>>(x);
  while (cudaStreamQuery(second) == cudaErrorNotReady) continue;
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, start, added));
  EXPECT(*x == 6 && milliseconds > 0);

  // The legacy stream comes after every blocking one, and they after it.
  add<<<1, 1, 0, blocking>>>(x, 1, 1);
  twice<<<1, 1, 0, cudaStreamLegacy>>>(x);
  add<<<1, 1, 0, cudaStreamPerThread>>>(x, 1, 1);
  OK(cudaStreamSynchronize(cudaStreamPerThread));
  EXPECT(*x == 15);

  unsigned long long own = 0, implied = 0;
  OK(cudaStreamGetId(cudaStreamPerThread, &own));
  OK(cudaStreamGetId(nullptr, &implied));
  std::printf("the default stream is %s\n", own == implied ? "the thread's" : "legacy");
}

// The first function waits for the host, which then waits for the second without calling CUDA.
void callbacks() {
  struct State {
    std::promise<void> released;
    std::promise<int> seen;
    int* x = nullptr;
  } state;
  OK(cudaMallocManaged(&state.x, 4));
  OK(cudaLaunchHostFunc(
      0, [](void* at) { static_cast<State*>(at)->released.get_future().wait(); }, &state));
  add<<<1, 1>>>(state.x, 2, 1);
  const auto report = [](cudaStream_t, cudaError_t, void* at) {
    static_cast<State*>(at)->seen.set_value(*static_cast<State*>(at)->x);
  };
  OK(cudaStreamAddCallback(0, report, &state, 0));
  EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
  *state.x = 40;
  state.released.set_value();
  EXPECT(state.seen.get_future().get() == 42);
  OK(cudaDeviceSynchronize());
}

void threads() {
  std::vector<std::thread> workers;
  for (int id = 0; id < 4; ++id) {
    workers.emplace_back([id] {
      for (int round = 0; round < 20; ++round) {
        const Buffer<int> x{counting(100, id)};
        add<<<4, 32>>>(x.data(), round, 100);
        EXPECT(x.read() == counting(100, id + round));
      }
      EXPECT(cudaSetDevice(id) == (id == 0 ? cudaSuccess : cudaErrorInvalidDevice));
    });
  }
  for (std::thread& worker : workers) worker.join();
  OK(cudaGetLastError());
}

void capture() {
  cudaStream_t main, side;
  cudaEvent_t forked, joined;
  for (cudaStream_t* stream : {&main, &side}) OK(cudaStreamCreate(stream));
  for (cudaEvent_t* event : {&forked, &joined}) OK(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
  const Buffer<int> x{std::vector{1, 1}};
  const auto record = [&](int amount, bool joins, cudaGraph_t* graph) {
    int* scratch = nullptr;
    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 4, main));
    OK(cudaMemcpyAsync(scratch, x.data(), 4, cudaMemcpyDeviceToDevice, main));
    add<<<1, 1, 0, main>>>(scratch, amount, 1);
    OK(cudaEventRecord(forked, main));
    OK(cudaStreamWaitEvent(side, forked));
    twice<<<1, 1, 0, side>>>(x.data() + 1);
    OK(cudaEventRecord(joined, side));
    OK(cudaMemcpyAsync(x.data(), scratch, 4, cudaMemcpyDeviceToDevice, main));
    OK(cudaFreeAsync(scratch, main));
    if (joins) OK(cudaStreamWaitEvent(main, joined));
    return cudaStreamEndCapture(main, graph);
  };
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  EXPECT(record(10, false, &graph) == cudaErrorStreamCaptureUnjoined);
  OK(record(10, true, &graph));
  std::size_t nodes = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 6 && x.read() == std::vector{1, 1});
  OK(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(executable, main));
  OK(record(100, true, &graph));
  cudaGraphExecUpdateResultInfo result;
  OK(cudaGraphExecUpdate(executable, graph, &result));
  OK(cudaGraphLaunch(executable, main));
  OK(cudaStreamSynchronize(main));
  EXPECT(x.read() == std::vector{131, 16});

  OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(main) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(main, &graph) == cudaErrorStreamCaptureInvalidated);
}

// The nodes are added in the reverse of their order.
void nodes() {
  const Buffer<int> x(4);
  int *pointer = x.data(), amount = 5, count = 4, found[4], calls = 0;
  void* arguments[] = {&pointer, &amount, &count};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(add), {1}, {32}, 0, arguments};
  const cudaMemsetParams fill{.dst = pointer, .value = 1000, .elementSize = 4, .width = 4, .height = 1};
  const cudaHostNodeParams host{[](void* at) { ++*static_cast<int*>(at); }, &calls};
  cudaGraph_t graph;
  cudaGraphNode_t order[4];
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode1D(&order[2], graph, nullptr, 0, found, pointer, sizeof found, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddHostNode(&order[3], graph, &order[2], 1, &host));
  OK(cudaGraphAddKernelNode(&order[1], graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemsetNode(&order[0], graph, nullptr, 0, &fill));
  OK(cudaGraphAddDependencies(graph, order, order + 1, nullptr, 2));
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  for (const int expected : {1005, 1009}) {
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaStreamSynchronize(0));
    EXPECT(found[3] == expected);
    amount = 9;
    OK(cudaGraphExecKernelNodeSetParams(executable, order[1], &launch));
  }
  EXPECT(calls == 2);
}

void limits() {
  const Buffer<int> x{counting(128)};
  add<<<1, 2048>>>(x.data(), 1, 1);
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration && cudaGetLastError() != cudaSuccess);
  reverse<<<1, 128, 64 << 10>>>(x.data());
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  EXPECT(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20) == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  reverse<<<1, 128, 64 << 10>>>(x.data());
  EXPECT(x.read()[0] == 127);

  cudaFuncAttributes kernel;
  OK(cudaFuncGetAttributes(&kernel, reverse));
  EXPECT(kernel.maxThreadsPerBlock == 128 && kernel.maxDynamicSharedSizeBytes == 64 << 10 && kernel.numRegs > 0);
  int blocks = 0, grid = 0, block = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 128, 64 << 10));
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  std::printf("PTX %d, code %d, %d resident, best %d of %d\n", kernel.ptxVersion, kernel.binaryVersion, blocks, grid,
              block);
}

void cooperative() {
  const Buffer<int> x{counting(256)};
  int* pointer = x.data();
  void* arguments[] = {&pointer};
  OK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), 8, 32, arguments));
  EXPECT(x.read()[0] == 32 && x.read()[255] == 31);
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, 32, 0));
  blocks *= attribute(cudaDevAttrMultiProcessorCount);
  EXPECT(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), blocks + 1, 32, arguments) ==
         cudaErrorCooperativeLaunchTooLarge);
}

void tensor_maps() {
  void* found = nullptr;
  cudaDriverEntryPointQueryResult outcome;
  OK(cudaGetDriverEntryPointByVersion("cuNoSuchThing", &found, 12000, cudaEnableDefault, &outcome));
  EXPECT(found == nullptr && outcome == cudaDriverEntryPointSymbolNotFound);
  OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault, &outcome));
  const Buffer<int> tensor{counting(80)};
  for (const auto encode : {cuTensorMapEncodeTiled, reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(found)}) {
    CUtensorMap map;
    const auto with_stride = [&](cuuint64_t stride) {
      const cuuint64_t lengths[] = {20, 4};
      const cuuint32_t box[] = {16, 4}, steps[] = {1, 1};
      return encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, tensor.data(), lengths, &stride, box, steps,
                    CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    };
    EXPECT(with_stride(84) == CUDA_ERROR_INVALID_VALUE);
    OK(with_stride(80));
    const Buffer<int> box(64);
    cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}};
    const cudaLaunchConfig_t config{.gridDim = 2, .blockDim = 1, .attrs = &cluster, .numAttrs = 1};
    OK(cudaLaunchKernelEx(&config, load_box, map, box.data()));
    const std::vector<int> values = box.read();
    for (int i = 0; i < 64; ++i) EXPECT(values[i] == 2 + (i % 16 < 12 && i < 48 ? 28 + i / 16 * 20 + i % 16 : 0));
  }
}

void driver() {
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction function;
  CUdeviceptr x;
  OK(cuInit(0));
  OK(cuDeviceGet(&device, 0));
  OK(cuCtxCreate(&context, nullptr, 0, device));
  OK(cuModuleLoad(&module, "plugin.fatbin"));
  EXPECT(cuModuleGetFunction(&function, module, "add") == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&function, module, "add_to"));
  OK(cuMemAlloc(&x, 12));
  OK(cuMemsetD32(x, 70000, 3));
  struct {
    CUdeviceptr x;
    int amount;
  } packed{x, 5};
  std::size_t size = sizeof packed;
  void* separate[] = {&packed.x, &packed.amount};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(function, 1, 1, 1, 3, 1, 1, 0, nullptr, separate, nullptr));
  const CUlaunchConfig config{1, 1, 1, 3, 1, 1};
  OK(cuLaunchKernelEx(&config, function, nullptr, extra));
  EXPECT(cuLaunchKernel(function, 0, 1, 1, 32, 1, 1, 0, nullptr, separate, nullptr) == CUDA_ERROR_INVALID_VALUE);
  int found[3];
  OK(cuMemcpyDtoH(found, x, sizeof found));
  EXPECT(found[2] == 70010);
  OK(cuMemFree(x));
  OK(cuModuleUnload(module));
  OK(cuCtxDestroy(context));
  OK(cudaGetLastError());
}

void bad_arguments() {
  void* pointer = nullptr;
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphNode_t node;
  CUcontext context;
  OK(cudaGraphCreate(&graph, 0));
  for (const cudaError_t status :
       {cudaMallocManaged(&pointer, 4, 0), cudaMallocPitch(&pointer, nullptr, 4, 4), cudaMalloc3D(nullptr, {4, 4, 4}),
        cudaLaunchKernelExC(nullptr, reinterpret_cast<void*>(weigh), nullptr), cudaRuntimeGetVersion(nullptr),
        cudaEventCreateWithFlags(&event, 64), cudaGraphAddEmptyNode(&node, graph, nullptr, 1),
        cudaGraphAddDependencies(graph, nullptr, nullptr, nullptr, 1)}) {
    EXPECT(status == cudaErrorInvalidValue);
  }
  EXPECT(cuCtxCreate(&context, nullptr, 0, 1) == CUDA_ERROR_INVALID_DEVICE);

  const auto entry_point = [](const char* name, int release) {
    void* found = nullptr;
    OK(cudaGetDriverEntryPointByVersion(name, &found, release, cudaEnableLegacyStream));
    return found;
  };
  const auto create = reinterpret_cast<PFN_cuCtxCreate_v3020>(entry_point("cuCtxCreate", 11030));
  EXPECT(create(&context, 0, 1) == CUDA_ERROR_INVALID_DEVICE);
  OK(create(&context, CU_CTX_SCHED_YIELD, 0));
  EXPECT(entry_point("cuGetProcAddress", 11030) == dlsym(RTLD_DEFAULT, "cuGetProcAddress"));
  EXPECT(entry_point("cuGetProcAddress", 12000) == dlsym(RTLD_DEFAULT, "cuGetProcAddress_v2"));
}

// It is loaded twice, since its kernel may come back at the same address.
void library() {
  const Buffer<int> x{counting(3)};
  for (int round = 0; round < 2; ++round) {
    void* loaded = dlopen("./libplugin.so", RTLD_NOW);
    EXPECT(loaded != nullptr);
    reinterpret_cast<void (*)(int*)>(dlsym(loaded, "add_ten"))(x.data());
    OK(dlclose(loaded));
  }
  EXPECT(x.read() == counting(3, 20));
}

void printing() {
  greet<<<1, 1>>>(1);
  std::puts("host");
  OK(cudaDeviceSynchronize());
  greet<<<1, 1>>>(2);
  static const struct Last {
    ~Last() { greet<<<1, 1>>>(3); }
  } last;
}

int main(int, char** arguments) {
#define PART(name) \
  { #name, name }
  const std::map<std::string, void (*)()> parts{PART(memory),  PART(pitches),   PART(symbols),     PART(pools),
                                                PART(streams), PART(callbacks), PART(threads),     PART(capture),
                                                PART(nodes),   PART(limits),    PART(cooperative), PART(tensor_maps),
                                                PART(driver),  PART(library),   PART(printing),    PART(bad_arguments)};
  parts.at(arguments[1])();
  std::puts("passed");
}
