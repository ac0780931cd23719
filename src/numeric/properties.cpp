#include "numeric/properties.h"

#include <array>

#include "core/fail.h"
#include "numeric/definitions.h"

namespace warpsmith {
namespace {

template <typename Definition>
constexpr OpProperties properties_from() {
  std::optional<Ulps> error;
  if constexpr (requires { Definition::kError; }) error = Definition::kError;
  return {Definition::kTypes, Definition::kCost, error, numeric::HasFastForm<Definition>};
}

#define WS_PROPERTIES(Name, ...) properties_from<numeric::Name>(),
constexpr std::array kProperties{WARPSMITH_OPERATIONS(WS_PROPERTIES, WS_PROPERTIES, WS_PROPERTIES)};
#undef WS_PROPERTIES

}  // namespace

const OpProperties& properties_of(Op op) { return kProperties[static_cast<std::size_t>(op)]; }

Op cast_to(DType type) {
  for (const OpSyntax& each : kOperations) {
    if (each.notation == Notation::kFunction && is_cast(each.op) && cast_result(each.op) == type) return each.op;
  }
  WS_UNREACHABLE();
}

Op on_bools(Op op) {
  if (op == Op::kBitwiseAnd) return Op::kAnd;
  if (op == Op::kBitwiseOr) return Op::kOr;
  if (op == Op::kBitwiseXor) return Op::kXor;
  return op == Op::kInvert ? Op::kNot : op;
}

Op rounding_to(DType storage) {
  if (is_half(storage)) return storage == DType::kBF16 ? Op::kRoundBF16 : Op::kRoundF16;
  WS_CHECK(is_narrow_integer(storage));
  if (is_unsigned(storage)) return storage == DType::kU8 ? Op::kWrapU8 : Op::kWrapU16;
  return storage == DType::kI8 ? Op::kWrapI8 : Op::kWrapI16;
}

}  // namespace warpsmith
