// Writes a sweep's steps for whole strides, and again for any tail, where reductions leave out the columns past the
// row's end and stores go to the frame.
#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "cpu/jit/narrow_sweep.h"
#include "cpu/jit/operations.h"
#include "cpu/jit/passes.h"
#include "numeric/reductions.h"

namespace warpsmith::cpu::jit {
namespace {

std::uint64_t padding_bits(const BlockStep& step) { return numeric::padding(step.reduction, step.type).bits; }

// The extremes of f32 are taken on their bits, which is exact for NaNs and zeros in fewer instructions than comparing
// them as floats. Positive floats are in the order of their bits, and negative ones in the reverse order.
constexpr std::array kBitExtremes{Opcode::kIntMax, Opcode::kUnsignedMax, Opcode::kUnsignedMin};

bool is_taken_on_bits(const BlockStep& step) {
  return step.type == DType::kF32 && (step.reduction == Reduction::kMax || step.reduction == Reduction::kMin);
}

// The butterfly over `count` parts.
template <typename Combine>
Lanes fold_parts(const Lanes& x, int first, int count, Combine combine) {
  Lanes rest = x;
  std::copy_n(x.parts.begin() + first, count, rest.parts.begin());
  for (rest.count = count; rest.count > 1;) {
    rest.count /= 2;
    Lanes upper = rest;
    std::copy_n(rest.parts.begin() + rest.count, rest.count, upper.parts.begin());
    rest = combine(rest, upper);
  }
  return rest;
}

// Then nothing depends on the order of the columns within a stride.
bool moves_only_bf16(const Schedule& schedule, const Sweep& sweep) {
  return std::ranges::all_of(sweep.streams, [&](const Stream& stream) {
    if (stream.kind == StreamKind::kRowValue || stream.kind == StreamKind::kAhead) return true;
    return (stream.kind == StreamKind::kIn || stream.kind == StreamKind::kStore) && stream.size == 2 &&
           schedule.steps[stream.step].type == DType::kBF16;
  });
}

class Translator {
 public:
  Translator(const Schedule& schedule, const Sweep& sweep, Routine& routine, Builder& builder, int first_stream)
      : schedule_(schedule),
        sweep_(sweep),
        routine_(routine),
        b_(builder),
        first_stream_(first_stream),
        by_parity_(moves_only_bf16(schedule, sweep)),
        narrow_(NarrowSweep::of(schedule, sweep)),
        residents_(first_stream + sweep.streams.size()) {}

  void translate() {
    const int end = first_stream_ + static_cast<int>(sweep_.streams.size());
    b_.enter(Section::kRowStart);
    for (int index = first_stream_; index < end; ++index) start_row(index);
    for (const Section section : {Section::kBody, Section::kTail}) {
      in_tail_ = section == Section::kTail;
      if (in_tail_ && !schedule_.mode.has_tails) break;
      b_.enter(section);
      values_.clear();
      for (int index = first_stream_; index < end; ++index) {
        if (stream_at(index).kind == StreamKind::kAhead) prefetch(index, 0);
        if (stream_at(index).is_fetched_ahead) prefetch(index, kFetchDistance);
      }
      for (const int id : sweep_.steps) write_step(id);
    }
    b_.enter(Section::kRowEnd);
    for (int index = first_stream_; index < end; ++index) {
      if (stream_at(index).kind == StreamKind::kExtreme) end_extreme(index);
    }
    for (const LateNans& late : routine_.late_nans) {
      if (late.stream >= first_stream_) b_.store(Opcode::kStore, residents_[late.stream][0], late.saw_nan);
    }
  }

 private:
  const Stream& stream_at(int index) const { return sweep_.streams[index - first_stream_]; }

  // -1 if there is none.
  int stream_of(int step, StreamKind kind) const {
    const auto found = std::ranges::find_if(
        sweep_.streams, [&](const Stream& stream) { return stream.step == step && stream.kind == kind; });
    return found == sweep_.streams.end() ? -1 : first_stream_ + static_cast<int>(found - sweep_.streams.begin());
  }

