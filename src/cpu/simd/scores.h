// The steps between attention's products, each as one pass over a row of scores.
#pragma once

#include "cpu/algorithms/attention/score_routines.h"
#include "cpu/simd/provider.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

struct NoMask {
  using Stored = std::uint8_t;
};

struct BoolMask {
  using Stored = std::uint8_t;

  static HWY_INLINE Floats apply(Floats scores, const Stored* mask) {
    const auto bytes = hn::PromoteTo(Tag<Bool>(), hn::LoadU(Tag<Stored, Bool>(), mask));
    return hn::IfThenElse(hn::RebindMask(Tag<float>(), hn::Eq(bytes, splat<Bool>(0))), splat(kHiddenScore), scores);
  }
};

template <typename Element, typename Half = void>
struct FloatMask {
  using Stored = Element;

  static HWY_INLINE Floats apply(Floats scores, const Stored* mask) {
    const auto stored = hn::LoadU(Tag<Stored, float>(), mask);
    if constexpr (std::is_void_v<Half>) {
      return hn::Add(scores, stored);
    } else {
      return hn::Add(scores, Half::widen(stored));
    }
  }
};

template <typename Mask>
HWY_FLATTEN float mask_scores(float* scores, std::int64_t count, const std::byte* mask) {
  using Stored = typename Mask::Stored;
  constexpr int kWidth = kLanes<float>;
  constexpr bool kMasks = !std::is_same_v<Mask, NoMask>;
  const auto masked = [&](std::int64_t first, const std::byte* from, std::int64_t place) HWY_ATTR {
    Floats values = load(scores + first);
    if constexpr (kMasks) {
      values = Mask::apply(values, reinterpret_cast<const Stored*>(from) + place);
      store(values, scores + first);
    }
    return values;
  };
  Floats greatest = splat(kHiddenScore);
  auto are_numbers = hn::Eq(greatest, greatest);
  const auto take = [&](Floats a, Floats b) HWY_ATTR {
    greatest = greater(greatest, greater(a, b));
    are_numbers = hn::And(are_numbers, hn::And(hn::Eq(a, a), hn::Eq(b, b)));
  };
  std::int64_t done = 0;
  for (; done + 2 * kWidth <= count; done += 2 * kWidth)
    take(masked(done, mask, done), masked(done + kWidth, mask, done + kWidth));
  for (; done < count; done += kWidth) {
    std::byte last[kWidth * sizeof(Stored)] = {};
    const std::int64_t length = std::min<std::int64_t>(kWidth, count - done);
    if constexpr (kMasks) std::memcpy(last, mask + done * sizeof(Stored), length * sizeof(Stored));
    const Floats values = hn::IfThenElse(hn::FirstN(Tag<float>(), length), masked(done, last, 0), splat(kHiddenScore));
    take(values, values);
  }
  if (!hn::AllTrue(Tag<float>(), are_numbers)) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(hn::MaxOfLanes(Tag<float>(), greatest));
}

// It emits nothing, but keeps GCC from putting off the work on one vector until that on another is done.
HWY_INLINE Floats in_order(Floats vector) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  auto raw = vector.raw;
  asm volatile("" : "+v"(raw));
  vector.raw = raw;
#endif
  return vector;
}

// The primitives that `exp` needs, each for several vectors in turn. Its steps depend on one another, and a processor
// cannot look far enough ahead to overlap them by itself.
template <int kCount>
struct InStep {
  using Number = float;
  template <typename V>
  using Each = std::array<V, kCount>;

  template <typename Step, typename... Operands>
  static HWY_INLINE auto each(Step step, const Operands&... operands) {
    Each<decltype(step(operands[0]...))> results;
#pragma GCC unroll 4
    for (int i = 0; i < kCount; ++i) results[i] = in_order(step(operands[i]...));
    return results;
  }

