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

Extent Run::block_for(std::int64_t columns) const {
  if (compiled != nullptr && compiled->mode.whole_rows) {
    // Sweeps are quick, so a block must be larger to hide the work around them. With one step, none of it is read
    // twice. But memory idles while a sweep works on copies, so with those a small block was measured to be faster.
    std::size_t steps = 0;
    for (const Pass& pass : compiled->passes) steps += pass.element_steps.size();
    const auto is_load = [&](int id) { return compiled->steps[id].action == Action::kLoad; };
    const bool copies = !schedule.reduces() && std::ranges::any_of(compiled->passes[0].element_steps, is_load);
    const std::int64_t values = (steps == 1 ? 32 : copies ? 2 : 8) * kBlockValues;
    return {std::clamp<std::int64_t>(values / columns, 1, whole.rows),
            schedule.reduces() ? columns : std::min(columns, values)};
  }
  // A transposed operand wants a cache line's worth of rows, unless that means keeping too much of long ones.
  constexpr Extent kTransposedBlock{16, 64};
  constexpr std::int64_t kMostKeptBytes = 1 << 18;
  const std::int64_t kept_bytes = schedule.bytes_per_value[static_cast<int>(Home::kWholeRow)] * columns;
  if (columns > kTransposedBlock.columns && kept_bytes <= kMostKeptBytes &&
      std::any_of(walks.begin(), walks.end(), [](const Walk& walk) { return walk.is_transposed(); })) {
    return {std::min(whole.rows, kTransposedBlock.rows),
            schedule.reduces() ? std::min(columns, kBlockValues) : kTransposedBlock.columns};
  }
  // Rows that go straight from a table to the output take no room in the cache.
  const std::vector<int>& steps = schedule.passes[0].element_steps;
  if (!schedule.reduces() && steps.size() == 2 && schedule.steps[steps[0]].direct_store >= 0 && columns <= kBlockValues)
    return {std::min({whole.rows, 8 * kBlockValues / columns, kBlockValues}), columns};
  if (columns >= kWideRow) return {1, std::min(columns, kBlockValues)};
  // A row's results take several steps to store. With few arrays, more rows can share those and still fit the cache.
  constexpr std::int64_t kFewBytes = 8;
  const bool has_room = schedule.reduces() && schedule.bytes_per_value[static_cast<int>(Home::kBlock)] +
                                                      schedule.bytes_per_value[static_cast<int>(Home::kWholeRow)] <=
                                                  kFewBytes;
  const std::int64_t rows = (has_room ? 4 : 1) * kBlockValues / columns;
  return {std::min(whole.rows, rows < kGroup ? rows : rows - rows % kGroup), columns};
}

}  // namespace warpsmith::cpu
