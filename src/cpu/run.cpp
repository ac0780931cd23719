#include "cpu/run.h"

#include <algorithm>
#include <span>

namespace warpsmith::cpu {

Run::Run(const ops::Loop& of, JoinedAxis joined, const Schedule& steps, const Routines& table,
         const ops::LoopArguments& given)
    : loop(of), schedule(steps), routines(table), arguments(given) {
  const std::span<const ops::Size> outer(loop.extents.data(), loop.extents.size() - 1);
  for (const ops::Size& extent : outer) whole.rows *= value(extent);
  whole.columns = value(loop.extents.back());

  walks.reserve(schedule.accesses.size());
  for (const StepAccess& used : schedule.accesses) {
    const std::int64_t span = used.span == Span::kElement ? 1 : used.span == Span::kSumTile ? kSumTile : whole.columns;
    const ops::Access& access = used.access;
    const auto jumps = std::span(access.jumps).first(used.span == Span::kElement ? access.jumps.size() : 0);
    const std::size_t last = outer.size();
    const std::int64_t width = divide_up(whole.columns, span);
    if (joined == JoinedAxis::kLast) {
      walks.emplace_back(value(access.offset), width, value(access.strides[last]), jumps, arguments.sizes);
    } else {
      walks.emplace_back(value(access.offset), width, value(access.strides[last]))
          .add_outer_axis(value(outer.back()), value(access.strides[last - 1]), jumps, arguments.sizes);
    }
    walks.back().add_outer_axes(outer.first(joined == JoinedAxis::kLast ? last : last - 1), access.strides,
                                arguments.sizes);
    if (access.mask.empty()) continue;
    masks.resize(walks.size());
    masks.back() = Mask(access, loop.extents, arguments.sizes);
  }
}

bool Run::is_streamed(const BlockStep& store) const {
  constexpr std::int64_t kStreamingBytes = 16 << 20;  // An output this large would not stay in the caches anyway.
  const StepAccess& access = schedule.accesses[store.access];
  return access.span == Span::kElement && !access.is_read && whole.rows * whole.columns * store.size >= kStreamingBytes;
}

namespace {

bool has_run_sums(const Sweep& sweep) {
  return std::ranges::count(sweep.streams, StreamKind::kRunSums, &Stream::kind) > 0;
}

// Whether the loop is one load or lookup that goes straight to its store, so that a block takes no room in the cache.
bool only_copies(const Schedule& schedule) {
  const std::vector<int>& steps = schedule.passes[0].element_steps;
  return !schedule.reduces() && steps.size() == 2 && schedule.steps[steps[0]].direct_store >= 0;
}

// Sweeps are quick, so a block must be larger to hide the work around them. With one step, none of it is read twice.
// But memory idles while a sweep works on copies, so with those a small block was measured to be faster.
std::int64_t values_for_whole_rows(const Schedule& schedule) {
  std::size_t steps = 0;
  for (const Pass& pass : schedule.passes) steps += pass.element_steps.size();
  if (only_copies(schedule) || (steps == 1 && std::ranges::none_of(schedule.sweeps, has_run_sums)))
    return 32 * kBlockValues;
  const auto is_load = [&](int id) { return schedule.steps[id].action == Action::kLoad; };
  if (schedule.sweeps.empty() || std::ranges::none_of(schedule.passes[0].element_steps, is_load))
    return 8 * kBlockValues;
  return (schedule.reduces() ? 4 : 2) * kBlockValues;
}

}  // namespace

Extent Run::block_for(std::int64_t columns) const {
  const bool is_transposed = std::ranges::any_of(walks, &Walk::is_transposed);
  if (compiled != nullptr && compiled->mode.whole_rows) {
    constexpr std::int64_t kTransposedRows = 32;
    const std::int64_t values = is_transposed ? 8 * kBlockValues : values_for_whole_rows(*compiled);
    const std::int64_t widest =
        is_transposed ? round_up(values / std::min(whole.rows, kTransposedRows), kLongestStride) : values;
    const std::int64_t width = schedule.reduces() && !compiled->mode.in_parts ? columns : std::min(columns, widest);
    return {std::clamp<std::int64_t>(values / width, 1, whole.rows), width};
  }
  // A transposed operand wants a cache line's worth of rows, unless that means keeping too much of long ones.
  constexpr Extent kTransposedBlock{16, 64};
  constexpr std::int64_t kMostKeptBytes = 1 << 18;
  const std::int64_t kept_bytes = schedule.bytes_per_value[static_cast<int>(Home::kWholeRow)] * columns;
  if (columns > kTransposedBlock.columns && kept_bytes <= kMostKeptBytes && is_transposed) {
    return {std::min(whole.rows, kTransposedBlock.rows),
            schedule.reduces() ? std::min(columns, kBlockValues) : kTransposedBlock.columns};
  }
  if (only_copies(schedule) && columns <= kBlockValues)
    return {std::min({whole.rows, 8 * kBlockValues / columns, kBlockValues}), columns};
  if (columns >= kWideRow) return {1, std::min(columns, kBlockValues)};
  // A row's results take several steps to store. With few arrays, more rows can share those and still fit the cache.
  constexpr std::int64_t kFewBytes = 8;
  const bool has_room = schedule.reduces() && schedule.bytes_per_value[static_cast<int>(Home::kBlock)] +
                                                      schedule.bytes_per_value[static_cast<int>(Home::kWholeRow)] <=
                                                  kFewBytes;
  const std::int64_t rows = (has_room ? 4 : compiled != nullptr ? 2 : 1) * kBlockValues / columns;
  return {std::min(whole.rows, rows < kGroup ? rows : rows - rows % kGroup), columns};
}

}  // namespace warpsmith::cpu