  static HWY_INLINE Each<Floats> constant(float value) {
    Each<Floats> results;
#pragma GCC unroll 4
    for (Floats& result : results) result = splat(value);
    return results;
  }
  static HWY_INLINE Each<Floats> subtract(const Each<Floats>& a, const Each<Floats>& b) {
    return each([](Floats x, Floats y) HWY_ATTR { return hn::Sub(x, y); }, a, b);
  }
  static HWY_INLINE Each<Floats> fma(const Each<Floats>& a, const Each<Floats>& b, const Each<Floats>& c) {
    return each([](Floats x, Floats y, Floats z) HWY_ATTR { return fused_multiply_add(x, y, z); }, a, b, c);
  }
  static HWY_INLINE Each<Floats> shortcut(numeric::elementary::Scale<true> /*step*/, const Each<Floats>& values,
                                          const Each<Floats>& rounded) {
    return each([](Floats value, Floats exponent) HWY_ATTR { return scaled(value, exponent); }, values, rounded);
  }

 private:
  static HWY_INLINE Floats scaled(Floats value, Floats rounded) {
#if HWY_TARGET == HWY_AVX3
    const Floats exponent = hn::Sub(rounded, splat(numeric::elementary::kExponentRounder<InStep>));
    return Floats{_mm512_maskz_scalef_ps(0xFFFF, value.raw, exponent.raw)};
#else
    const VectorProvider<float> provider;
    return numeric::elementary::Scale<true>::exact(provider, value, rounded);
#endif
  }
};

// Weighs kCount vectors, which each have `present` scores or are full. A product that underflows takes x86 a hundred
// times as long, and masks would make that common. So the lanes whose weight is sure to be zero work on another value.
template <int kCount, bool kDifferentiates>
HWY_FLATTEN void weigh_vectors(float* scores, std::int64_t present, float maximum, float* gradients, float delta) {
  std::array<Floats, kCount> differences;
  std::array<hn::Mask<Tag<float>>, kCount> vanishes;
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) {
    Floats values = load(scores + i * kLanes<float>);
    if (present < kLanes<float>)
      values = hn::IfThenElse(hn::FirstN(Tag<float>(), present), values, splat(kHiddenScore));
    values = hn::Sub(values, splat(maximum));
    vanishes[i] = hn::Lt(values, splat(numeric::elementary::Constants<float>::kExpLowest));
    differences[i] = hn::IfThenZeroElse(vanishes[i], values);
  }
  const InStep<kCount> provider;
  const std::array<Floats, kCount> powers = numeric::elementary::exp_in_range<true>(provider, differences);
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) {
    const Floats weights = hn::IfThenZeroElse(vanishes[i], powers[i]);
    store(weights, scores + i * kLanes<float>);
    if (!kDifferentiates) continue;
    float* gradient = gradients + i * kLanes<float>;
    store(hn::Mul(weights, hn::Sub(load(gradient), splat(delta))), gradient);
  }
}

template <bool kDifferentiates>
void weigh_row(float* scores, std::int64_t count, float maximum, float* gradients, float delta) {
  constexpr int kCount = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  const auto gradients_at = [gradients](std::int64_t place) { return kDifferentiates ? gradients + place : nullptr; };
  std::int64_t done = 0;
  for (; done + kCount * kLanes<float> <= count; done += kCount * kLanes<float>) {
    weigh_vectors<kCount, kDifferentiates>(scores + done, kLanes<float>, maximum, gradients_at(done), delta);
  }
  for (; done < count; done += kLanes<float>) {
    weigh_vectors<1, kDifferentiates>(scores + done, count - done, maximum, gradients_at(done), delta);
  }
}

HWY_FLATTEN inline void weigh_scores(float* scores, std::int64_t count, float maximum, float* gradients, float delta) {
  if (gradients == nullptr) return weigh_row<false>(scores, count, maximum, gradients, delta);
  weigh_row<true>(scores, count, maximum, gradients, delta);
}

inline ScoreRoutines score_routines(std::optional<DType> mask) {
  return {!mask                   ? mask_scores<NoMask>
          : *mask == DType::kBool ? mask_scores<BoolMask>
          : *mask == DType::kBF16 ? mask_scores<FloatMask<std::uint16_t, BF16>>
          : *mask == DType::kF16  ? mask_scores<FloatMask<std::uint16_t, F16>>
                                  : mask_scores<FloatMask<float>>,
          weigh_scores};
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
