#include "numeric/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include "core/fail.h"
#include "numeric/convert.h"
#include "numeric/half.h"
#include "numeric/recipes.h"

namespace warpsmith::numeric {
namespace {

// The recipes' provider for one number.
template <typename T>
struct OneNumber {
  using Real = T;
  using Float = T;
  using Bits = typename recipes::Constants<T>::Word;

  static T constant(T value) { return value; }
  static Bits integer(std::uint64_t value) { return value; }
  static T add(T a, T b) { return a + b; }
  static T subtract(T a, T b) { return a - b; }
  static T multiply(T a, T b) { return a * b; }
  static T divide(T a, T b) { return a / b; }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
  static T abs(T x) { return std::fabs(x); }
  static T at_least(T x, T lowest) { return x < lowest ? lowest : x; }
  static T at_most(T x, T highest) { return x > highest ? highest : x; }
  static bool less(T a, T b) { return a < b; }
  static bool less_equal(T a, T b) { return a <= b; }
  static bool equal(T a, T b) { return a == b; }
  static T select(bool mask, T yes, T no) { return mask ? yes : no; }
  static Bits bits(T x) { return std::bit_cast<Bits>(x); }
  static T from_bits(Bits x) { return std::bit_cast<T>(x); }
  static Bits add_bits(Bits a, Bits b) { return a + b; }
  static Bits subtract_bits(Bits a, Bits b) { return a - b; }
  static Bits and_bits(Bits a, Bits b) { return a & b; }
  static Bits or_bits(Bits a, Bits b) { return a | b; }
  static Bits shift_left(Bits x, int count) { return x << count; }
  static Bits shift_right(Bits x, int count) { return x >> count; }
};

// Calls `action` with a zero of the C++ type that holds a number of this type.
template <typename Action>
Scalar with_number_type(DType type, Action action) {
  switch (type) {
    case DType::kF32:
      return action(float{});
    case DType::kF64:
      return action(double{});
    case DType::kI32:
      return action(std::int32_t{});
    case DType::kI64:
      return action(std::int64_t{});
    default:
      WS_UNREACHABLE();
  }
}

template <typename T>
T float_minimum(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <std::floating_point T>
T arithmetic(Op op, T a, T b = 0, T c = 0) {
  const OneNumber<T> provider;
  switch (op) {
    case Op::kNegate:
      return -a;
    case Op::kAbs:
      return std::fabs(a);
    case Op::kSquare:
      return a * a;
    case Op::kRoundBF16:
      return from_bf16(to_bf16(a));
    case Op::kRoundF16:
      return from_f16(to_f16(a));
    case Op::kRecip:
      return 1 / a;
    case Op::kRsqrt:
      return 1 / std::sqrt(a);
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kTanh:
      return recipes::tanh(provider, a);
    case Op::kExp2:
      return recipes::exp2(provider, a);
    case Op::kExp:
      return recipes::exp(provider, a);
    case Op::kLog:
      return recipes::log(provider, a);
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kMinimum:
      return float_minimum(a, b);
    case Op::kMaximum:
      return -float_minimum(-a, -b);
    case Op::kDivide:
      return a / b;
    case Op::kGate:
      return a <= 0 ? 0 : b;
    case Op::kFma:
      return std::fma(a, b, c);
    default:
      WS_UNREACHABLE();
  }
}

template <std::integral T>
T arithmetic(Op op, T a, T b = 0, T /*c*/ = 0) {
  const std::make_unsigned_t<T> x = a;  // Unsigned arithmetic wraps.
  const std::make_unsigned_t<T> y = b;
  switch (op) {
    case Op::kNegate:
      return -x;
    case Op::kAbs:
      return a < 0 ? -x : x;
    case Op::kSquare:
      return x * x;
    case Op::kAdd:
      return x + y;
    case Op::kSubtract:
      return x - y;
    case Op::kMultiply:
      return x * y;
    case Op::kMinimum:
      return std::min(a, b);
    case Op::kMaximum:
      return std::max(a, b);
    default:
      WS_UNREACHABLE();
  }
}

template <typename T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::kLess:
      return a < b;
    case Op::kLessEqual:
      return a <= b;
    case Op::kGreater:
      return a > b;
    case Op::kGreaterEqual:
      return a >= b;
    case Op::kEqual:
      return a == b;
    default:
      return a != b;
  }
}

template <typename From>
Scalar cast(Op op, From value) {
  switch (op) {
    case Op::kToF32:
      return Scalar::of(convert<float>(value));
    case Op::kToF64:
      return Scalar::of(convert<double>(value));
    case Op::kToI32:
      return Scalar::of(convert<std::int32_t>(value));
    default:
      return Scalar::of(convert<std::int64_t>(value));
  }
}

constexpr int kFoldWidth = 32;
static_assert(kFoldWidth * kFoldWidth == kSumTile);

// The butterfly over one warp's worth of values, padded with +0.
template <typename T>
T fold32(std::span<const T> values) {
  std::array<T, kFoldWidth> lanes{};
  std::copy(values.begin(), values.end(), lanes.begin());
  for (int distance = kFoldWidth / 2; distance > 0; distance /= 2) {
    for (int i = 0; i < distance; ++i) lanes[i] = arithmetic(Op::kAdd, lanes[i], lanes[i + distance]);
  }
  return lanes[0];
}

template <typename T>
void fold_runs(std::vector<T>& values) {
  std::size_t runs = 0;
  for (std::size_t first = 0; first < values.size(); first += kFoldWidth) {
    const std::size_t length = std::min<std::size_t>(kFoldWidth, values.size() - first);
    values[runs++] = fold32<T>({values.data() + first, length});
  }
  values.resize(runs);
}

template <typename T>
T sum(std::span<const Scalar> row) {
  if (row.empty()) return 0;
  std::vector<T> values(row.size());
  std::transform(row.begin(), row.end(), values.begin(), [](Scalar value) { return value.as<T>(); });
  do {  // Two folds turn each tile into its sum.
    fold_runs(values);
    fold_runs(values);
  } while (values.size() > 1);
  return values[0];
}

}  // namespace

