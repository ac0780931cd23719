// The pointwise kernel counts the loop's indices in one run. It covers what it can with vectors, and the
// rest with an element to a thread. The rest is the tail, or everything if some buffer is not aligned.
#include <algorithm>
#include <numeric>

#include "kernels/emitter.h"
#include "kernels/shapes.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

constexpr int kVectorsPerBlock = 256;

// What a thread takes at once. If that is two vectors, then `lanes` neighbouring threads take turns, so that each
// request is still for whole lines.
struct Share {
  int width = 1;
  int vectors = 1;
  int lanes = 1;
};

// Vectors save an element three quarters of its overhead: the instructions that loop, divide out its indices and access
// memory. Where that is under a twentieth of its arithmetic, they are not worth five times the code.
bool is_bound_by_arithmetic(const ops::Loop& loop) {
  int arithmetic = 0;
  int overhead = 3 + 2 * static_cast<int>(loop.stores.size());
  for (const ops::Size& extent : std::span{loop.extents}.subspan(1)) overhead += extent.is_fixed() ? 5 : 20;
  for (const ops::Node& node : loop.nodes) {
    if (node.per_row) continue;
    if (node.kind == ops::NodeKind::kApply) arithmetic += instructions_for(node.op, node.type, loop.math);
    if (node.kind == ops::NodeKind::kLoad || node.kind == ops::NodeKind::kLookup) overhead += 2;
  }
  return arithmetic > 15 * overhead;
}

// Starting a thread takes about 20 instructions. A second vector halves that cost and doubles the bytes in flight,
// which is worth its code if the loop is short and reads little. Both vectors must lie in one row.
Share choose_share(const ops::Loop& loop, int width) {
  constexpr int kMostInstructions = 96;  // For a vector.
  constexpr int kMostBytes = 2 * kVectorBytes;
  constexpr int kLanesPerLine = 8;
  int bytes = 0;
  for (const ops::Node& node : loop.nodes) {
    if (node.per_row || (node.kind != ops::NodeKind::kLoad && node.kind != ops::NodeKind::kLookup)) continue;
    bytes += width * size_of(loop.buffers[source_of(loop, node).buffer].dtype);
  }
  if (width == 1 || bytes > kMostBytes || width * instructions_per_element(loop) > kMostInstructions) return {width};
  const ops::Size& row = loop.extents.back();
  if (loop.extents.size() == 1) {
    const bool fills_blocks = !row.is_fixed() || row.fixed > std::int64_t{kVectorsPerBlock} * width;
    return fills_blocks ? Share{width, 2, kVectorsPerBlock / 2} : Share{width};
  }
  const int lanes = row.is_fixed() ? static_cast<int>(std::gcd(row.fixed / width, kVectorsPerBlock)) / 2 : 0;
  return lanes >= kLanesPerLine ? Share{width, 2, lanes} : Share{width};
}

// Stores `count` elements from `begin`, a share to a thread at a time. Without `repeats`, one turn covers them all.
void sweep(Frame& frame, const Index& begin, const Index& count, const Share& share, bool repeats) {
  Builder& b = frame.builder();
  const int threads = static_cast<int>(b.threads().x);
  const int step = share.lanes * share.width;
  const Frame::GridWalk walk = frame.walk_grid(std::int64_t{threads} * share.width * share.vectors);
  const U32 thread = b.thread_index();
  const U32 own = share.vectors == 1 || share.lanes == threads ? thread : thread + (thread & -share.lanes);
  const Index first = frame.index(own) * frame.index(share.width) + walk.first;
  const bool in_whole_pairs = frame.loop().extents.size() > 1 || count.value.known().value_or(1) % (2 * step) == 0;
  const auto visit = [&](const Index& done) {
    Strip strip{.index = frame.unflatten(begin + done, frame.loop().extents),
                .width = share.width,
                .vectors = share.vectors,
                .step = step,
                .stores_early = true};
    if (share.vectors == 2 && !in_whole_pairs) strip.inside = {true, done + frame.index(step) < count};
    Emitter{frame, std::move(strip)}.store_elements();
  };
  b.if_then(first < count, [&] {
    if (!repeats) return visit(first);
    const Variable next = b.variable(first.value);
    b.loop([&] {
      const Index done{next.get()};
      visit(done);
      const Index after = done + walk.step;
      next.set(after.value);
      b.break_if(after >= count);
    });
  });
}

}  // namespace

LoopProgram build_pointwise(const ops::Loop& loop, const sass::Target& target, std::string_view name,
                            Coarsening coarsening) {
  if (coarsening == Coarsening::kFull && gathers_wide_rows(loop)) return build_rows(loop, target, name, coarsening);
  if (const int axis = coarsening == Coarsening::kFull ? transposed_axis(loop) : -1; axis >= 0) {
    return build_transposing(loop, target, name, axis);
  }
  const bool whole_rows = loop.extents.size() > 1;  // A vector must not cross from one row into the next.
  const bool heavy = is_bound_by_arithmetic(loop);
  const int width = coarsening == Coarsening::kFull && !heavy ? choose_vector_width(loop, whole_rows) : 1;
  const int each = heavy ? 2 : width;  // A thread with heavy work goes round twice, to spread the cost of starting it.
  const Share share = choose_share(loop, width);
  Partition partition{.axes = {},
                      .pieces_per_block = std::int64_t{kVectorsPerBlock} * each,
                      .block = {static_cast<std::uint32_t>(kVectorsPerBlock / share.vectors)}};
  partition.axes.reserve(loop.extents.size());
  for (const ops::Size& extent : loop.extents) partition.axes.push_back({extent});

  Frame frame{loop, target, name, partition.block};
  Builder& b = frame.builder();
  const Index zero = frame.index(0);
  const Index count = frame.product(loop.extents);
  const Pred aligned = width > 1 ? vectors_are_aligned(frame, width, whole_rows) : Pred{false};
  const Index whole = whole_rows ? count : count & frame.index(-width);
  if (width == 1 || whole.value.same_as(count.value)) {
    b.if_else(
        aligned, [&] { sweep(frame, zero, count, share, frame.strides()); },
        [&] { sweep(frame, zero, count, {}, frame.strides() || each > 1); });
  } else {
    // The rest comes first, so that the vectors have nothing to wait for at their end.
    const Index covered = choose_index(aligned, whole, zero);
    b.if_then(covered < count, [&] { sweep(frame, covered, count - covered, {}, true); });
    sweep(frame, zero, covered, share, frame.strides());
  }
  return {std::move(frame).finish(), std::move(partition)};
}

}  // namespace warpsmith::kernels
