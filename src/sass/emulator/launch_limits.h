// The limits that a GPU of the four targets puts on a launch, from the CUDA programming guide's table of them.
#pragma once

#include <optional>

#include "core/launch_shape.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

// Throws, naming the limit, if a GPU would refuse the launch. The cluster is by default the kernel's own.
void require_launchable(const sass::Kernel& kernel, const LaunchShape& shape, std::optional<Dim3> cluster = {});

}  // namespace warpsmith::emulator
