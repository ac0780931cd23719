#include "cpu/sweeps.h"

#include <algorithm>
#include <utility>

#include "numeric/properties.h"
#include "numeric/reductions.h"

namespace warpsmith::cpu {
namespace {

// About how many instructions a step takes for each vector.
int weight_of(const BlockStep& step) {
  const Cost cost = step.action == Action::kMap ? properties_of(step.op).cost : Cost{};
  return cost.cpu * divide_up(step.size, 4);
}

bool is_extreme(const BlockStep& step) {
  return step.action == Action::kReduce && !numeric::is_ordered(step.reduction, step.type);
}

class SweepFormer {
 public:
  explicit SweepFormer(Schedule& schedule)
      : schedule_(schedule), steps_(schedule.steps), mode_(schedule.mode), uses_(steps_.size()) {}

  void form() {
    for (const int id : schedule_.yields) {
      if (!steps_[id].has_spare) uses_[steps_[id].inputs[0]].by_routine = true;
    }
    for (Pass& pass : schedule_.passes) group(pass);
    for (Pass& pass : schedule_.passes) {
      std::erase_if(pass.element_steps, [&](int id) { return borrow(id); });
    }
    for (Sweep& sweep : schedule_.sweeps) add_streams(sweep);
    schedule_.cost = 0;
    for (const Pass& pass : schedule_.passes) {
      for (const int id : pass.element_steps) schedule_.cost += cost_of(steps_[id]);
    }
    if (mode_.fetches_ahead) fetch_ahead();
    if (mode_.prefetches) hide_memory();
    schedule_.most_streams = schedule_.overlap ? static_cast<int>(schedule_.overlap->streams.size()) : 1;
    for (const Sweep& sweep : schedule_.sweeps) {
      schedule_.most_streams = std::max(schedule_.most_streams, static_cast<int>(sweep.streams.size()));
    }
  }

 private:
  // The processor's cache of decoded instructions should hold a sweep, and its registers the accumulators.
  static constexpr int kMostWeight = 320;
  static constexpr int kMostExtremes = 2;

  struct Use {
    int sweep = -1;           // That makes it.
    bool by_sweep = false;    // One that does not make it, or an argmax, which reads rows in the same way.
    bool by_routine = false;  // Any other step that is in no sweep.
  };

  bool fits_a_sweep(const BlockStep& step) const {
    if (step.action == Action::kMap) return !has_no_straight_code(step.op, step.type);
    if (step.action == Action::kWiden) return true;
    if (step.action == Action::kStore && steps_[step.inputs[0]].direct_store >= 0) return false;
    const bool copies_bytes = step.action == Action::kStore && step.map == nullptr && step.size == 1;
    if (step.action == Action::kStore) return mode_.whole_rows ? !copies_bytes : is_computed_by_sweep(step.inputs[0]);
    if (!mode_.whole_rows || step.action != Action::kReduce || reduces_in_place(step)) return false;
    // Rows that have been copied are as well added up by the routine.
    const BlockStep& input = steps_[step.inputs[0]];
    return is_extreme(step) || input.action != Action::kLoad || has_contiguous_rows(input);
  }

  bool is_computed_by_sweep(int id) const { return uses_[id].sweep >= 0; }

  // A step that is in no sweep goes before the one being formed, unless it has to follow it.
  void group(Pass& pass) {
    for (const int id : std::exchange(pass.element_steps, {})) {
      const BlockStep step = steps_[id];
      const bool fits = fits_a_sweep(step);
      const auto is_pending = [&](int input) { return input >= 0 && uses_[input].sweep == open_sweep(); };
      const bool is_full = weight_ >= kMostWeight || (is_extreme(step) && extremes_ == kMostExtremes);
      if (fits ? is_full : step.action == Action::kStore || std::ranges::any_of(step.inputs, is_pending)) close(pass);
      for (const int input : step.inputs) {
        if (input < 0) continue;
        const bool reads_rows = fits || (step.action == Action::kArgmax && steps_[input].action != Action::kSpread);
        uses_[input].by_routine |= !reads_rows;
        uses_[input].by_sweep |= reads_rows && !is_pending(input);
      }
      (fits ? open_.steps : pass.element_steps).push_back(id);
      if (!fits) continue;
      uses_[id].sweep = open_sweep();
      weight_ += weight_of(step);
      extremes_ += is_extreme(step) ? 1 : 0;
    }
    close(pass);
  }

