// What the two searches for hazards share: following one access along a path, and describing a clash.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "sass/check/flow.h"

namespace warpsmith::sass {

// An access of one instruction, as it stands at some later point on a path.
struct Watched {
  std::uint8_t registers = 0;  // A bit for each of the access's registers that nothing has since replaced.
  bool guard_holds = true;     // The instruction's guard has not been written since.

  bool operator==(const Watched&) const = default;
};

// One access of one instruction, whose later clashes are sought.
class Origin {
 public:
  Origin(const Flow& flow, int index, const Access& access, bool is_write);

  int index() const { return index_; }
  const Access& access() const { return access_; }
  bool is_write() const { return is_write_; }

  Watched start() const;

  // The state after `node`. If `replaces`, a write that is sure to happen ends the watch on its registers.
  Watched past(const Node& node, Watched watched, bool replaces) const;

  // Calls `clash(later access, kind, register)` for each access of `node` that depends on this one.
  template <typename Clash>
  void for_each_clash(const Node& node, Watched watched, Clash clash) const {
    if (((node.writes | (is_write_ ? node.reads : 0)) & filter_) == 0) return;
    const bool excluded = excludes(node, watched);
    for (int i = is_write_ ? node.footprint.count : node.footprint.write_count; i-- > 0;) {
      const Access& later = node.footprint.accesses[i];
      const unsigned shared = overlap(later) & watched.registers;
      if (shared == 0 || (excluded && later.operand != Access::kGuard)) continue;
      const FindingKind overwrite = is_write_ ? FindingKind::kWriteAfterWrite : FindingKind::kWriteAfterRead;
      clash(later, i < node.footprint.write_count ? overwrite : FindingKind::kReadAfterWrite,
            std::max<int>(access_.first + std::countr_zero(shared), later.first));
    }
  }

  // "0x0090 '...' reads R2 <how> 0x0070 '...' writes it", with the verbs of `kind`.
  Finding finding(FindingKind kind, int later, int number, std::string_view how, std::string fix) const;

  // The same, of an access that is still under way when `exit` leaves the code.
  Finding finding_at_exit(int exit, std::string_view how, std::string fix) const;

 private:
  // A bit for each of this access's registers that `other` touches.
  unsigned overlap(const Access& other) const;

  // Whether every thread that ran this instruction also runs `node`.
  bool is_sure_to_run(const Node& node, Watched watched) const;

  // Whether `node` has the opposite guard, so that no thread runs both it and this instruction.
  bool excludes(const Node& node, Watched watched) const;

  const Flow& flow_;
  int index_;
  const Access& access_;
  bool is_write_;
  Operand guard_;
  RegisterFilter filter_;
};

inline bool is_partial_wait(const Instruction& instruction) {
  return instruction.opcode == Opcode::kDEPBAR && instruction.has(Mod::kLE);
}

// "only 2 cycles", and the fix for a distance that is too short.
std::string only_cycles(int distance);
std::string more_stalls(int least, int distance, int from);

// The finding that the instruction `later` issues only `distance` cycles after `earlier`, whatever their registers.
Finding issues_too_soon(const Flow& flow, int earlier, int later, int distance, int least);

// Accesses at a fixed time, which stalls must cover.
void check_stalls(const Flow& flow, Budget& budget, std::vector<Finding>& findings);

// The registers of wgmma, which WARPGROUP.ARRIVE and WARPGROUP.DEPBAR must cover.
void check_warpgroup_products(const Flow& flow, Budget& budget, std::vector<Finding>& findings);

// Operands that a reuse flag keeps past a write.
void check_reuse(const Flow& flow, std::vector<Finding>& findings);

// Late accesses, which scoreboards must cover.
void check_scoreboards(const Flow& flow, Budget& budget, std::vector<Finding>& findings);

}  // namespace warpsmith::sass
