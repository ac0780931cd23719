#include "ops/length.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "ops/errors.h"

namespace warpsmith::ops {

struct Length::Polynomial {
  using Factors = std::vector<std::string>;  // Sorted.
  std::map<Factors, std::int64_t> terms;     // No coefficient is zero.

  bool add(const Factors& factors, std::int64_t coefficient) {
    std::int64_t& total = terms[factors];
    if (__builtin_add_overflow(total, coefficient, &total)) return false;
    if (total == 0) terms.erase(factors);
    return terms.size() <= kMostTerms && factors.size() <= kMostFactors;
  }

  static constexpr std::size_t kMostTerms = 256;
  static constexpr std::size_t kMostFactors = 64;
};

namespace {

// A quotient of quotients can double in length at each step. A longer one is compiled in, if its value is known.
constexpr std::size_t kLongestQuotient = 4096;

Length in_range(std::optional<Length> length) {
  if (!length) fail(errors::kBadLength, "a length is too large for 64 bits, or too intricate to work out");
  return std::move(*length);
}

}  // namespace

Length Length::variable(std::string name, std::optional<std::int64_t> value) {
  Polynomial polynomial;
  polynomial.terms.emplace(Polynomial::Factors{std::move(name)}, 1);
  return *from(std::move(polynomial), value);
}

std::optional<Length> Length::from(Polynomial polynomial, std::optional<std::int64_t> value) {
  if (polynomial.terms.empty()) return Length{0};
  if (polynomial.terms.rbegin()->first.empty()) return Length{polynomial.terms.begin()->second};
  Length length;
  length.value_ = value;
  length.polynomial_ = std::make_shared<const Polynomial>(std::move(polynomial));
  return length;
}

Length::Polynomial Length::polynomial() const {
  if (!is_fixed()) return *polynomial_;
  Polynomial constant;
  constant.add({}, *value_);
  return constant;
}

bool Length::equals(const Length& other) const {
  return value_ && other.value_ ? value_ == other.value_ : has_formula_of(other);
}

bool Length::has_formula_of(const Length& other) const {
  if (is_fixed() || other.is_fixed()) return is_fixed() && other.is(*value_);
  return polynomial_ == other.polynomial_ || polynomial_->terms == other.polynomial_->terms;
}

std::size_t Length::hash_of_formula() const {
  if (is_fixed()) return *value_;
  std::size_t hash = 0;
  for (const auto& [factors, coefficient] : polynomial_->terms) {
    hash = mixed_hash(hash, coefficient);
    for (const std::string& factor : factors) hash = mixed_hash(hash, std::hash<std::string>{}(factor));
  }
  return hash;
}

std::string Length::formula() const {
  if (is_fixed()) return strf("{}", *value_);
  std::string text;
  for (auto term = polynomial_->terms.rbegin(); term != polynomial_->terms.rend(); ++term) {
    auto [factors, coefficient] = std::pair<Polynomial::Factors, std::int64_t>{*term};
    const std::string magnitude = strf("{}", coefficient).substr(coefficient < 0 ? 1 : 0);
    if (magnitude != "1" || factors.empty()) factors.insert(factors.begin(), magnitude);
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    text += (text.empty() && coefficient < 0 ? "-" : "") + join(factors, "*");
  }
  return text;
}

std::optional<Length> Length::sum(const Length& a, const Length& b) {
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  std::optional<std::int64_t> value;
  if (a.value_ && b.value_ && __builtin_add_overflow(*a.value_, *b.value_, &value.emplace())) return std::nullopt;
  if (a.is_fixed() && b.is_fixed()) return Length{*value};
  Polynomial total = a.polynomial();
  for (const auto& [factors, coefficient] : b.polynomial().terms) {
    if (!total.add(factors, coefficient)) return std::nullopt;
  }
  return from(std::move(total), value);
}

std::optional<Length> Length::product(const Length& a, const Length& b) {
  if (a.is(1) || b.is(0)) return b;
  if (b.is(1) || a.is(0)) return a;
  std::optional<std::int64_t> value;
  if (a.value_ && b.value_ && __builtin_mul_overflow(*a.value_, *b.value_, &value.emplace())) return std::nullopt;
  if (a.is_fixed() && b.is_fixed()) return Length{*value};
  const Polynomial right = b.polynomial();
  Polynomial total;
  for (const auto& [left_factors, left_coefficient] : a.polynomial().terms) {
    for (const auto& [right_factors, right_coefficient] : right.terms) {
      Polynomial::Factors factors;
      std::ranges::merge(left_factors, right_factors, std::back_inserter(factors));
      std::int64_t coefficient = 0;
      if (__builtin_mul_overflow(left_coefficient, right_coefficient, &coefficient)) return std::nullopt;
      if (!total.add(factors, coefficient)) return std::nullopt;
    }
  }
  return from(std::move(total), value);
}

Length operator+(const Length& a, const Length& b) { return in_range(Length::sum(a, b)); }
Length operator-(const Length& a, const Length& b) { return a + b * -1; }
Length operator*(const Length& a, const Length& b) { return in_range(Length::product(a, b)); }

Length Length::operator/(const Length& divisor) const {
  const auto value = value_ && divisor.value_ ? std::optional{*value_ / *divisor.value_} : std::nullopt;
  if (is_fixed() && divisor.is_fixed()) return *value;

  // A single term that divides every term leaves a polynomial. Any other quotient is a variable of its own.
  const Polynomial below = divisor.polynomial();
  const auto& [common_factors, common_coefficient] = *below.terms.begin();
  Polynomial quotient;
  for (const auto& [factors, coefficient] : polynomial().terms) {
    if (below.terms.size() != 1 || common_coefficient < 0 || coefficient % common_coefficient != 0 ||
        !std::ranges::includes(factors, common_factors)) {
      std::string name = strf("(({}) // ({}))", formula(), divisor.formula());
      if (name.size() <= kLongestQuotient) return variable(std::move(name), value);
      return in_range(value);
    }
    Polynomial::Factors rest;
    std::ranges::set_difference(factors, common_factors, std::back_inserter(rest));
    quotient.add(rest, coefficient / common_coefficient);
  }
  return *from(std::move(quotient), value);
}

Length product_of(const Lengths& lengths) {
  Length product = 1;
  for (const Length& length : lengths) product = product * length;
  return product;
}

Lengths row_major(const Lengths& shape) {
  Lengths strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

bool is_empty(const Lengths& shape) {
  return std::ranges::any_of(shape, [](const Length& length) { return length.known() == 0; });
}

bool same_shape(const Lengths& a, const Lengths& b) {
  const auto is_significant = [](const Length& length) { return !length.is(1); };
  return std::equal(std::ranges::find_if(a, is_significant), a.end(), std::ranges::find_if(b, is_significant), b.end(),
                    [](const Length& left, const Length& right) { return left.equals(right); });
}

Shape values_of(const Lengths& lengths) {
  Shape values(lengths.size());
  std::ranges::transform(lengths, values.begin(), [](const Length& length) { return length.known().value(); });
  return values;
}

std::string describe_shape(const Lengths& shape) {
  const auto text = [](const Length& length) { return length.known() ? strf("{}", *length.known()) : "?"; };
  return "[" + join(shape, ",", text) + "]";
}

}  // namespace warpsmith::ops