  int open_sweep() const { return static_cast<int>(schedule_.sweeps.size()); }

  void close(Pass& pass) {
    if (open_.steps.empty()) return;
    pass.element_steps.push_back(static_cast<int>(steps_.size()));
    steps_.push_back({.action = Action::kSweep, .item = open_sweep()});
    uses_.emplace_back();
    schedule_.sweeps.push_back(std::exchange(open_, {}));
    weights_.push_back(std::exchange(weight_, 0));
    extremes_ = 0;
  }

  bool is_repeated_by_sweeps(const BlockStep& step) const {
    return mode_.whole_rows && step.action == Action::kSpread && step.size >= 4;
  }

  bool has_contiguous_rows(const BlockStep& step) const {
    const ops::Access& access = schedule_.accesses[step.access].access;
    return access.strides.back().is(1) && (access.jumps.empty() || !mode_.has_jumps);
  }

  bool can_be_borrowed(int id) const {
    const BlockStep& step = steps_[id];
    if (!mode_.whole_rows || uses_[id].by_routine || !uses_[id].by_sweep) return false;
    if (step.action == Action::kProduct || is_repeated_by_sweeps(step)) return true;
    if (step.action == Action::kIndex) return is_the_same_in_every_row(step);
    const bool has_rows = step.action == Action::kLoad ||
                          (step.action == Action::kLookup && result_level(steps_[step.inputs[0]]) == Level::kRow);
    return has_rows && !step.in_slot && has_contiguous_rows(step);
  }

  bool borrow(int id) {
    if (!can_be_borrowed(id)) return false;
    BlockStep& step = steps_[id];
    step.has_spare = step.action == Action::kIndex || (step.action == Action::kLoad && schedule_.is_masked(step));
    return step.is_borrowed = true;
  }

  void add_streams(Sweep& sweep) {
    for (const int id : sweep.steps) {
      const BlockStep& step = steps_[id];
      for (const int input : step.inputs) {
        if (input >= 0 && (uses_[input].sweep != uses_[id].sweep || result_level(steps_[input]) != Level::kElement)) {
          add_input(sweep, input);
        }
      }
      if (step.action == Action::kStore) {
        const StepAccess& access = schedule_.accesses[step.access];
        steps_[id].is_borrowed = mode_.whole_rows && has_contiguous_rows(step);
        const bool is_streamed = step.is_borrowed && !access.is_read;
        sweep.streams.push_back({.kind = StreamKind::kStore,
                                 .step = id,
                                 .size = step.size,
                                 .streamed_alignment = is_streamed ? mode_.streamed_alignment : 0});
      } else if (step.action == Action::kReduce) {
        const StreamKind kind = is_extreme(step) ? StreamKind::kExtreme : StreamKind::kRunSums;
        sweep.streams.push_back({kind, id, mode_.vector_bytes / static_cast<int>(kGroup)});
      } else if (uses_[id].by_routine || uses_[id].by_sweep) {
        sweep.streams.push_back({StreamKind::kOut, id, step.size});
      }
    }
  }

  void add_input(Sweep& sweep, int id) {
    BlockStep& step = steps_[id];
    if (is_repeated_by_sweeps(step)) return add_input(sweep, step.inputs[0]);
    if (step.action == Action::kConstant || std::ranges::count(sweep.streams, id, &Stream::step) > 0) return;
    if (step.action == Action::kSpread) step.in_slot = true;
    sweep.streams.push_back(
        {result_level(step) == Level::kElement ? StreamKind::kIn : StreamKind::kRowValue, id, step.size});
    if (step.action != Action::kLoad || !step.is_borrowed || !is_float(step.type)) return;
    const std::vector<ops::Size>& strides = schedule_.accesses[step.access].access.strides;
    sweep.streams.back().clears_tail = strides.size() > 1 && strides.end()[-2].is(0);
  }

  bool is_the_same_in_every_row(const BlockStep& step) const {
    const ops::Access& access = schedule_.accesses[step.access].access;
    return access.jumps.empty() && access.strides.size() > 1 &&
           std::all_of(access.strides.begin(), access.strides.end() - 1, [](ops::Size each) { return each.is(0); });
  }