  void start_row(int index) {
    const Stream& stream = stream_at(index);
    const BlockStep& step = schedule_.steps[stream.step];
    const bool ends_with_row = stream.kind == StreamKind::kIn || stream.kind == StreamKind::kStore;
    routine_.tail_copies.push_back(ends_with_row ? routine_.reserve(b_.vectors().stride() * stream.size) : Place{});
    const Lanes shape = narrow_ ? narrow_->shape() : lanes_of_size(step.size);
    if (stream.kind == StreamKind::kRowValue) {
      residents_[index] = {b_.resident(routine_.reserve(b_.vectors().bytes), shape)};
      const Lanes value = b_.resident({Space::kRowStart, index}, shape.part(0));
      b_.assign(residents_[index][0], b_.apply(Opcode::kBroadcast, value, narrow_ ? narrow_->size() : 0));
    } else if (stream.kind == StreamKind::kExtreme) {
      residents_[index].resize(is_taken_on_bits(step) ? kBitExtremes.size() : 1);
      for (Lanes& accumulator : residents_[index]) {
        accumulator = b_.resident({}, shape.part(0));
        b_.assign(accumulator,
                  narrow_ ? narrow_->identity(b_, step).part(0) : b_.constant(padding_bits(step), accumulator));
      }
    } else if (mends_nans_late(stream)) {
      routine_.late_nans.push_back({index, routine_.reserve(b_.vectors().bytes)});
      residents_[index] = {b_.resident({}, shape.part(0))};
      b_.assign(residents_[index][0], b_.constant(0, shape.part(0)));
    }
  }

  // Looking for NaNs takes half the instructions of replacing them, but holds a register. It was measured on AVX2
  // alone.
  bool mends_nans_late(const Stream& stream) const {
    const BlockStep& step = schedule_.steps[stream.step];
    return stream.kind == StreamKind::kStore && step.map != nullptr && step.type == DType::kF32 &&
           stream.streamed_alignment == 0 && routine_.late_nans.empty() && !b_.vectors().are_avx512();
  }

  void note_nans(const Lanes& saw_nan, const Lanes& x) {
    for (int i = 0; i < x.count; i += 2) {
      b_.assign(saw_nan, b_.apply(Opcode::kOr, saw_nan, b_.compare(Predicate::kUnordered, x.part(i), x.part(i + 1))));
    }
  }

  void prefetch(int stream, int distance) {
    for (int offset = 0; offset < b_.vectors().stride() * stream_at(stream).size; offset += kCacheLine) {
      b_.prefetch({Space::kColumn, stream, distance + offset});
    }
  }

  void write_step(int id) {
    const BlockStep& step = schedule_.steps[id];
    if (step.action == Action::kStore) return store(step, stream_of(id, StreamKind::kStore));
    if (step.action == Action::kReduce) return reduce(id);
    if (is_only_counted(id)) return void(values_.emplace_back(id, load_ones(b_, column_of(step))));
    const Lanes result = step.action == Action::kWiden ? widen(step) : map(step);
    values_.emplace_back(id, result);
    if (const int out = stream_of(id, StreamKind::kOut); out >= 0)
      b_.store(Opcode::kStore, result, {Space::kColumn, out});
  }

  Lanes widen(const BlockStep& step) {
    if (narrow_) return narrow_->load(b_, step.type, column_of(step));
    if (by_parity_) return load_bf16_by_parity(b_, column_of(step));
    return cleared_past_the_row(load_widened(b_, step.type, column_of(step)), column_of(step).index);
  }

  Lanes cleared_past_the_row(const Lanes& x, int stream) {
    return in_tail_ && stream_at(stream).clears_tail ? padded_past_the_row(x, 0) : x;
  }

  Place column_of(const BlockStep& widening) const {
    return {Space::kColumn, stream_of(widening.inputs[0], StreamKind::kIn)};
  }

