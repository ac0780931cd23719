#include "kernels/stages.h"

#include <algorithm>
#include <array>
#include <utility>

namespace warpsmith::kernels {
namespace {

constexpr int kRegistersForElements = 72;
constexpr int kMaxWordsInFlight = 3;  // For each element.

// The registers that one element needs at the worst point of the loop, or with its loads in flight. A load is made
// when it is first needed.
int registers_per_element(const ops::Loop& loop) {
  struct Life {
    std::size_t last_use = 0;
    int freed = 0;  // Words, after this node.
    bool alive = false;
  };
  const std::size_t end = loop.nodes.size();
  std::vector<Life> lives(end + 1);
  for (std::size_t node = 0; node < end; ++node) {
    for (const int operand : loop.nodes[node].operands) {
      if (operand >= 0) lives[operand].last_use = node;
    }
  }
  for (const ops::Store& store : loop.stores) lives[store.node].last_use = end;

  int live = 0;
  int peak = 1;
  int streamed = 0;
  const auto make = [&](std::size_t node) {
    const ops::Node& each = loop.nodes[node];
    if (each.per_row || std::exchange(lives[node].alive, true)) return;
    const int words = size_of(each.type) == 8 ? 2 : 1;
    lives[lives[node].last_use].freed += words;
    peak = std::max(peak, live += words);
    if (each.kind == ops::NodeKind::kLoad && !is_shared_by_rows(loop, each)) streamed += words;
  };
  for (std::size_t node = 0; node < end; ++node) {
    for (const int operand : loop.nodes[node].operands) {
      if (operand >= 0) make(operand);
    }
    if (loop.nodes[node].kind != ops::NodeKind::kLoad) make(node);
    live -= lives[node].freed;
  }
  return std::max(peak, std::min(streamed, kMaxWordsInFlight));
}

bool counts_columns(const ops::Loop& loop, int node) {
  if (loop.nodes[node].kind != ops::NodeKind::kIndex) return false;
  const ops::Access& access = loop.accesses[loop.nodes[node].item];
  return access.is_affine() && access.strides.back().is(1);
}

// A thread's own elements, for a reduction of one part that takes them in any order. They go into a few chains, which
// overlap. So a vector that may lie outside the row needs one choice, and a sum can take in a product with each step.
Parts fold_strip(const ops::Loop& loop, const ops::Node& reduction, const Reducer& reducer, Emitter& elements) {
  const int operand = reduction.operands[0];
  const bool contracts = reduction.reduction == Reduction::kSum && is_contractible(loop, loop.nodes[operand]);
  const auto extended = [&](const Parts& chain, int element) -> Parts {
    if (!contracts || reducer.is_identity(chain)) return reducer.combine(chain, {elements.value(operand, element)});
    const auto [a, b] = elements.factors(operand, element);
    return {fma(F32{a}, F32{b}, F32{chain[0]})};
  };
  const Strip& strip = elements.strip();
  std::array<Parts, 4> chains;
  chains.fill(reducer.identity());
  const int count = contracts ? 2 : 4;  // Each chain of products takes one more instruction.
  for (int vector = 0; vector < strip.vectors; ++vector) {
    const int first = vector * strip.width;
    const Pred exists = strip.holds(first);
    const Parts before = chains[vector % count];
    for (int element = first; element < first + strip.width; ++element) {
      Parts& chain = chains[(exists.is(1) ? element : vector) % count];
      chain = extended(chain, element);
    }
    chains[vector % count] = reducer.select(exists, chains[vector % count], before);
  }
  const Parts half = reducer.combine(chains[0], chains[1]);
  return reducer.combine(half, reducer.combine(chains[2], chains[3]));
}

// A node is computed in the first stage that needs it.
void find_kept_nodes(const ops::Loop& loop, std::span<Stage> stages) {
  const std::size_t last = stages.size() - 1;
  std::vector<std::pair<std::size_t, std::size_t>> uses(loop.nodes.size(), {last, 0});  // The first and last stages.
  for (const int node : stored_nodes(loop)) uses[node].second = last;
  for (std::size_t stage = 0; stage <= last; ++stage) {
    for (const int reduction : stages[stage].reductions) uses[reduction].first = stage;
  }
  for (int node = static_cast<int>(loop.nodes.size()); node-- > 0;) {
    const auto [first_use, last_use] = uses[node];
    std::vector<int>& kept = stages[first_use].kept;
    if (!loop.nodes[node].per_row && last_use > first_use) kept.insert(kept.begin(), node);
    for (const int operand : loop.nodes[node].operands) {
      if (operand < 0) continue;
      uses[operand] = {std::min(uses[operand].first, first_use), std::max(uses[operand].second, first_use)};
    }
  }
}

}  // namespace

std::vector<Stage> plan_stages(const ops::Loop& loop) {
  std::vector<Stage> stages;
  std::vector<std::size_t> ready(loop.nodes.size());  // The first stage that can use each node.
  for (std::size_t node = 0; node < loop.nodes.size(); ++node) {
    std::size_t stage = 0;
    for (const int operand : loop.nodes[node].operands) {
      if (operand >= 0) stage = std::max(stage, ready[operand]);
    }
    if (loop.nodes[node].kind == ops::NodeKind::kReduce) {
      const int parts = numeric::parts_of(loop.nodes[node].reduction);
      while (stage < stages.size() && stages[stage].parts + parts > kMaxStageParts) ++stage;
      if (stage == stages.size()) stages.emplace_back();
      stages[stage].parts += parts;
      stages[stage++].reductions.push_back(static_cast<int>(node));
    }
    ready[node] = stage;
  }
  for (const int node : stored_nodes(loop)) {
    if (ready[node] == stages.size()) stages.emplace_back();
  }
  stages.back().is_last = true;
  if (stages.size() > 1) find_kept_nodes(loop, stages);
  return stages;
}

int part_bytes(const ops::Loop& loop) {
  int bytes = 0;
  for (const ops::Node& node : loop.nodes) {
    if (node.kind != ops::NodeKind::kReduce) continue;
    for (const int operand : node.operands) {
      if (operand >= 0) bytes = std::max(bytes, size_of(loop.nodes[operand].type));
    }
  }
  return bytes;
}

int elements_that_fit(const ops::Loop& loop) {
  return std::clamp(kRegistersForElements / registers_per_element(loop), 1, kMaxStripElements);
}

Partition partition_by_rows(const ops::Loop& loop, int teams_per_block, int team_threads) {
  Partition partition{.axes = {},
                      .pieces_per_block = teams_per_block,
                      .block = {static_cast<std::uint32_t>(teams_per_block * team_threads)}};
  for (const ops::Size& extent : loop.extents) partition.axes.push_back({extent, 1});
  if (loop.tiled) {
    partition.axes.back().piece = kSumTile;
  } else {
    partition.axes.pop_back();
  }
  return partition;
}

U32 length_to_reduce(Frame& frame, const Index& start) {
  const Index extent = frame.index(frame.loop().extents.back());
  if (!frame.loop().tiled) return extent.low_bits();
  if (extent.value.known().value_or(1) % kSumTile == 0) return frame.builder().constant<U32>(kSumTile);
  const Index left = extent - start;
  const Pred is_short = left < frame.index(kSumTile);
  return select(is_short, left.low_bits(), U32{kSumTile});
}

StageWriter::StageWriter(Frame& frame, const Stage& stage)
    : loop_{frame.loop()}, stage_{stage}, roots_{stage.is_last ? stored_nodes(loop_) : std::vector<int>{}} {
  reducers_.reserve(stage.reductions.size());
  for (const int node : stage.reductions) {
    const int parts = reducers_.emplace_back(frame.builder(), loop_, node).parts();
    roots_.insert(roots_.end(), loop_.nodes[node].operands.begin(), loop_.nodes[node].operands.begin() + parts);
  }
}

std::vector<Partials> StageWriter::visit(Emitter& elements, Spread spread, bool keeps) const {
  elements.compute(roots_);
  if (keeps) elements.settle(stage_.kept);
  if (stage_.is_last) elements.store_elements();
  const Strip& strip = elements.strip();
  for (int bit = 0; (1 << bit) < strip.elements(); ++bit) spread.slots[bit] = strip.distance(1 << bit);
  std::vector<Partials> partials;
  partials.reserve(reducers_.size());
  for (std::size_t i = 0; i < reducers_.size(); ++i) {
    const Reducer& reducer = reducers_[i];
    const ops::Node& reduction = loop_.nodes[stage_.reductions[i]];
    if (reducer.parts() == 1 && !reducer.is_ordered()) {
      const auto own = [&, this](int /*slot*/) { return fold_strip(loop_, reduction, reducer, elements); };
      partials.emplace_back(reducer, 1, own, Spread{.lanes = spread.lanes, .warps = spread.warps});
      continue;
    }
    const std::array<int, 3>& operands = reduction.operands;
    Parts missing = reducer.identity();
    const bool by_distance = reducer.only_locates() && strip.elements() > 1 && counts_columns(loop_, operands[1]);
    spread.first_index = by_distance ? std::optional{elements.value(operands[1], 0)} : std::nullopt;
    if (by_distance) missing[1] = untyped::binary(codegen::ir::Code::kSubtract, missing[1], *spread.first_index);
    const auto element = [&elements, &reducer, &operands, by_distance, missing](int slot) {
      Parts value = reducer.each([&](int part) { return elements.value(operands[part], slot); });
      if (by_distance) value[1] = reducer.builder().constant(value[1].type(), elements.strip().distance(slot));
      const Pred exists = elements.strip().holds(slot);
      return exists.is(1) ? value : reducer.select(exists, value, missing);
    };
    partials.emplace_back(reducer, strip.elements(), element, spread);
  }
  return partials;
}

void StageWriter::conclude(Emitter& row, std::span<const Parts> totals, const U32& count) const {
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const int reduction = stage_.reductions[i];
    const Parts result = reducers_[i].finish(totals[i], count);
    row.supply(reduction, {result.data(), 1});
    for (int node = reduction + 1; reducers_[i].parts() > 1 && node < std::ssize(loop_.nodes); ++node) {
      const ops::Node& each = loop_.nodes[node];
      if (each.kind == ops::NodeKind::kPart && each.operands[0] == reduction) row.supply(node, {&result[each.item], 1});
    }
  }
}

}  // namespace warpsmith::kernels
