// Sizes and coordinates in up to three dimensions, as the command line and reports write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/launch_shape.h"

namespace warpsmith {

// "X", "X,Y" or "X,Y,Z". An axis that is left out gets `absent`.
std::optional<Dim3> parse_dim3(std::string_view text, std::uint32_t absent);

// "(4,1,1)".
std::string dim3_text(const Dim3& value);

}  // namespace warpsmith
