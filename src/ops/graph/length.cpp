#include "ops/graph/length.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/graph/errors.h"
#include "ops/graph/polynomial.h"
#include "ops/graph/shape_env.h"

namespace warpsmith::ops {
namespace {

// A quotient of quotients can double in length at each step. A longer one is compiled in, if its value is known.
constexpr std::size_t kHeaviestQuotient = 256;

Length in_range(std::optional<Length> length) {
  if (!length) fail(errors::kBadLength, "a length is too large for 64 bits, or too intricate to work out");
  return std::move(*length);
}

// Other values of the variables could make the same arithmetic overflow.
std::optional<Length> guarded_against_overflow(std::optional<Length> result) {
  if (result && !result->is_fixed() && ShapeEnv::current() != nullptr) ShapeEnv::current()->guard_range(*result, {});
  return result;
}

}  // namespace

std::string Length::Variable::text() const {
  const auto of_axis = [this](const char* opening) { return opening + name + ',' + std::to_string(axis) + ')'; };
  switch (kind) {
    case Kind::kNamed:
      return name;
    case Kind::kLength:
      return of_axis("length(");
    case Kind::kStride:
      return of_axis("stride(");
  }
  WS_UNREACHABLE();
}

Length::Length(std::shared_ptr<const Polynomial> polynomial, std::int64_t scale, std::int64_t offset)
    : polynomial_{scale == 0 ? nullptr : std::move(polynomial)}, scale_{scale}, offset_{offset} {}

Length Length::variable(std::string name, std::optional<std::int64_t> value) {
  return of({.name = std::move(name)}, value);
}

Length Length::of(Variable variable, std::optional<std::int64_t> value) {
  const std::size_t of_name = std::hash<std::string>{}(variable.name);
  const std::size_t hash = mixed_hash(mixed_hash(variable.axis, static_cast<std::size_t>(variable.kind)), of_name);
  return Polynomial::of({.meaning = std::move(variable), .value = value, .hash = hash});
}

std::optional<std::int64_t> Length::run_time_value() const {
  if (!polynomial_->value) return std::nullopt;
  return multiply_add_wrapping(scale_, *polynomial_->value, offset_);
}

std::optional<std::int64_t> Length::pinned_value() const {
  const std::optional<std::int64_t> value = run_time_value();
  if (value && ShapeEnv::current() != nullptr) ShapeEnv::current()->guard_range(*this, {*value, *value});
  return value;
}

bool Length::equals_at_run_time(const Length& other) const {
  if (has_formula_of(other)) return true;
  if (!is_known() || !other.is_known()) return false;
  if (ShapeEnv::current() != nullptr) ShapeEnv::current()->guard_equality(*this, other);
  return hint() == other.hint();
}

bool Length::is_at_most_at_run_time(const Length& other) const {
  if (!is_known() || !other.is_known()) {
    const Length slack = other - *this;
    return slack.is_fixed() && slack.offset_ >= 0;
  }
  if (ShapeEnv::current() != nullptr) ShapeEnv::current()->guard_order(*this, other);
  return hint() <= other.hint();
}

bool Length::has_polynomial_of(const Length& other) const {
  return std::is_eq(Polynomial::compare(*polynomial_, *other.polynomial_));
}

std::size_t Length::hash_of_formula() const {
  return is_fixed() ? offset_ : mixed_hash(mixed_hash(polynomial_->hash, scale_), offset_);
}

std::string Length::formula() const { return is_fixed() ? std::to_string(offset_) : Polynomial::text(*this); }

const Length::Variable* Length::as_variable() const {
  const Symbol* symbol = scale_ == 1 && offset_ == 0 ? polynomial_->as_symbol() : nullptr;
  return symbol != nullptr ? std::get_if<Variable>(&symbol->meaning) : nullptr;
}

bool Length::mentions(const Variable& variable) const {
  const auto is_in = [&](const std::shared_ptr<const Symbol>& symbol) {
    const auto* quotient = std::get_if<Symbol::Quotient>(&symbol->meaning);
    return quotient != nullptr ? quotient->dividend.mentions(variable) || quotient->divisor.mentions(variable)
                               : std::get<Variable>(symbol->meaning) == variable;
  };
  return !is_fixed() && std::ranges::any_of(polynomial_->terms, [&](const Polynomial::Term& term) {
    return std::ranges::any_of(term.factors, is_in);
  });
}

Length Length::substituted(const std::function<Length(const Variable&)>& replacement) const {
  if (is_fixed()) return *this;
  const auto replaced = [&](const Symbol& symbol) {
    const auto* quotient = std::get_if<Symbol::Quotient>(&symbol.meaning);
    if (quotient == nullptr) return replacement(std::get<Variable>(symbol.meaning));
    const Length divisor = quotient->divisor.substituted(replacement);
    if (divisor.is_at_most(0)) {
      fail(errors::kBadLength, "a length is divided by {}, which must be positive, but is {}",
           quotient->divisor.formula(), divisor.hint().value());
    }
    return quotient->dividend.substituted(replacement) / divisor;
  };
  Length total = offset_;
  for (const auto& [factors, coefficient] : polynomial_->terms) {
    Length term = Length{scale_} * coefficient;
    for (const auto& factor : factors) term = term * replaced(*factor);
    total = total + term;
  }
  return total;
}

bool Length::Polynomial::only_grows(const Length& length) {
  if (length.is_fixed()) return true;
  const auto symbol_grows = [](const auto& symbol) {
    const auto* quotient = std::get_if<Symbol::Quotient>(&symbol->meaning);
    return quotient == nullptr || (quotient->divisor.is_fixed() && only_grows(quotient->dividend));
  };
  return std::ranges::all_of(length.polynomial_->terms, [&](const auto& term) {
    const auto& [factors, coefficient] = term;
    return (coefficient > 0) == (length.scale_ > 0) && std::ranges::all_of(factors, symbol_grows);
  });
}

std::optional<Length> Length::sum(const Length& a, const Length& b) {
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  std::int64_t value = 0;
  if (a.is_known() && b.is_known() && __builtin_add_overflow(*a.hint(), *b.hint(), &value)) return std::nullopt;
  return a.is_fixed() && b.is_fixed() ? value : guarded_against_overflow(Polynomial::sum(a, b));
}

std::optional<Length> Length::product(const Length& a, const Length& b) {
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  std::int64_t value = 0;
  if (a.is_known() && b.is_known() && __builtin_mul_overflow(*a.hint(), *b.hint(), &value)) return std::nullopt;
  return a.is_fixed() && b.is_fixed() ? value : guarded_against_overflow(Polynomial::product(a, b));
}

// Most of a planner's arithmetic is on fixed lengths, or with a 0 or a 1.
Length operator+(const Length& a, const Length& b) {
  if (b.is(0)) return a;
  std::int64_t fixed = 0;
  if (a.is_fixed() && b.is_fixed() && !__builtin_add_overflow(a.offset_, b.offset_, &fixed)) return fixed;
  return in_range(Length::sum(a, b));
}

Length operator-(const Length& a, const Length& b) { return a + b * -1; }

Length operator*(const Length& a, const Length& b) {
  if (a.is(0) || b.is(0)) return 0;
  std::int64_t fixed = 0;
  if (a.is_fixed() && b.is_fixed() && !__builtin_mul_overflow(a.offset_, b.offset_, &fixed)) return fixed;
  return in_range(Length::product(a, b));
}

Length Length::operator/(const Length& divisor) const {
  WS_CHECK(divisor.hint().value_or(1) > 0);
  if (is_fixed() && divisor.is_fixed()) return divide_down(offset_, divisor.offset_);
  if (is(0)) return 0;
  if (std::optional<Length> exact = Polynomial::exact_quotient(*this, divisor)) return std::move(*exact);
  const bool has_value = is_known() && divisor.is_known();
  if (Polynomial::weight_of(*this) + Polynomial::weight_of(divisor) >= kHeaviestQuotient)
    return in_range(has_value ? std::optional<Length>{divide_down(*known(), *divisor.known())} : std::nullopt);
  return Polynomial::quotient_symbol(*this, divisor,
                                     has_value ? std::optional{divide_down(*hint(), *divisor.hint())} : std::nullopt);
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
  return std::ranges::any_of(shape, [](const Length& length) { return length.equals(0); });
}

double likely_count(const Lengths& shape) {
  constexpr std::int64_t kLikelyLength = 64;
  double count = 1;
  for (const Length& length : shape) count *= static_cast<double>(length.hint().value_or(kLikelyLength));
  return count;
}

bool same_shape(const Lengths& a, const Lengths& b) {
  const auto is_significant = [](const Length& length) { return !length.is(1); };
  return std::equal(std::ranges::find_if(a, is_significant), a.end(), std::ranges::find_if(b, is_significant), b.end(),
                    [](const Length& left, const Length& right) { return left.equals(right); });
}

void require_possible_shape(const Lengths& shape) {
  Shape least(shape.size());
  std::ranges::transform(shape, least.begin(), [](const Length& length) { return length.hint().value_or(1); });
  element_count(least);
  if (ShapeEnv::current() != nullptr) ShapeEnv::current()->guard_shape(shape);
}

Shape values_of(const Lengths& lengths) {
  Shape values(lengths.size());
  std::ranges::transform(lengths, values.begin(), [](const Length& length) { return length.known().value(); });
  return values;
}

std::string describe_shape(const Lengths& shape) {
  const auto text = [](const Length& length) { return length.hint() ? strf("{}", *length.hint()) : "?"; };
  return "[" + join(shape, ",", text) + "]";
}

}  // namespace warpsmith::ops
