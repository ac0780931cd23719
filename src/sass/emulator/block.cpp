#include "sass/emulator/block.h"

#include <algorithm>

#include "core/cancellation.h"
#include "core/rounding.h"
#include "sass/emulator/cluster.h"
#include "sass/emulator/issue.h"
#include "sass/emulator/profiler.h"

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
    if (races_ != nullptr) warp.hazards.reset(program());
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

void Block::observe(const Issue& issue) {
  Warp& warp = issue.warp;
  if (Profiler* profiler = grid_.profiler()) profiler->issue(warp.id, issue.decoded);
  if (races_ == nullptr) return;
  if (issue.decoded.registers > warp.register_limit && issue.lanes != 0) {
    issue.fail(errors::kIllegalInstruction,
               "R{} needs {} registers, but the warp has {}; take more with setmaxnreg first",
               issue.decoded.registers - sass::kReservedRegisters - 1, issue.decoded.registers, warp.register_limit);
  }
  if (warp.hazards.issue(issue.decoded, warp.flow.active(), issue.lanes, races_->ordering().now())) {
    for (const Stream stream : {Stream::kCopies, Stream::kBulkStores}) {
      races_->finish(warp.id, stream, warp.hazards.finished(stream));
    }
  }
  if (program().has_warpgroup_products() && issue.lanes != 0) warp.products.watch(issue);
  if (Poison& poison = races_->poison(warp.id); poison.any()) poison.follow(issue);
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
      const Mask lanes = active & warp.predicate(decoded->instruction.guard);
      const Issue issue{*this, warp, *decoded, lanes};
      const auto execute = [&] {
        if (observed) observe(issue);
        if (lanes != 0) decoded->run(issue);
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
