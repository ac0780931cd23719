#include "core/dimensions.h"

#include <charconv>

#include "core/format.h"

namespace warpsmith {

std::optional<Dim3> parse_dim3(std::string_view text, std::uint32_t absent) {
  Dim3 value{absent, absent, absent};
  const char* next = text.data();
  const char* const end = next + text.size();
  for (std::uint32_t* axis : {&value.x, &value.y, &value.z}) {
    const auto [after, error] = std::from_chars(next, end, *axis);
    if (error != std::errc{} || (after != end && *after != ',')) break;
    if (after == end) return value;
    next = after + 1;
  }
  return std::nullopt;
}

std::string dim3_text(const Dim3& value) { return strf("({},{},{})", value.x, value.y, value.z); }

}  // namespace warpsmith
