// The rules of mbarriers, bulk copies, clusters and setmaxnreg that need no values. The emulator holds the rest.
#pragma once

#include <vector>

#include "sass/check/flow.h"

namespace warpsmith::sass {

// An instruction whose wait, fence or arrival is nowhere in the kernel.
void check_partners(const Flow& flow, std::vector<Finding>& findings);

// A register that setmaxnreg has not given to the warp on any path to its use.
void check_register_pool(const Kernel& kernel, const Flow& flow, std::vector<Finding>& findings);

}  // namespace warpsmith::sass
