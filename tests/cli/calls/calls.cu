// Kernels for test_calls.py, each for one block of 64 threads.
#include <cassert>
#include <cstdio>

#include "library.cuh"
#ifndef __CUDACC_RDC__
#include "library.cu"
#endif

#define KERNEL extern "C" __global__ void

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int is_even(int n) { return n == 0 ? 1 : is_odd(n - 1); }

KERNEL recursion(int* out) { out[threadIdx.x] = 2 * fibonacci(threadIdx.x % 9) + is_even(threadIdx.x % 13); }

using Function = int (*)(int);
__device__ Function in_global[2] = {fibonacci, weighted};
__constant__ Function in_constant[2] = {by_switch, is_even};

KERNEL function_pointers(int* out) {
  const int t = threadIdx.x;
  const Function chosen = t % 3 == 0 ? weighted : fibonacci;
  out[t] = in_global[t % 2](t % 7) + in_constant[t / 2 % 2](t % 15) + chosen(t % 5);
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};
struct Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};
struct Strip : Shape {
  __device__ explicit Strip(int length) : length(length) {}
  __device__ int area() const override { return 3 * length; }
  int length;
};

KERNEL virtual_calls(int* out) {
  const int t = threadIdx.x;
  const Square square{t};
  const Strip strip{t};
  const Shape* on_stack = t % 2 == 0 ? static_cast<const Shape*>(&square) : &strip;
  const Shape* on_heap = t % 3 == 0 ? static_cast<Shape*>(new Square{t + 1}) : new Strip{t + 1};
  out[t] = on_stack->area() + on_heap->area();
  delete on_heap;
}

KERNEL switches(int* out) { out[threadIdx.x] = from_neighbour(by_switch(threadIdx.x)); }

KERNEL stack_arrays(int* out) {
  const int count = threadIdx.x + 1;
  int* squares = static_cast<int*>(alloca(count * sizeof(int)));
  for (int i = 0; i < count; ++i) squares[i] = i * i;
  out[threadIdx.x] = squares[count / 2] + squares[count - 1];
}

struct Link {
  const Link* next;
  const int* value;
};
__managed__ int managed = 900;
__constant__ Link last = {nullptr, &table[2]};
__device__ Link middle = {&last, &weights[1]};
__device__ Link first = {&middle, &table[3]};

KERNEL variables(int* out) {
  int sum = managed;
  for (const Link* link = &first; link != nullptr; link = link->next) sum = sum * 100 + *link->value;
  out[threadIdx.x] = sum;
}

struct Four {
  int values[4];
};

__device__ __noinline__ int value_and_space(const int* p) {
  return *p * 100 + __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p) + 8 * __isConstant(p) +
         16 * __isGridConstant(p);
}

KERNEL generic_pointers(int* out, const __grid_constant__ Four four) {
  const int t = threadIdx.x;
  __shared__ int shared[64];
  int local[4] = {t, t + 1, t + 2, t + 3};
  shared[t] = -t;
  const int* const places[5] = {&table[t % 4], &shared[t], &local[t % 4], &weights[t % 4], &four.values[t % 4]};
  out[t] = value_and_space(places[t % 5]);
}

// The arguments take the slow paths too: denormals, and angles that need a long reduction.
KERNEL mathematics(double* out) {
  const int t = threadIdx.x;
  const float x = ldexpf(1.0F + t / 64.0F, 4 * t - 140);
  out[t] = sqrtf(x);
  out[64 + t] = x / 3.0F;
  out[128 + t] = sinf(x);
  out[192 + t] = wave(1e7 * t);
  out[256 + t] = sqrt(double{x}) / (t + 1);
  out[320 + t] = (0x7000'0000'0000LL + t) / (t + 3);
}

// Locks and retries, of which a debug build makes calls.
KERNEL retries(int* out) {
  int seen = out[0];
  for (int expected = ~seen; expected != seen;) seen = atomicCAS(out, expected = seen, max(seen, int(threadIdx.x)));
  while (atomicCAS(out + 1, 0, 1) != 0) continue;
  __threadfence();
  out[2] += threadIdx.x;
  __threadfence();
  atomicExch(out + 1, 0);
}

__device__ __noinline__ int descend(int depth) {
  volatile int frame[4] = {depth};
  return depth == 0 ? 0 : descend(depth - 1) + frame[0];  // descend
}

KERNEL deep(int* out, int depth) { out[threadIdx.x] = descend(depth); }

KERNEL large_array(int* out, int count) {
  volatile int* values = static_cast<int*>(alloca(count * sizeof(int)));
  values[0] = count;
  out[threadIdx.x] = values[0];
}

KERNEL null_call(int* out, Function function) { out[threadIdx.x] = (function == fibonacci ? weighted : function)(1); }

__device__ __noinline__ void count_at(int* counts, int index) {
  atomicAdd(counts + index, 1);  // count_at
}

KERNEL overrun(int* out) {
  count_at(out, threadIdx.x + 1);  // overrun
}

