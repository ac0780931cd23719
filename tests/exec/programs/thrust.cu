// Thrust's algorithms against the standard library's, on lengths of less than a tile and of several and a part.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/scan.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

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

// Each block writes over what earlier ones have read. The first half has no duplicate, so it is written back as it was.
void select_in_place(std::vector<int> x) {
  std::iota(x.begin(), x.begin() + x.size() / 2, 1000);
  thrust::device_vector<int> values(x.begin(), x.end());
  values.erase(thrust::unique(values.begin(), values.end()), values.end());
  values.erase(thrust::remove_if(values.begin(), values.end(), IsOdd{}), values.end());
  x.erase(std::unique(x.begin(), x.end()), x.end());
  std::erase_if(x, IsOdd{});
  EXPECT(on_host(values) == x);
}

void intersect(std::vector<int> a, std::vector<int> b) {
  for (std::vector<int>* keys : {&a, &b}) std::sort(keys->begin(), keys->end());
  const thrust::device_vector<int> first(a.begin(), a.end());
  const thrust::device_vector<int> second(b.begin(), b.end());
  thrust::device_vector<int> both(a.size());
  both.erase(thrust::set_intersection(first.begin(), first.end(), second.begin(), second.end(), both.begin()),
             both.end());
  std::vector<int> expected;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(expected));
  EXPECT(on_host(both) == expected);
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
    select_in_place(keys);
    intersect(keys, random_values<int>(count, 0, 5));
    merge_sort(keys);
  }
  std::puts("passed");
}
