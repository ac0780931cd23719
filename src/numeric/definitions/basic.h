// Arithmetic, comparisons, logic and casts. Most of them are one primitive.
#pragma once

#include <cstdint>

#include "numeric/primitives.h"
#include "numeric/properties.h"

namespace warpsmith::numeric {

struct Negate {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.negate(x);
  }
};

struct Abs {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.abs(x);
  }
};

struct Add {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.add(a, b);
  }
};

struct Subtract {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.subtract(a, b);
  }
};

struct Multiply {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.multiply(a, b);
  }
};

struct Square {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.multiply(x, x);
  }
};

// Propagates NaN. -0 is below +0.
struct Minimum {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.minimum(a, b);
  }
};

// Propagates NaN. -0 is below +0.
struct Maximum {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.maximum(a, b);
  }
};

// minimum(maximum(x, low), high).
struct Clip {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  static constexpr Cost kCost{.cpu = 4, .gpu = 2};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x, Value<P> low, Value<P> high) {
    return p.minimum(p.maximum(x, low), high);
  }
};

// a * b + c, rounded once.
struct Fma {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b, Value<P> c) {
    return p.fma(a, b, c);
  }
};

struct Divide {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{.cpu = 6, .gpu = 12};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.divide(a, b);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> a, Value<P> b) {
    return p.multiply(a, p.approximate_recip(b));
  }
};

// 1 / x.
struct Recip {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{.cpu = 6, .gpu = 12};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.divide(p.constant(1), x);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    return p.approximate_recip(x);
  }
};

struct Sqrt {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{.cpu = 6, .gpu = 17};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.sqrt(x);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    return p.approximate_sqrt(x);
  }
};

// 1 / sqrt(x), rounded twice.
struct Rsqrt {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{.cpu = 6, .gpu = 17};
  static constexpr Ulps kError{.f32 = 1.49, .f64 = 1.47};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return Recip::exact(p, p.sqrt(x));
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    return p.approximate_rsqrt(x);
  }
};

// +0 where x <= 0, else `other`.
struct Gate {
  static constexpr TypeRule kTypes{Domain::kFloats};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x, Value<P> other) {
    const auto zero = p.constant(0);
    return p.select(p.less_equal(x, zero), zero, other);
  }
};

// `a` where the condition is true, and otherwise `b`.
struct Where {
  static constexpr TypeRule kTypes{.domain = Domain::kAnyType, .has_condition = true};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Mask<P> condition, Value<P> a, Value<P> b) {
    return p.select(condition, a, b);
  }
};

struct Less {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.less(a, b);
  }
};

struct LessEqual {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.less_equal(a, b);
  }
};

struct Greater {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.greater(a, b);
  }
};

struct GreaterEqual {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.greater_equal(a, b);
  }
};

struct Equal {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.equal(a, b);
  }
};

struct NotEqual {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.not_equal(a, b);
  }
};

struct Not {
  static constexpr TypeRule kTypes{Domain::kBools};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.logical_not(x);
  }
};

struct And {
  static constexpr TypeRule kTypes{Domain::kBools};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.logical_and(a, b);
  }
};

struct Or {
  static constexpr TypeRule kTypes{Domain::kBools};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.logical_or(a, b);
  }
};

struct Xor {
  static constexpr TypeRule kTypes{Domain::kBools};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    const auto not_both = p.logical_not(p.logical_and(a, b));
    return p.logical_and(p.logical_or(a, b), not_both);
  }
};

template <typename To>
struct Cast {
  using Result = To;
  static constexpr TypeRule kTypes{Domain::kAnyType, dtype_of<To>()};
  static constexpr Cost kCost{};
  template <Provider P>
  static auto exact(P& p, auto x) {
    return p.template convert<To>(x);
  }
};

struct ToF32 : Cast<float> {};
struct ToF64 : Cast<double> {};
// Wraps an integer. Truncates and saturates a float.
struct ToI32 : Cast<std::int32_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToI64 : Cast<std::int64_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToI8 : Cast<std::int8_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToI16 : Cast<std::int16_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToU8 : Cast<std::uint8_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToU16 : Cast<std::uint16_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToU32 : Cast<std::uint32_t> {};
// Wraps an integer. Truncates and saturates a float.
struct ToU64 : Cast<std::uint64_t> {};

// False for a zero, and otherwise true.
struct ToBool {
  static constexpr TypeRule kTypes{Domain::kNumbers, DType::kBool};
  static constexpr Cost kCost{};
  template <Provider P>
  static Mask<P> exact(P& p, Value<P> x) {
    return p.not_equal(x, p.constant(0));
  }
};

// The same bits as another type. Those of a NaN mean something only if it has just been loaded.
template <typename From, typename To>
struct Reinterpretation {
  using Result = To;
  static constexpr TypeRule kTypes{.domain = Domain::kNumbers, .result = dtype_of<To>(), .only = dtype_of<From>()};
  static constexpr Cost kCost{};
  template <Provider P>
  static auto exact(P& p, Value<P> x) {
    return p.template reinterpret<To>(x);
  }
};

struct AsF32 : Reinterpretation<std::int32_t, float> {};
struct AsF64 : Reinterpretation<std::int64_t, double> {};
struct AsI32 : Reinterpretation<float, std::int32_t> {};
struct AsI64 : Reinterpretation<double, std::int64_t> {};

}  // namespace warpsmith::numeric