Scalar evaluate(Op op, std::span<const Scalar> operands) {
  WS_CHECK(static_cast<int>(operands.size()) == arity(op));
  const Scalar a = operands[0];
  const Scalar b = operands.size() > 1 ? operands[1] : a;
  const Scalar c = operands.back();
  if (op == Op::kWhere) return a.as<bool>() ? b : c;
  if (op == Op::kNot) return Scalar::of(!a.as<bool>());
  if (op == Op::kAnd) return Scalar::of(a.as<bool>() && b.as<bool>());
  if (op == Op::kOr) return Scalar::of(a.as<bool>() || b.as<bool>());
  if (is_cast(op) && a.type == DType::kBool) return cast(op, a.as<bool>());
  return with_number_type(a.type, [&]<typename T>(T) {
    if (is_cast(op)) return cast(op, a.as<T>());
    if (is_comparison(op)) return Scalar::of(compare(op, a.as<T>(), b.as<T>()));
    return Scalar::of(arithmetic(op, a.as<T>(), b.as<T>(), c.as<T>()));
  });
}

Scalar reduce(Reduction reduction, DType type, std::span<const Scalar> row) {
  return with_number_type(type, [&]<typename T>(T) {
    if (reduction == Reduction::kSum) return Scalar::of(sum<T>(row));
    WS_CHECK(!row.empty());
    const Op op = reduction == Reduction::kMax ? Op::kMaximum : Op::kMinimum;
    T best = row[0].as<T>();
    for (const Scalar value : row) best = arithmetic(op, best, value.as<T>());
    return Scalar::of(best);
  });
}

static_assert(std::endian::native == std::endian::little, "A value is the first bytes of Scalar::bits.");

Scalar load(DType stored, const std::byte* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, size_of(stored));
  if (stored == DType::kBF16) return Scalar::of(from_bf16(bits));
  if (stored == DType::kF16) return Scalar::of(from_f16(bits));
  if (stored == DType::kBool) return Scalar::of(bits != 0);
  return {stored, bits};
}

void store(DType stored, Scalar value, std::byte* address) {
  WS_CHECK(value.type == arithmetic_type(stored));
  std::uint64_t bits = value.bits;
  if (stored == DType::kBF16) bits = to_bf16(value.as<float>());
  if (stored == DType::kF16) bits = to_f16(value.as<float>());
  if (stored == DType::kF32 && std::isnan(value.as<float>())) bits = kF32Nan;
  if (stored == DType::kF64 && std::isnan(value.as<double>())) bits = kF64Nan;
  std::memcpy(address, &bits, size_of(stored));
}

}  // namespace warpsmith::numeric
