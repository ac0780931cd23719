// Each pointwise operation and each change of storage type, as a loop over groups of values.
#pragma once

#include "cpu/simd/provider.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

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

// Unrolling a long function gains nothing, and takes long to compile.
template <typename Function>
concept IsLong = Function::kCost.cpu > numeric::Exp::kCost.cpu;

template <typename Function, typename Out, typename... In>
HWY_INLINE void map_groups(std::int64_t count, Out* out, Cursor<In>... in) {
  using Widest = hwy::UnsignedFromSize<std::max({sizeof(Out), sizeof(In)...})>;
  for (; count > 0; count -= kGroup, out += kGroup) {
    if constexpr (IsLong<Function>) {
#pragma GCC unroll 1
      for (int i = 0; i < kGroup; i += kLanes<Widest>) store(Function()(in.template at<Widest>(i)...), out + i);
    } else {
#pragma GCC unroll 4
      for (int i = 0; i < kGroup; i += kLanes<Widest>) store(Function()(in.template at<Widest>(i)...), out + i);
    }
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

// An operation as a function of vectors, in which a mask comes and goes as Bools.
template <Op kOp, typename T>
struct OnVectors {
  static constexpr Cost kCost = numeric::Definition<kOp>::kCost;

  template <typename First, typename... Rest>
  HWY_INLINE auto operator()(First first, Rest... rest) const {
    constexpr TypeRule kTypes = numeric::Definition<kOp>::kTypes;
    const VectorProvider<T> provider;
    if constexpr (kTypes.has_condition) {
      return numeric::compute<kOp>(provider, mask_of<Lane<T>>(first), rest...);
    } else if constexpr (kTypes.result == DType::kBool) {
      return bools_of<Lane<T>>(numeric::compute<kOp>(provider, first, rest...));
    } else {
      return numeric::compute<kOp>(provider, first, rest...);
    }
  }
};

inline Map operation_routine(Op op, DType type) {
  const auto routine = []<Op kOp, typename T, std::size_t... kIndex>(numeric::Instance<kOp, T, kIndex...>)->Map {
    if constexpr (is_scalar_only(kOp, dtype_of<T>())) {
      return scalar_routine(kOp, dtype_of<T>());
    } else {
      return run_map<OnVectors<kOp, T>, Lane<numeric::ResultOf<kOp, T>>, Lane<numeric::OperandOf<kOp, T, kIndex>>...>;
    }
  };
  return numeric::with_instance<Map>(op, type, routine);
}

template <typename Narrow>
Map extending_routine() {
  return map<std::int32_t, Narrow>([](Vector<Narrow, std::int32_t> x)
                                       HWY_ATTR { return hn::PromoteTo(Tag<std::int32_t>(), x); });
}

template <typename Narrow>
Map truncating_routine() {
  return map<Narrow, std::uint32_t>([](Words x) HWY_ATTR { return hn::TruncateTo(Tag<Narrow, std::uint32_t>(), x); });
}

inline Map widening_routine(DType stored) {
  switch (encoding_of(stored)) {
    case Encoding::kNarrowSigned:
      return size_of(stored) == 1 ? extending_routine<std::int8_t>() : extending_routine<std::int16_t>();
    case Encoding::kNarrowUnsigned:
      return size_of(stored) == 1 ? extending_routine<std::uint8_t>() : extending_routine<std::uint16_t>();
    case Encoding::kBF16:
      return map<float, std::uint16_t>([](HalfBits x) HWY_ATTR { return BF16::widen(x); });
    case Encoding::kF16:
      return map<float, std::uint16_t>([](HalfBits x) HWY_ATTR { return F16::widen(x); });
    case Encoding::kBool:
      return map<Bool, std::uint8_t>([](Vector<std::uint8_t, Bool> x) HWY_ATTR {
        return bools_of<Bool>(hn::Lt(splat<Bool>(0), hn::PromoteTo(Tag<Bool>(), x)));
      });
    case Encoding::kInteger:
    case Encoding::kFloat:
      break;
  }
  return nullptr;
}

inline Map narrowing_routine(DType stored) {
  switch (encoding_of(stored)) {
    case Encoding::kNarrowSigned:
    case Encoding::kNarrowUnsigned:
      return size_of(stored) == 1 ? truncating_routine<std::uint8_t>() : truncating_routine<std::uint16_t>();
    case Encoding::kFloat:
      if (stored == DType::kF32) return map<float, float>([](Floats x) HWY_ATTR { return with_canonical_nan(x); });
      return map<double, double>([](Vector<double> x) HWY_ATTR { return with_canonical_nan(x); });
    case Encoding::kBF16:
      return map<std::uint16_t, float>([](Floats x) HWY_ATTR { return BF16::narrow(x); });
    case Encoding::kF16:
      return map<std::uint16_t, float>([](Floats x) HWY_ATTR { return F16::narrow(x); });
    case Encoding::kBool:
      return map<std::uint8_t, Bool>(
          [](Vector<Bool> x) HWY_ATTR { return hn::DemoteTo(Tag<std::uint8_t, Bool>(), hn::And(x, splat<Bool>(1))); });
    case Encoding::kInteger:
      break;
  }
  return nullptr;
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