  // Set so that a second thread starts where it was measured to gain, at about 7 microseconds of work.
  double cost_of(const BlockStep& step) const {
    if (step.action == Action::kMap) return std::max(1.0, weight_of(step) / 24.0);
    if (step.action != Action::kSweep) return reduces_in_place(step) ? step.size / 8.0 : 1;
    double bytes = 0;
    for (const Stream& stream : schedule_.sweeps[step.item].streams) bytes += stream.size;
    return bytes / 8 + weights_[step.item] / 24.0;
  }

  bool ends_with_sweep(const Pass& pass, int sweep) const {
    if (pass.element_steps.empty()) return false;
    const BlockStep& last = steps_[pass.element_steps.back()];
    return last.action == Action::kSweep && last.item == sweep;
  }

  // Whether a reduction has been along the rows of this load before any sweep does.
  bool is_reduced_in_place(const BlockStep& load) const {
    return std::ranges::any_of(
        steps_, [&](const BlockStep& step) { return reduces_in_place(step) && step.access == load.access; });
  }

  // The first to read a row fetches it, and so does one that writes it through the caches.
  void fetch_ahead() {
    std::vector<bool> is_fetched(steps_.size());
    for (Sweep& sweep : schedule_.sweeps) {
      for (Stream& stream : sweep.streams) {
        const BlockStep& step = steps_[stream.step];
        if (stream.kind == StreamKind::kStore) {
          stream.is_fetched_ahead = stream.streamed_alignment == 0 && !schedule_.accesses[step.access].is_read;
        } else if (stream.kind == StreamKind::kIn && step.action == Action::kLoad && !is_fetched[stream.step]) {
          stream.is_fetched_ahead = !is_the_same_in_every_row(step) && !is_reduced_in_place(step);
          is_fetched[stream.step] = true;
        }
        stream.is_fetched_ahead = stream.is_fetched_ahead && has_contiguous_rows(step);
      }
    }
  }

  // Left alone, a loop of several passes would wait for memory in the first and the last, and leave it idle between.
  // So the last runs within the one before it, a block behind, and the longest sweep does the fetching.
  void hide_memory() {
    const int last = static_cast<int>(schedule_.sweeps.size()) - 1;
    if (last < 0) return;
    const bool overlaps = schedule_.reduces() && !mode_.in_parts && ends_with_sweep(schedule_.passes.back(), last) &&
                          ends_with_sweep(*(schedule_.passes.end() - 2), last - 1);
    if (overlaps) weights_[last - 1] += std::exchange(weights_[last], 0);
    add_prefetches(static_cast<int>(std::ranges::max_element(weights_) - weights_.begin()));
    if (!overlaps) return;
    std::vector<Stream>& streams = schedule_.overlap.emplace().streams;
    for (const int sweep : {last - 1, last}) {
      streams.insert(streams.end(), schedule_.sweeps[sweep].streams.begin(), schedule_.sweeps[sweep].streams.end());
    }
  }

  // A lookup's next rows are not known beyond its block, so it is fetched by the sweep that first reads it.
  void add_prefetches(int longest) {
    std::vector<bool> is_fetched(steps_.size());
    for (int reader = 0; reader < std::ssize(schedule_.sweeps); ++reader) {
      for (const Stream& stream : std::vector(schedule_.sweeps[reader].streams)) {
        const BlockStep& step = steps_[stream.step];
        if (stream.kind != StreamKind::kIn || !step.is_borrowed || is_fetched[stream.step]) continue;
        if (step.action == Action::kIndex || (step.action == Action::kLoad && is_the_same_in_every_row(step))) continue;
        is_fetched[stream.step] = true;
        const bool next_block = step.action == Action::kLoad && schedule_.reduces() && !mode_.in_parts &&
                                (reader < longest || is_reduced_in_place(step));
        // Straight ahead, the processor's own prefetcher was measured to do better, except beside streamed stores.
        if (step.action == Action::kLoad && !next_block && (mode_.streamed_alignment == 0 || mode_.fetches_ahead))
          continue;
        schedule_.sweeps[next_block ? longest : reader].streams.push_back(
            {StreamKind::kAhead, stream.step, step.size, next_block});
      }
    }
  }

  Schedule& schedule_;
  std::vector<BlockStep>& steps_;
  const SweepMode mode_;
  std::vector<Use> uses_;     // By step.
  std::vector<int> weights_;  // By sweep.
  Sweep open_;
  int weight_ = 0;
  int extremes_ = 0;
};

}  // namespace

void form_sweeps(Schedule& schedule) { SweepFormer(schedule).form(); }

}  // namespace warpsmith::cpu
