// Follows the values that one warp has read from unwritten shared memory, to see whether they matter.
//
// Compilers widen and hoist shared loads, and libraries read past an end and then discard the value, so the read alone
// is no fault. It becomes one when the value, or anything computed from it, is stored outside shared memory, forms an
// address, decides a branch or passes to another lane. A matrix product passes it only to the sums of its row or
// column.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {

class Poison {
 public:
  struct Origin {
    std::uint32_t index = 0;  // Of the load.
    std::uint32_t byte = 0;   // Of shared memory.
  };

  void reset() { slots_.clear(), stored_ = 0; }

  // False until the warp has read unwritten memory. There is then no need to follow its instructions.
  bool any() const { return !slots_.empty(); }

  void add(int slot, int lane, const Origin& origin);

  // Called before an instruction runs, even if its guard lets no lane through.
  void follow(const Issue& issue);

  // The lanes whose addresses the last instruction gave a poisoned value, if it was a store to shared memory.
  Mask stored() const { return stored_; }

 private:
  struct Slot {
    Mask lanes = 0;
    Lanes<Origin> origins;

    // Takes in those of the lanes that `other` has poisoned.
    void absorb(const Slot& other, Mask among);
  };

  Mask lanes_that_use(const Issue& issue, const sass::Access& read) const;
  Mask lanes_swayed_by_predicates(const Issue& issue) const;
  void follow_store(const Issue& issue);
  void follow_product(const Issue& issue);
  const Slot& slot_of(const sass::Operand& operand, int word) const;

  std::vector<Slot> slots_;
  Mask stored_ = 0;
};

}  // namespace warpsmith::emulator
