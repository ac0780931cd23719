#include "runtime/replay.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "core/float_mode.h"
#include "runtime/backend.h"
#include "runtime/plan_cache.h"

namespace warpsmith::runtime {
namespace {

constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

// Takes turns through the places of a ring. Two threads may get the same one.
std::size_t take_turn(std::atomic<std::size_t>& next) {
  const std::size_t turn = next.load(kRelaxed);
  next.store((turn + 1) % Replays::kCapacity, kRelaxed);
  return turn;
}

// A constant's forms are behind a lock. And on large tensors, one quick run may owe much to its values.
bool is_small_and_plain(const CallKey& call) {
  constexpr std::int64_t kMostElements = 1 << 17;
  return std::ranges::all_of(call.operands(), [](const CallKey::Operand& operand) {
    if (operand.input == nullptr) return true;
    const auto* tensor = std::get_if<Tensor>(operand.input);
    return tensor != nullptr ? tensor->size() <= kMostElements : std::holds_alternative<Number>(*operand.input);
  });
}

}  // namespace

Replay::Replay(const CallKey& call, std::shared_ptr<const GuardedPlan> plan, std::span<const std::int64_t> slots,
               Memory& memory)
    : words_(call.words().begin(), call.words().end()),
      plan_{std::move(plan)},
      slots_(slots.begin(), slots.end()),
      launches_{plan_->prepared().record(slots_, memory)},
      memory_{memory},
      may_be_brief_{is_small_and_plain(call)} {
  const ops::Graph& graph = plan_->prepared().graph();
  const std::span<const ops::AxisOrder> orders = plan_->output_orders();
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    Shape shape = ops::values_of(plan_->output_shape(output), slots);
    Strides strides = orders.empty() || orders[output].empty() ? Strides{} : ops::dense_strides(shape, orders[output]);
    layouts_.push_back(Tensor::view(nullptr, graph.outputs[output].storage, std::move(shape), std::move(strides)));
  }
}

Replay::~Replay() = default;

bool Replay::serves(const CallKey& call) {
  return std::equal(words_.begin(), words_.end(), call.words().begin(), call.words().end()) &&
         (!plan_->has_numbers_as_variables() || plan_->evaluate_again(call.operands(), slots_));
}

Tensor Replay::allocate(std::size_t output) const {
  const Tensor& wanted = layouts_[output];
  Tensor made = memory_.allocate(wanted.dtype(), wanted.shape());
  if (made.strides() == wanted.strides()) return made;
  return made.restrided(wanted.shape(), wanted.strides());
}

void Replay::run(const CallKey& call, int threads) {
  constexpr std::chrono::microseconds kBriefTime{10};
  const StandardFloatMode mode;
  // It is timed more and more seldom, until the caches are warm and its loops are compiled.
  if (is_brief_ || !may_be_brief_ || !std::has_single_bit(++runs_)) return launches_->run(call.operands(), threads);
  const auto start = std::chrono::steady_clock::now();
  launches_->run(call.operands(), threads);
  is_brief_ = std::chrono::steady_clock::now() - start < kBriefTime;
}

Replays::Loan Replays::find(CallKey& call, const Device& device, const RunOptions& options) {
  const Backend& backend = device.backend();
  if (!backend.can_record() || options.allocate || options.threads < 0) return Loan{};
  const std::array<std::int64_t, 2> settings{
      reinterpret_cast<std::intptr_t>(&backend),
      static_cast<std::int64_t>(options.math) << 8 | static_cast<std::int64_t>(options.layout)};
  if (!call.finish(settings, has_numbers_as_lengths_.load(kRelaxed))) return Loan{};
  for (Slot& slot : slots_) {
    if (slot.hash.load(kRelaxed) != call.hash() || slot.is_lent.exchange(true, std::memory_order_acquire)) continue;
    Loan loan{&slot};
    if (slot.replay == nullptr || !slot.replay->serves(call)) continue;
    slot.was_used = true;
    return loan;
  }
  return Loan{};
}

bool Replays::is_frequent(std::uint64_t hash) {
  constexpr std::uint64_t kCount = std::bit_ceil(kCallsBeforeRecording + 1) - 1;
  for (std::atomic<std::uint64_t>& sighting : sightings_) {
    const std::uint64_t seen = sighting.load(kRelaxed);
    if ((seen ^ hash) > kCount) continue;
    const bool is_enough = (seen & kCount) + 1 >= kCallsBeforeRecording;
    sighting.store(is_enough ? 0 : seen + 1, kRelaxed);
    return is_enough;
  }
  sightings_[take_turn(next_sighting_)].store((hash & ~kCount) + 1, kRelaxed);
  return false;
}

void Replays::note(const CallKey& call, const std::shared_ptr<const GuardedPlan>& plan,
                   std::span<const std::int64_t> slots, Memory& memory) {
  if (call.hash() == 0) return;
  if (plan->has_numbers_as_lengths() && !call.has_lengths()) return has_numbers_as_lengths_.store(true, kRelaxed);
  if (!is_frequent(call.hash())) return;
  Slot& slot = slots_[take_turn(next_slot_)];
  if (slot.is_lent.exchange(true, std::memory_order_acquire)) return;
  const Loan loan{&slot};
  // One that is still in use gets a second chance, so that more kinds of call than there are slots do not thrash.
  if (std::exchange(slot.was_used, false)) return;
  slot.replay = std::make_unique<Replay>(call, plan, slots, memory);
  slot.hash.store(call.hash(), kRelaxed);
}

}  // namespace warpsmith::runtime
