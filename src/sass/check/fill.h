// Works out the control codes that a listing leaves out. The checker's searches say what is missing, so there is no
// second model of hazards here, only a choice of where to put each barrier, wait and cycle of stall.
#pragma once

#include <map>
#include <vector>

#include "sass/isa/kernel.h"

namespace warpsmith::sass {

// How many NOPs should go before the instruction with each index.
using NopsWanted = std::map<int, int>;

// Sets the control code of each instruction that is `open`, and changes no other. Where that is not enough, as when a
// given stall is too short for an open instruction after it, the caller may add the NOPs as open instructions and try
// again. Whatever is still wrong is left for the checker to report.
NopsWanted fill_control_codes(Kernel& kernel, const std::vector<bool>& open);

}  // namespace warpsmith::sass
