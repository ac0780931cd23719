// Bulk and tensor copies, and clusters.
#include "ptx.cuh"

struct alignas(64) Map {
  char bytes[128];
};

struct Place {
  int rank, bytes, offset, c[5];
};

// y = 3x, each tile of 256 reversed. One warpgroup loads two stages, and two more compute and store.
KERNEL __launch_bounds__(384, 1) pipeline(const int* x, int* y, int tiles, int plant) {
  __shared__ alignas(128) int in[2][256], out[256];
  __shared__ u64 full[2], empty[2];
  if (threadIdx.x == 0) {
    for (int s = 0; s < 2; ++s) {
      if (plant != 1 || s == 0) init(&full[s], 1);
      init(&empty[s], plant == 2 ? 128 : plant == 3 ? 16 : 256);
    }
  }
  if (plant != 4) __syncthreads();
  x += blockIdx.x * tiles * 256;
  y += blockIdx.x * tiles * 256;
  if (threadIdx.x < 128) {
    if (plant != 5) PTX("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x / 32 != 1 || !elect()) return;
    for (int tile = 0; tile < tiles + (plant == 6); ++tile) {
      const int s = tile % 2;
      if (plant != 7) wait(&empty[s], tile / 2 % 2 ^ 1);
      if (plant != 8) expect(&full[s], plant == 9 ? 512 : plant == 10 ? 2048 : plant == 11 ? 0 : 1024);
      load_bulk(in[s], x + tile % tiles * 256, 1024, &full[s]);
    }
    return;
  }
  PTX("setmaxnreg.inc.sync.aligned.u32 232;");
  const int t = threadIdx.x - 128;
  for (int tile = 0; tile < tiles; ++tile) {
    const int s = tile % 2;
    if (plant == 25 && tile < 2) {
      PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p nanosleep.u32 9; }", "r"(at(&full[s])),
          "r"(tile / 2 % 2));
    }
    if (plant != 12 && (plant != 25 || tile > 1)) wait(&full[s], plant == 13 ? 0 : tile / 2 % 2);
    if (plant == 14) arrive(&empty[s]);
    const int value = in[s][255 - t];
    if (plant != 14 && (plant != 15 || t != 200)) arrive(&empty[s]);
    if (t == 0 && plant != 16) PTX("cp.async.bulk.wait_group.read 0;");
    if (t == 0 && plant == 16) PTX("cp.async.bulk.wait_group.read 1;");
    if (plant != 17) PTX("bar.sync 1, 256;");
    if (plant == 18) fence_proxy();
    out[t] = 3 * value;
    if (plant != 18 && plant != 19) fence_proxy();
    if (plant != 20) PTX("bar.sync 1, 256;");
    if (t == 0) {
      store_bulk(y + (plant == 21 ? 1 : 0) + tile * 256, out, plant == 22 ? 4096 : 1024);
      if (plant != 23) commit();
    }
  }
  if (t == 0 && plant != 24) drain();
}

#define COORDINATES "r"(p.c[0]), "r"(p.c[1]), "r"(p.c[2]), "r"(p.c[3]), "r"(p.c[4])
#define BY_RANK(DO) \
  DO(1, "{%0}") DO(2, "{%0, %1}") DO(3, "{%0, %1, %2}") DO(4, "{%0, %1, %2, %3}") DO(5, "{%0, %1, %2, %3, %4}")

// Gives the tile as it lies in shared memory, where it starts `offset` bytes past a multiple of 1,024.
HELPER void dump_tile(const Map* map, const Place& p, char* y) {
  __shared__ alignas(1024) char tile[9216];
  __shared__ u64 barrier;
  if (threadIdx.x == 0) {
    init(&barrier, 1);
    expect(&barrier, p.bytes);
    PTX("prefetch.tensormap [%0];", "l"(map));
#define LOAD(n, list)                                                                                       \
  if (p.rank == n)                                                                                          \
    PTX("cp.async.bulk.tensor." #n "d.shared::cluster.global.mbarrier::complete_tx::bytes [%5], [%6, " list \
        "], [%7];",                                                                                         \
        COORDINATES, "r"(at(tile + p.offset)), "l"(map), "r"(at(&barrier)));
    BY_RANK(LOAD)
#if __CUDA_ARCH__ >= 1000
    if (p.rank == 0)
      PTX("cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes [%5], "
          "[%6, {%0, %1, %2, %3, %4}], [%7];",
          COORDINATES, "r"(at(tile)), "l"(map), "r"(at(&barrier)));
#endif
  }
  __syncthreads();
  wait(&barrier, 0);
  for (int i = threadIdx.x; i < p.bytes; i += blockDim.x) y[i] = tile[p.offset + i];
}

KERNEL load_tile(const __grid_constant__ Map map, Place p, char* y) { dump_tile(&map, p, y); }

struct Arguments {
  Place place;
  char* y;
  Map map;
};
KERNEL load_by_struct(const __grid_constant__ Arguments given) { dump_tile(&given.map, given.place, given.y); }

