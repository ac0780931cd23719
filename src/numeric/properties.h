// What a definition says of its operation besides its bits: the types that it takes and gives, and its cost.
#pragma once

#include <cstdint>
#include <optional>

#include "core/dtype.h"
#include "numeric/op.h"

namespace warpsmith {

enum class Domain : std::uint8_t { kFloats, kIntegers, kNumbers, kBools, kAnyType };

// Operands share one arithmetic type, except a condition.
struct TypeRule {
  Domain domain;
  std::optional<DType> result;  // If it is not the operands' type.
  bool has_condition = false;   // The first operand is a bool, whatever the others are.
  std::optional<DType> only;    // If it takes just one type of its domain.

  constexpr bool takes(DType type) const {
    if (only) return type == *only;
    switch (domain) {
      case Domain::kIntegers:
        return is_integer(type);
      case Domain::kFloats:
        return is_float(type);
      case Domain::kNumbers:
        return type != DType::kBool;
      case Domain::kBools:
        return type == DType::kBool;
      case Domain::kAnyType:
        break;
    }
    return true;
  }
};

// Roughly how many instructions an operation takes in 32 bits. It guides choices of layout, and changes no bit.
struct Cost {
  int cpu = 2;  // For each vector.
  int gpu = 1;  // For each element.
};

// The largest error that has been seen, in units of the last place. docs/reference/numerics.md says how it was looked
// for.
struct Ulps {
  double f32 = 0;
  double f64 = 0;
};

struct OpProperties {
  TypeRule types;
  Cost cost;
  std::optional<Ulps> error;  // None if it is exact or correctly rounded.
  bool has_fast_form;         // Math::kFast changes it, in f32 on a GPU.
};

const OpProperties& properties_of(Op op);

inline bool takes(Op op, DType type) { return properties_of(op).types.takes(type); }
inline bool takes_integers(Op op) { return takes(op, DType::kI64); }
inline bool has_condition(Op op) { return properties_of(op).types.has_condition; }
inline bool is_logical(Op op) { return properties_of(op).types.domain == Domain::kBools; }
inline bool is_comparison(Op op) { return properties_of(op).types.result == DType::kBool; }
inline bool is_cast(Op op) { return properties_of(op).types.result && !is_comparison(op); }

inline DType result_type(Op op, DType operands) { return properties_of(op).types.result.value_or(operands); }
inline DType cast_result(Op op) { return properties_of(op).types.result.value(); }

// What `op` means on bools: `&`, `|`, `^` and `~` are then the logical operations, and any other is itself.
Op on_bools(Op op);
// `type` is any but bf16, f16 and bool.
Op cast_to(DType type);

// What a store to a type of under 32 bits, other than bool, does to a loop's value: it rounds or wraps it.
Op rounding_to(DType storage);

}  // namespace warpsmith
