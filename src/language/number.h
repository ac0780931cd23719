// A literal, or a number given as an input. It has no type until it is used, and is then rounded once.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numeric/scalar.h"

namespace warpsmith {

class Number {
 public:
  Number() = default;
  Number(double value);
  template <std::integral Integer>
  Number(Integer value) : f64_{static_cast<double>(value)}, f32_{static_cast<float>(value)} {
    whole_ = static_cast<std::int64_t>(value);
    if (value > 0 && *whole_ < 0) whole_.reset();
  }

  // Decimal, with an optional sign, point and exponent; or inf or nan.
  static std::optional<Number> parse(std::string_view text);

  // The value as f32, f64, i32 or i64. Nothing if it is an integer type that cannot hold it.
  std::optional<Scalar> as(DType type) const;

  // The value, if it is a whole number that fits in an i64.
  std::optional<std::int64_t> whole() const { return whole_; }

  std::string text() const;

 private:
  double f64_ = 0;
  float f32_ = 0;  // Rounded from the digits: going through f64_ would round twice.
  std::optional<std::int64_t> whole_ = 0;
};

}  // namespace warpsmith
