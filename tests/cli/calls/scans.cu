// CUB leaves the first warp's prefix unwritten, applies the operator to it, and discards the result.
#include <cub/block/block_scan.cuh>

struct Run {
  char starts;
  long long sum;
};

struct Restart {
  __device__ Run operator()(const Run& a, const Run& b) const {
    if (a.starts && b.starts) return b;
    return {char(a.starts | b.starts), b.starts ? b.sum : a.sum + b.sum};
  }
};

extern "C" __global__ void runs(Run* out, bool forget) {
  using Scan = cub::BlockScan<Run, 128, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  Run run;
  run.starts = threadIdx.x % 50 == 0;
  if (!forget) run.sum = threadIdx.x;
  Scan{storage}.InclusiveScan(run, run, Restart{});
  out[threadIdx.x] = run;
}
