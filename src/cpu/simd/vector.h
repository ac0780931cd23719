// The one wrapper around Highway: the vector types, and each operation whose bits Highway leaves to the target.
//
// The build names an instruction set as HWY_BASELINE_TARGETS, and compiles simd/table once for each. Only the code
// between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE uses those instructions, and it is all in a namespace of its
// own, so the linker cannot hand a caller some inline function that the processor lacks.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#define HWY_IS_DEBUG_BUILD 0  // Its assertions would need its shared library.
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "core/fail.h"
#include "cpu/routines.h"
#include "numeric/algorithms/scan.h"
#include "numeric/half.h"
#include "numeric/properties.h"
#include "numeric/reductions.h"
#include "numeric/types.h"

HWY_BEFORE_NAMESPACE();

// Here, so that the definitions are compiled for this instruction set. They are all templates, and what they include
// has come already.
#include "numeric/definitions.h"

namespace warpsmith::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// As many values of T as a register holds of Widest.
template <typename T, typename Widest = T>
using Tag = hn::Rebind<T, hn::ScalableTag<Widest>>;
template <typename T, typename Widest = T>
using Vector = hn::Vec<Tag<T, Widest>>;
template <typename T>
inline constexpr int kLanes = hn::MaxLanes(Tag<T>());

using Floats = Vector<float>;
using Words = Vector<std::uint32_t>;
using HalfBits = Vector<std::uint16_t, float>;

template <typename T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <typename T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <typename V>
HWY_INLINE void store(V vector, hn::TFromV<V>* to) {
  hn::StoreU(vector, hn::DFromV<V>(), to);
}

inline constexpr bool kHasMaskedAccess = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

// Reads `count` values, from none to a whole vector. The other lanes are zero.
template <typename T>
HWY_INLINE Vector<T> load_first(const T* from, std::int64_t count) {
  if constexpr (kHasMaskedAccess) return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
  T lanes[kLanes<T>];
  for (int lane = 0; lane < kLanes<T>; ++lane) lanes[lane] = lane < count ? from[lane] : T{};
  return load(lanes);
}

// For a loop that is about to read `bytes` from here on.
HWY_INLINE void fetch_ahead(const void* from, int bytes, std::int64_t distance = kFetchDistance) {
  if constexpr (sizeof(Floats) == kCacheLine) {
#pragma GCC unroll 4
    for (int line = 0; line < bytes; line += kCacheLine) prefetch(from, distance + line);
  }
}

// Stores no more than `count` lanes.
template <typename V>
HWY_INLINE void store_first(V vector, std::int64_t count, hn::TFromV<V>* to) {
  using T = hn::TFromV<V>;
  if (count >= kLanes<T>) return store(vector, to);
  T lanes[kLanes<T>];
  store(vector, lanes);
  std::memcpy(to, lanes, count * sizeof(T));
}

template <typename T, typename V>
HWY_INLINE auto bits_as(V vector) {
  return hn::BitCast(hn::Rebind<T, hn::DFromV<V>>(), vector);
}

// Lane i of the result is lane `lanes[i]` of x.
template <typename V>
HWY_INLINE V permuted(V x, Vector<hwy::MakeSigned<hn::TFromV<V>>> lanes) {
  return hn::TableLookupLanes(x, hn::IndicesFromVec(hn::DFromV<V>(), lanes));
}

// Highway's MulAdd rounds twice on its scalar target.
template <typename V>
HWY_INLINE V fused_multiply_add(V a, V b, V c) {
#if HWY_TARGET == HWY_SCALAR
  return V(std::fma(a.raw, b.raw, c.raw));
#else
  static_assert(HWY_NATIVE_FMA);
  return hn::MulAdd(a, b, c);
#endif
}

// On its scalar target, Highway stops a large f64 at the largest f32.
HWY_INLINE Vector<float, double> round_to_f32(Vector<double> x) {
#if HWY_TARGET == HWY_SCALAR
  return Floats(static_cast<float>(x.raw));
#else
  return hn::DemoteTo(Tag<float, double>(), x);
#endif
}

// a < b ? a : b, and a > b ? a : b. That is what x86's instructions do, with NaNs and zeros too.
inline constexpr bool kMinIsSelect = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

template <typename V>
HWY_INLINE V lesser(V a, V b) {
  return kMinIsSelect ? hn::Min(a, b) : hn::IfThenElse(hn::Lt(a, b), a, b);
}

template <typename V>
HWY_INLINE V greater(V a, V b) {
  return kMinIsSelect ? hn::Max(a, b) : hn::IfThenElse(hn::Gt(a, b), a, b);
}

// The two orders of operands disagree only on a NaN or a pair of zeros. OR-ing them then gives a NaN, or -0.
template <typename V>
HWY_INLINE V minimum(V a, V b) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Min(a, b);
  } else {
    return hn::Or(lesser(a, b), lesser(b, a));
  }
}

// Likewise, but the signs are AND-ed.
template <typename V>
HWY_INLINE V maximum(V a, V b) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Max(a, b);
  } else {
    const V one = greater(a, b);
    const V other = greater(b, a);
    return hn::Xor(hn::Or(one, other), hn::And(hn::Xor(one, other), hn::SignBit(hn::DFromV<V>())));
  }
}

