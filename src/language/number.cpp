#include "language/number.h"

#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "core/float_mode.h"
#include "core/format.h"

namespace warpsmith {

Number::Number(double value) : f64_{value}, whole_{std::nullopt} {
  const StandardFloatMode mode;
  f32_ = static_cast<float>(value);
  if (value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value)) whole_ = static_cast<std::int64_t>(value);
}

std::optional<Number> Number::parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  double ignored = 0;
  if (text.empty() || text.ends_with(')') || std::from_chars(text.data(), end, ignored).ptr != end) return std::nullopt;

  // from_chars has checked the spelling, but gives no value for one that rounds to zero or infinity.
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const StandardFloatMode mode;
  const std::string terminated{text};
  Number number{strtod_l(terminated.c_str(), nullptr, c_locale)};
  number.f32_ = strtof_l(terminated.c_str(), nullptr, c_locale);
  std::int64_t whole = 0;
  if (const auto [stop, problem] = std::from_chars(text.data(), end, whole); stop == end) {
    number.whole_ = problem == std::errc{} ? std::optional{whole} : std::nullopt;
  }
  return number;
}

std::optional<Scalar> Number::as(DType type) const {
  if (type == DType::kF32) return Scalar::of(f32_);
  if (type == DType::kF64) return Scalar::of(f64_);
  if (!whole_) return std::nullopt;
  if (type == DType::kI64) return Scalar::of(*whole_);
  const auto narrow = static_cast<std::int32_t>(*whole_);
  return type == DType::kI32 && narrow == *whole_ ? std::optional{Scalar::of(narrow)} : std::nullopt;
}

std::string Number::text() const { return whole_ ? strf("{}", *whole_) : strf("{}", f64_); }

}  // namespace warpsmith
