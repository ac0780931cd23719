#include "kernels/arithmetic.h"

#include <cmath>
#include <concepts>
#include <type_traits>

#include "core/fail.h"
#include "numeric/definitions.h"
#include "numeric/half.h"
#include "numeric/scalar.h"

namespace warpsmith::kernels {
namespace {

using codegen::Approximation;
using codegen::Comparison;
using codegen::Half;
using codegen::Rounding;
using codegen::ir::Code;

F32 round_f32_to_half(Half format, const F32& x) {
  if (format == Half::kBF16) return bit_cast<F32>(pack_halves(format, 0, x));
  return widen_half(format, pack_halves(format, x, 0));
}

AnyValue round_to_half(Half format, const AnyValue& x) {
  if (x.type() == Type::kF32) return round_f32_to_half(format, F32{x});
  // Truncating, and setting the last bit if that lost anything, leaves the one real rounding to the second step.
  const F32 truncated = convert<F32>(x, Rounding::kZero);
  const U32 inexact = convert<U32>(convert<F64>(truncated) != F64{x});
  return convert<F64>(round_f32_to_half(format, bit_cast<F32>(bit_cast<U32>(truncated) | inexact)));
}

AnyValue converted(Type type, const AnyValue& x) {
  if (x.type() == type) return x;
  const AnyValue result = untyped::convert(type, x);
  const bool nan_needs_zeroing = is_float(x.type()) && !is_float(type) && (is_wide(x.type()) || is_wide(type));
  return nan_needs_zeroing ? untyped::select(is_nan(x), {type, 0}, result) : result;
}

template <std::size_t kCount>
class VariableArray {
 public:
  using Values = std::array<AnyValue, kCount>;

  VariableArray(Builder& b, const Values& first) {
    for (std::size_t i = 0; i < kCount; ++i) variables_[i] = b.variable(first[i]);
  }
  void set(const Values& values) const {
    for (std::size_t i = 0; i < kCount; ++i) variables_[i].set(values[i]);
  }
  Values get() const {
    Values values;
    for (std::size_t i = 0; i < kCount; ++i) values[i] = variables_[i].get();
    return values;
  }

 private:
  std::array<Variable, kCount> variables_;
};

template <typename T>
class KernelProvider {
  static constexpr Type kType = value_type(dtype_of<T>());
  static constexpr int kWidth = codegen::bits_of(kType);
  static constexpr double kNoBound = NodeFacts{}.least;

 public:
  using Number = T;
  using Value = AnyValue;
  using Mask = AnyValue;
  using Bits = std::conditional_t<is_wide(kType), U64, U32>;

  // Only the shortcuts use `of_first`, since a primitive may be given any value within a definition.
  KernelProvider(Builder& b, const NodeFacts& of_first) : b_{b}, of_first_{of_first} {}

  static Value select(Mask mask, Value yes, Value no) { return untyped::select(mask, yes, no); }
  template <typename To>
  static Value convert(Value x) {
    return converted(value_type(dtype_of<To>()), x);
  }

  static Value logical_not(Value x) { return untyped::unary(Code::kNot, x); }
  static Value logical_and(Value x, Value y) { return untyped::binary(Code::kAnd, x, y); }
  static Value logical_or(Value x, Value y) { return untyped::binary(Code::kOr, x, y); }

  Value constant(T value) const { return b_.constant(kType, Scalar::of(value).bits); }
  static Value negate(Value x) { return untyped::unary(Code::kNegate, x); }
  static Value abs(Value x) { return untyped::unary(Code::kAbs, x); }
  static Value add(Value x, Value y) { return untyped::binary(Code::kAdd, x, y); }
  static Value subtract(Value x, Value y) { return untyped::binary(Code::kSubtract, x, y); }
  static Value multiply(Value x, Value y) { return untyped::binary(Code::kMultiply, x, y); }
  static Value minimum(Value x, Value y) { return untyped::binary(Code::kMinimum, x, y); }
  static Value maximum(Value x, Value y) { return untyped::binary(Code::kMaximum, x, y); }
  static Mask less(Value x, Value y) { return untyped::compare(Comparison::kLess, x, y); }
  static Mask less_equal(Value x, Value y) { return untyped::compare(Comparison::kLessEqual, x, y); }
  static Mask greater(Value x, Value y) { return untyped::compare(Comparison::kGreater, x, y); }
  static Mask greater_equal(Value x, Value y) { return untyped::compare(Comparison::kGreaterEqual, x, y); }
  static Mask equal(Value x, Value y) { return untyped::compare(Comparison::kEqual, x, y); }
  static Mask not_equal(Value x, Value y) { return untyped::compare(Comparison::kNotEqual, x, y); }

