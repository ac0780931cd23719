// The source lines of a cubin, from its DWARF: the rows of .debug_line, and the inlined calls of .debug_info.
//
// libdw (0.188) cannot do this. It applies no relocation to an executable, so it merges the rows of all functions,
// which each start at 0. And it counts NVIDIA's "inlined at row n" in its own sorted order, where ptxas counts from the
// start of each sequence, so its call sites are wrong.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "sass/cubin/dwarf/cursor.h"
#include "sass/isa/source.h"

namespace warpsmith::sass::dwarf {

inline constexpr std::uint32_t kNoFrame = UINT32_MAX;

// A line, and the frame that it was inlined at. That is always an earlier one, so no chain is a cycle.
struct Frame {
  SourceLine line;
  std::uint32_t caller = kNoFrame;
};

struct Lines {
  std::deque<SourceFile> files;
  std::map<std::uint64_t, std::vector<const SourceFile*>> files_of_table;  // By its offset in .debug_line.
  std::vector<Frame> frames;

  // Each of these gives a frame, or kNoFrame, to the code from one address up to the next.
  std::map<CodeAddress, std::uint32_t> rows;
  std::map<CodeAddress, std::uint32_t> inlined_calls;

  std::uint32_t add_frame(const std::vector<const SourceFile*>& table, std::uint64_t file, std::uint64_t line,
                          std::uint32_t caller) {
    if (file == 0 || file > table.size()) damaged("a line in a file that it does not list");
    frames.push_back({{table[file - 1], static_cast<std::uint32_t>(line)}, caller});
    return static_cast<std::uint32_t>(frames.size() - 1);
  }
};

// Each of these throws at the first damage, and leaves in `lines` what came before it.
void read_line_tables(const Section& debug_line, Lines& lines);

// Under -G, and in older releases of Triton, the line table does not say where code was inlined.
void read_inlined_calls(const Section& debug_info, const Section& debug_abbrev, Lines& lines);

}  // namespace warpsmith::sass::dwarf
