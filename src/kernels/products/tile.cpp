#include "kernels/products/tile.h"

#include "kernels/products/parts.h"

namespace warpsmith::kernels {
namespace {

using SharedFloats = codegen::SharedPtr<F32>;
using Quad = std::array<RawElement, 4>;

// A factor's way through shared memory, which has room for two slabs. A slab is [k][line], with the lines in such an
// order that each four of a thread's are one 128-bit quad.
class SlabCopier {
 public:
  // The lines of a quad are `spacing` apart.
  SlabCopier(Frame& frame, const TileShape& shape, const Factor& factor, const Index& first_line, int spacing)
      : frame_{frame},
        factor_{factor},
        pitch_{shape.side() + 4},  // So that the quads of eight neighbours in k lie in different banks.
        slab_size_{pitch_ * shape.slab_depth()},
        slabs_{frame.builder().shared<F32>(2 * slab_size_)} {
    const U32 thread = frame.builder().thread_index();
    const int quads = shape.side() / 4;
    k_ = factor.runs_along_k ? thread % shape.slab_depth() : thread / quads;
    const U32 quad = factor.runs_along_k ? thread / shape.slab_depth() : thread % quads;
    place_ = k_ * pitch_ + quad * 4;

    // A line past the end repeats the last one, and its sums are never stored.
    const Index line =
        first_line + frame.index(spacing == 1 ? quad * 4 : quad / spacing * (4 * spacing) + quad % spacing);
    for (int i = 0; i < 4; ++i)
      lines_[i] = factor.line(lesser(line + frame.index(i * spacing), factor.lines - frame.index(1)));
  }

  Quad fetch(const Index& first_k, const Index& depth) {
    const Index k = first_k + frame_.index(k_);
    Quad quad;
    for (int i = 0; i < 4; ++i) {
      const Factor::Location at = lines_[i](k);
      quad[i] = load_factor(frame_, frame_.address(factor_.buffer, at.element), dtype(), at.exists & (k < depth));
    }
    return quad;
  }

  void deposit(const U32& slab, const Quad& quad) {
    std::array<F32, 4> values;
    for (int i = 0; i < 4; ++i) values[i] = F32{widen(dtype(), quad[i])};
    frame_.builder().store_vector(slabs_ + place_ + slab * slab_size_, values);
  }

  // The lines at k of quad `first_quad`, and of those after it that are `quad_step` apart.
  std::vector<F32> read(const U32& slab, int k, const U32& first_quad, int quad_step, int lines) {
    const SharedFloats first = slabs_ + first_quad * 4 + slab * slab_size_ + k * pitch_;
    std::vector<F32> values;
    for (int line = 0; line < lines; line += 4) {
      const std::array<F32, 4> quad = frame_.builder().load_vector<4>(first + line * quad_step);
      values.insert(values.end(), quad.begin(), quad.end());
    }
    return values;
  }

 private:
  DType dtype() const { return frame_.dtype(factor_.buffer); }

  Frame& frame_;
  const Factor& factor_;
  int pitch_;
  int slab_size_;
  SharedFloats slabs_;
  U32 k_;      // Of the quad that this thread copies,
  U32 place_;  // and where it goes in a slab.
  std::array<Factor::Line, 4> lines_;
};

class Tile {
 public:
  Tile(Frame& frame, const TileShape& shape, const TileProduct& product, const Index& first_row,
       const Index& first_column)
      : frame_{frame},
        b_{frame.builder()},
        shape_{shape},
        product_{product},
        side_{shape.thread_side},
        a_slabs_{frame, shape, product.a, first_row, 1},
        b_slabs_{frame, shape, product.b, first_column, kTileLanes},
        down_{b_.thread_index() / kTileLanes},
        across_{b_.thread_index() % kTileLanes},
        row_{first_row + frame.index(down_ * side_)},
        column_{first_column + frame.index(across_)} {
    const bool one_block = product.depth.value.known().value_or(kProductBlock + 1) <= kProductBlock;
    for (int i = 0; i < side_ * side_; ++i) {
      sums_.push_back(b_.variable(F32{0}));
      if (product.summation == Summation::kFmaBlocks && !one_block) totals_.push_back(b_.variable(F32{0}));
    }
  }

