#include "corpus/cases/case_list.h"

#include <array>

namespace warpsmith::corpus {
namespace {

struct Layout16 {
  int fraction_bits;
  int bias;
};

Layout16 layout_of(DType type) { return type == DType::kF16 ? Layout16{10, 15} : Layout16{7, 127}; }

void set_real(const Tensor& tensor, int index, double value) {
  if (tensor.dtype() == DType::kF64) {
    tensor.values<double>()[index] = value;
  } else if (tensor.dtype() == DType::kF32) {
    tensor.values<float>()[index] = static_cast<float>(value);
  } else {
    tensor.values<U16>()[index] = to_16_bits(tensor.dtype(), value);
  }
}

void set_low_bytes(const Tensor& tensor, int index, U64 value) {
  const std::size_t size = size_of(tensor.dtype());
  std::memcpy(tensor.data() + index * size, &value, size);
}

}  // namespace

double from_16_bits(DType type, U16 bits) {
  const auto [fraction_bits, bias] = layout_of(type);
  const int exponent = (bits & 0x7fff) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const double sign = bits >> 15 != 0 ? -1 : 1;
  if (exponent == 2 * bias + 1) return fraction == 0 ? sign * INFINITY : NAN;
  const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
  return sign * std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
}

U16 to_16_bits(DType type, double value) {
  if (std::isnan(value)) return 0x7fff;
  const auto [fraction_bits, bias] = layout_of(type);
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  const double significand = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
  // The significand's leading one adds one to the exponent, and a carry out of it adds another.
  const double magnitude = ((exponent + bias - 1) << fraction_bits) + significand;
  const double infinity = (2 * bias + 1) << fraction_bits;
  return static_cast<U16>(std::min(magnitude, infinity)) | (std::signbit(value) ? 0x8000 : 0);
}

// SplitMix64.
U64 CaseList::next_random() {
  U64 mixed = random_state_ += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

Tensor CaseList::reals(DType type, int count, double low, double high) {
  Tensor tensor = Tensor::uninitialized(type, {count});
  for (int i = 0; i < count; ++i) set_real(tensor, i, low + (high - low) * std::ldexp(next_random() >> 11, -53));
  return tensor;
}

Tensor CaseList::integers(int count, I64 low, I64 high, DType type) {
  Tensor tensor = Tensor::uninitialized(type, {count});
  for (int i = 0; i < count; ++i) set_low_bytes(tensor, i, low + next_random() % (high - low + 1));
  return tensor;
}

Tensor CaseList::bits(DType type, int count) {
  Tensor tensor = Tensor::uninitialized(type, {count});
  for (int i = 0; i < count; ++i) set_low_bytes(tensor, i, next_random());
  return tensor;
}

Tensor CaseList::awkward(DType type, int count) {
  const double denormal = type == DType::kF64 ? 3e-320 : 3e-42;
  const std::array<double, 8> specials{0.0, -0.0, INFINITY, -INFINITY, NAN, denormal, 1, -3};
  Tensor tensor = bits(type, count);
  for (int i = 0; i < count; ++i) {
    const U64 choice = next_random() % (3 * specials.size());
    if (choice < specials.size()) set_real(tensor, i, specials[choice]);
  }
  return tensor;
}

}  // namespace warpsmith::corpus
