// A kernel's control flow as an SVG picture, which stands alone: it has no script, and refers to no other file.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "sass/isa/kernel.h"

namespace warpsmith::sass {

struct PictureOptions {
  bool by_line = false;  // A block shows its source lines alone, if the kernel has any.

  // How often warps issued each instruction, as a profile counts. The blocks are then coloured by their shares.
  std::span<const std::uint64_t> executed;
};

std::string draw_control_flow(const Kernel& kernel, const PictureOptions& options = {});

}  // namespace warpsmith::sass
