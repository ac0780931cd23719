// Attention on the CPU. Forward, a thread takes some queries and keeps their whole rows of scores, so that it computes
// each score once. Backward, the maxima are known, and it works on one square block of scores at a time.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/algorithms/algorithms.h"
#include "cpu/algorithms/attention/products.h"
#include "cpu/algorithms/attention/scores.h"
#include "cpu/algorithms/planes.h"
#include "cpu/walk.h"

namespace warpsmith::cpu {
namespace {

using numeric::Attention;

// One run of the loop. A head is one of the loop's indices.
class AttentionRun {
 public:
  AttentionRun(const Attention& settings, const ops::Loop& loop, const ops::LoopArguments& arguments,
               const Routines& with)
      : how(settings), routines(with), loop_(loop), call_(loop.call.value()), arguments_(arguments) {
    for (const ops::Size& extent : loop.extents) heads *= value(extent);
    operands_.reserve(call_.operands.size());
    for (const ops::CoreAccess& core : call_.operands) operands_.emplace_back(loop, core, arguments);
    for (std::size_t result = 0; result < results_.size(); ++result) {
      if (wants(result)) results_[result].emplace(loop, call_.results[result].value(), arguments);
    }
    queries = value(call_.operands[Attention::kQueries].shape[0]);
    depth = value(call_.operands[Attention::kQueries].shape[1]);
    keys = value(call_.operands[Attention::kKeys].shape[0]);
    width = value(call_.operands[Attention::kValues].shape[1]);
  }

  Matrix operand(std::size_t number, std::int64_t head) const {
    const ops::CoreAccess& core = call_.operands[number];
    return {operands_[number].of_call(head).first,
            loop_.buffers[core.start.buffer].dtype,
            value(core.shape[0]),
            value(core.shape[1]),
            value(core.strides[0]),
            value(core.strides[1])};
  }

  // Query i meets the keys up to i + diagonal.
  std::int64_t diagonal(std::int64_t head) const {
    if (!how.causal) return keys;
    return std::clamp(*reinterpret_cast<const std::int64_t*>(operand(how.offset(), head).data), -queries, keys);
  }

  std::optional<DType> mask_type() const {
    return how.masked ? std::optional(operand(how.mask(), 0).dtype) : std::nullopt;
  }

  // The rows of `area` are queries, and its columns are keys. Keys that none of the queries meets are left off.
  ScoreBlock block(std::int64_t head, const Block& area) const {
    ScoreBlock pairs{area.rows, area.columns, diagonal(head) + area.row - area.column};
    pairs.keys = pairs.seen_by(area.rows - 1);
    if (how.masked)
      pairs.mask = columns_of(rows_of(operand(how.mask(), head), area.row, area.rows), area.column, pairs.keys);
    return pairs;
  }

  bool wants(std::size_t result) const { return call_.results[result].has_value(); }

  // It may read to the end of each row's last group.
  void store(std::size_t result, std::int64_t head, std::int64_t first_row, std::int64_t rows,
             Rows<const float> values) const {
    if (!wants(result)) return;
    const ops::CoreAccess& core = call_.results[result].value();
    const std::int64_t pitch = value(core.strides[0]);
    std::int64_t columns = value(core.shape[1]);
    const std::int64_t stride = columns == 1 ? pitch : value(core.strides[1]);
    if (values.pitch == columns && pitch == columns * stride) columns *= std::exchange(rows, 1);
    const Map narrow = routines.narrow(DType::kF32);
    std::byte* origin = results_[result].value().of_call(head).first;
    alignas(kCacheLine) std::array<std::byte, kSumTile * sizeof(float)> piece;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; column += kSumTile) {
        const std::int64_t count = std::min(kSumTile, columns - column);
        const std::int64_t offset = (first_row + row) * pitch + column * stride;
        const Operand from{reinterpret_cast<const std::byte*>(values.first + row * values.pitch + column)};
        const bool is_direct = stride == 1 && count % kGroup == 0;
        narrow(&from, count, is_direct ? origin + offset * std::int64_t{sizeof(float)} : piece.data());
        if (!is_direct) scatter(piece.data(), {&offset, 1, count, stride}, sizeof(float), origin);
      }
    }
  }

  const Attention& how;
  const Routines& routines;
  std::int64_t heads = 1;
  std::int64_t queries, depth, keys, width;

 private:
  std::int64_t value(const ops::Size& size) const { return size.value(arguments_.sizes); }

  const ops::Loop& loop_;
  const ops::Call& call_;
  const ops::LoopArguments& arguments_;
  std::vector<Planes> operands_;
  std::array<std::optional<Planes>, 3> results_;
};

