// The kernel of a loop with reductions. A team of threads takes one row at a time (in a tiled loop, one tile of a row)
// through the stages of a RowPlan.
#include <algorithm>
#include <array>
#include <optional>

#include "kernels/emitter.h"
#include "kernels/exchange.h"
#include "kernels/row_plan.h"
#include "kernels/shapes.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

constexpr int kPairGap = 16;

class RowKernel {
 public:
  RowKernel(Frame& frame, const RowPlan& plan);

  void write();

 private:
  // A team's share: `length` elements of a row, from at.back().
  struct Piece {
    std::vector<Index> at;
    U32 length;
    Index tile;  // Zero unless the loop is tiled.
    Pred aligned = true;
  };

  std::span<const ops::Size> row_axes() const { return std::span{loop_.extents}.first(loop_.extents.size() - 1); }
  const ops::Size& extent() const { return loop_.extents.back(); }
  U32 lane() const { return b_.thread_index() % kWarp; }
  Index tiles_per_row();

  void write_piece(const Index& number);
  void write_by_vectors(const Piece& piece);
  void write_stages(const Piece& piece, const RowLayout& layout, bool resident);
  std::vector<Parts> reduce_resident(Emitter& row, const StageWriter& stage, int first_list);
  std::vector<Parts> reduce_by_tiles(const Emitter& row, const StageWriter& stage, const Piece& piece,
                                     const RowLayout& layout);
  std::vector<Parts> reduce_tile(const Emitter& row, const StageWriter& stage, const Piece& tile,
                                 const RowLayout& layout);

  Strip strip_in(const Piece& piece, const U32& column, const RowLayout& layout, int threads, std::int64_t certain);
  Spread spread_of(const Strip& strip, int warps) const;

  Frame& frame_;
  Builder& b_;
  const ops::Loop& loop_;
  const RowPlan& plan_;
  U32 member_;  // This thread's number in its team.

  // For a team of several warps. The stages of a resident row take turns at two sets of lists, so that none has to wait
  // until the last one's have been read.
  int lists_ = 0;
  std::optional<WarpExchange> warp_exchange_;
  std::optional<TileExchange> tile_exchange_;
};

// Where the first vector of a thread starts, among threads that take turns.
U32 first_column(const U32& thread, const RowLayout& layout) {
  return (layout.paired ? thread + (thread & -(kPairGap / layout.width)) : thread) * layout.width;
}

RowKernel::RowKernel(Frame& frame, const RowPlan& plan)
    : frame_{frame},
      b_{frame.builder()},
      loop_{frame.loop()},
      plan_{plan},
      member_{plan.team.warps > 1 ? b_.thread_index() : b_.thread_index() % plan.team.lanes} {
  if (plan.team.warps == 1) return;
  for (const Stage& stage : plan.stages) lists_ = std::max(lists_, stage.parts);
  if (lists_ == 0) return;
  const int value_bytes = part_bytes(loop_);
  const bool posts_twice = plan.stages.size() > 1 && !plan.stages[1].reductions.empty();
  if (plan.resident) warp_exchange_.emplace(b_, posts_twice ? 2 * lists_ : lists_, value_bytes);
  const std::int64_t tiles = extent().is_fixed() ? divide_up(extent().fixed, kSumTile) : kSumTile;
  if (plan.by_passes) tile_exchange_.emplace(b_, lists_, tiles, value_bytes);
}

Index RowKernel::tiles_per_row() {
  if (!loop_.tiled) return frame_.index(1);
  return (frame_.index(extent()) + frame_.index(kSumTile - 1)) / frame_.index(kSumTile);
}

void RowKernel::write() {
  const U32 team = plan_.teams_per_block == 1 ? U32{0} : b_.thread_index() / plan_.team.lanes;
  const Index rows = frame_.product(row_axes());
  frame_.share_out(rows * tiles_per_row(), plan_.teams_per_block, team, lists_ > 0,
                   [&](const Index& number) { write_piece(number); });
}

void RowKernel::write_piece(const Index& number) {
  const Index tiles = tiles_per_row();
  const Index row = number / tiles;
  Piece piece{.at = frame_.unflatten(row, row_axes()),
              .length = 0,
              .tile = loop_.tiled ? number - row * tiles : frame_.index(0)};
  piece.at.push_back(piece.tile * frame_.index(kSumTile));
  piece.length = length_to_reduce(frame_, piece.at.back());
  const int width = (plan_.resident ? plan_.resident : plan_.by_passes).value().width;
  const Pred aligned = width > 1 ? vectors_are_aligned(frame_, width, true) : Pred{true};
  if (!plan_.unaligned) {
    piece.aligned = aligned;
    return write_by_vectors(piece);
  }
  b_.if_else(
      aligned, [&] { write_by_vectors(piece); }, [&] { write_stages(piece, *plan_.unaligned, false); });
}

void RowKernel::write_by_vectors(const Piece& piece) {
  Pred resident = plan_.resident.has_value();
  if (plan_.resident && plan_.by_passes) {
    // A short row would leave most of the registers empty, and cost as much as a full one.
    const int room = plan_.resident->elements() * plan_.team.threads();
    const int least = room / 8 + 1;
    resident = piece.length - least <= room - least;
  }
  b_.if_else(
      resident, [&] { write_stages(piece, plan_.resident.value(), true); },
      [&] { write_stages(piece, plan_.by_passes.value(), false); });
}

