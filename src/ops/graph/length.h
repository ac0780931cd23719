// A length, stride or offset while a program is planned.
//
// A fixed length is compiled into kernels. Any other is a polynomial in variables, such as an input's count of rows,
// and reaches kernels as a launch argument. Its value is known when we plan a run, and unknown when we compile for
// somebody else to launch. While a run is planned, each answer that depends on such a value becomes a guard of the
// plan; see shape_env.h.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace warpsmith::ops {

class Length {
 public:
  struct Variable {
    enum class Kind : std::uint8_t {
      kNamed,   // The number that is given under this name, or an axis that a caller has named.
      kLength,  // Of an axis of the tensor with this name.
      kStride,
    };

    Kind kind = Kind::kNamed;
    std::string name;
    std::size_t axis = 0;

    // "n", "length(x,0)" or "stride(x,0)".
    std::string text() const;
    std::strong_ordering operator<=>(const Variable&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  Length(std::int64_t fixed = 0) : offset_{fixed} {}
  static Length variable(std::string name, std::optional<std::int64_t> value);
  static Length of(Variable variable, std::optional<std::int64_t> value);

  bool is_fixed() const { return polynomial_ == nullptr; }
  bool is(std::int64_t fixed) const { return is_fixed() && offset_ == fixed; }
  bool is_known() const { return hint().has_value(); }

  // The plan then serves this one value only. Prefer the questions below.
  std::optional<std::int64_t> known() const { return is_fixed() ? offset_ : pinned_value(); }

  // For a choice that is right whatever the value, such as a hash or an order of axes.
  std::optional<std::int64_t> hint() const { return is_fixed() ? offset_ : run_time_value(); }

  // Whether the claim certainly holds: by value where both are known, else by formula.
  bool equals(const Length& other) const {
    return is_fixed() && other.is_fixed() ? offset_ == other.offset_ : equals_at_run_time(other);
  }
  bool is_at_most(const Length& other) const {
    return is_fixed() && other.is_fixed() ? offset_ <= other.offset_ : is_at_most_at_run_time(other);
  }

  bool has_formula_of(const Length& other) const {
    return offset_ == other.offset_ && scale_ == other.scale_ &&
           (polynomial_ == other.polynomial_ || has_polynomial_of(other));
  }
  std::size_t hash_of_formula() const;

  // "576", or "576*length(x,0) + 1".
  std::string formula() const;

  // Null unless the formula is one variable and nothing else.
  const Variable* as_variable() const;
  bool mentions(const Variable& variable) const;
  Length substituted(const std::function<Length(const Variable&)>& replacement) const;

  // Nothing on overflow, or if the formula would grow unreasonably. That answer leaves no guard, so the caller must
  // then fail, or do what is right for any values.
  static std::optional<Length> sum(const Length& a, const Length& b);
  static std::optional<Length> product(const Length& a, const Length& b);

  // These throw instead.
  friend Length operator+(const Length& a, const Length& b);
  friend Length operator-(const Length& a, const Length& b);
  friend Length operator*(const Length& a, const Length& b);

  // Rounded down. The divisor is positive.
  Length operator/(const Length& divisor) const;

  // In polynomial.h.
  struct Symbol;
  struct Polynomial;

 private:
  friend class ShapeEnv;

  Length(std::shared_ptr<const Polynomial> polynomial, std::int64_t scale, std::int64_t offset);

  std::optional<std::int64_t> run_time_value() const;
  std::optional<std::int64_t> pinned_value() const;
  bool equals_at_run_time(const Length& other) const;
  bool is_at_most_at_run_time(const Length& other) const;
  bool has_polynomial_of(const Length& other) const;

  // The length is `scale_ * polynomial_ + offset_`, so arithmetic with a fixed length allocates nothing.
  std::shared_ptr<const Polynomial> polynomial_;
  std::int64_t scale_ = 0;
  std::int64_t offset_ = 0;
};

inline std::size_t mixed_hash(std::size_t hash, std::size_t field) { return hash * 1'000'003 + field; }

using Lengths = std::vector<Length>;

Length product_of(const Lengths& lengths);
Lengths row_major(const Lengths& shape);
bool is_empty(const Lengths& shape);

// A guess at the count of elements, for a choice that is right whatever it is.
double likely_count(const Lengths& shape);

// Equal once fixed leading axes of 1 are set aside.
bool same_shape(const Lengths& a, const Lengths& b);

// Throws as element_count does if no tensor can have this shape. An unknown length counts as 1.
void require_possible_shape(const Lengths& shape);

// Every length is known, and is pinned as by Length::known.
Shape values_of(const Lengths& lengths);

// "[8,576]", with "?" for an unknown length. It is for errors, and leaves no guard.
std::string describe_shape(const Lengths& shape);

}  // namespace warpsmith::ops
