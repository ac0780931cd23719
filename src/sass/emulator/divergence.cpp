#include "sass/emulator/divergence.h"

#include <algorithm>
#include <optional>
#include <span>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

using Code = std::span<const DecodedWord>;
using Waiting = Convergence::Wait;

// How far the code is searched from a barrier or a join.
constexpr int kDivergenceReach = 256;

// One with a count of threads is meant for a part of the block.
bool is_block_barrier(const sass::Instruction& instruction) {
  if (instruction.opcode != Opcode::kBAR || instruction.has(Mod::kARV)) return false;
  return instruction.sources().size() < 2 || is_predicate(instruction.source(1));
}

// The barrier that is at `index`, or for which a WARPSYNC there gathers the warp. ptxas may put much between the two.
std::optional<std::uint32_t> barrier_from(Code code, std::uint32_t index) {
  for (const DecodedWord& decoded : code.subspan(index, std::min<std::size_t>(kDivergenceReach, code.size() - index))) {
    const sass::Instruction& instruction = decoded.instruction;
    if (is_block_barrier(instruction) && instruction.guard == code[index].instruction.guard) return decoded.index;
    const bool is_access = instruction.find(Kind::kAddress) != nullptr;
    if (decoded.index != index && !is_access && !stays_in_lane(decoded)) break;
  }
  return std::nullopt;
}

// Whether threads that go on from `index` do anything in common with those that wait, for whom `theirs` was true.
bool rejoins(Code code, std::uint32_t index, const std::optional<Operand>& theirs) {
  for (int steps = 0; steps < kDivergenceReach && index < code.size(); ++steps) {
    const DecodedWord& decoded = code[index++];
    const sass::Instruction& instruction = decoded.instruction;
    const Opcode opcode = instruction.opcode;
    const bool is_plain = !instruction.is_guarded() && std::ranges::none_of(instruction.sources(), is_predicate);
    if (theirs && instruction.is_guarded() && instruction.guard.index == theirs->index) {
      if (opcode == Opcode::kEXIT || opcode == Opcode::kBRA) return false;
    } else if (opcode == Opcode::kEXIT && is_plain) {
      return false;
    } else if (opcode == Opcode::kBRA && is_plain) {
      index += instruction.find(Kind::kLabel)->offset() / static_cast<int>(sass::kWordBytes);
    } else if (!stays_in_lane(decoded) && opcode != Opcode::kNOP && opcode != Opcode::kBSYNC &&
               opcode != Opcode::kLDC) {
      return true;
    }
  }
  return false;
}

// The barriers that follow are then paired wrongly, so what they fail to order is no news.
template <typename What>
void report_divergence(Block& block, int thread, Blame barriers, const What& what) {
  FaultLog& faults = block.grid().faults();
  faults.report(errors::kDivergentBarrier, {&block.cluster(), thread, barriers.first}, barriers, [&] {
    return what() + "; every thread of a block must reach the same __syncthreads, so move it out of the condition";
  });
  faults.note_astray(block.cluster().index());
  faults.excuse(Check::kSharedRaces);
  faults.excuse(Check::kUnwrittenShared);
}

void report_skipping(Block& block, const Warp& warp, Mask skipping, Mask waiting, std::uint32_t barrier) {
  report_divergence(block, warp.id * kWarpSize + first_lane(skipping), barrier,
                    [&] { return strf("skips this barrier, at which the lanes {:#010x} of its warp wait", waiting); });
}

}  // namespace

void Divergence::reset() { arrivals_.clear(); }

void Divergence::watch(const Issue& issue) {
  const Code code = issue.block.program().code();
  const DecodedWord& decoded = issue.decoded;
  const Convergence& flow = issue.warp.flow;
  if (const Mask skipping = flow.active() & ~issue.lanes) {
    const std::optional<std::uint32_t> barrier = barrier_from(code, decoded.index);
    if (barrier && rejoins(code, decoded.index + 1, decoded.instruction.guard)) {
      report_skipping(issue.block, issue.warp, skipping, issue.lanes, *barrier);
    }
  }
  if (!is_block_barrier(decoded.instruction)) return;
  for (const Convergence::Group& group : flow.parked()) {
    const std::uint32_t other = group.next - 1;
    if (group.wait != Waiting::kBarrier || other == decoded.index || group.key != issue.words(0)[0]) continue;
    report_divergence(issue.block, issue.site(first_lane(issue.lanes)).thread, {decoded.index, other}, [&] {
      return strf("waits here, but the lanes {:#010x} of its warp wait at {}", group.lanes,
                  issue.block.program().describe(other));
    });
  }
  // The other forms are those of `barrier.sync`, which warps are meant to reach by different ways.
  if (issue.has(Mod::kDeferBlocking) && issue.source(0) == sass::imm(0)) watch_warps(issue);
}

Divergence::Arrivals& Divergence::arrivals_at(std::uint32_t index) {
  const auto found = std::ranges::find(arrivals_, index, &Arrivals::index);
  return found != arrivals_.end() ? *found : arrivals_.emplace_back(Arrivals{index});
}

// Warps with parts of their own never use each other's barrier instructions. One that does has skipped a barrier.
void Divergence::watch_warps(const Issue& issue) {
  const std::uint32_t here = issue.decoded.index;
  const Mask own = kLaneBit[issue.warp.index];
  arrivals_at(here).ever |= own;
  for (const Warp& warp : issue.block.warps()) {
    const std::span<const Convergence::Group> parked = warp.flow.parked();
    if (parked.size() != 1 || parked[0].wait != Waiting::kBarrier || parked[0].key != 0) continue;
    const std::uint32_t there = parked[0].next - 1;
    if (there == here) break;  // That warp has been compared with the rest.
    arrivals_at(there).elsewhere |= own;
    arrivals_at(here).elsewhere |= kLaneBit[warp.index];
  }
  for (const Arrivals& shared : arrivals_) {
    const Mask late = shared.ever & shared.elsewhere;
    if (late == 0) continue;
    // The barrier to blame is the one at which those warps were, and which the others never reached.
    for (const Arrivals& extra : arrivals_) {
      const Mask skipping = extra.elsewhere & ~extra.ever;
      if ((extra.ever & late) == 0 || skipping == 0) continue;
      const int thread = (issue.warp.id - issue.warp.index + first_lane(skipping)) * kWarpSize;
      report_divergence(issue.block, thread, {extra.index, shared.index}, [&] {
        return strf("skips this barrier, so warp {}, which waits here, is let go by the one at {}",
                    first_lane(extra.ever & late), issue.block.program().describe(shared.index));
      });
    }
  }
}

void Divergence::watch_joins(Block& block, Warp& warp) {
  if (!block.grid().options().has(Check::kDivergentBarriers)) return;
  const Code code = block.program().code();
  for (const Convergence::Group& waiter : warp.flow.parked()) {
    if (waiter.wait != Waiting::kBarrier && waiter.wait != Waiting::kWarpSync) continue;
    const std::optional<std::uint32_t> barrier = barrier_from(code, waiter.next - 1);
    for (const Convergence::Group& joiner : warp.flow.parked()) {
      if (!barrier || joiner.wait != Waiting::kJoin) continue;
      const Mask partners = warp.flow.members(static_cast<int>(joiner.key))[first_lane(joiner.lanes)];
      if ((partners & waiter.lanes) != 0 && rejoins(code, joiner.next, std::nullopt)) {
        report_skipping(block, warp, joiner.lanes, waiter.lanes, *barrier);
      }
    }
  }
}

}  // namespace warpsmith::emulator