void RowKernel::write_stages(const Piece& piece, const RowLayout& layout, bool resident) {
  const std::int64_t certain = extent().is_fixed() ? extent().fixed : 0;
  Emitter row{frame_, resident ? strip_in(piece, first_column(member_, layout), layout, plan_.team.threads(), certain)
                               : Strip{.index = piece.at}};
  for (int i = 0; i < std::ssize(plan_.stages); ++i) {
    const StageWriter stage{frame_, plan_.stages[i]};
    if (resident && plan_.stages[i].is_last && plan_.branches_once && !piece.aligned.is_constant()) {
      stage.hoist(row);
      b_.if_else(
          !piece.aligned, [&] { row.knowing_alignment(false).store_elements(); },
          [&] { row.knowing_alignment(true).store_elements(); });
      continue;
    }
    if (resident) {
      stage.conclude(row, reduce_resident(row, stage, i % 2 * lists_), piece.length);
      continue;
    }
    stage.hoist(row);
    const std::vector<Parts> totals = reduce_by_tiles(row, stage, piece, layout);
    if (tile_exchange_ && !plan_.stages[i].is_last && plan_.stages[i + 1].parts > 0) b_.barrier();
    stage.conclude(row, totals, piece.length);
  }
  for (const ops::Store& store : loop_.stores) {
    if (store.per_row) row.store_row(store, member_ == 0, piece.tile);
  }
}

std::vector<Parts> RowKernel::reduce_resident(Emitter& row, const StageWriter& stage, int first_list) {
  std::vector<Partials> partials = stage.visit(row, spread_of(row.strip(), plan_.team.warps), /*keeps=*/true);
  if (warp_exchange_) return warp_exchange_->reduce(partials, first_list);
  return reduce_within_warp(partials);
}

std::vector<Parts> RowKernel::reduce_by_tiles(const Emitter& row, const StageWriter& stage, const Piece& piece,
                                              const RowLayout& layout) {
  if (plan_.team.warps == 1) return reduce_tile(row, stage, piece, layout);
  const U32 tiles = (piece.length + (kSumTile - 1)) / kSumTile;
  b_.for_range(b_.thread_index() / kWarp, tiles, plan_.team.warps, [&](const U32& number) {
    Piece tile = piece;
    const U32 start = number * kSumTile;
    tile.at.back() = frame_.index(start);
    tile.length = minimum(piece.length - start, kSumTile);
    const std::vector<Parts> totals = reduce_tile(row, stage, tile, layout);
    if (tile_exchange_) tile_exchange_->post(stage.reducers(), number, totals, lane() == 0);
  });
  return tile_exchange_ ? tile_exchange_->reduce(stage.reducers(), tiles) : std::vector<Parts>{};
}

// One warp's pass over one tile.
std::vector<Parts> RowKernel::reduce_tile(const Emitter& row, const StageWriter& stage, const Piece& tile,
                                          const RowLayout& layout) {
  const int chunk = kWarp * layout.elements();
  const bool whole_chunks = extent().is_fixed() && extent().fixed % chunk == 0;
  const U32 own_column = first_column(lane(), layout);
  std::vector<TileAccumulator> sums{stage.reducers().begin(), stage.reducers().end()};
  const auto next = b_.variable(b_.constant<U32>(0));
  b_.loop([&] {
    const U32 start = next.get();
    Emitter elements{row, strip_in(tile, start + own_column, layout, kWarp, whole_chunks ? chunk : 0)};
    std::vector<Partials> partials = stage.visit(elements, spread_of(elements.strip(), 1));
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(partials[i], start, chunk);
    next.set(start + chunk);
    b_.break_if(start + chunk >= tile.length);
  });
  std::vector<Parts> totals;
  totals.reserve(sums.size());
  for (const TileAccumulator& sum : sums) totals.push_back(sum.finish());
  return totals;
}

// The vectors of a thread that starts at `column` of the piece, among `threads` that take turns. The first `certain`
// positions that those threads cover are known to be in the piece.
Strip RowKernel::strip_in(const Piece& piece, const U32& column, const RowLayout& layout, int threads,
                          std::int64_t certain) {
  const int together = layout.paired ? 2 : 1;
  Strip strip{.index = piece.at,
              .width = layout.width,
              .vectors = layout.vectors,
              .step = std::int64_t{threads} * layout.width * together,
              .group = together,
              .gap = kPairGap,
              .aligned = piece.aligned};
  strip.index.back() = strip.index.back() + frame_.index(column);
  // 64-bit indices take the room for a whole weight, and a contracted product would need its bias at the same time.
  strip.stores_early = strip.reads_late = !extent().is_fixed() && (loop_.wide || loop_.math == Math::kFast);
  strip.inside.reserve(layout.vectors);
  for (int i = 0; i < layout.vectors; ++i) {
    const bool is_certain = (i / together + 1) * strip.step <= certain;
    strip.inside.push_back(is_certain ? Pred{true} : column + strip.distance(i * layout.width) < piece.length);
  }
  return strip;
}

Spread RowKernel::spread_of(const Strip& strip, int warps) const {
  Spread spread{.lanes = even_steps(plan_.team.lanes, strip.width), .warps = even_steps(warps, kWarp * strip.width)};
  for (BitSteps* steps : {&spread.lanes, &spread.warps}) {
    for (std::int64_t& step : *steps) step *= step >= kPairGap ? strip.group : 1;
  }
  return spread;
}

}  // namespace

LoopProgram build_rows(const ops::Loop& loop, const sass::Target& target, std::string_view name,
                       Coarsening coarsening) {
  const RowPlan plan = plan_rows(loop, coarsening);
  Partition partition = partition_by_rows(loop, plan.teams_per_block, plan.team.threads());
  Frame frame{loop, target, name, partition.block};
  RowKernel{frame, plan}.write();
  return {std::move(frame).finish(), std::move(partition)};
}

}  // namespace warpsmith::kernels
