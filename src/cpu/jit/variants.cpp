#include "cpu/jit/variants.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "cpu/jit/pages.h"
#include "cpu/jit/passes.h"

namespace warpsmith::cpu::jit {
namespace {

// Interpreting about this many values loses as much time as compiling takes. Both grow with the loop's length.
constexpr std::int64_t kValuesWorthCompiling = 1 << 18;
// A run of fewer values takes about as long to interpret.
constexpr std::int64_t kLeastValuesOfARun = 1024;
// Fewer values than this are likely to be in a near cache already.
constexpr std::int64_t kValuesWorthPrefetching = 1 << 18;
// Whole rows may take this much of a thread's working memory.
constexpr std::int64_t kMostRowBytes = 32 << 20;

bool has_product(const Run& run) { return !std::holds_alternative<std::monostate>(run.loop.product); }

// The interpreter's blocks are better for narrow rows, which share vectors there, and for reducing transposed operands.
bool suits_whole_rows(const Run& run, std::int64_t stride) {
  const auto has_no_rows = [&](const ops::Lookup& lookup) { return run.value(lookup.rows) == 0; };
  const bool reduces = run.schedule.reduces();
  const std::int64_t narrowest = reduces || has_product(run) ? kGroup : std::max(kGroup, stride * 3 / 4);
  if ((run.whole.columns < narrowest && run.whole.rows > 1) || run.loop.tiled) return false;
  if (std::ranges::any_of(run.loop.lookups, has_no_rows)) return false;
  if (std::ranges::any_of(run.walks, &Walk::is_transposed) && (reduces || has_product(run))) return false;
  const auto& bytes = run.schedule.bytes_per_value;
  const std::int64_t row_bytes = bytes[static_cast<int>(Home::kBlock)] + bytes[static_cast<int>(Home::kWholeRow)];
  return !reduces || row_bytes * run.whole.columns <= kMostRowBytes;
}

// The parts of a row stay in the first cache, and threads can share them. But whole rows let one's last pass overlap
// the next one's others.
bool suits_parts(const Run& run, bool has_jumps) {
  constexpr std::int64_t kFewRows = 4;
  if (!run.schedule.reduces() || run.whole.columns <= (has_jumps ? 4 : 8) * kBlockValues) return false;
  return has_jumps || run.whole.columns > kWidestReduce || run.whole.rows <= kFewRows ||
         run.schedule.passes.back().element_steps.empty();
}

bool outgrows_first_cache(const Run& run) {
  constexpr std::int64_t kFirstCacheBytes = 40 << 10;
  std::int64_t bytes = 0;
  for (const BlockStep& step : run.schedule.steps) {
    if (step.level == Level::kElement && (step.action == Action::kLoad || step.action == Action::kStore))
      bytes += step.size;
  }
  return bytes * run.whole.rows * run.whole.columns > kFirstCacheBytes;
}

// What the rows of every output that should go around the caches are aligned to. Zero if that is too little.
int streamed_alignment(const Run& run, int vector_bytes) {
  std::uint64_t address_bits = 0;
  for (const int id : run.schedule.passes.back().element_steps) {
    const BlockStep& step = run.schedule.steps[id];
    if (step.action != Action::kStore || run.schedule.accesses[step.access].is_read) continue;
    if (!run.is_streamed(step)) return 0;
    const std::byte* buffer = run.arguments.buffers[run.schedule.accesses[step.access].access.buffer];
    address_bits |= run.walks[step.access].row_address_bits(buffer, step.size);
  }
  if (address_bits == 0 || address_bits % kBlockBytes != 0) return 0;
  return address_bits % vector_bytes == 0 ? vector_bytes : kBlockBytes;
}

SweepMode mode_for(const Run& run, int vector_bytes) {
  SweepMode mode{.vector_bytes = vector_bytes};
  mode.whole_rows = suits_whole_rows(run, mode.stride());
  mode.has_jumps = mode.whole_rows && std::ranges::any_of(run.walks, &Walk::has_jumps);
  mode.in_parts = mode.whole_rows && suits_parts(run, mode.has_jumps);
  // A product's tiles may start and end at any column, and do not follow on from each other.
  mode.has_tails = !mode.whole_rows || has_product(run) || run.whole.columns % mode.stride() != 0;
  mode.fetches_ahead = vector_bytes == kCacheLine && !has_product(run) && outgrows_first_cache(run);
  if (mode.whole_rows && !has_product(run) && run.whole.rows * run.whole.columns >= kValuesWorthPrefetching) {
    mode.prefetches = true;
    // A tail goes around the caches in small pieces, which is slow if it is much of the row.
    if (!mode.has_tails || run.whole.columns >= kWideRow)
      mode.streamed_alignment = streamed_alignment(run, vector_bytes);
  }
  return mode;
}

// Gives the sweeps their code, which lies in `pages`. False if there are no pages to be had.
bool compile_sweeps(Schedule& schedule, Pages& pages) {
  if (schedule.sweeps.empty()) return true;
  std::vector<std::byte> image;
  std::vector<std::pair<Sweep*, std::size_t>> entries;
  const auto compile = [&](Sweep& sweep, std::span<const Sweep> parts) {
    Routine routine = translate(schedule, parts);
    simplify(routine);
    const BySection<MachineInstruction> code = allocate(routine);
    entries.emplace_back(&sweep, emit(routine, code, sweep, image));
    schedule.frame_bytes = std::max(schedule.frame_bytes, routine.frame_bytes);
  };
  for (Sweep& sweep : schedule.sweeps) compile(sweep, {&sweep, 1});
  if (schedule.overlap) compile(*schedule.overlap, std::span(schedule.sweeps).last(2));
  pages = map_code(image);
  if (!pages) return false;
  for (const auto& [sweep, entry] : entries) sweep->code = std::bit_cast<SweepCode>(pages.get() + entry);
  return true;
}

}  // namespace

struct Variants::Variant {
  Schedule schedule;
  Pages pages;
  const Variant* older = nullptr;
};

Variants::~Variants() {
  for (const Variant* variant = newest_; variant != nullptr;) delete std::exchange(variant, variant->older);
}

bool Variants::is_worth_compiling(const Run& run) const {
  if (use_ == JitUse::kAlways || values_interpreted_ >= kValuesWorthCompiling) return true;
  const std::int64_t values = std::clamp(run.whole.rows * run.whole.columns, kLeastValuesOfARun, kValuesWorthCompiling);
  return (values_interpreted_ += values) >= kValuesWorthCompiling;
}

const Schedule* Variants::schedule_for(const Run& run) const {
  if (vector_bytes_ == 0 || !is_worth_compiling(run)) return nullptr;
  const SweepMode mode = mode_for(run, vector_bytes_);
  const Variant* newest = newest_;
  for (const Variant* variant = newest; variant != nullptr; variant = variant->older) {
    if (variant->schedule.mode == mode) return &variant->schedule;
  }
  if (!may_map_code()) return nullptr;

  auto made = std::make_unique<Variant>(Variant{.schedule = Schedule(run.loop, run.routines, mode), .older = newest});
  if (!compile_sweeps(made->schedule, made->pages)) return nullptr;
  if (!newest_.compare_exchange_strong(newest, made.get())) return schedule_for(run);
  return &made.release()->schedule;
}

}  // namespace warpsmith::cpu::jit