  void walk_along_k() {
    const Index zero = frame_.index(0);
    const Quad first_a = a_slabs_.fetch(zero, product_.depth);
    const Quad first_b = b_slabs_.fetch(zero, product_.depth);
    a_slabs_.deposit(0, first_a);
    b_slabs_.deposit(0, first_b);
    b_.barrier();

    const Pred has_rows = row_ < product_.a.lines;
    const Variable k = b_.variable(zero.value);
    const codegen::Variable<U32> slab = b_.variable(U32{0});
    b_.loop([&] {
      k.set((Index{k.get()} + frame_.index(shape_.slab_depth())).value);
      const Index next{k.get()};
      const Quad next_a = a_slabs_.fetch(next, product_.depth);
      const Quad next_b = b_slabs_.fetch(next, product_.depth);
      b_.if_then(has_rows, [&] { multiply_slabs(slab.get()); });
      slab.set(slab.get() ^ 1);
      a_slabs_.deposit(slab.get(), next_a);
      b_slabs_.deposit(slab.get(), next_b);
      b_.barrier();
      const Pred done = next >= product_.depth;
      if (!totals_.empty()) b_.if_then(done | (next.low_bits() % kProductBlock == 0), [&] { close_block(); });
      b_.break_if(done);
    });
  }

  // The code for a row is written once, and each row in turn moves up into the first one's registers.
  void store(const StoreRow& store_row) {
    const std::vector<codegen::Variable<F32>>& results = totals_.empty() ? sums_ : totals_;
    const bool add_to_zero = totals_.empty() && product_.summation == Summation::kFmaBlocks;
    const Index end = lesser(row_ + frame_.index(side_), product_.a.lines);
    for_each_index(b_, row_, end, frame_.index(1), [&](const Index& row) {
      std::vector<AnyValue> values(side_);
      for (int j = 0; j < side_; ++j) values[j] = add_to_zero ? results[j].get() + 0.0F : results[j].get();
      store_row(row, column_, values);
      for (int i = side_; i < side_ * side_; ++i) results[i - side_].set(results[i].get());
    });
  }

 private:
  void multiply_slabs(const U32& slab) {
    for (int k = 0; k < shape_.slab_depth(); ++k) {
      const std::vector<F32> x = a_slabs_.read(slab, k, down_ * (side_ / 4), 1, side_);
      const std::vector<F32> y = b_slabs_.read(slab, k, across_, kTileLanes, side_);
      for (int i = 0; i < side_; ++i) {
        for (int j = 0; j < side_; ++j) {
          const codegen::Variable<F32>& sum = sums_[i * side_ + j];
          sum.set(product_.summation == Summation::kFmaBlocks ? fma(x[i], y[j], sum.get()) : sum.get() + x[i] * y[j]);
        }
      }
    }
  }

  void close_block() {
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      totals_[i].set(totals_[i].get() + sums_[i].get());
      sums_[i].set(0);
    }
  }

  Frame& frame_;
  Builder& b_;
  const TileShape& shape_;
  const TileProduct& product_;
  int side_;
  SlabCopier a_slabs_;
  SlabCopier b_slabs_;
  U32 down_;
  U32 across_;
  Index row_;  // This thread's first.
  Index column_;
  std::vector<codegen::Variable<F32>> sums_;    // By row.
  std::vector<codegen::Variable<F32>> totals_;  // Of the finished blocks of k, if there can be more than one.
};

}  // namespace

void multiply_tile(Frame& frame, const TileShape& shape, const TileProduct& product, const Index& first_row,
                   const Index& first_column, const StoreRow& store_row) {
  Tile tile{frame, shape, product, first_row, first_column};
  tile.walk_along_k();
  tile.store(store_row);
}

}  // namespace warpsmith::kernels