  static Value fma(Value x, Value y, Value z) { return untyped::fma(x, y, z, Rounding::kNearest); }
  Value divide(Value x, Value y) const { return ieee::divide(b_, std::array{Division{x, y}}, {}).front(); }
  static Value sqrt(Value x) { return ieee::sqrt(x, kNoBound); }
  Value divide_moderate(Value x, Value y) const {
    return is_wide(kType) ? ieee::divide_moderate(F64{x}, F64{y}) : divide(x, y);
  }
  // Only f32 has an instruction for these, and a general f64 maximum costs more than a bound does.
  static Value at_least(Value x, Value bound) {
    return is_wide(kType) ? select(less(x, bound), bound, x) : maximum(x, bound);
  }
  static Value at_most(Value x, Value bound) {
    return is_wide(kType) ? select(greater(x, bound), bound, x) : minimum(x, bound);
  }
  static Value round_to_bf16(Value x) { return round_to_half(Half::kBF16, x); }
  static Value round_to_f16(Value x) { return round_to_half(Half::kF16, x); }

  static Value shift_left_by(Value x, Value count) { return shifted(Code::kShiftLeft, x, count); }
  static Value unsigned_shift_right_by(Value x, Value count) { return shifted(Code::kShiftRight, x, count); }
  static Value shift_right_by(Value x, Value count) {
    return untyped::binary(Code::kShiftRight, x,
                           codegen::convert<U32>(untyped::binary(Code::kMinimum, bits(count), Bits{kWidth - 1})));
  }
  static Value multiply_high(Value x, Value y) { return from_bits(mul_high(bits(x), bits(y))); }
  static Value unsigned_divide(Value x, Value y) { return from_bits(bits(x) / bits(y)); }

  template <typename To>
  static Value reinterpret(Value x) {
    return x.reinterpreted(value_type(dtype_of<To>()));
  }
  static Bits bits(Value x) { return bit_cast<Bits>(x); }
  static Value from_bits(Bits x) { return x.reinterpreted(kType); }
  static Bits integer(std::uint64_t value) { return value; }
  static Bits add_bits(Bits x, Bits y) { return x + y; }
  static Bits subtract_bits(Bits x, Bits y) { return x - y; }
  static Bits and_bits(Bits x, Bits y) { return x & y; }
  static Bits or_bits(Bits x, Bits y) { return x | y; }
  static Bits xor_bits(Bits x, Bits y) { return x ^ y; }
  static Bits shift_left(Bits x, int count) { return x << count; }
  static Bits shift_right(Bits x, int count) { return x >> count; }

  template <typename Path, std::size_t kCount>
  std::array<Value, kCount> select_rare(Mask mask, Value x, const std::array<Value, kCount>& usual) const {
    const VariableArray<kCount> values{b_, usual};
    b_.if_then(Pred{mask}, [&] { values.set(Path::of(*this, x)); });
    return values.get();
  }
  template <typename Loop, std::size_t kCount, typename... Fixed>
  std::array<Value, kCount> repeat(const std::array<Value, kCount>& first, Fixed... fixed) const {
    const VariableArray<kCount> values{b_, first};
    b_.if_then(Pred{Loop::continues(*this, first, fixed...)}, [&] {
      b_.loop([&] {
        values.set(Loop::step(*this, values.get(), fixed...));
        b_.break_if(!Pred{Loop::continues(*this, values.get(), fixed...)});
      });
    });
    return values.get();
  }

