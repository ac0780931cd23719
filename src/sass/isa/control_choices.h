// The parts of a control code that timing.h leaves open, as the code generator and the assembler both choose them.
// Any choice here is safe. A good one is only faster.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "sass/isa/cautions.h"
#include "sass/isa/pipes.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {

// Like ptxas, let another warp go next only where this one has to wait for longer than this anyway.
inline constexpr int kLongestEagerStall = 2;

// The longest stall with which an instruction keeps the warp issuing. As ptxas does, a transfer or a queued instruction
// yields only if its stall cannot be written otherwise.
inline std::uint8_t yield_threshold(Opcode opcode, Pipe pipe, bool is_queued, const Cautions& cautions) {
  if (always_yields(opcode)) return 0;
  if (pipe == Pipe::kControl || (is_queued && pipe != Pipe::kDouble)) return kMaxStallWithoutYield;
  return cautions.always_yields && opcode != Opcode::kBSSY ? 0 : kLongestEagerStall;
}

// Gives out the six scoreboards. Waiting on a shared one waits for all its holders, so the best partner is an
// instruction of the same kind that is needed at about the same time. Times count down to the end of the code.
class ScoreboardAllocator {
 public:
  // `reserved` has a bit for each scoreboard to leave alone. If that is all of them, they are used all the same.
  explicit ScoreboardAllocator(unsigned reserved) {
    for (int i = 0; i < kScoreboards; ++i) {
      if ((reserved >> i & 1) == 0 || reserved == (1U << kScoreboards) - 1) usable_[count_++] = i;
    }
  }

  // For an instruction that issues `now`, and that another first waits for at `wanted`.
  std::uint8_t assign(int now, int wanted, Queue kind) {
    constexpr int kIdle = 6;
    constexpr int kOtherKind = 1000;
    constexpr int kKeptFromLoads = 2;  // Or something quick might have to wait with one.
    std::uint8_t best = 0;
    int least = std::numeric_limits<int>::max();
    for (int i = kind == Queue::kGlobal ? std::min(kKeptFromLoads, count_ - 1) : 0; i < count_; ++i) {
      const Holder& holder = holders_[usable_[i]];
      const int sharing = std::abs(holder.wanted - wanted) + (holder.kind == kind ? 0 : kOtherKind);
      const int cost = holder.wanted >= now ? kIdle : sharing;
      best = cost < least ? usable_[i] : best;
      least = std::min(least, cost);
    }
    hold(best, now, wanted, kind);
    return best;
  }

  // The same, where the scoreboard has been chosen already.
  void hold(int scoreboard, int now, int wanted, Queue kind) {
    Holder& holder = holders_[scoreboard];
    holder = {holder.wanted >= now ? wanted : std::max(wanted, holder.wanted), kind};
  }

 private:
  struct Holder {
    int wanted = std::numeric_limits<int>::max() / 2;
    Queue kind = Queue::kNone;
  };

  std::array<Holder, kScoreboards> holders_;
  std::array<std::uint8_t, kScoreboards> usable_{};
  int count_ = 0;
};

}  // namespace warpsmith::sass