// Builds the map of a [3, 5, 64] tensor of f16 from zeros, as Triton does.
KERNEL load_by_own_map(Map* map, const void* x, Place p, char* y, int plant) {
  __shared__ alignas(128) u32 draft[32];
  if (threadIdx.x < 32) {
    draft[threadIdx.x] = 0;
    __syncwarp();
    if (threadIdx.x == 0) {
#define REPLACE(field, values) PTX("tensormap.replace.tile." field " [%0], " values ";", "r"(at(draft)), "l"(x))
#define SET(field, values) REPLACE(field ".shared::cta.b1024.b32", values)
      REPLACE("global_address.shared::cta.b1024.b64", "%1");
      REPLACE("global_stride.shared::cta.b1024.b64", "0, 128");
      REPLACE("global_stride.shared::cta.b1024.b64", "1, 640");
      SET("rank", "2");
      SET("elemtype", "6");
      SET("swizzle_mode", "2");
      SET("fill_mode", "1");
      SET("interleave_layout", "0");
      SET("global_dim", "0, 64");
      SET("global_dim", "1, 5");
      SET("global_dim", "2, 3");
      SET("box_dim", "0, 32");
      SET("box_dim", "1, 8");
      SET("box_dim", "2, 2");
      SET("element_stride", "0, 1");
      SET("element_stride", "1, 2");
      SET("element_stride", "2, 1");
    }
    __syncwarp();
    PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;",
        "l"(map), "r"(at(draft)));
    if (plant != 1) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(plant == 2 ? map + 1 : map));
  }
  __syncthreads();
  dump_tile(map, p, y);
}

// Operation 0 is a store, and the others reduce two axes.
KERNEL store_tile(const __grid_constant__ Map map, Place p, const char* x, int operation) {
  __shared__ alignas(1024) char tile[9216];
  for (int i = threadIdx.x; i < p.bytes; i += blockDim.x) tile[p.offset + i] = x[i];
  fence_proxy();
  __syncthreads();
  if (threadIdx.x != 0) return;
#define STORE(n, list)                                                                                   \
  if (operation == 0 && p.rank == n)                                                                     \
    PTX("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group [%6, " list "], [%5];", COORDINATES, \
        "r"(at(tile + p.offset)), "l"(&map));
  BY_RANK(STORE)
#if __CUDA_ARCH__ == 1000
  if (p.rank == 0)
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [%6, {%0, %1, %2, %3, %4}], [%5];",
        COORDINATES, "r"(at(tile)), "l"(&map));
#endif
#define REDUCE(n, name)                                                                                             \
  if (operation == n)                                                                                               \
    PTX("cp.reduce.async.bulk.tensor.2d.global.shared::cta." name ".bulk_group [%6, {%0, %1}], [%5];", COORDINATES, \
        "r"(at(tile + p.offset)), "l"(&map));
  REDUCE(1, "add")
  REDUCE(2, "min")
  REDUCE(3, "max") REDUCE(4, "and") REDUCE(5, "or") REDUCE(6, "xor") REDUCE(7, "inc") REDUCE(8, "dec") commit();
  drain();
}

// Each block reduces its own 256 bytes into y, which the first copy's thread may have written itself.
KERNEL reduce_bulk(const char* x, char* y, int kind, int plant) {
  __shared__ alignas(16) char row[256];
  __shared__ u64 barrier;
  init(&barrier, 1);
  expect(&barrier, 256);
  if (plant == 1) const_cast<char*>(x)[0] = 1;
  load_bulk(row, x + blockIdx.x * 256, 256, &barrier);
  wait(&barrier, 0);
#define KIND(n, name) \
  if (kind == n)      \
    PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group." name " [%0], [%1], 256;", "l"(y), "r"(at(row)));
  KIND(0, "add.f32");
  KIND(1, "add.f64");
  KIND(2, "add.noftz.f16");
  KIND(3, "max.f16");
  KIND(4, "min.s32");
  KIND(5, "max.u32");
  KIND(6, "add.u64");
  KIND(7, "min.s64");
  KIND(8, "xor.b64");
  KIND(9, "and.b32");
  commit();
  if (plant == 2) row[0] = y[0];
  drain();
}

#if __CUDA_ARCH__ >= 1000
// Clears the middle of a row, and stores its even words. Gives whether it could take over another block's work.
KERNEL blackwell(int* y, u32* cancelled) {
  __shared__ alignas(16) int row[16];
  __shared__ alignas(16) char answer[16];
  __shared__ u64 barrier;
  for (int i = 0; i < 16; ++i) row[i] = i + 1;
  PTX("st.bulk.shared::cta [%0], 24, 0;", "r"(at(row + 4)));
  fence_proxy();
  PTX("cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%0], [%1], 64, %2;", "l"(y), "r"(at(row)),
      "h"(static_cast<unsigned short>(0x0f0f)));
  commit();
  init(&barrier, 1);
  expect(&barrier, 16);
  PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];",
      "r"(at(answer)), "r"(at(&barrier)));
  wait(&barrier, 0);
  asm volatile(
      "{ .reg .b128 a; .reg .pred p; ld.shared.b128 a, [%1];"
      "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, a; selp.u32 %0, 1, 0, p; }"
      : "=r"(*cancelled)
      : "r"(at(answer)));
  drain();
}
#endif

