// What the container records about code. It is read from opcode bits alone, which is fast enough for the compile
// path and also works on words that the instruction table does not know.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/isa/word.h"

namespace warpsmith::sass {

struct CodeFacts {
  std::vector<std::uint32_t> exit_offsets;
  std::vector<std::uint32_t> shuffle_offsets;
  bool reads_block_index_z = false;
  bool reconverges = false;
  bool touches_shared_memory = false;
};

CodeFacts scan_code(std::span<const Word> code);

}  // namespace warpsmith::sass