KERNEL formats(int* out) {
  char word[] = "local";
  out[0] = printf("%d|%5i|%-5d|%+d|% d|%05d|%u|%x|%#X|%#o|%c|%%|%hd|%hhu\n", -1, 2, 3, 4, 5, -6, -7, 255, 255, 8, 'z',
                  65535, 257);
  out[1] = printf("%c %lld %d %lu %#llx %zu\n", 'a', -(1LL << 40), 7, 1UL << 63, 0xABCDEF0123ULL, sizeof(double));
  out[2] =
      printf("%f|%8.3f|%-8.1f|%e|%G|%a|%lf|%f|%.0f\n", 0.1F, 3.14159, -2.25, 12345.678, 1e-10, 1.0, 2.5, 1 / 0.0, 2.5);
  out[3] = printf("%s|%8s|%-8.3s|%*d|%*d|%.*f|%p\n", "global", word, word, 4, 1, -4, 2, 2, 1.005,
                  reinterpret_cast<void*>(0x1230));
  out[4] = printf("no arguments\n");
}

// With `collide`, every block writes one word, so blocks that ran at once must be undone and run again.
KERNEL greetings(int* out, bool collide) {
  for (int line = 0; line < 2; ++line) printf("%d %d %d\n", blockIdx.x, line, threadIdx.x);
  if (collide && threadIdx.x == 0) out[0] = 1;
}

KERNEL assertion(int* out, int limit) {
  if (threadIdx.x == 0) printf("block %d\n", blockIdx.x);
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(i < limit && "too far");
  out[i] = i;
}

KERNEL heap(int* out, int rounds, int bytes) {
  int* const lasting = new int{0};  // Its neighbours come and go.
  int& sum = *lasting;
  for (int round = 0; round < rounds; ++round) {
    volatile int* block = static_cast<int*>(malloc(bytes));
    if (block == nullptr) continue;
    *const_cast<int*>(block) = round;
    sum += *block + 1 + reinterpret_cast<size_t>(block) % 16;
    __syncwarp();
    free(const_cast<int*>(block));
  }
  void* aligned = __nv_aligned_device_malloc(8, 256);
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum + reinterpret_cast<size_t>(aligned) % 256;
  free(aligned);
  delete lasting;
}

KERNEL heap_mistake(int* out, int mistake) {
  int* volatile block = new int[5];
  block[mistake == 0 ? 5 : 0] = 1;
  if (mistake == 5) out[0] = 2 * block[1];
  delete[](mistake == 1 ? block + 1 : mistake == 2 ? out : block);
  if (mistake == 3) out[0] = block[0];
  if (mistake == 4) delete[] block;
}

// The usual way to add an atomic that CUDA lacks.
__device__ void atomic_multiply(double* address, double factor) {
  auto* bits = reinterpret_cast<unsigned long long*>(address);
  unsigned long long seen = *bits;
  unsigned long long expected;
  do {
    expected = seen;
    seen = atomicCAS(bits, expected, __double_as_longlong(factor * __longlong_as_double(expected)));
  } while (seen != expected);
}

KERNEL products(int* out) {
  __shared__ double product;
  if (threadIdx.x == 0) product = 3;
  __syncthreads();
  atomic_multiply(&product, threadIdx.x % 8 == 0 ? 2 : 1);
  __syncthreads();
  out[threadIdx.x] = product;
}

// It takes the address of a function that needs a barrier, and has none itself.
KERNEL takes_address(int* out) {
  int (*volatile function)(long) = [](long x) { return from_neighbour(x); };
  out[threadIdx.x] = function != nullptr;
}

// ptxas lets this return before its load has, which is safe because no pointer can call it.
__device__ __noinline__ int from_next_lane(int x) {
  __shared__ int passed[64];
  passed[threadIdx.x] = x;
  return passed[threadIdx.x ^ 1];
}

KERNEL by_pointer_and_by_name(int* out) {
  const int x = in_global[blockIdx.x](4);
  out[threadIdx.x] = from_next_lane(x + threadIdx.x) + in_global[blockIdx.x + 1](x);
}

// A debug build has the barrier's number in a register.
KERNEL named_barrier(int* out) {
  asm volatile("barrier.sync 2, 64;");
  out[threadIdx.x] = 1;
}

struct Padded {
  char small;
  double large;
  unsigned low : 3, high : 9;
};

__device__ Padded padded_of(int t) {
  Padded made;
  made.small = t, made.large = t, made.low = t, made.high = 3;
  return made;
}

struct alignas(8) Small {
  char first;
  short second;
  int third;
};

__device__ Padded all_padded[64];
__device__ Small all_small[64];

// A debug build copies the padding, and reads a word to write its first bit field.
KERNEL padded_structs(int* out) {
  all_padded[threadIdx.x] = padded_of(threadIdx.x);
  __shared__ Small smalls[64];
  smalls[threadIdx.x].first = 1, smalls[threadIdx.x].second = 2, smalls[threadIdx.x].third = 3;
  all_small[threadIdx.x] = smalls[threadIdx.x];
  const Padded copy = all_padded[threadIdx.x];
  out[threadIdx.x] = copy.low + copy.high + copy.small + copy.large;
}

// The last block reads what the others wrote, with no fence. Those that a debug build has at its exits are not the
// user's.
KERNEL forgets_a_fence(int* out) {
  out[1 + blockIdx.x] = 1;
  if (atomicAdd(out, 1) == gridDim.x - 1) out[3] = out[1];
}