template <typename V>
HWY_INLINE V with_canonical_nan(V x) {
  using T = hn::TFromV<V>;
  using Word = hwy::MakeUnsigned<T>;
  const Word bits = sizeof(T) == 4 ? numeric::kF32Nan : numeric::kF64Nan;
  const V nan = hn::Set(hn::DFromV<V>(), std::bit_cast<T>(bits));
  return hn::IfThenElse(hn::Eq(x, x), x, nan);
}

// The 16-bit storage types. Highway's own conversions truncate: to bf16 always, and to f16 on its scalar target.
struct BF16 {
  using Stored = std::uint16_t;

  static HWY_INLINE Floats widen(HalfBits bits) {
    return bits_as<float>(hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>(), bits)));
  }

  static HWY_INLINE Floats widen_low(Words pairs) { return bits_as<float>(hn::ShiftLeft<16>(pairs)); }
  static HWY_INLINE Floats widen_high(Words pairs) { return bits_as<float>(hn::And(pairs, splat(0xFFFF'0000U))); }

  static HWY_INLINE Floats round(Floats x) {
    const auto bits = bits_as<std::uint32_t>(x);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), splat(1U));
    const Floats raised = bits_as<float>(hn::Add(hn::Add(bits, splat(0x7FFFU)), odd));
    const Floats kept = hn::IfThenElse(hn::Eq(x, x), raised, bits_as<float>(splat(numeric::kF32Nan)));
    return hn::And(kept, bits_as<float>(splat(0xFFFF'0000U)));
  }

  static HWY_INLINE HalfBits narrow(Floats x) {
    const auto high = hn::ShiftRight<16>(bits_as<std::uint32_t>(round(x)));
    return hn::DemoteTo(Tag<Stored, float>(), bits_as<std::int32_t>(high));
  }
};

struct F16 {
  using Stored = std::uint16_t;

#if HWY_TARGET == HWY_SCALAR
  static HWY_INLINE Floats widen(HalfBits bits) { return Floats(numeric::from_f16(bits.raw)); }
  static HWY_INLINE HalfBits narrow(Floats x) { return HalfBits(numeric::to_f16(x.raw)); }
#else
  static HWY_INLINE Floats widen(HalfBits bits) { return hn::PromoteTo(Tag<float>(), bits_as<hwy::float16_t>(bits)); }
  static HWY_INLINE HalfBits narrow(Floats x) {
    return bits_as<Stored>(hn::DemoteTo(Tag<hwy::float16_t, float>(), with_canonical_nan(x)));
  }
#endif

  static HWY_INLINE Floats widen_low(Words pairs) { return widen(hn::TruncateTo(Tag<Stored, float>(), pairs)); }
  static HWY_INLINE Floats widen_high(Words pairs) { return widen_low(hn::ShiftRight<16>(pairs)); }
  static HWY_INLINE Floats round(Floats x) { return widen(narrow(x)); }
};

// Shuffles are cheap only within 128 bits, so a transposition takes this many columns at a time.
template <typename T>
inline constexpr int kBlockLanes = std::min<int>(kLanes<T>, 16 / sizeof(T));

// A vector of 128-bit blocks, from every kBlockLanes-th row.
template <typename D, typename RowAt>
HWY_INLINE hn::Vec<D> load_blocks(D tag, RowAt row_at, int first) {
  constexpr int kCount = hn::MaxLanes(D());
  if constexpr (kCount == kBlockLanes<hn::TFromD<D>>) {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(row_at(first)));
  } else {
    const hn::Half<D> half;
    return Combine(tag, load_blocks(half, row_at, first + kCount / 2), load_blocks(half, row_at, first));
  }
}

// Transposes: columns[j] gets value j from a row for each lane, of which row_at(i) gives the address.
template <typename T, typename RowAt, typename V>
HWY_INLINE void load_columns(RowAt row_at, V* columns) {
  const hn::DFromV<V> tag;
  constexpr int kCount = kBlockLanes<T>;
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) columns[i] = load_blocks(tag, row_at, i);

  // Each round is a perfect shuffle, which moves one bit of an index from the row's to the column's.
  if constexpr (kCount > 1) {
    constexpr int kRounds = std::countr_zero(unsigned{kCount});
#pragma GCC unroll 4
    for (int round = 0; round < kRounds; ++round) {
      V shuffled[kCount];
#pragma GCC unroll 8
      for (int i = 0; i < kCount / 2; ++i) {
        shuffled[2 * i] = InterleaveLower(tag, columns[i], columns[i + kCount / 2]);
        shuffled[2 * i + 1] = InterleaveUpper(tag, columns[i], columns[i + kCount / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kCount; ++i) columns[i] = shuffled[i];
    }
  }
}

// The same for rows that are `pitch` bytes apart.
template <typename T>
HWY_INLINE void load_columns(const void* first_row, std::int64_t pitch, Vector<T>* columns) {
  load_columns<T>([=](int row) { return static_cast<const std::byte*>(first_row) + row * pitch; }, columns);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
