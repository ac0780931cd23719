// Follows the undefined values of one warp, to see whether they matter: those that it has read from unwritten memory,
// and those that a shuffle took from a lane that had no part in it.
//
// Compilers widen and hoist loads, and libraries read past an end and then discard the value, so the read alone is no
// fault. It becomes one when the value, or anything computed from it, is stored to global memory, forms an address,
// decides a branch or goes into a vote. Shuffles, shared memory and local memory pass it on. A matrix product passes it
// only to the sums of its row or column.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/program.h"
#include "sass/emulator/taint.h"

namespace warpsmith::emulator {

class Poison {
 public:
  void reset();

  // If not, there is no need to follow the warp's instructions.
  bool any() const { return any_; }

  // Taints lanes of a general register that the instruction has written.
  void add(const Issue& issue, int number, const Taint& taint);

  // Taints all that the instruction would have written in these lanes, which are left out of it.
  void leave_out(const Issue& issue, Mask lanes);

  // Called before an instruction runs, even if its guard lets no lane through. Gives the lanes that cannot run it,
  // since their addresses are undefined.
  Mask follow(const Issue& issue);

  // The taints of the data, if the last instruction was a store or a shuffle and there are any. For `stmatrix` they are
  // by the lanes that have the addresses.
  const Taints* carried() const { return carries_ ? &carried_ : nullptr; }

 private:
  Taint& slot_to_write(const Issue& issue, int slot);
  Mask lanes_that_use(const Issue& issue, const sass::Access& read) const;
  Mask lanes_swayed_by_predicates(const Issue& issue) const;
  Mask add_source(const Issue& issue, const sass::Access& read, int word, bool alone, Taint& result) const;
  Taint of_sources(const Issue& issue, Mask& bad_addresses) const;
  void carry(const Issue& issue);
  void follow_product(const Issue& issue);
  const Taint& taint_of(const sass::Operand& operand, int word) const;

  std::vector<Taint> slots_;
  SlotSet tainted_;  // At least the slots that have a tainted lane.
  Taints carried_;
  bool any_ = false;
  bool carries_ = false;
};

// Reports that the lane's part in this instruction depends on an undefined value.
void report_undefined(const Issue& issue, int lane, const Origin& origin);

}  // namespace warpsmith::emulator