class AttentionForward {
 public:
  AttentionForward(const AttentionRun& run, std::int64_t rows)
      : run_(run),
        products_(run.routines),
        softmax_(run.routines, run.mask_type()),
        scores_(rows, run.keys),
        totals_(rows, run.width) {}

  void run(const Block& tile) {
    const std::int64_t head = tile.row / run_.queries;
    const std::int64_t first = tile.row % run_.queries;
    const ScoreBlock block = run_.block(head, {first, tile.rows, 0, run_.keys});
    const Matrix q = rows_of(run_.operand(Attention::kQueries, head), first, tile.rows);
    const Matrix k = run_.operand(Attention::kKeys, head);
    const Matrix v = run_.operand(Attention::kValues, head);
    const bool holds = holds_factors(run_);

    scores_.set_columns(block.keys);
    products_.of_pairs(q, rows_of(k, 0, block.keys), block.diagonal, scores_.from(0),
                       holds ? &keys_.panels_of(transposed(k), run_.routines) : nullptr);
    softmax_.forward(block, scores_, maxima_.data(), sums_.data());
    run_.store(Attention::kMaxima, head, first, tile.rows, {maxima_.data(), 1});
    run_.store(Attention::kSums, head, first, tile.rows, {sums_.data(), 1});
    if (!run_.wants(Attention::kWeighted)) return;
    totals_.clear(tile.rows);
    products_.add_over_keys(scores_.values(), tile.rows, rows_of(v, 0, block.keys), block.diagonal, totals_.from(0),
                            holds ? &values_.panels_of(v, run_.routines) : nullptr);
    run_.store(Attention::kWeighted, head, first, tile.rows, totals_.values());
  }

  // More queries share the copying of k and v among more work, and fewer keep their scores in a nearer cache.
  static std::int64_t rows_per_tile(const AttentionRun& run, int threads) {
    constexpr std::int64_t kCachedScores = 3 << 17;
    constexpr std::int64_t kCachedFactors = 3 << 16;
    constexpr std::int64_t kMostScores = 1 << 22;
    const std::int64_t keys = std::max<std::int64_t>(run.keys, 1);
    const bool is_cached = holds_factors(run) && keys * (run.depth + run.width) <= kCachedFactors;
    const std::int64_t best = is_cached ? kMostRows / 4 : std::clamp(kCachedScores / keys, kMostRows / 4, kMostRows);
    const std::int64_t most =
        std::min({best, divide_up(kMostScores, keys), divide_up(run.heads * run.queries, threads)});
    return std::min(run.queries, round_up(divide_up(run.queries, divide_up(run.queries, most)), kTileRows));
  }

 private:
  static constexpr std::int64_t kMostRows = 16 * kTileRows;

  // A few queries are one tile, and may see only the start of a long cache.
  static bool holds_factors(const AttentionRun& run) {
    constexpr std::int64_t kMostHeld = 1 << 20;
    return run.queries > kMostRows / 4 && run.keys * (run.depth + run.width) <= kMostHeld;
  }

  const AttentionRun& run_;
  HeldFactor keys_;
  HeldFactor values_;
  AttentionProducts products_;
  Softmax softmax_;
  AttentionRows scores_;
  AttentionRows totals_;
  std::array<float, kMostRows + kGroup> maxima_{};
  std::array<float, kMostRows + kGroup> sums_{};
};

// Blocks are runs of both sums, and are visited in ascending order along both. So a thread with a whole head makes all
// three gradients from one computation of each block. With too few heads to go round, a task instead owns one run of
// queries or one run of keys, and each block is computed twice.
class AttentionBackward {
 public:
  static constexpr std::int64_t kSide = kProductBlock;

  AttentionBackward(const AttentionRun& run, bool takes_heads)
      : run_(run),
        takes_heads_(takes_heads),
        products_(run.routines),
        softmax_(run.routines, run.mask_type()),
        scores_(std::min(run.queries, kSide), std::min(run.keys, kSide)),
        of_scores_(std::min(run.queries, kSide), std::min(run.keys, kSide)),
        for_queries_(std::min(run.queries, kSide), run.depth),
        for_keys_(takes_heads ? run.keys : std::min(run.keys, kSide), run.depth),
        for_values_(takes_heads ? run.keys : std::min(run.keys, kSide), run.width) {}

  static std::int64_t tasks_per_head(const AttentionRun& run) {
    return divide_up(run.keys, kSide) + divide_up(run.queries, kSide);
  }

  // The row is the head, and the column is the task.
  void run(const Block& task) {
    head_ = task.row;
    const std::int64_t first_key = task.column * kSide;
    const std::int64_t first_query = first_key - round_up(run_.keys, kSide);
    if (takes_heads_) return sweep({0, run_.queries, 0, run_.keys}, true, true);
    if (first_query < 0)
      return sweep({0, run_.queries, first_key, std::min(kSide, run_.keys - first_key)}, false, true);
    sweep({first_query, std::min(kSide, run_.queries - first_query), 0, run_.keys}, true, false);
  }

