// Assembles one Step from views and nodes. It works over the axes that it is given. When it finishes, it puts them in
// the order of memory, and joins those that it can.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/id_table.h"
#include "ops/plan/index.h"
#include "ops/plan/plan.h"
#include "ops/plan/view.h"

namespace warpsmith::ops {

class StepBuilder {
 public:
  // `reduced` matters only if the loop gets a reduction. Views are broadcast to the extents.
  StepBuilder(const Plan& plan, Lengths extents, Axes reduced, Math math);

  // Each gives a node. Asking `node` twice for the same one gives the same one.
  int node(Node wanted);
  int number(DType type, int result);
  int load(const View& view, DType type, std::span<const Condition> mask = {});
  // `row` is the table's first row, as the loop walks it. The operands are an id and its position. A table with no
  // buffer gives a kCheckId.
  int lookup(const kind::Gather& how, const View& table, const View& row, std::array<int, 2> operands, DType type,
             BufferId status);
  int matmul(const kind::Matmul& how, DType type, const View& a, const View& b);
  int convolution(const kind::Convolution& how, const View& image, const View& weight);

  // The loop then holds nothing else. Its extents are the lengths of the axes that are not core.
  void call(const kind::Call& how, std::span<const View> operands, std::span<const std::optional<View>> results);

  // `is_copy` is false if the node stands in for a computation, whose NaNs must be made canonical.
  void store(int stored, const View& destination, bool is_copy);
  // Makes the loop `tiled`. `first` has the place of each row's first tile.
  void store_tiles(int stored, const View& first, const Length& tile_stride);
  // Makes the loop do nothing after a bad id, if the plan checks any.
  void guard();

  // The buffers whose initial contents the loop reads.
  const std::vector<BufferId>& initial_reads() const { return initial_reads_; }

  Step finish() &&;

 private:
  // An access or a bound, before the axes are settled.
  struct Walk {
    enum class Role : std::uint8_t { kLoad, kStore, kCount };

    Role role;
    int buffer;  // Into Loop::buffers.
    Length offset;
    Lengths strides;
    std::vector<std::pair<Length, Length>> jumps;  // Each is a period and a stride.
  };

  // A walk, and the walks of its mask with their limits.
  struct Load {
    int walk;
    std::vector<std::pair<int, Length>> mask;
  };

  int use_buffer(BufferId buffer, bool written);
  int use_view(const View& view, bool written = false);
  int add_walk(const View& view, Lengths strides, bool written = false);
  CoreAccess add_core(const View& view, Axes core, bool written);
  DType storage_read_by(const Node& node) const;

  std::size_t order_axes_by_memory(bool has_reduction);
  void reorder_axes(std::span<const std::size_t> order);
  void transpose_product();
  void merge_axes(std::size_t first, std::size_t last, std::size_t fewest);
  void merge_columns_of_convolution();
  void join_row(std::size_t first);
  void erase_axis(std::size_t axis);

  Size size(const Length& length);
  Access settled(const Walk& walk);
  void settle_accesses();
  void mark_per_row(bool has_reduction);

  const Plan& plan_;
  Lengths extents_;
  Axes reduced_;
  Step step_;
  std::vector<Walk> walks_;

  // The walks of the loop's accesses, lookups, stores, call and product, in their order there.
  std::vector<Load> loads_;
  std::vector<int> tables_;
  std::vector<int> stores_;
  std::vector<int> cores_;
  std::array<int, 2> factors_{};
  std::array<Length, 2> depth_strides_;
  Lengths tile_strides_;  // By store.

  IdTable known_nodes_;
  IdTable known_loads_;
  IdTable known_buffers_;
  IdTable known_sizes_;
  std::vector<BufferId> initial_reads_;
};

}  // namespace warpsmith::ops
