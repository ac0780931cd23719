// The passes from a schedule to machine words, in the order that compile.cpp runs them. Each takes time in proportion
// to the length of the code.
#pragma once

#include <span>
#include <vector>

#include "sass/codegen/schedule/line.h"
#include "sass/codegen/schedule/schedule.h"

namespace warpsmith::codegen {

// A whole kernel in its final order, with real branches.
struct LinearCode {
  Recycled<Line> lines;
  Recycled<int> jumps;  // The lines that have a target.
  int labels = 0;
  bool has_barrier = false;
  bool has_copies = false;  // It has asynchronous copies.
};

// Puts the lines in order, and turns markers into branches and into the instructions that make a warp reconverge.
LinearCode lay_out(const sass::Target& target, const Schedule& schedule);

// Covers variable latencies with barriers and waits, along every path.
void assign_scoreboards(LinearCode& code);

// Covers fixed latencies with delays, along every path.
void assign_delays(const sass::Target& target, std::span<Line> lines, bool has_products);

// Sets the reuse flags that save a read of a register bank. They work only on a line that does not yield.
void flag_reuse(std::span<Line> lines);

std::vector<sass::Word> encode_lines(const sass::Target& target, const LinearCode& code);

}  // namespace warpsmith::codegen
