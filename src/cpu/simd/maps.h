// Each pointwise operation and each change of storage type, as a loop over groups of values.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

using Bool = std::int32_t;

template <typename T>
class Cursor {
 public:
  explicit Cursor(Operand operand)
      : group_(reinterpret_cast<const T*>(operand.data)), step_(operand.repeats ? 0 : kGroup) {}

  template <typename Widest>
  HWY_INLINE Vector<T, Widest> at(int index) const {
    return hn::LoadU(Tag<T, Widest>(), group_ + index);
  }
  HWY_INLINE void advance() { group_ += step_; }

 private:
  const T* group_;
  std::int64_t step_;
};

template <typename Function, typename Out, typename... In>
HWY_INLINE void map_groups(std::int64_t count, Out* out, Cursor<In>... in) {
  using Widest = hwy::UnsignedFromSize<std::max({sizeof(Out), sizeof(In)...})>;
  for (; count > 0; count -= kGroup, out += kGroup) {
#pragma GCC unroll 4
    for (int i = 0; i < kGroup; i += kLanes<Widest>) store(Function()(in.template at<Widest>(i)...), out + i);
    (in.advance(), ...);
  }
}

template <typename Function, typename Out, typename... In, std::size_t... kIndex>
HWY_INLINE void map_operands(const Operand* in, std::int64_t count, Out* out, std::index_sequence<kIndex...>) {
  map_groups<Function>(count, out, Cursor<In>(in[kIndex])...);
}

template <typename Function, typename Out, typename... In>
HWY_FLATTEN void run_map(const Operand* operands, std::int64_t count, std::byte* out) {
  map_operands<Function, Out, In...>(operands, count, reinterpret_cast<Out*>(out), std::index_sequence_for<In...>());
}

// The Map that applies a function of vectors. They have as many lanes as the widest of the types allows.
template <typename Out, typename... In, typename Function>
Map map(Function /*function*/) {
  return run_map<Function, Out, In...>;
}

template <typename T>
HWY_INLINE Vector<Bool, T> bools_of(hn::Mask<Tag<T>> mask) {
  const auto wide = bits_as<hwy::MakeUnsigned<T>>(hn::VecFromMask(Tag<T>(), mask));
  if constexpr (sizeof(T) == sizeof(Bool)) {
    return bits_as<Bool>(wide);
  } else {
    return bits_as<Bool>(hn::TruncateTo(Tag<std::uint32_t, T>(), wide));
  }
}

template <typename T>
HWY_INLINE hn::Mask<Tag<T>> mask_of(Vector<Bool, T> bools) {
  if constexpr (sizeof(T) == sizeof(Bool)) {
    return hn::MaskFromVec(bits_as<T>(bools));
  } else {
    return hn::MaskFromVec(bits_as<T>(hn::PromoteTo(Tag<std::int64_t>(), bools)));
  }
}

template <typename T>
HWY_INLINE hn::Mask<Tag<T>> less_equal(Vector<T> a, Vector<T> b) {
  if constexpr (std::is_integral_v<T>) {
    return hn::Not(hn::Lt(b, a));
  } else {
    return hn::Le(a, b);
  }
}

template <typename T>
Map comparison_routine(Op op) {
  using V = Vector<T>;
  switch (op) {
    case Op::kLess:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(hn::Lt(a, b)); });
    case Op::kGreater:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(hn::Lt(b, a)); });
    case Op::kLessEqual:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(less_equal<T>(a, b)); });
    case Op::kGreaterEqual:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(less_equal<T>(b, a)); });
    case Op::kEqual:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(hn::Eq(a, b)); });
    default:
      return map<Bool, T, T>([](V a, V b) HWY_ATTR { return bools_of<T>(hn::Not(hn::Eq(a, b))); });
  }
}