  // Whether this sweep widens bools only to cast them to i32. They then need not become masks on the way.
  bool is_only_counted(int id) const {
    const BlockStep& step = schedule_.steps[id];
    if (narrow_ || step.action != Action::kWiden || step.type != DType::kBool) return false;
    const auto needs_masks = [&](int other) {
      const BlockStep& user = schedule_.steps[other];
      return std::ranges::count(user.inputs, id) > 0 && (user.action != Action::kMap || user.op != Op::kToI32);
    };
    return std::ranges::count(sweep_.steps, id) > 0 && stream_of(id, StreamKind::kOut) < 0 &&
           std::ranges::none_of(sweep_.steps, needs_masks);
  }

  Lanes map(const BlockStep& step) {
    if (is_only_counted(step.inputs[0])) return value(step.inputs[0]);
    std::array<Lanes, 3> operands;
    for (int i = 0; i < arity(step.op); ++i) operands[i] = value(step.inputs[i]);
    return narrow_ ? narrow_->map(b_, step, operands) : operation(b_, step.op, step.type, operands, step.map);
  }

  Lanes value(int id) {
    const auto known = std::ranges::find(values_, id, &std::pair<int, Lanes>::first);
    if (known != values_.end()) return known->second;
    const BlockStep& step = schedule_.steps[id];
    if (const int in = stream_of(id, StreamKind::kIn); in >= 0) {
      const Lanes stored = b_.in_memory({Space::kColumn, in}, step.size, b_.vectors().bytes);
      return values_.emplace_back(id, step.size < 4 ? stored : cleared_past_the_row(stored, in)).second;
    }
    if (step.action == Action::kSpread) return value(step.inputs[0]);
    if (step.action == Action::kConstant)
      return narrow_ ? narrow_->constant(b_, step.bits) : b_.constant(step.bits, lanes_of_size(step.size));
    return residents_[stream_of(id, StreamKind::kRowValue)][0];
  }

  void store(const BlockStep& step, int stream) {
    Lanes bytes = value(step.inputs[0]);
    if (!in_tail_ && !residents_[stream].empty()) {
      note_nans(residents_[stream][0], bytes);
    } else if (step.map != nullptr && !narrow_) {
      bytes = by_parity_ ? narrowed_to_bf16_by_parity(b_, bytes) : narrowed(b_, step.type, bytes);
    }
    if (in_tail_) return b_.store(Opcode::kStore, bytes, routine_.tail_copies[stream]);
    const int alignment = stream_at(stream).streamed_alignment;
    const Opcode streaming = alignment == b_.vectors().bytes ? Opcode::kStream : Opcode::kStreamBlock;
    b_.store(alignment == 0 ? Opcode::kStore : streaming, bytes, {Space::kColumn, stream});
  }

  Lanes padded_past_the_row(const Lanes& x, std::uint64_t padding) {
    Lanes columns = lanes_of_size(4);
    for (int i = 0; i < columns.count; ++i) {
      VectorBits numbers;
      std::iota(numbers.begin(), numbers.end(), i * b_.vectors().lanes());
      columns.parts[i] = b_.constant(numbers, columns).parts[0];
    }
    const Lanes length = b_.resident(Routine::kTailLength, columns);
    const Lanes present = mask_for(b_, b_.apply(Opcode::kIntGreater, length, columns), x);
    if (padding == 0) return b_.apply(Opcode::kAnd, present, x);
    return b_.apply(Opcode::kSelect, present, x, b_.constant(padding, x));
  }