 private:
  // The rows of a Block are queries, and its columns are keys.
  void sweep(const Block& area, bool owns_queries, bool owns_keys) {
    makes_ = {owns_queries && run_.wants(Attention::kQueries), owns_keys && run_.wants(Attention::kKeys),
              owns_keys && run_.wants(Attention::kValues)};
    if (std::ranges::count(makes_, true) == 0) return;
    if (makes_[Attention::kKeys]) for_keys_.clear(area.columns);
    if (makes_[Attention::kValues]) for_values_.clear(area.columns);
    for (std::int64_t query = area.row; query < area.row + area.rows; query += kSide) {
      const std::int64_t queries = std::min(kSide, run_.queries - query);
      if (makes_[Attention::kQueries]) for_queries_.clear(queries);
      for (std::int64_t key = area.column; key < area.column + area.columns; key += kSide)
        add_block({query, queries, key, std::min(kSide, run_.keys - key)}, key - area.column);
      if (makes_[Attention::kQueries]) run_.store(Attention::kQueries, head_, query, queries, for_queries_.values());
    }
    if (!owns_keys) return;
    run_.store(Attention::kKeys, head_, area.column, area.columns, for_keys_.values());
    run_.store(Attention::kValues, head_, area.column, area.columns, for_values_.values());
  }

  // `place` is where the totals of the block's first key are.
  void add_block(const Block& area, std::int64_t place) {
    const ScoreBlock block = run_.block(head_, area);
    if (block.keys == 0) return;
    const auto by_query = [&](std::size_t number) { return rows_of(run_.operand(number, head_), area.row, area.rows); };
    const auto by_key = [&](std::size_t number) {
      return rows_of(run_.operand(number, head_), area.column, block.keys);
    };
    const Matrix q = by_query(Attention::kQueries);
    const Matrix g = by_query(run_.how.g());
    const Matrix k = by_key(Attention::kKeys);
    const bool differentiates = makes_[Attention::kQueries] || makes_[Attention::kKeys];

    products_.of_pairs(q, k, block.diagonal, scores_.from(0));
    if (differentiates) products_.of_pairs(g, by_key(Attention::kValues), block.diagonal, of_scores_.from(0));
    softmax_.backward(block, scores_, by_query(run_.how.maxima()), differentiates ? &of_scores_ : nullptr,
                      by_query(run_.how.delta()));
    if (makes_[Attention::kValues])
      products_.add_over_queries(scores_.values(), block.keys, g, block.diagonal, for_values_.from(place));
    if (makes_[Attention::kKeys])
      products_.add_over_queries(of_scores_.values(), block.keys, q, block.diagonal, for_keys_.from(place));
    if (makes_[Attention::kQueries])
      products_.add_over_keys(of_scores_.values(), block.queries, k, block.diagonal, for_queries_.from(0));
  }

  const AttentionRun& run_;
  bool takes_heads_;
  std::int64_t head_ = 0;
  std::array<bool, 3> makes_{};  // By result.
  AttentionProducts products_;
  Softmax softmax_;
  AttentionRows scores_;     // They become the weights.
  AttentionRows of_scores_;  // The gradient for the weights, and then that for the scores.
  AttentionRows for_queries_, for_keys_, for_values_;
};

void run_attention(const AttentionRun& run, int threads) {
  const double pairs = static_cast<double>(run.heads * run.queries) * static_cast<double>(run.keys);
  threads = useful_threads(pairs * static_cast<double>(run.depth + run.width) / 8, threads);
  if (!run.how.backward) {
    const std::int64_t rows = AttentionForward::rows_per_tile(run, threads);
    return run_stretches<AttentionForward>({run.heads, {run.queries, 1}, {rows, 1}}, threads, 0, run, rows);
  }
  // A whole head takes five products, and its separate runs seven.
  const bool takes_heads = 5 * round_up(run.heads, threads) <= 7 * run.heads;
  const Extent tasks{run.heads, takes_heads ? 1 : AttentionBackward::tasks_per_head(run)};
  run_tiles<AttentionBackward>({.group = tasks}, threads, run, takes_heads);
}

}  // namespace

CallKernel compile_call(const Attention& attention, const ops::Loop& loop, const CodeOptions& options) {
  return [attention, &loop, &routines = options.routines](const ops::LoopArguments& arguments, int threads) {
    run_attention({attention, loop, arguments, routines}, threads);
  };
}

}  // namespace warpsmith::cpu