template <typename T>
Map float_routine(Op op) {
  using V = Vector<T>;
  namespace recipes = numeric::recipes;
  static constexpr VectorProvider<T> kProvider;
  switch (op) {
    case Op::kNegate:
      return map<T, T>([](V x) HWY_ATTR { return hn::Xor(x, hn::SignBit(Tag<T>())); });
    case Op::kAbs:
      return map<T, T>([](V x) HWY_ATTR { return VectorProvider<T>::abs(x); });
    case Op::kRecip:
      return map<T, T>([](V x) HWY_ATTR { return hn::Div(splat<T>(1), x); });
    case Op::kRsqrt:
      return map<T, T>([](V x) HWY_ATTR { return hn::Div(splat<T>(1), hn::Sqrt(x)); });
    case Op::kSqrt:
      return map<T, T>([](V x) HWY_ATTR { return hn::Sqrt(x); });
    case Op::kTanh:
      return map<T, T>([](V x) HWY_ATTR { return recipes::tanh(kProvider, x); });
    case Op::kExp2:
      return map<T, T>([](V x) HWY_ATTR { return recipes::exp2(kProvider, x); });
    case Op::kExp:
      return map<T, T>([](V x) HWY_ATTR { return recipes::exp(kProvider, x); });
    case Op::kLog:
      return map<T, T>([](V x) HWY_ATTR { return recipes::log(kProvider, x); });
    case Op::kDivide:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return hn::Div(a, b); });
    case Op::kGate:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return hn::IfThenZeroElse(hn::Le(a, splat<T>(0)), b); });
    case Op::kFma:
      return map<T, T, T, T>([](V a, V b, V c) HWY_ATTR { return fused_multiply_add(a, b, c); });
    default:
      WS_UNREACHABLE();
  }
}

// Integers are multiplied as unsigned, which wraps on every target.
template <typename V>
HWY_INLINE V product(V a, V b) {
  using T = hn::TFromV<V>;
  using Factor = std::conditional_t<std::is_integral_v<T>, hwy::MakeUnsigned<T>, T>;
  return bits_as<T>(hn::Mul(bits_as<Factor>(a), bits_as<Factor>(b)));
}

template <typename T>
Map number_routine(Op op) {
  using V = Vector<T>;
  if (is_comparison(op)) return comparison_routine<T>(op);
  switch (op) {
    case Op::kSquare:
      return map<T, T>([](V x) HWY_ATTR { return product(x, x); });
    case Op::kAdd:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return hn::Add(a, b); });
    case Op::kSubtract:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return hn::Sub(a, b); });
    case Op::kMultiply:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return product(a, b); });
    case Op::kMinimum:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return minimum(a, b); });
    case Op::kMaximum:
      return map<T, T, T>([](V a, V b) HWY_ATTR { return maximum(a, b); });
    default:
      break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return float_routine<T>(op);
  } else {
    if (op == Op::kNegate) return map<T, T>([](V x) HWY_ATTR { return hn::Sub(splat<T>(0), x); });
    WS_CHECK(op == Op::kAbs);
    return map<T, T>([](V x) HWY_ATTR { return hn::Max(x, hn::Sub(splat<T>(0), x)); });
  }
}

template <typename T>
Map where_routine() {
  using V = Vector<T>;
  return map<T, Bool, T, T>([](Vector<Bool, T> c, V a, V b) HWY_ATTR { return hn::IfThenElse(mask_of<T>(c), a, b); });
}

inline Map logic_routine(Op op) {
  using V = Vector<Bool>;
  if (op == Op::kNot) return map<Bool, Bool>([](V x) HWY_ATTR { return hn::Not(x); });
  if (op == Op::kAnd) return map<Bool, Bool, Bool>([](V a, V b) HWY_ATTR { return hn::And(a, b); });
  return map<Bool, Bool, Bool>([](V a, V b) HWY_ATTR { return hn::Or(a, b); });
}

template <typename To, typename From>
Map promotion() {
  return map<To, From>([](Vector<From, To> x) HWY_ATTR { return hn::PromoteTo(Tag<To>(), x); });
}

HWY_INLINE Vector<std::int32_t> saturate_to_i32(Floats x) {
  const Floats number = hn::IfThenElseZero(hn::Eq(x, x), x);
  return hn::ConvertTo(Tag<std::int32_t>(), number);
}

// Null for the casts that are left to scalar_routine.
template <typename To>
Map vector_cast(DType from) {
  if (from == dtype_of<To>()) return map<To, To>([](Vector<To> x) HWY_ATTR { return x; });
  if (from == DType::kBool) {
    return map<To, Bool>([](Vector<Bool, To> x) HWY_ATTR { return hn::IfThenElseZero(mask_of<To>(x), splat<To>(1)); });
  }
  using I32 = std::int32_t;
  if constexpr (std::is_same_v<To, float>) {
    if (from == DType::kI32) return map<To, I32>([](Vector<I32> x) HWY_ATTR { return hn::ConvertTo(Tag<To>(), x); });
    if (from == DType::kF64) return map<To, double>([](Vector<double> x) HWY_ATTR { return round_to_f32(x); });
  } else if constexpr (std::is_same_v<To, I32>) {
    if (from == DType::kF32) return map<To, float>([](Floats x) HWY_ATTR { return saturate_to_i32(x); });
    if (from == DType::kI64) {
      using Low = std::uint32_t;
      using Whole = std::uint64_t;
      return map<Low, Whole>([](Vector<Whole> x) HWY_ATTR { return hn::TruncateTo(Tag<Low, Whole>(), x); });
    }
  } else {
    if (from == DType::kI32) return promotion<To, I32>();
    if constexpr (std::is_same_v<To, double>) {
      if (from == DType::kF32) return promotion<To, float>();
    }
  }
  return nullptr;
}

