// A variable-latency instruction holds a scoreboard until it has written its results, and another until it has read its
// sources. The first instruction on each path to touch one of those registers waits for it.
//
// Choosing scoreboards is a heuristic, and any choice is safe: the waits are then worked out exactly, by following what
// is pending along every branch and round every loop.
#include <algorithm>

#include "sass/codegen/emit/emit.h"
#include "sass/isa/control_choices.h"

namespace warpsmith::codegen {
namespace {

void give_barriers(sass::ScoreboardAllocator& allocator, Line& line) {
  if (line.form->opcode == Opcode::kLDGDEPBAR) line.control.write_barrier = kCopyScoreboard;
  if (line.results_wanted != 0)
    line.control.write_barrier = allocator.assign(line.cycle, line.results_wanted, line.form->queue);
  // The write barrier covers the sources too, and is enough if it is waited for first anyway.
  if (line.sources_wanted > line.results_wanted) {
    line.control.read_barrier = allocator.assign(line.cycle, line.sources_wanted, sass::Queue::kNone);
  }
}

// For each register, a bit for each scoreboard that covers a write to it (low byte) or a read of it (high byte).
class Pending {
 public:
  // Adds the other's bits, and says whether any was new.
  bool include(const Pending& other) {
    groups_ = std::max(groups_, other.groups_);
    uniform_groups_ = std::max(uniform_groups_, other.uniform_groups_);
    held_ |= other.held_;
    std::uint16_t added = 0;
    for_each_slot([&](int slot) {
      added |= other.masks_[slot] & ~masks_[slot];
      masks_[slot] |= other.masks_[slot];
    });
    return added != 0;
  }

  bool is_empty() const { return held_ == 0; }

  void release(unsigned scoreboards) {
    held_ &= ~scoreboards;
    const auto kept = static_cast<std::uint16_t>(~(scoreboards | scoreboards << 8));
    for_each_slot([&](int slot) { masks_[slot] &= kept; });
  }

  void wait(Line& line) {
    if (held_ == 0) return;
    unsigned found = 0;
    with_padded_arity(*line.form, [&](auto arity) {
      for (int i = 0; i < arity.writes; ++i) found |= masks_[line.slots[i]];
      found |= found >> 8;
      for (int i = arity.writes; i < arity.refs; ++i) found |= masks_[line.slots[i]];
    });
    const unsigned waits = (line.control.wait | found) & 0xff;
    if (waits == 0) return;
    line.control.wait = static_cast<std::uint8_t>(waits);
    release(waits);
  }

  void hold(const Line& line) {
    const sass::Control& control = line.control;
    const int sources_barrier =
        control.read_barrier != sass::kNoScoreboard ? control.read_barrier : control.write_barrier;
    if (sources_barrier == sass::kNoScoreboard) return;
    for (int i = 0; i < line.form->ref_count; ++i) {
      if (!line.form->refs[i].late) continue;
      const bool is_write = i < line.form->write_count;
      masks_[line.slots[i]] |= is_write ? 1 << control.write_barrier : 0x100 << sources_barrier;
      held_ |= 1U << (is_write ? control.write_barrier : sources_barrier);
      if (line.slots[i] < kFirstUniformSlot) {
        groups_ = std::max(groups_, line.slots[i] / kGroup + 1);
      } else {
        uniform_groups_ = std::max(uniform_groups_, (line.slots[i] - kFirstUniformSlot) / kGroup + 1);
      }
    }
  }

 private:
  static constexpr int kGroup = 8;  // Slots in a vector.

  template <typename Visit>
  void for_each_slot(Visit visit) const {
    for (int slot = 0; slot < groups_ * kGroup; ++slot) visit(slot);
    for (int slot = 0; slot < uniform_groups_ * kGroup; ++slot) visit(kFirstUniformSlot + slot);
  }

  // The masks past this many groups are zero. The uniform registers, which LDCU writes, are counted apart.
  int groups_ = 0;
  int uniform_groups_ = 0;
  unsigned held_ = 0;
  std::array<std::uint16_t, kSlots> masks_{};
};

class WaitSweep {
 public:
  explicit WaitSweep(LinearCode& code)
      : lines_{code.lines}, allocator_{code.has_copies ? 1U << kCopyScoreboard : 0}, arriving_(code.labels) {}

  void run() {
    Pending pending;
    for (int i = 0; i < static_cast<int>(lines_.size()); ++i) {
      Line& line = lines_[i];
      if (line.label != Line::kNoTarget) join(line, pending);
      pending.wait(line);
      if (line.cycle != 0) {
        give_barriers(allocator_, line);
        pending.hold(line);
      }
      if (line.form->pipe.pipe != sass::Pipe::kControl) continue;
      if (line.branches() && arrive(line, pending) && line.target <= i) go_round(line.target, i, pending);
      if (!line.falls_through()) pending.release(0xff);
    }
  }

 private:
  void join(const Line& line, Pending& pending) {
    arriving_[line.label].include(pending);
    pending.include(arriving_[line.label]);
  }

  // Passes what is pending to the branch's target, and says whether any of it was new there.
  bool arrive(const Line& branch, const Pending& pending) {
    return arriving_[lines_[branch.target].label].include(pending);
  }

  // Follows what is pending at the end of a loop into its next iterations, for as long as any of it lasts. Waits are
  // only ever added, so those of the first sweep still cover everything else. Whatever reaches the end of the loop
  // again was pending there already, so one more sweep is enough.
  void go_round(int top, int end, const Pending& at_end) {
    Pending carried = at_end;
    int last_label = top;  // The furthest label that any of it has reached.
    for (int i = top; i <= end && (i <= last_label || !carried.is_empty()); ++i) {
      Line& line = lines_[i];
      if (line.label != Line::kNoTarget) join(line, carried);
      carried.wait(line);
      if (line.branches() && line.target > i && arrive(line, carried) && line.target <= end)
        last_label = std::max(last_label, line.target);
      if (!line.falls_through()) carried.release(0xff);
    }
  }

  std::span<Line> lines_;
  sass::ScoreboardAllocator allocator_;
  Recycled<Pending> arriving_;  // By label.
};

}  // namespace

void assign_scoreboards(LinearCode& code) { WaitSweep{code}.run(); }

}  // namespace warpsmith::codegen
