// What every kernel of a loop starts from: a builder with the loop's parameters declared, and index arithmetic at the
// loop's width.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/facts.h"
#include "kernels/values.h"
#include "ops/loop/loop.h"

namespace warpsmith::kernels {

class Frame {
 public:
  Frame(const ops::Loop& loop, const sass::Target& target, std::string_view name, Dim3 block);

  codegen::ir::Program finish() && { return std::move(builder_.program()); }

  const ops::Loop& loop() const { return *loop_; }
  const NodeFacts& facts(int node) const { return facts_[node]; }
  Builder& builder() { return builder_; }

  const Address& buffer(int buffer) const { return buffers_[buffer]; }
  DType dtype(int buffer) const { return loop_->buffers[buffer].dtype; }
  const AnyValue& number(int item) const { return numbers_[item]; }

  // A size with all its bits.
  I64 full_size(const ops::Size& size);

  Index index(const ops::Size& size);
  Index index(std::int64_t literal);
  Index index(const AnyValue& integer) const;

  Index product(std::span<const ops::Size> extents);

  // The index along each axis of element `flat`, where the last axis counts fastest.
  std::vector<Index> unflatten(const Index& flat, std::span<const ops::Size> extents);
  static std::vector<Index> unflatten(Index flat, std::vector<Index> extents);

  // offset + sum(at[axis] * strides[axis]), over as many axes as `at` has.
  Index element(const ops::Access& access, std::span<const Index> at);
  Index add_jumps(const ops::Access& access, const Index& column, Index element);
  // Whether a mask holds `steps` further along the row than `at`.
  Pred holds(std::span<const ops::Bound> mask, std::span<const Index> at, std::int64_t steps);

  Address address(int buffer, const Index& element) const;
  Address address(int buffer, const Index& first, const ops::Size& stride, std::int64_t steps);

  // Whether the kernel may be launched with fewer or more blocks than its work needs, and so has to loop.
  bool strides() const;

  // For blocks that take `per_block` items at a time: this block's first item, and the step to its next. Neither wraps,
  // whatever the grid, as long as the walk ends at the first item that is past the count.
  struct GridWalk {
    Index first;
    Index step;
  };
  GridWalk walk_grid(std::int64_t per_block);

  // Calls body(item) for the `own`th of each `per_block` items that fall to this block, and then ends the thread. A
  // thread with no item exits at once, since the rest of its warp may still have to shuffle.
  template <typename Body>
  void share_out(const Index& count, std::int64_t per_block, const U32& own, bool barrier_between, Body body) {
    const GridWalk walk = walk_grid(per_block);
    const Index first = walk.first + index(own);
    // A count is unknown even without striding if only a result of the call has a run-time length.
    if (strides() || count.value.known().value_or(1) % per_block != 0) builder_.exit_if(first >= count);
    if (!strides()) return body(first);
    const Variable next = builder_.variable(first.value);
    builder_.loop([&] {
      const Index item{next.get()};
      body(item);
      const Index after = item + walk.step;
      next.set(after.value);
      builder_.exit_if(after >= count);
      if (barrier_between) builder_.barrier();
    });
  }

 private:
  Index affine(const ops::Size& offset, std::span<const ops::Size> strides, std::span<const Index> at);
  Type index_type() const { return loop_->wide ? Type::kU64 : Type::kU32; }

  const ops::Loop* loop_;
  std::vector<NodeFacts> facts_;
  Builder builder_;
  std::vector<Address> buffers_;
  std::vector<AnyValue> numbers_;
  std::vector<I64> sizes_;
};

}  // namespace warpsmith::kernels
