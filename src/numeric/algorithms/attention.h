// The part of scaled dot-product attention that would otherwise need the matrix of scores. The graph scales the
// queries beforehand, and divides afterwards. docs/reference/numerics.md writes the whole of it out.
//
// The core axes are the last two. The operands are, in order:
//   q [queries, depth], k [keys, depth] and v [keys, width];
//   a mask [queries, keys], if `masked`: a bool says whether a score stays or becomes -inf, and a float is added to it;
//   an i64 offset [1, 1], if `causal`: query i and key j then meet in no sum at all unless j <= i + offset;
//   if `backward`: the forward call's maxima, g [queries, width] and delta [queries, 1].
// With s the masked q @ k.T, m the maximum of each row of s and kLeastMaximum, e = exp(s - m) and
// ds = e * (g @ v.T - delta), the three results are f32:
//   forward    e @ v,   m,         sum(e);
//   backward   ds @ k,  ds.T @ q,  e.T @ g.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>

namespace warpsmith::numeric {

struct Attention {
  enum Operand : std::uint8_t { kQueries, kKeys, kValues };
  enum ForwardResult : std::uint8_t { kWeighted, kMaxima, kSums };  // A gradient has the number of its operand.

  // In place of -inf, so that the weights of a wholly hidden row are 0 and not NaN.
  static constexpr float kLeastMaximum = std::numeric_limits<float>::lowest();

  bool backward = false;
  bool masked = false;
  bool causal = false;

  // Only `lower` sets these.
  int gradient = 0;             // The one result that is wanted. Calls that differ in it are not joined.
  bool has_short_rows = false;  // There are at most kMaxRowWidth keys.

  std::size_t mask() const { return kValues + 1; }
  std::size_t offset() const { return mask() + (masked ? 1 : 0); }
  std::size_t maxima() const { return offset() + (causal ? 1 : 0); }
  std::size_t g() const { return maxima() + 1; }
  std::size_t delta() const { return g() + 1; }

  std::string_view name() const { return backward ? "attention_backward" : "attention"; }
  auto settings() const { return std::tuple{backward, masked, causal, gradient, has_short_rows}; }
  bool operator==(const Attention&) const = default;
};

}  // namespace warpsmith::numeric