inline Map conversion_routine(Op op, DType from) {
  Map routine = nullptr;
  if (op == Op::kToF32) routine = vector_cast<float>(from);
  if (op == Op::kToF64) routine = vector_cast<double>(from);
  if (op == Op::kToI32) routine = vector_cast<std::int32_t>(from);
  if (op == Op::kToI64) routine = vector_cast<std::int64_t>(from);
  if (from == DType::kF32) {
    if (op == Op::kRoundBF16) routine = map<float, float>([](Floats x) HWY_ATTR { return BF16::round(x); });
    if (op == Op::kRoundF16) routine = map<float, float>([](Floats x) HWY_ATTR { return F16::round(x); });
  }
  return routine != nullptr ? routine : scalar_routine(op, from);
}

inline Map operation_routine(Op op, DType type) {
  if (is_cast(op) || op == Op::kRoundBF16 || op == Op::kRoundF16) return conversion_routine(op, type);
  if (op == Op::kWhere) return value_size(type) == 4 ? where_routine<float>() : where_routine<double>();
  switch (type) {
    case DType::kF32:
      return number_routine<float>(op);
    case DType::kF64:
      return number_routine<double>(op);
    case DType::kI32:
      return number_routine<std::int32_t>(op);
    case DType::kI64:
      return number_routine<std::int64_t>(op);
    default:
      return logic_routine(op);
  }
}

inline Map widening_routine(DType stored) {
  switch (stored) {
    case DType::kBF16:
      return map<float, std::uint16_t>([](HalfBits x) HWY_ATTR { return BF16::widen(x); });
    case DType::kF16:
      return map<float, std::uint16_t>([](HalfBits x) HWY_ATTR { return F16::widen(x); });
    case DType::kBool:
      return map<Bool, std::uint8_t>([](Vector<std::uint8_t, Bool> x) HWY_ATTR {
        return bools_of<Bool>(hn::Lt(splat<Bool>(0), hn::PromoteTo(Tag<Bool>(), x)));
      });
    default:
      return nullptr;
  }
}

inline Map narrowing_routine(DType stored) {
  switch (stored) {
    case DType::kF32:
      return map<float, float>([](Floats x) HWY_ATTR { return with_canonical_nan(x); });
    case DType::kF64:
      return map<double, double>([](Vector<double> x) HWY_ATTR { return with_canonical_nan(x); });
    case DType::kBF16:
      return map<std::uint16_t, float>([](Floats x) HWY_ATTR { return BF16::narrow(x); });
    case DType::kF16:
      return map<std::uint16_t, float>([](Floats x) HWY_ATTR { return F16::narrow(x); });
    case DType::kBool:
      return map<std::uint8_t, Bool>(
          [](Vector<Bool> x) HWY_ATTR { return hn::DemoteTo(Tag<std::uint8_t, Bool>(), hn::And(x, splat<Bool>(1))); });
    default:
      return nullptr;
  }
}

// A row's last vector spills into the next row, which then overwrites it.
template <typename T>
void ramp(const std::byte* starts, std::int64_t rows, std::int64_t columns, std::int64_t step, std::byte* out) {
  const Vector<T> within = hn::Mul(hn::Iota(Tag<T>(), 0), splat<T>(step));
  const Vector<T> between = splat<T>(static_cast<T>(step) * kLanes<T>);
  T* to = reinterpret_cast<T*>(out);
  for (std::int64_t row = 0; row < rows; ++row, to += columns) {
    Vector<T> values = hn::Add(splat(reinterpret_cast<const T*>(starts)[row]), within);
    for (std::int64_t column = 0; column < columns; column += kLanes<T>) {
      store(values, to + column);
      values = hn::Add(values, between);
    }
  }
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
