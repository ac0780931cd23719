#include "sass/emulator/block.h"

#include <algorithm>

#include "core/cancellation.h"
#include "core/rounding.h"
#include "sass/emulator/cluster.h"
#include "sass/emulator/issue.h"
#include "sass/emulator/profiler.h"
#include "sass/emulator/semantics/addressing.h"

namespace warpsmith::emulator {
namespace {

constexpr int kTurnInstructions = 4096;

constexpr Mask kGarbagePredicate = 0x6B5A96C3;

constexpr std::uint64_t round_up_to_16(std::uint64_t bytes) { return (bytes + 15) / 16 * 16; }

void fill_with_garbage(Warp& warp) {
  static constexpr Words kRow = each([](int lane) { return kGarbage + 2 * static_cast<std::uint32_t>(lane); });
  std::ranges::fill(warp.registers, kRow);
  warp.uniforms.fill(kGarbage);
  warp.predicates.fill(kGarbagePredicate);
  warp.uniform_predicates.fill(kAllLanes);
  warp.predicates[sass::kTruePredicate] = kAllLanes;
}

}  // namespace

std::uint64_t shared_bytes_of(const sass::Kernel& kernel, const LaunchShape& shape) {
  if (shape.dynamic_shared_bytes == 0) return kernel.shared_bytes;
  return round_up_to_16(kernel.shared_bytes) + shape.dynamic_shared_bytes;
}

sass::Occupancy occupancy_of(const sass::Kernel& kernel, const LaunchShape& shape) {
  return sass::occupancy(*kernel.target, {.threads = static_cast<int>(shape.block.count()),
                                          .registers = kernel.registers,
                                          .shared_bytes = shared_bytes_of(kernel, shape),
                                          .barriers = kernel.barriers});
}

std::uint64_t library_shared_offset(const sass::Kernel& kernel, const LaunchShape& shape) {
  return round_up_to_16(shared_bytes_of(kernel, shape));
}

Block::Block(Cluster& cluster, int rank, std::span<std::byte> shared)
    : cluster_(cluster),
      grid_(cluster.grid()),
      races_(cluster.races()),
      rank_(rank),
      warps_(grid_.block_warps()),
      checks_control_codes_(grid_.options().has(Check::kControlCodes)),
      checks_barriers_(grid_.options().has(Check::kDivergentBarriers)),
      shared_(shared),
      stack_bytes_(round_up_to_16(program().kernel().local_bytes) +
                   (program().grows_stack() ? round_up_to_16(grid_.options().stack_bytes) : 0)) {
  for (int index = 0; Warp & warp : warps_) {
    warp.index = index++;
    warp.id = rank * grid_.block_warps() + warp.index;
    warp.registers.resize(program().registers() + Warp::kSlack);
  }
}

std::span<std::byte> Block::stack(int thread) {
  if (stacks_.empty()) stacks_.resize(warps_.size() * kWarpSize);
  if (stacks_[thread].empty()) stacks_[thread].assign(stack_bytes_, kGarbageByte);
  return stacks_[thread];
}

void Block::start() {
  coordinates_ = grid_.block_at(cluster_.index(), rank_);
  instructions_ = 0;
  has_exited_ = false;
  spare_registers = 0;
  std::ranges::fill(shared_, kGarbageByte);
  for (auto& stack : stacks_) stack.clear();
  Ordering* ordering = races_ != nullptr ? &races_->ordering() : nullptr;
  barriers_.reset(warps_, ordering);
  divergence_.reset();
  for (Warp& warp : warps_) {
    const int threads = std::min(kWarpSize, static_cast<int>(grid_.shape().block.count()) - warp.index * kWarpSize);
    fill_with_garbage(warp);
    warp.cycles = 0;
    warp.barrier_result = 0;
    warp.register_limit = static_cast<int>(round_up(program().kernel().registers, sass::kRegisterStep));
    warp.poll.reset();
    warp.calls.reset();
    warp.products.reset();
    warp.flow.reset(kAllLanes >> (kWarpSize - threads), warp.id, ordering);
    if (races_ != nullptr) warp.hazards.reset(grid_, verified_, {&cluster_, warp.id * kWarpSize});
  }
}

Progress Block::run_round() {
  Progress progress = Progress::kNone;
  const std::uint64_t before = instructions_;
  for (Warp& warp : warps_) {
    const bool is_traced = grid_.tracer() != nullptr && grid_.tracer()->follows(*this, warp.index);
    progress = std::max(progress, is_traced ? run_turn<true>(warp) : run_turn<false>(warp));
  }
  grid_.progress().add_instructions(instructions_ - before);
  has_exited_ = std::ranges::all_of(warps_, [](const Warp& warp) { return warp.flow.live() == 0; });
  return progress;
}

[[gnu::always_inline]] inline void Block::observe(Issue& issue) {
  Warp& warp = issue.warp;
  if (Profiler* profiler = grid_.profiler()) profiler->issue(warp.id, issue.decoded);
  if (races_ == nullptr) return;
  if (issue.decoded.registers > warp.register_limit && issue.lanes != 0 && checks_control_codes_) {
    issue.fail(errors::kIllegalInstruction,
               "R{} needs {} registers, but the warp has {}; take more with setmaxnreg first",
               issue.decoded.registers - sass::kReservedRegisters - 1, issue.decoded.registers, warp.register_limit);
  }
  if (warp.hazards.issue(issue.decoded, warp.flow.active(), issue.lanes, races_->ordering().now())) {
    for (const Stream stream : {Stream::kCopies, Stream::kBulkStores}) {
      races_->finish(warp.id, stream, warp.hazards.finished(stream));
    }
  }
  if (program().has_warpgroup_products() && issue.lanes != 0 && checks_control_codes_) warp.products.watch(issue);
  if (Poison& poison = races_->poison(warp.id); poison.any()) {
    if (const Mask lost = poison.follow(issue)) leave_out(issue, lost);
  }
  const bool gathers = issue.opcode() == Opcode::kBAR || issue.opcode() == Opcode::kWARPSYNC;
  if (gathers && issue.lanes != 0 && checks_barriers_) divergence_.watch(issue);
}

// Neither what the lanes would have loaded nor the lack of what they would have stored is a further fault.
void Block::leave_out(Issue& issue, Mask lanes) {
  const Opcode opcode = issue.opcode();
  if (opcode == Opcode::kLDSM || opcode == Opcode::kSTSM) lanes = issue.lanes;
  issue.lanes &= ~lanes;
  if (races_ == nullptr) return;
  races_->poison(issue.warp.id).leave_out(issue, lanes);
  if (issue.decoded.instruction.result_count != 0) return;
  const Space space = opcode == Opcode::kLDGSTS || opcode == Opcode::kSTSM ? Space::kShared : space_of(opcode);
  if (space == Space::kShared || space == Space::kGeneric) grid_.faults().excuse(Check::kUnwrittenShared);
  if (space == Space::kGlobal || space == Space::kGeneric) grid_.faults().excuse(Check::kUnwrittenGlobal);
  if (space == Space::kLocal || space == Space::kGeneric) grid_.faults().excuse(Check::kUnwrittenLocal);
}

// An access proves all its addresses before it uses any, so it can be run again by the lanes whose addresses are good.
void Block::go_on_after(Issue& issue, const LaneFault& fault) {
  const Site site = issue.site(fault.lane);
  if (fault.lanes == 0 || issue.decoded.instruction.find(Kind::kAddress) == nullptr) {
    cluster_.report(site.thread, site.index, fault.code, fault.message);
  }
  // The store of an update fails just as its load did.
  const Taints* data = carried_taints(issue);
  const bool is_echo = issue.decoded.accumulates && data != nullptr && has_lane((*data)[0].lanes, fault.lane) &&
                       (*data)[0].origins[fault.lane].kind == Origin::kFault;
  if (!is_echo) grid_.faults().report(fault.code, site, site.index, [&] { return fault.message; });
  leave_out(issue, fault.lanes);
  try {
    if (issue.lanes != 0) issue.decoded.run(issue);
  } catch (const LaneFault& next) {
    go_on_after(issue, next);
  }
}

template <bool kTraced>
Progress Block::run_turn(Warp& warp) {
  const DecodedWord* const code = program().code().data();
  const std::uint64_t budget = grid_.options().instruction_budget;
  const bool observed = races_ != nullptr || grid_.profiler() != nullptr;
  const DecodedWord* decoded = nullptr;
  try {
    for (int issued = 0; issued < kTurnInstructions && !warp.flow.gives_way() && warp.flow.resume(); ++issued) {
      decoded = &code[warp.flow.advance()];
      const Mask active = warp.flow.active();
      if (++instructions_ > budget) {
        fault(errors::kRunawayLoop, first_lane(active),
              "the block has issued {} warp instructions and not finished; end the loop, or raise the budget", budget);
      }
      Issue issue{*this, warp, *decoded, active & warp.predicate(decoded->instruction.guard)};
      const auto execute = [&]() __attribute__((always_inline)) {
        if (observed) observe(issue);
        try {
          if (issue.lanes != 0) decoded->run(issue);
        } catch (const LaneFault& fault) {
          go_on_after(issue, fault);
        }
      };
      kTraced ? grid_.tracer()->step(issue, execute) : execute();
      warp.cycles += decoded->cycles;
    }
  } catch (const LaneFault& fault) {
    cluster_.report(warp.id * kWarpSize + fault.lane, decoded->index, fault.code, fault.message);
  }
  const bool polled = warp.poll && warp.flow.gives_way();
  warp.flow.end_turn();
  cancellation_point(kTurnInstructions * kWarpSize);
  return decoded == nullptr ? Progress::kNone : polled ? Progress::kPolled : Progress::kRan;
}

}  // namespace warpsmith::emulator
