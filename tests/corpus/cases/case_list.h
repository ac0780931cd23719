// The words in which the cases are written. A reference is a lambda with the parameters of its kernel.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

#include "corpus/corpus.h"

namespace warpsmith::corpus {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using I64 = std::int64_t;

// Most cases have this many elements: one block and a part of the next, which ends in the middle of a warp.
inline constexpr int kLength = 150;
inline constexpr LaunchShape kTwoBlocks{.grid = {2}, .block = {128}};
inline constexpr int kThreads = 256;

inline constexpr Tolerance kFloatRounding{.absolute = 1e-5, .relative = 1e-5};
inline constexpr Tolerance kDoubleRounding{.absolute = 1e-13, .relative = 1e-14};

// Half and BF16, worked out apart from the library's own conversions, which the corpus is there to test.
double from_16_bits(DType type, U16 bits);
U16 to_16_bits(DType type, double value);

template <typename T>
Tensor scalar(T value) {
  return Tensor::from<T>({}, {value});
}

template <typename T>
Tensor zeros(int count) {
  return Tensor::zeros(dtype_of<T>(), {count});
}

class CaseList {
 public:
  explicit CaseList(std::vector<Case>& cases, std::string topic) : cases_{cases}, topic_{std::move(topic)} {}

  // Seeded values: evenly from [low, high), from [low, high], and with any bits at all.
  Tensor reals(DType type, int count, double low = -4, double high = 4);
  Tensor floats(int count, double low = -4, double high = 4) { return reals(DType::kF32, count, low, high); }
  Tensor doubles(int count, double low = -4, double high = 4) { return reals(DType::kF64, count, low, high); }
  Tensor integers(int count, I64 low, I64 high, DType type = DType::kI32);
  Tensor bits(DType type, int count);

  // Any bits, with zeros, infinities, NaNs and denormals often among them.
  Tensor awkward(DType type, int count);

  template <typename Reference>
  void add(std::string kernel, LaunchShape shape, Arguments arguments, Reference reference, Tolerance tolerance = {}) {
    cases_.push_back({topic_, std::move(kernel), shape, std::move(arguments), on_tensors(+reference), tolerance});
  }

 private:
  template <typename T>
  static T unpack(const Tensor& tensor) {
    if constexpr (std::is_pointer_v<T>) {
      return tensor.values<std::remove_pointer_t<T>>().data();
    } else {
      return tensor.values<T>()[0];
    }
  }

  template <typename... Parameters>
  static std::function<void(const Arguments&)> on_tensors(void (*reference)(Parameters...)) {
    return [reference](const Arguments& arguments) {
      [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        reference(unpack<Parameters>(arguments.at(Index))...);
      }
      (std::index_sequence_for<Parameters...>{});
    };
  }

  U64 next_random();

  std::vector<Case>& cases_;
  std::string topic_;
  U64 random_state_ = 0;
};

// Many kernels write several results for element i, at i, n + i, 2n + i and so on.
template <typename T, typename... Values>
void put(T* out, int i, int n, Values... values) {
  int plane = 0;
  ((out[plane++ * n + i] = static_cast<T>(values)), ...);
}

inline U32 reversed_bits(U32 value) {
  U32 reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (value >> bit & 1) << (31 - bit);
  return reversed;
}

void add_arithmetic_cases(CaseList list);
void add_control_cases(CaseList list);
void add_cub_cases(CaseList list);
void add_elementwise_cases(CaseList list);
void add_halves_cases(CaseList list);
void add_memory_cases(CaseList list);
void add_products_cases(CaseList list);
void add_warp_cases(CaseList list);

}  // namespace warpsmith::corpus
