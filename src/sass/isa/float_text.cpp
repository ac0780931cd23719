#include "sass/isa/float_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace warpsmith::sass {
namespace {

struct FloatShape {
  int exponent_bits;
  int fraction_bits;

  std::uint32_t sign() const { return std::uint32_t{1} << (exponent_bits + fraction_bits); }
  std::uint32_t hidden_one() const { return std::uint32_t{1} << fraction_bits; }
  std::uint32_t infinity() const { return sign() - hidden_one(); }
  std::uint32_t quiet_nan() const { return infinity() | hidden_one() / 2; }
  std::uint32_t signalling_nan() const { return infinity() | 1; }

  // The power of two of a denormal's last bit.
  int least_power() const { return 2 - (1 << (exponent_bits - 1)) - fraction_bits; }
};

FloatShape shape_of(FloatFormat format) {
  switch (format) {
    case FloatFormat::kF64High:
      return {11, 20};
    case FloatFormat::kF16:
      return {5, 10};
    case FloatFormat::kBf16:
      return {8, 7};
    default:
      return {8, 23};
  }
}

double finite_value(const FloatShape& shape, std::uint32_t magnitude) {
  const int steps = std::max(static_cast<int>(magnitude >> shape.fraction_bits) - 1, 0);
  return std::ldexp(magnitude - steps * shape.hidden_one(), shape.least_power() + steps);
}

// The nearest magnitude, which is infinity's or more on overflow.
std::uint64_t nearest_magnitude(const FloatShape& shape, double value) {
  if (value == 0) return 0;
  const int steps = std::max(std::ilogb(value) - shape.fraction_bits - shape.least_power(), 0);
  const double scaled = std::ldexp(value, -shape.least_power() - steps);
  const auto whole = static_cast<std::uint64_t>(scaled);
  const double rest = scaled - static_cast<double>(whole);
  return static_cast<std::uint64_t>(steps) * shape.hidden_one() + whole +
         (rest > 0.5 || (rest == 0.5 && whole % 2 == 1));
}

char* write_word(char* text, std::string_view word) { return std::copy(word.begin(), word.end(), text); }

}  // namespace

char* write_float(char* text, FloatFormat format, std::uint32_t bits) {
  const FloatShape shape = shape_of(format);
  const bool negative = (bits & shape.sign()) != 0;
  const std::uint32_t magnitude = bits & ~shape.sign();
  // The spaces are nvdisasm's.
  if (magnitude >= shape.infinity()) {
    *text++ = negative ? '-' : '+';
    return write_word(text, magnitude == shape.infinity()    ? "INF "
                            : magnitude >= shape.quiet_nan() ? "QNAN "
                                                             : "SNAN ");
  }
  if (negative && magnitude == 0) return write_word(text, "-0.0 ");
  if (negative) *text++ = '-';
  const double value = finite_value(shape, magnitude);
  const std::chars_format style = value >= 1e9 ? std::chars_format::scientific : std::chars_format::general;
  return std::to_chars(text, text + kLongestFloatText - 1, value, style, 20).ptr;
}

bool has_hidden_payload(FloatFormat format, std::uint32_t bits) {
  const FloatShape shape = shape_of(format);
  const std::uint32_t magnitude = bits & ~shape.sign();
  return magnitude > shape.signalling_nan() && magnitude != shape.quiet_nan();
}

std::optional<std::uint32_t> read_float(std::string_view text, FloatFormat format) {
  const FloatShape shape = shape_of(format);
  const std::uint32_t sign = text.starts_with('-') ? shape.sign() : 0;
  if (sign != 0 || text.starts_with('+')) text.remove_prefix(1);
  if (text == "INF") return sign | shape.infinity();
  if (text == "QNAN") return sign | shape.quiet_nan();
  if (text == "SNAN") return sign | shape.signalling_nan();

  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value) || std::signbit(value))
    return std::nullopt;
  const std::uint64_t magnitude = nearest_magnitude(shape, value);
  if (magnitude >= shape.infinity()) return std::nullopt;
  if (format == FloatFormat::kF64High && finite_value(shape, magnitude) != value) return std::nullopt;
  return sign | magnitude;
}

}  // namespace warpsmith::sass