  // What is left, across the lanes of a vector, is for ReductionRoutines::finish.
  void reduce(int id) {
    const BlockStep& step = schedule_.steps[id];
    Lanes x = value(step.inputs[0]);
    if (in_tail_) x = narrow_ ? narrow_->padded_past_the_row(b_, step, x) : padded_past_the_row(x, padding_bits(step));
    const auto combine = [&](const Lanes& one, const Lanes& other) {
      if (narrow_) return narrow_->combined(b_, step, one, other);
      return operation(b_, numeric::row_of(step.reduction).step.value(), step.type, std::array{one, other, Lanes{}});
    };
    if (numeric::is_ordered(step.reduction, step.type)) {
      const int parts_per_run = static_cast<int>(kGroup) * step.size / b_.vectors().bytes;
      Place place{Space::kColumn, stream_of(id, StreamKind::kRunSums)};
      for (int first = 0; first < x.count; first += parts_per_run, place.offset += b_.vectors().bytes) {
        b_.store(Opcode::kStore, fold_parts(x, first, parts_per_run, combine), place);
      }
      return;
    }
    const std::vector<Lanes>& accumulators = residents_[stream_of(id, StreamKind::kExtreme)];
    if (!is_taken_on_bits(step)) return accumulate(accumulators[0], x, combine);
    for (std::size_t i = 0; i < kBitExtremes.size(); ++i) {
      accumulate(accumulators[i], x,
                 [&](const Lanes& one, const Lanes& other) { return b_.apply(kBitExtremes[i], one, other); });
    }
  }

  template <typename Combine>
  void accumulate(const Lanes& accumulator, const Lanes& x, Combine combine) {
    b_.assign(accumulator, combine(accumulator, fold_parts(x, 0, x.count, combine)));
  }

  void end_extreme(int stream) {
    const BlockStep& step = schedule_.steps[stream_at(stream).step];
    const std::vector<Lanes>& accumulators = residents_[stream];
    Lanes result = narrow_ ? narrow_->finished(b_, step, accumulators[0]) : accumulators[0];
    if (is_taken_on_bits(step)) {
      // The greatest magnitude of the wanted sign, if a value has it, and else the least of the other sign.
      const bool is_max = step.reduction == Reduction::kMax;
      const Lanes& wanted = accumulators[is_max ? 0 : 1];
      const Lanes& opposite = accumulators[is_max ? 1 : 0];
      const Lanes& least = accumulators[2];
      const Lanes negative = b_.apply(Opcode::kIntGreater, b_.constant(0, wanted), wanted);
      result = b_.apply(Opcode::kSelect, negative, is_max ? least : wanted, is_max ? wanted : least);
      result = b_.apply(Opcode::kOr, result, b_.compare(Predicate::kUnordered, opposite, opposite));
    }
    b_.store(Opcode::kStore, result, {Space::kRowStart, stream});
  }

  const Schedule& schedule_;
  const Sweep& sweep_;
  Routine& routine_;
  Builder& b_;
  int first_stream_;
  bool by_parity_;
  std::optional<NarrowSweep> narrow_;
  std::vector<std::vector<Lanes>> residents_;  // By stream: a row's value, or accumulators.
  std::vector<std::pair<int, Lanes>> values_;  // Of steps, in the section in hand.
  bool in_tail_ = false;
};

}  // namespace

Routine translate(const Schedule& schedule, std::span<const Sweep> sweeps) {
  Routine routine{.vectors = {schedule.mode.vector_bytes}};
  routine.values.reserve(256);
  Builder builder(routine);
  int first_stream = 0;
  for (const Sweep& sweep : sweeps) {
    Translator(schedule, sweep, routine, builder, first_stream).translate();
    first_stream += static_cast<int>(sweep.streams.size());
  }
  const auto is_repeatable = [&](const Stream& stream) {
    const Reduction reduction = schedule.steps[stream.step].reduction;
    if (stream.kind == StreamKind::kExtreme) return reduction == Reduction::kMax || reduction == Reduction::kMin;
    if (stream.kind != StreamKind::kStore) return stream.kind != StreamKind::kRunSums;
    return stream.streamed_alignment == 0 && !schedule.accesses[schedule.steps[stream.step].access].is_read;
  };
  routine.may_repeat_columns =
      sweeps.size() == 1 && routine.late_nans.empty() && std::ranges::all_of(sweeps[0].streams, is_repeatable);
  return routine;
}

}  // namespace warpsmith::cpu::jit
