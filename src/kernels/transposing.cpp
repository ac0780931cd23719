// The pointwise kernel for operands whose neighbours in memory lie down a column. A block takes a square of the loop:
// its warps read those operands down the columns and turn them in shared memory, and then do all else along the rows.
#include <algorithm>
#include <array>

#include "kernels/emitter.h"
#include "kernels/shapes.h"

namespace warpsmith::kernels {
namespace {

constexpr int kSquareSide = kWarp;
constexpr int kSquarePitch = kSquareSide + 1;  // Puts a column in 32 different banks.
constexpr std::size_t kMaxTurnedLoads = 4;     // Each takes up to 8.25 KiB of shared memory, of 48.

std::vector<int> loads_down(const ops::Loop& loop, int axis) {
  std::vector<int> nodes;
  for (int node = 0; node < std::ssize(loop.nodes) && nodes.size() < kMaxTurnedLoads; ++node) {
    if (loop.nodes[node].kind != ops::NodeKind::kLoad) continue;
    const std::vector<ops::Size>& strides = loop.accesses[loop.nodes[node].item].strides;
    const bool is_strided = !strides.back().is_fixed() || std::abs(strides.back().fixed) > 1;
    if (is_strided && strides[axis].is(1) && !loop.nodes[node].per_row) nodes.push_back(node);
  }
  return nodes;
}

// A thread of a short loop takes twice the elements, to spread the cost of starting it.
int count_square_warps(const ops::Loop& loop) { return instructions_per_element(loop) <= 8 ? 4 : 8; }

class TransposingKernel {
 public:
  TransposingKernel(Frame& frame, int axis) : frame_{frame}, b_{frame.builder()}, loop_{frame.loop()}, axis_{axis} {
    for (const int node : loads_down(loop_, axis)) {
      const DType dtype = frame.dtype(source_of(loop_, loop_.nodes[node]).buffer);
      const int bytes = std::max(size_of(dtype), 4);
      turned_.push_back({node, dtype, bytes, b_.shared<codegen::U8>(kSquareSide * kSquarePitch * bytes).address});
    }
  }

  void write() {
    std::vector<Index> squares;  // Along each axis.
    Index count = frame_.index(1);
    for (int axis = 0; axis < std::ssize(loop_.extents); ++axis) {
      squares.push_back((frame_.index(loop_.extents[axis]) + frame_.index(side(axis) - 1)) / frame_.index(side(axis)));
      count = count * squares.back();
    }
    frame_.share_out(count, 1, 0, true, [&](const Index& number) {
      std::vector<Index> corner = Frame::unflatten(number, squares);
      for (int axis = 0; axis < std::ssize(corner); ++axis) corner[axis] = corner[axis] * frame_.index(side(axis));
      for (const Turned& load : turned_) read_down(load, corner);
      b_.barrier();
      compute_across(corner);
    });
  }

 private:
  struct Turned {
    int node;
    DType dtype;
    int bytes;  // Of each cell. A narrow element has a word to itself.
    Address square;

    Address cell(const U32& row, const U32& column) const {
      return square.advanced(row * kSquarePitch + column, bytes);
    }
  };

  int last_axis() const { return static_cast<int>(loop_.extents.size()) - 1; }
  int side(int axis) const { return axis == axis_ || axis == last_axis() ? kSquareSide : 1; }
  int warps() const { return static_cast<int>(b_.threads().x) / kWarp; }
  int turns() const { return kSquareSide / warps(); }
  U32 lane() const { return b_.thread_index() % kWarp; }
  U32 warp() const { return b_.thread_index() / kWarp; }

  bool has_edge(int axis) const {
    return !loop_.extents[axis].is_fixed() || loop_.extents[axis].fixed % kSquareSide != 0;
  }
  Pred is_inside(int axis, const Index& index) {
    return has_edge(axis) ? index < frame_.index(loop_.extents[axis]) : true;
  }

  void read_down(const Turned& load, std::vector<Index> at) {
    const ops::Access& access = source_of(loop_, loop_.nodes[load.node]);
    at[axis_] = at[axis_] + frame_.index(lane());
    at.back() = at.back() + frame_.index(warp());
    const Index first = frame_.element(access, at);
    std::vector<RawElement> elements(turns());
    for (int turn = 0; turn < turns(); ++turn) {
      const Pred row_exists = is_inside(axis_, at[axis_]);
      const Pred exists = row_exists & is_inside(last_axis(), at.back() + frame_.index(turn * warps()));
      const Address from = frame_.address(access.buffer, first, access.strides.back(), turn * warps());
      const Pred guard = exists & frame_.holds(access.mask, at, turn * warps());
      load_run(b_, from, load.dtype, {&elements[turn], 1}, guard);
    }
    for (int turn = 0; turn < turns(); ++turn) {
      const Address to = load.cell(lane(), warp()).advanced(U32{turn * warps()}, load.bytes);
      b_.store(to, load.bytes, std::array{elements[turn].word});
    }
  }

  void compute_across(const std::vector<Index>& corner) {
    std::vector<Emitter> rows;
    rows.reserve(turns());
    for (int turn = 0; turn < turns(); ++turn) {
      Strip strip{.index = corner};
      Index& row = strip.index[axis_];
      row = row + frame_.index(warp()) + frame_.index(turn * warps());
      strip.index.back() = strip.index.back() + frame_.index(lane());
      const Pred row_exists = is_inside(axis_, row);
      strip.inside = {row_exists & is_inside(last_axis(), strip.index.back())};
      row = choose_index(row_exists, row, corner[axis_]);  // A strip's row must exist.
      Emitter& emitter = rows.emplace_back(frame_, std::move(strip));
      for (const Turned& load : turned_) {
        const Address from = load.cell(warp(), lane()).advanced(U32{turn * warps() * kSquarePitch}, load.bytes);
        std::array<AnyValue, 1> word;
        b_.load(from, load.bytes, word_type(load.dtype), word);
        emitter.supply_loaded(load.node, {word[0]});
      }
    }
    for (Emitter& emitter : rows) emitter.store_elements();
  }

  Frame& frame_;
  Builder& b_;
  const ops::Loop& loop_;
  int axis_;
  std::vector<Turned> turned_;
};

}  // namespace

int transposed_axis(const ops::Loop& loop) {
  const auto fills_a_square = [](const ops::Size& extent) {
    return !extent.is_fixed() || extent.fixed >= kSquareSide / 2;
  };
  if (!fills_a_square(loop.extents.back())) return -1;
  for (int axis = 0; axis + 1 < std::ssize(loop.extents); ++axis) {
    if (fills_a_square(loop.extents[axis]) && !loads_down(loop, axis).empty()) return axis;
  }
  return -1;
}

LoopProgram build_transposing(const ops::Loop& loop, const sass::Target& target, std::string_view name, int axis) {
  Partition partition{.axes = {}, .block = {static_cast<std::uint32_t>(count_square_warps(loop) * kWarp)}};
  for (const ops::Size& extent : loop.extents) partition.axes.push_back({extent});
  partition.axes[axis].piece = partition.axes.back().piece = kSquareSide;
  Frame frame{loop, target, name, partition.block};
  TransposingKernel{frame, axis}.write();
  return {std::move(frame).finish(), std::move(partition)};
}

}  // namespace warpsmith::kernels
