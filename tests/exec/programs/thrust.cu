// Thrust's algorithms against the standard library's, on lengths of less than a tile and of several and a part.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "expect.cuh"

// Its padding is never written, and is copied with it.
struct Entry {
  double weight;
  int id;
  bool operator==(const Entry& other) const { return weight == other.weight && id == other.id; }
};

struct Lighter {
  __host__ __device__ bool operator()(const Entry& a, const Entry& b) const { return a.weight < b.weight; }
};

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};

__global__ void fill_entries(Entry* entries, const int* keys, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  entries[i].weight = keys[i];
  entries[i].id = i;
}

template <typename T>
std::vector<T> on_host(const thrust::device_vector<T>& values) {
  std::vector<T> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

void scan_and_select(const std::vector<int>& x) {
  const thrust::device_vector<int> input(x.begin(), x.end());
  thrust::device_vector<int> output(x.size());
  std::vector<int> expected(x.size());
  thrust::inclusive_scan(input.begin(), input.end(), output.begin());
  std::partial_sum(x.begin(), x.end(), expected.begin());
  EXPECT(on_host(output) == expected);
  EXPECT(thrust::reduce(input.begin(), input.end()) == expected.back());

  output.erase(thrust::copy_if(input.begin(), input.end(), output.begin(), IsOdd{}), output.end());
  expected.erase(std::copy_if(x.begin(), x.end(), expected.begin(), IsOdd{}), expected.end());
  EXPECT(on_host(output) == expected);
}

void sort_and_reduce_by_key(const std::vector<int>& k, const std::vector<int>& v) {
  thrust::device_vector<int> keys(k.begin(), k.end());
  thrust::device_vector<int> values(v.begin(), v.end());
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
  std::vector<int> sorted = k;
  std::sort(sorted.begin(), sorted.end());
  EXPECT(on_host(keys) == sorted);

  std::map<int, int> totals;
  for (std::size_t i = 0; i < k.size(); ++i) totals[k[i]] += v[i];
  thrust::device_vector<int> distinct(totals.size());
  thrust::device_vector<int> sums(totals.size());
  const auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), values.begin(), distinct.begin(), sums.begin());
  EXPECT(ends.first == distinct.end());
  const std::vector<int> found_keys = on_host(distinct);
  const std::vector<int> found_sums = on_host(sums);
  for (std::size_t i = 0; i < totals.size(); ++i) EXPECT(totals.at(found_keys[i]) == found_sums[i]);
}

void merge_sort(const std::vector<int>& k) {
  const int count = static_cast<int>(k.size());
  const Buffer<int> keys{k};
  const Buffer<Entry> entries(count);
  fill_entries<<<(count + 127) / 128, 128>>>(entries.data(), keys.data(), count);
  thrust::stable_sort(thrust::device, entries.data(), entries.data() + count, Lighter{});
  std::vector<Entry> expected;
  for (int i = 0; i < count; ++i) expected.push_back({static_cast<double>(k[i]), i});
  std::stable_sort(expected.begin(), expected.end(), Lighter{});
  EXPECT(entries.read() == expected);
}

int main() {
  for (const int count : {1, 333, 20011}) {
    const std::vector<int> keys = random_values<int>(count, -300, 300);
    scan_and_select(keys);
    sort_and_reduce_by_key(keys, random_values<int>(count, 0, 99));
    merge_sort(keys);
  }
  std::puts("passed");
}
