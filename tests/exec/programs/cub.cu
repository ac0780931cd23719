// CUB's device-wide algorithms against the standard library's. No output or scratch is cleared first.
#include <algorithm>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <numeric>

#include "expect.cuh"

// The first call asks how much scratch the second needs.
template <typename Algorithm>
void with_scratch(Algorithm algorithm) {
  std::size_t bytes = 0;
  OK(algorithm(nullptr, bytes));
  const Buffer<char> scratch(bytes);
  OK(algorithm(scratch.data(), bytes));
}
#define RUN(name, ...) with_scratch([&](void* at, std::size_t& bytes) { return cub::name(at, bytes, __VA_ARGS__); })

void sort_and_encode(int count) {
  std::vector<float> x = random_values<float>(count, -50, 50);
  const Buffer<float> input{x}, sorted(count), distinct(count);
  RUN(DeviceRadixSort::SortKeys, input.data(), sorted.data(), count);
  std::sort(x.begin(), x.end());
  EXPECT(sorted.read() == x);

  const Buffer<int> lengths(count), runs(1);
  RUN(DeviceRunLengthEncode::Encode, sorted.data(), distinct.data(), lengths.data(), runs.data(), count);
  const int found = runs.read()[0];
  const std::vector<float> values = distinct.read(found);
  std::vector<float> decoded;
  for (int run = 0; const int length : lengths.read(found)) decoded.insert(decoded.end(), length, values[run++]);
  EXPECT(decoded == x);
}

void find_long_runs(int count) {
  const std::vector<int> x = random_values<int>(count, 0, 1);
  const Buffer<int> input{x}, starts(count), lengths(count), runs(1);
  RUN(DeviceRunLengthEncode::NonTrivialRuns, input.data(), starts.data(), lengths.data(), runs.data(), count);
  std::vector<int> expected;
  for (int i = 0; i + 1 < count; ++i) {
    if (x[i] == x[i + 1] && (i == 0 || x[i - 1] != x[i])) expected.push_back(i);
  }
  EXPECT(starts.read(runs.read()[0]) == expected);
}

void scan_and_reduce(int count) {
  const std::vector<double> x = random_values<double>(count, -1000, 1000);
  const Buffer<double> input{x}, sums(count), total(1);
  RUN(DeviceScan::ExclusiveSum, input.data(), sums.data(), count);
  std::vector<double> expected(count);
  std::exclusive_scan(x.begin(), x.end(), expected.begin(), 0.0);
  EXPECT(sums.read() == expected);

  RUN(DeviceReduce::Max, input.data(), total.data(), count);
  EXPECT(total.read()[0] == *std::max_element(x.begin(), x.end()));

  const int cut = count / 3;
  const Buffer<int> offsets{std::vector{0, cut, cut, count}};
  const Buffer<double> parts(3);
  RUN(DeviceSegmentedReduce::Sum, input.data(), parts.data(), 3, offsets.data(), offsets.data() + 1);
  EXPECT(parts.read() == std::vector{expected[cut], 0.0, expected.back() + x.back() - expected[cut]});
}

void histogram(int count) {
  const std::vector<unsigned char> x = random_values<unsigned char>(count, 0, 255);
  const Buffer<unsigned char> input{x};
  const Buffer<int> bins(16);
  RUN(DeviceHistogram::HistogramEven, input.data(), bins.data(), 17, 0, 256, count);
  std::vector<int> expected(16);
  for (const unsigned char value : x) ++expected[value / 16];
  EXPECT(bins.read() == expected);
}

int main() {
  for (const int count : {1, 1001, 20011}) {
    sort_and_encode(count);
    find_long_runs(count);
    scan_and_reduce(count);
    histogram(count);
  }
  std::puts("passed");
}
