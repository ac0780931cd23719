// What the self-checking programs share.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define EXPECT(...) expect_true((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) EXPECT((__VA_ARGS__) == 0)

inline void expect_true(bool holds, const char* claim, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, claim);
  std::exit(3);
}

template <typename T>
std::vector<T> random_values(std::size_t count, int least, int most) {
  static std::mt19937 engine{19};
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(least + static_cast<int>(engine() % (most - least + 1)));
  return values;
}

// Device memory of just this size, so that any overrun is seen.
template <typename T>
class Buffer {
 public:
  explicit Buffer(std::size_t count) : count_{count} { OK(cudaMalloc(&data_, count * sizeof(T))); }
  explicit Buffer(const std::vector<T>& values) : Buffer{values.size()} {
    OK(cudaMemcpy(data_, values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { OK(cudaFree(data_)); }

  T* data() const { return data_; }

  std::vector<T> read(std::size_t count) const {
    std::vector<T> values(count);
    OK(cudaMemcpy(values.data(), data_, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }
  std::vector<T> read() const { return read(count_); }

 private:
  T* data_ = nullptr;
  std::size_t count_;
};
