#include "core/dtype.h"

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {
constexpr std::array<std::string_view, 13> kDTypeNames{"f32", "f64", "i32", "i64", "bf16", "f16", "bool",
                                                       "i8",  "u8",  "i16", "u16", "u32",  "u64"};
}  // namespace

std::string_view name_of(DType type) { return kDTypeNames.at(static_cast<std::size_t>(type)); }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::find(kDTypeNames.begin(), kDTypeNames.end(), name);
  if (found == kDTypeNames.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypeNames.begin());
}

}  // namespace warpsmith