  Value approximate_recip(Value x) const {
    const float known = Scalar{.bits = x.known().value_or(0)}.template as<float>();
    const bool folds = std::isnormal(known) && std::isnormal(1 / known);
    return folds ? b_.constant<F32>(1 / known) : approximate(Approximation::kRecip, F32{x});
  }
  static Value approximate_sqrt(Value x) { return approximate(Approximation::kSqrt, F32{x}); }
  static Value approximate_rsqrt(Value x) { return approximate(Approximation::kRsqrt, F32{x}); }
  static Value approximate_exp2(Value x) { return approximate(Approximation::kExp2, F32{x}); }
  static Value approximate_log2(Value x) { return approximate(Approximation::kLog2, F32{x}); }
  static Value approximate_tanh(Value x) { return approximate(Approximation::kTanh, F32{x}); }

  Value shortcut(numeric::Sqrt /*definition*/, Value x) const { return ieee::sqrt(x, of_first_.least); }
  Value shortcut(numeric::Rsqrt /*definition*/, Value x) const { return ieee::rsqrt(x, of_first_.least); }
  Value shortcut(numeric::RoundBF16 /*definition*/, Value x) const { return of_first_.is_bf16 ? x : round_to_bf16(x); }
  Value shortcut(numeric::Exp /*definition*/, Value x) const {
    return of_first_.non_positive ? numeric::Exp::of_non_positive(*this, x) : numeric::Exp::exact(*this, x);
  }
  Value shortcut(numeric::Gate /*definition*/, Value x, Value other) const {
    return x.same_as(other) && !is_wide(kType) ? maximum(x, constant(0)) : numeric::Gate::exact(*this, x, other);
  }

 private:
  // Zeros come in. The builder takes only a count below the width.
  static Value shifted(Code code, Value x, Value count) {
    const Pred is_within = bits(count) < kWidth;
    const Value moved = untyped::binary(code, bits(x), low_count(count));
    return select(is_within, moved.reinterpreted(kType), {kType, 0});
  }
  static U32 low_count(Value count) { return codegen::convert<U32>(count) & (kWidth - 1); }

  Builder& b_;
  const NodeFacts& of_first_;
};

}  // namespace

AnyValue Arithmetic::apply(Op op, DType type, const NodeFacts& of_first,
                           const std::array<AnyValue, 3>& operands) const {
  const auto on_operands = [&]<Op kOp, typename T, std::size_t... kIndex>(numeric::Instance<kOp, T, kIndex...>) {
    const KernelProvider<T> provider{*b_, of_first};
    if constexpr (numeric::HasFastForm<numeric::Definition<kOp>> && std::same_as<T, float>) {
      if (math_ == Math::kFast) return numeric::Definition<kOp>::fast(provider, operands[kIndex]...);
    }
    return numeric::compute<kOp>(provider, operands[kIndex]...);
  };
  return numeric::with_instance<AnyValue>(op, type, on_operands);
}

AnyValue Arithmetic::literal(Type type, double value) const {
  if (type == Type::kF32) return b_->constant<F32>(static_cast<float>(value));
  return b_->constant<F64>(value);
}

bool makes_canonical_nan(Op op, DType type) {
  if (type != DType::kF32) return false;  // f64 instructions carry a NaN's payload along.
  switch (op) {
    case Op::kSquare:
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kMinimum:
    case Op::kMaximum:
    case Op::kFma:
    case Op::kExp2:
    case Op::kExp:
    case Op::kRecip:
    case Op::kDivide:
    case Op::kSqrt:
    case Op::kRsqrt:
      return true;  // These end with f32 arithmetic, or with a choice that no NaN reaches.
    default:        // The store then sees to it.
      return false;
  }
}

int instructions_for(Op op, DType type, Math math) {
  const OpProperties& properties = properties_of(op);
  if (math == Math::kFast && type == DType::kF32 && properties.has_fast_form) return 1;
  return properties.cost.gpu * (properties.cost.gpu > 1 && type == DType::kF64 ? 2 : 1);
}

AnyValue with_canonical_nan(const AnyValue& x) {
  if (x.type() == Type::kF32) return F32{x} + -0.0F;
  return untyped::select(is_nan(x), {Type::kF64, numeric::kF64Nan}, x);
}

}  // namespace warpsmith::kernels
