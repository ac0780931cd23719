#include "cpu/columns.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

#include "core/float_mode.h"
#include "cpu/kept_run.h"

namespace warpsmith::cpu {
namespace {

// Counts the accesses to memory that move along the row and satisfy `test`.
template <typename Test>
int count_moving_accesses(const ops::Loop& loop, Test test) {
  int count = 0;
  for (const ops::Access& access : loop.accesses) count += access.buffer >= 0 && !access.is_per_row() && test(access);
  for (const ops::Store& store : loop.stores) count += !store.per_row && test(store.access);
  return count;
}

}  // namespace

std::unique_ptr<const ColumnKernel> ColumnKernel::make(const ops::Loop& loop, const CodeOptions& options) {
  if (count_moving_accesses(loop, [](const ops::Access& access) { return !access.strides.back().is(1); }) == 0) {
    return nullptr;
  }
  std::optional<Stages> stages = split_into_stages(loop);
  return stages ? std::make_unique<const ColumnKernel>(loop, std::move(*stages), options) : nullptr;
}

ColumnKernel::CompiledStage::CompiledStage(Stage stage, const CodeOptions& options)
    : code(std::move(stage.loop), options, JoinedAxis::kBeforeLast) {
  for (const StageReduction& each : stage.reductions) reducers.emplace_back(each, options.routines);
}

ColumnKernel::ColumnKernel(const ops::Loop& loop, Stages stages, const CodeOptions& options)
    : loop_(loop), homes_(std::move(stages.homes)) {
  for (Stage& stage : stages.stages) stages_.emplace_back(std::move(stage), options);
}

bool ColumnKernel::suits(const ops::LoopArguments& arguments) const {
  const std::size_t kept = loop_.extents.size() - 2;
  const auto magnitude = [&](ops::Size size) { return std::abs(size.value(arguments.sizes)); };
  const std::int64_t width = magnitude(loop_.extents[kept]), length = magnitude(loop_.extents.back());
  // Each index of the outer axes takes a call, and several if a Fold cannot read all its rows at once.
  const std::int64_t fewest_values = length <= 8 ? 16 : 64;
  if (width < 2 || length < 2 || width * length < fewest_values) return false;
  const auto count_nearer_along = [&](std::size_t axis, std::size_t other) {
    return count_moving_accesses(loop_, [&](const ops::Access& access) {
      return magnitude(access.strides[axis]) != 0 && magnitude(access.strides[axis]) < magnitude(access.strides[other]);
    });
  };
  return count_nearer_along(kept, kept + 1) > count_nearer_along(kept + 1, kept);
}

struct ColumnKernel::StageRuns {
  StageRuns(const ColumnKernel& kernel, const ops::LoopArguments& arguments)
      : extended{.sizes = sizes_for_stages(kernel.loop_, arguments.sizes)}, each(kernel.stages_.size()) {
    for (std::size_t stage = 0; stage < each.size(); ++stage) each[stage].emplace(kernel.stages_[stage].code, extended);
  }

  KeptRun& operator[](std::size_t stage) { return each[stage].value(); }

  ops::LoopArguments extended;
  std::vector<std::optional<KeptRun>> each;
};

void ColumnKernel::run(const ops::LoopArguments& arguments, int threads, Memo* memo) const {
  if (memo != nullptr) return run(memo->get<StageRuns>(*this, arguments), arguments, threads);
  const StandardFloatMode mode;
  StageRuns runs(*this, arguments);
  run(runs, arguments, threads);
}

// The results are taken a band at a time through every stage, so that their homes stay small and in cache.
void ColumnKernel::run(StageRuns& runs, const ops::LoopArguments& arguments, int threads) const {
  constexpr std::int64_t kResultsPerThread = 1 << 15;
  ops::LoopArguments& extended = runs.extended;
  extended.numbers = arguments.numbers;
  extended.buffers.assign(loop_.buffers.size() + homes_.size(), nullptr);
  std::ranges::copy(arguments.buffers, extended.buffers.begin());
  const std::span homes = std::span(extended.buffers).last(homes_.size());
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) runs[stage].prepare();

  const auto height_of = [&](const Run& run) { return run.value(run.loop.extents[loop_.extents.size() - 2]); };
  const Run& first = runs[0].run();
  const Extent all{first.whole.rows / height_of(first), first.whole.columns};
  const std::int64_t tiles = extended.sizes.back();
  const std::int64_t most = kResultsPerThread * useful_threads(static_cast<double>(all.rows * all.columns), threads);
  const Extent band =
      loop_.tiled ? all
                  : Extent{std::clamp<std::int64_t>(most / all.columns, 1, all.rows), std::min(all.columns, most)};
  const std::int64_t home_bytes =
      round_up(band.rows * tiles * band.columns + kGroup, kCacheLine) * sizeof(std::int64_t);
  const Scratch scratch(home_bytes * homes.size());

  const Grid bands{.group = all, .tile = band};
  for (std::int64_t index = 0; index < bands.count(); ++index) {
    const Block results = bands.at(index);
    const std::int64_t before = results.row * all.columns + results.column;
    for (std::int64_t home = 0; home < std::ssize(homes); ++home) {
      homes[home] = unchecked_offset(scratch.bytes(), home * home_bytes - before * size_of(homes_[home]));
    }
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      const std::int64_t height = height_of(runs[stage].run());
      const Block region{results.row * height, results.rows * height, results.column, results.columns};
      if (stages_[stage].reducers.empty()) {
        runs[stage].run_rows(region, threads);
      } else {
        run_folding(runs[stage].run(), stages_[stage].reducers, homes, region, loop_.tiled, threads);
      }
    }
  }
}

}  // namespace warpsmith::cpu
