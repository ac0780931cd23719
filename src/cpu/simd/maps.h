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

#if HWY_TARGET == HWY_SCALAR

inline StridedCopy strided_copy_routine(int /*size*/, std::int64_t /*stride*/) { return nullptr; }

#else

// The last vector overlaps the one before it.
template <typename T>
void copy_backwards(const std::byte* first, std::int64_t count, std::byte* out) {
  const T* from = reinterpret_cast<const T*>(first) - (kLanes<T> - 1);
  T* to = reinterpret_cast<T*>(out);
  const std::int64_t last = count - kLanes<T>;
  for (std::int64_t i = 0; i < last; i += kLanes<T>) store(hn::Reverse(Tag<T>(), load(from - i)), to + i);
  store(hn::Reverse(Tag<T>(), load(from - last)), to + last);
}

// The last vector is read from one element earlier, so that nothing past the last element is read.
template <typename T>
void copy_every_other(const std::byte* first, std::int64_t count, std::byte* out) {
  const T* from = reinterpret_cast<const T*>(first);
  T* to = reinterpret_cast<T*>(out);
  const std::int64_t last = count - kLanes<T>;
  for (std::int64_t i = 0; i < last; i += kLanes<T>) {
    store(hn::ConcatEven(Tag<T>(), load(from + 2 * i + kLanes<T>), load(from + 2 * i)), to + i);
  }
  store(hn::ConcatOdd(Tag<T>(), load(from + 2 * last - 1 + kLanes<T>), load(from + 2 * last - 1)), to + last);
}

// One channel of a picture, or one coordinate of some points. The last vector is read as in copy_every_other.
template <typename T, int kStride>
void copy_channel(const std::byte* first, std::int64_t count, std::byte* out) {
  const hn::CappedTag<T, kGroup> tag;
  const auto copy = [tag](const T* from, bool is_last, T* to) HWY_ATTR {
    hn::Vec<decltype(tag)> front, second, third, back;
    if constexpr (kStride == 3) {
      hn::LoadInterleaved3(tag, from, front, second, back);
    } else {
      hn::LoadInterleaved4(tag, from, front, second, third, back);
    }
    hn::StoreU(is_last ? back : front, tag, to);
  };
  const T* from = reinterpret_cast<const T*>(first);
  T* to = reinterpret_cast<T*>(out);
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  const std::int64_t last = count - lanes;
  for (std::int64_t i = 0; i < last; i += lanes) copy(from + kStride * i, false, to + i);
  copy(from + kStride * last - (kStride - 1), true, to + last);
}

template <typename T>
void copy_repeated(const std::byte* first, std::int64_t count, std::byte* out) {
  const Vector<T> values = splat(*reinterpret_cast<const T*>(first));
  T* to = reinterpret_cast<T*>(out);
  const std::int64_t last = count - kLanes<T>;
  for (std::int64_t i = 0; i < last; i += kLanes<T>) store(values, to + i);
  store(values, to + last);
}

inline StridedCopy strided_copy_routine(int size, std::int64_t stride) {
  const auto routine = [&]<typename T>(T) -> StridedCopy {
    if (stride == 3) return copy_channel<T, 3>;
    if (stride == 4) return copy_channel<T, 4>;
    // A vector of bytes may be longer than a group.
    if constexpr (sizeof(T) > 1) {
      if (stride == -1) return copy_backwards<T>;
      if (stride == 2) return copy_every_other<T>;
      if (stride == 0) return copy_repeated<T>;
    }
    return nullptr;
  };
  return size == 8   ? routine(std::uint64_t{})
         : size == 4 ? routine(std::uint32_t{})
         : size == 2 ? routine(std::uint16_t{})
                     : routine(std::uint8_t{});
}

#endif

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
