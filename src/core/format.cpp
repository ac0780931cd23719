#define FMT_HEADER_ONLY
#include "core/format.h"

#include <fmt/format.h>

namespace warpsmith {

std::string detail::format_values(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

}  // namespace warpsmith