#define SPECIAL(name)                             \
  ({                                              \
    u32 value;                                    \
    asm("mov.u32 %0, %%" name ";" : "=r"(value)); \
    value;                                        \
  })
#define AXES(name) *y++ = SPECIAL(name ".x"), *y++ = SPECIAL(name ".y"), *y++ = SPECIAL(name ".z")

KERNEL where(u32* y) {
  y += ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * 14;
  AXES("cluster_ctaid"), AXES("cluster_nctaid"), AXES("clusterid"), AXES("nclusterid");
  *y++ = SPECIAL("cluster_ctarank"), *y = SPECIAL("cluster_nctarank");
}

// Each block takes the values of the next in its cluster, and adds its own to the first's totals.
KERNEL __cluster_dims__(4) neighbours(const int* x, int* y, double* totals, int plant) {
  __shared__ int values[64];
  __shared__ u64 count;
  __shared__ float sum;
  const u32 rank = SPECIAL("cluster_ctarank");
  const int t = threadIdx.x;
  values[t] = x[blockIdx.x * 64 + t];
  if (t == 0) count = 0, sum = 0;
  if (plant != 1 && plant != 5) PTX("barrier.cluster.arrive;");
  if (plant == 6) PTX("barrier.cluster.arrive;");
  if (plant != 1 && plant != 2) PTX("barrier.cluster.wait;");
  const int* next = static_cast<int*>(__cluster_map_shared_rank(values, plant == 4 ? rank + 1 : (rank + 1) % 4));
  y[blockIdx.x * 64 + t] = next[63 - t];
  if (plant == 7) values[t] = 0, cluster_sync();
  atomicAdd(static_cast<u64*>(__cluster_map_shared_rank(&count, 0)), values[t]);
  atomicAdd(static_cast<float*>(__cluster_map_shared_rank(&sum, 0)), values[t]);
  if (plant == 8 && rank == 2) __syncthreads(), wait(&count, 0);
  if (plant == 3) return;
  cluster_sync();
  if (rank == 0 && t == 0) totals[blockIdx.x / 2] = count, totals[blockIdx.x / 2 + 1] = sum;
}

// Two blocks send each other a row by a copy, a value for each thread, and a running maximum.
KERNEL __cluster_dims__(2) exchange(const int* x, int* y, int plant) {
  __shared__ alignas(16) int own[64], row[64], pairs[128], largest;
  __shared__ u64 barrier;
  const u32 other = SPECIAL("cluster_ctarank") ^ 1;
  const int t = threadIdx.x;
  if (t == 0) init(&barrier, 1), expect(&barrier, 256 + 512 + 256), largest = -1000;
  __syncthreads();  // ptxas puts a proxy fence of its own before an initialisation.
  const int value = own[t] = x[blockIdx.x * 64 + t];
  if (plant != 1) fence_proxy();
  cluster_sync();
  const u32 theirs = in_rank(&barrier, plant == 2 ? other ^ 1 : other);
  if (t == 0) {
    PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
        "r"(in_rank(row, other)), "r"(at(own)), "r"(theirs));
  }
  PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.u32 [%0], {%1, %2}, [%3];",
      "r"(in_rank(&pairs[2 * t], other)), "r"(value), "r"(t), "r"(theirs));
  PTX("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.max.s32 [%0], %1, [%2];",
      "r"(in_rank(&largest, other)), "r"(value), "r"(theirs));
  if (plant == 3) cluster_sync();
  if (plant != 3) wait(&barrier, 0);
  int* mine = y + (blockIdx.x * 64 + t) * 4;
  mine[0] = row[t], mine[1] = pairs[2 * t], mine[2] = pairs[2 * t + 1], mine[3] = largest;
  if (plant == 4) own[t] = 0;
  if (plant != 5) cluster_sync();
}

// The sums of tiles of 8 by 32. Each of two blocks loads half of a tile for both, once both have released the last.
KERNEL multicast(const __grid_constant__ Map map, int* y, int tiles, int plant) {
  __shared__ alignas(128) int tile[256];
  __shared__ u64 full, empty;
  const u32 rank = SPECIAL("cluster_ctarank");
  const int t = threadIdx.x;
  if (t == 0) init(&full, 1), init(&empty, plant == 1 ? 1 : 2);
  PTX("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  int sum = 0;
  for (int i = 0; i < tiles; ++i) {
    if (t == 0) {
      wait(&empty, i % 2 ^ 1);
      expect(&full, 1024);
      PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], "
          "[%1, {0, %2}], [%3], %4;",
          "r"(at(tile + rank * 128)), "l"(&map), "r"(i * 8 + rank * 4), "r"(at(&full)),
          "h"(static_cast<unsigned short>(plant == 2 ? 1 << rank : 3)));
    }
    wait(&full, i % 2);
    sum += tile[t];
    __syncthreads();
    if (t < 2 && (plant != 1 || t == rank))
      PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];", "r"(in_rank(&empty, t)));
  }
  if (t == 0 && plant != 3) wait(&empty, tiles % 2 ^ 1);
  y[blockIdx.x * 256 + t] = sum;
}
