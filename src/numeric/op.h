// The scalar operations and row reductions. What each means is fixed by scalar.h; back ends must give its bits.
//
// A value's type is f32, f64, i32, i64 or bool. Operands share one type, except the condition of kWhere.
#pragma once

#include <cstdint>

namespace warpsmith {

enum class Op : std::uint8_t {
  // Floats and integers. Integers wrap.
  kNegate,
  kAbs,
  kSquare,
  // Floats.
  kRoundBF16,  // To the nearest bf16, ties to even, in one rounding. The type stays.
  kRoundF16,   // Likewise. No function spells it: it is what reading a name assigned as f16 gives.
  kRecip,
  kRsqrt,
  kSqrt,
  kTanh,
  kExp2,
  kExp,
  kLog,
  // Bool.
  kNot,
  // From any type. Float to integer truncates and saturates, NaN giving 0; i64 to i32 wraps; the rest round once.
  kToF32,
  kToF64,
  kToI32,
  kToI64,

  // Floats and integers.
  kAdd,
  kSubtract,
  kMultiply,
  kMinimum,  // NaN wins, and -0 is below +0.
  kMaximum,
  // Floats.
  kDivide,
  kGate,  // +0 where the first operand is <= 0, else the second.
  // Floats and integers, giving bool. Only kNotEqual is true of a NaN.
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kEqual,
  kNotEqual,
  // Bool.
  kAnd,
  kOr,

  kFma,    // Floats.
  kWhere,  // A bool, then two values of any one type.
};

constexpr int arity(Op op) { return op < Op::kAdd ? 1 : op < Op::kFma ? 2 : 3; }
constexpr bool is_comparison(Op op) { return op >= Op::kLess && op <= Op::kNotEqual; }
constexpr bool is_cast(Op op) { return op >= Op::kToF32 && op <= Op::kToI64; }

// Of floats or integers.
enum class Reduction : std::uint8_t { kSum, kMax, kMin };

// Part of the numeric contract: a sum folds runs of kSumTile values, and a product chains runs of kProductBlock.
inline constexpr std::int64_t kSumTile = 1024;
inline constexpr std::int64_t kProductBlock = 256;

// The arithmetic provider. kFast lets a GPU use its approximate instructions, and promises no bits.
enum class Math : std::uint8_t { kExact, kFast };

}  // namespace warpsmith
