#include "kernels/fold.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/fail.h"

namespace warpsmith::kernels {
namespace {

constexpr std::int64_t kRun = 32;

template <typename V>
V identity_as(Reduction reduction) {
  using Limits = std::numeric_limits<typename V::HostType>;
  if (reduction == Reduction::kSum) return -typename V::HostType{0};
  if constexpr (Limits::has_infinity) return reduction == Reduction::kMax ? -Limits::infinity() : Limits::infinity();
  return reduction == Reduction::kMax ? Limits::min() : Limits::max();
}

AnyValue identity_of(Reduction reduction, Type type) {
  switch (type) {
    case Type::kF32:
      return identity_as<F32>(reduction);
    case Type::kF64:
      return identity_as<F64>(reduction);
    case Type::kI32:
      return identity_as<I32>(reduction);
    case Type::kI64:
      return identity_as<I64>(reduction);
    default:
      WS_UNREACHABLE();
  }
}

bool is_folded_earlier(std::int64_t step, std::int64_t other) {
  return std::pair{step >= kRun, -step} < std::pair{other >= kRun, -other};
}

// Puts `value` in as bit `bit` of `index`, moving the higher bits up.
std::size_t with_bit_inserted(std::size_t index, std::size_t bit, std::size_t value) {
  const std::size_t low = index & ((std::size_t{1} << bit) - 1);
  return ((index - low) << 1) | (value << bit) | low;
}

// The sum of steps[bit] over the set bits of this lane's number.
U32 lane_position(Builder& b, const std::array<std::int64_t, 5>& steps) {
  U32 position = 0;
  for (std::size_t bit = 0; bit < steps.size(); ++bit) {
    if (steps[bit] != 0) position = ((b.thread_index() >> bit) & 1) * steps[bit] + position;
  }
  return position;
}

}  // namespace

Reducer::Reducer(Builder& b, Reduction reduction, Type type)
    : b_{&b}, reduction_{reduction}, identity_{b.constant(type, identity_of(reduction, type).known().value_or(0))} {}

AnyValue Reducer::combine(const AnyValue& x, const AnyValue& y) const {
  using codegen::ir::Code;
  if (x.same_as(identity_)) return y;
  if (y.same_as(identity_)) return x;
  if (reduction_ == Reduction::kSum) return untyped::binary(Code::kAdd, x, y);
  return untyped::binary(reduction_ == Reduction::kMax ? Code::kMaximum : Code::kMinimum, x, y);
}

AnyValue Reducer::finish_sum(const AnyValue& total, const U32& count) const {
  if (!is_ordered()) return total;
  const Pred one_tile = count == kSumTile;
  const Pred unpadded = one_tile | (count == kSumTile * kSumTile);
  return combine(total, untyped::select(unpadded, identity_, b_->constant(identity_.type(), 0)));
}

Partials::Partials(const Reducer& reducer, std::vector<AnyValue> values, int lanes, int width, std::int64_t step)
    : reducer_{&reducer}, values_{std::move(values)} {
  values_.resize(std::bit_ceil(values_.size()), reducer.identity());
  for (std::int64_t slot = 1; slot < std::ssize(values_); slot *= 2) {
    slot_steps_.push_back(slot < width ? slot : slot / width * step);
  }
  for (int bit = 0; (1 << bit) < lanes; ++bit) lane_steps_[bit] = std::int64_t{width} << bit;
}

AnyValue Partials::fold_all() {
  if (reducer_->is_ordered()) {
    fold_runs();
    for (std::int64_t step = kSumTile / 2; step >= kRun; step /= 2) fold(step);
  } else {
    fold_own();
    for (int bit = 0; bit < std::ssize(lane_steps_); ++bit) {
      if (lane_steps_[bit] != 0) fold_lane_bit(bit);
    }
  }
  return values_[0];
}

AnyValue Partials::fold_runs() {
  for (std::int64_t step = kRun / 2; step >= 1; step /= 2) fold(step);
  return values_[0];
}

U32 Partials::run_start() const { return lane_position(reducer_->builder(), lane_steps_); }

Pred Partials::is_first_with_run() const {
  std::uint32_t folded = 0;
  for (std::size_t bit = 0; bit < lane_steps_.size(); ++bit) folded |= lane_steps_[bit] == 0 ? 1U << bit : 0;
  return (reducer_->builder().thread_index() & folded) == 0;
}

AnyValue Partials::fold_own() {
  while (!slot_steps_.empty()) fold_slot_bit(0);
  return values_[0];
}

void Partials::fold(std::int64_t step) {
  const auto slot = std::find(slot_steps_.begin(), slot_steps_.end(), step);
  if (slot != slot_steps_.end()) return fold_slot_bit(slot - slot_steps_.begin());
  for (int bit = 0; bit < std::ssize(lane_steps_); ++bit) {
    if (lane_steps_[bit] == step) return fold_lane_bit(bit);
  }
}

void Partials::fold_slot_bit(std::size_t bit) {
  for (std::size_t i = 0; i < values_.size() / 2; ++i) {
    values_[i] = reducer_->combine(values_[with_bit_inserted(i, bit, 0)], values_[with_bit_inserted(i, bit, 1)]);
  }
  values_.resize(values_.size() / 2);
  slot_steps_.erase(slot_steps_.begin() + static_cast<std::ptrdiff_t>(bit));
}

void Partials::fold_lane_bit(int bit) {
  Builder& b = reducer_->builder();
  const auto exchange = [&](const AnyValue& kept, const AnyValue& sent) {
    return reducer_->combine(kept, b.shuffle(codegen::Shuffle::kXor, sent, 1U << bit));
  };
  if (slot_steps_.empty()) {
    values_[0] = exchange(values_[0], values_[0]);
    lane_steps_[bit] = 0;
    return;
  }
  // The two lanes would work out the same sums. Each takes half of them instead, so a slot bit becomes this lane bit,
  // and the shuffles halve at every step.
  const auto traded = std::max_element(slot_steps_.begin(), slot_steps_.end(), is_folded_earlier);
  const std::size_t slot_bit = traded - slot_steps_.begin();
  const Pred upper = (b.thread_index() & (1U << bit)) != 0;
  for (std::size_t i = 0; i < values_.size() / 2; ++i) {
    const AnyValue low = values_[with_bit_inserted(i, slot_bit, 0)];
    const AnyValue high = values_[with_bit_inserted(i, slot_bit, 1)];
    if (low.same_as(reducer_->identity()) && high.same_as(low)) {
      values_[i] = low;
      continue;
    }
    const AnyValue sent = untyped::select(upper, low, high);
    values_[i] = exchange(untyped::select(upper, high, low), sent);
  }
  values_.resize(values_.size() / 2);
  lane_steps_[bit] = *traded;
  slot_steps_.erase(traded);
}

TileFold::TileFold(const Reducer& reducer)
    : total_{reducer.builder().variable(reducer.identity())}, lanes_{reducer, {reducer.identity()}, kWarp, 1, kWarp} {}

void TileFold::add(Partials chunk, const U32& start, std::int64_t length) {
  const Reducer& reducer = *lanes_.reducer_;
  if (!reducer.is_ordered()) {
    const AnyValue own = chunk.fold_own();
    return total_.set(reducer.combine(total_.get(), own));
  }
  // There are as many lanes with the same run as the tile has chunks, so each of them keeps it from one chunk.
  const AnyValue run = chunk.fold_runs();
  std::array<std::int64_t, 5> chunk_steps{};
  lanes_.lane_steps_ = chunk.lane_steps_;
  for (std::size_t bit = 0; bit < chunk_steps.size(); ++bit) {
    if (chunk.lane_steps_[bit] != 0) continue;
    lanes_.lane_steps_[bit] = chunk_steps[bit] = length;
    length *= 2;
  }
  const Pred mine = lane_position(reducer.builder(), chunk_steps) == start;
  total_.set(untyped::select(mine, run, total_.get()));
}

AnyValue TileFold::finish() {
  lanes_.values_[0] = total_.get();
  return lanes_.fold_all();
}

}  // namespace warpsmith::kernels
