// The PTX that the kernels share. Each kernel takes a `plant`, which is 0 or makes it commit one mistake.
#pragma once

#define KERNEL extern "C" __global__ void
#define HELPER __device__ __forceinline__
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

using u32 = unsigned;
using u64 = unsigned long long;

HELPER u32 at(const void* shared) { return static_cast<u32>(__cvta_generic_to_shared(shared)); }
HELPER void init(u64* barrier, u32 count) { PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(at(barrier)), "r"(count)); }

HELPER u64 arrive(u64* barrier) {
  u64 state;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(at(barrier)) : "memory");
  return state;
}

HELPER void wait(u64* barrier, u32 parity) {
#if __CUDA_ARCH__ >= 900
  PTX("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }", "r"(at(barrier)),
      "r"(parity));
#else
  PTX("{ .reg .pred p; L: mbarrier.test_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }", "r"(at(barrier)),
      "r"(parity));
#endif
}

HELPER void expect(u64* barrier, u32 bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(at(barrier)), "r"(bytes));
}

HELPER bool elect() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

HELPER void fence_proxy() { PTX("fence.proxy.async.shared::cta;"); }
HELPER void commit() { PTX("cp.async.bulk.commit_group;"); }
HELPER void drain() { PTX("cp.async.bulk.wait_group 0;"); }
HELPER void cluster_sync() { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); }

HELPER void load_bulk(void* to, const void* from, u32 bytes, u64* barrier) {
  PTX("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", "r"(at(to)), "l"(from),
      "r"(bytes), "r"(at(barrier)));
}

HELPER void store_bulk(void* to, const void* from, u32 bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), "r"(at(from)), "r"(bytes));
}

HELPER u32 in_rank(const void* shared, u32 rank) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(at(shared)), "r"(rank));
  return address;
}
