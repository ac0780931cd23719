// The basic blocks of a kernel, and the registers that are live in them.
#pragma once

#include <vector>

#include "sass/check/flow.h"

namespace warpsmith::sass::picture {

struct BasicBlock {
  int first = 0;  // Instructions, by index.
  int end = 0;
  std::vector<int> successors;  // Blocks, by index. A return has one for each call that can reach it.
};

// In the order of the code.
std::vector<BasicBlock> basic_blocks(const Flow& flow);

// For each instruction, the general registers that it touches, or that hold a value across it.
std::vector<int> live_registers(const Flow& flow, const std::vector<BasicBlock>& blocks);

}  // namespace warpsmith::sass::picture
