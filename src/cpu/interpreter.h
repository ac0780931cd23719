// The block interpreter. It runs each step of a schedule over a block of about a thousand values, which stay in the
// nearest cache, so that choosing the step costs little and memory is crossed once.
//
// Adjacent elements are read and written where they lie. Others are gathered into the step's slot. A sweep is one
// step to it, however many it stands for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/lookahead.h"
#include "cpu/routines.h"
#include "cpu/run.h"
#include "cpu/schedule.h"
#include "cpu/tasks.h"
#include "cpu/walk.h"

namespace warpsmith::cpu {

using ProductValues = Rows<const float>;

// One thread's state.
class Interpreter {
 public:
  // With an overlap, one interpreter holds the working memory of both: malloc would give two large pieces back to the
  // system after every run, and keeps one. `partner` is that one.
  Interpreter(const Run& run, Extent block, const Interpreter* partner = nullptr);
  ~Interpreter() { finish_streaming(); }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  // Reads the run's numbers and addresses again, for they have changed.
  void restart();

  // If the loop has reductions, the region is of whole rows, or of whole tiles if it is `tiled`.
  void run(const Block& region);

  // With the values of the loop's product over the region. A group past the last can be read.
  template <typename T = float>
  void run(const Block& region, Rows<const T> product) {
    product_ = {reinterpret_cast<const std::byte*>(product.first), product.pitch};
    run(region);
  }

  // After a run on one block, gives its values of Schedule::yields[index].
  Rows<const std::byte> yielded(int index, const Block& block);

  // For a schedule with an overlap. Takes one block of whole rows through all but its last pass, and meanwhile ends the
  // block that `behind` has begun, if there is one.
  void begin(const Block& rows, Interpreter& behind);
  void end();

  // For a row that threads share. Each takes the same blocks of it through one pass after another, and leaves its
  // partial results with the leader. Once all have, the leader ends the row.
  void run_share(std::size_t pass, const Block& row, Interval blocks, const Interpreter& leader);
  void end_shared(const Block& row);

 private:
  struct Layout {
    std::array<std::int64_t, kHomes> lengths{};  // Values in one array.
    std::array<std::int64_t, kHomes> starts{};
    std::int64_t offsets = 0;
    std::int64_t table = 0;
    std::int64_t frame = 0;
    std::int64_t bytes = 0;
  };
  // One stream's entries in the table that a sweep reads.
  struct RowAddresses {
    const std::byte** first;
    std::int64_t streams;
    std::int64_t rows;

    const std::byte*& operator[](std::int64_t row) const { return first[row * streams]; }

    void fill(const std::byte* start, std::int64_t pitch) const {
      for (std::int64_t row = 0; row < rows; ++row) (*this)[row] = unchecked_offset(start, row * pitch);
    }
  };

  // Some runs of a row, transposed ahead of the blocks that need them.
  struct Window {
    GrowingScratch memory;
    const std::byte* values = nullptr;
    std::int64_t row = -1;
    Interval columns;
  };

  static Operand zero_padded(std::byte* values, std::int64_t count, int size);

  Layout lay_out() const;
  std::byte* address(Slot slot) const {
    const int home = static_cast<int>(slot.home);
    return memory_ + layout_.starts[home] + slot.offset * layout_.lengths[home];
  }
  std::byte* slot_of(const BlockStep& step) const {
    const std::int64_t blocks_before = step.slot.home == Home::kWholeRow ? block_in_row_ : 0;
    return address(step.slot) + blocks_before * layout_.lengths[static_cast<int>(Home::kBlock)] * step.size;
  }
  std::int64_t* offsets() const { return reinterpret_cast<std::int64_t*>(memory_ + layout_.offsets); }
  const std::byte** table() const { return reinterpret_cast<const std::byte**>(memory_ + layout_.table); }
  std::byte* buffer(const BlockStep& step) const {
    return run_.arguments.buffers[schedule_.accesses[step.access].access.buffer];
  }

  void run_passes(const Block& rows);
  void run_pass(const Pass& pass, const Block& rows);
  void run_blocks(const Pass& pass, const Block& rows, Interval blocks);
  void store_rows(const Block& rows);
  void execute(int id, const Block& block);
  Operand compute(const BlockStep& step, const Block& block, std::byte* out);

  Operand repeat(const void* value, int size, std::byte* out) const;
  Operand spread(const BlockStep& step, const Block& block, std::byte* out) const;
  Operand product(const BlockStep& step, const Block& block, std::byte* out) const;
  const std::byte* first_product(const BlockStep& step, const Block& block) const;

  // In reducing.cpp.
  Operand reduce(const BlockStep& step, const Block& block, std::byte* out);
  void finish_reduction(const Stream& stream, const Block& block);
  template <typename ReduceSome>
  void reduce_block(const BlockStep& step, const Block& block, ReduceSome reduce_some) const;
  void argmax(const BlockStep& step, const Block& block, Tuple<std::byte*> out);
  std::int64_t partials_per_row(const BlockStep& step) const;
  std::byte* partials_of(const BlockStep& step, int part) const;
  void keep_partials(const BlockStep& step, const Block& block, std::int64_t count) const;
  void combine_partials(const Pass& pass, std::int64_t rows) const;

  // In accesses.cpp.
  Operand index(const BlockStep& step, const Block& block, std::byte* out) const;
  bool copy_to_store(const BlockStep& load, const Block& block) const;
  Operand load(const BlockStep& step, const Block& block, std::byte* out);
  Operand load_from(const BlockStep& step, const Block& block, const std::byte* from, std::byte* out);
  const std::byte* view(const BlockStep& step, const Block& block, const Block& piece, const std::byte* from);
  const std::byte* through_window(const BlockStep& step, const Block& block, const std::byte* from);
  void read(const BlockStep& step, const Block& piece, const std::byte* from, std::byte* out) const;
  bool read_transposed(const BlockStep& step, const Block& piece, const std::byte* from, std::byte* out) const;
  Operand load_masked(const BlockStep& step, const Block& block, std::byte* out);
  void read_masked_row(const BlockStep& step, const Block& row, std::byte* out) const;
  void store(const BlockStep& step, const Block& block, std::byte* staging) const;
  void write(const BlockStep& step, const Block& block, const std::byte* narrowed) const;
  std::byte* destination(const BlockStep& step, const Block& block) const;
  std::byte* direct_destination(const BlockStep& step, const Block& block) const;
  bool is_streamed(const BlockStep& step, const Block& block) const;

  // In lookups.cpp.
  template <typename Use>
  void with_ids(const BlockStep& step, const Block& block, Use use) const;
  Operand look_up(const BlockStep& step, const Block& block, std::byte* out);
  void pick(const BlockStep& step, const Block& block, std::byte* out) const;
  Operand check_ids(const BlockStep& step, const Block& block, std::byte* out) const;
  void locate_table_rows(const BlockStep& step, const Block& block) const;

  // In run_sweep.cpp.
  void run_sweep(const Sweep& sweep, const Block& block);
  const Sweep& run_up_to_sweep(const Pass& pass, const Block& rows);
  void locate_streams(const Sweep& sweep, const Block& block, RowAddresses rows);
  void finish_sweep(const Sweep& sweep, const Block& block);
  void locate(const Stream& stream, const Block& block, RowAddresses rows);
  std::byte* dense_target(const BlockStep& store, const Block& block) const;
  void locate_in_place(const BlockStep& step, const Block& block, RowAddresses rows) const;
  void locate_borrowed(const BlockStep& step, const Block& block, RowAddresses rows) const;
  void locate_masked(const BlockStep& step, const Block& block, RowAddresses rows) const;
  void locate_ahead(const Stream& stream, const Block& block, RowAddresses rows) const;
  std::int64_t folded_vectors(const Stream& stream, std::int64_t columns) const;

  const Run& run_;
  const Schedule& schedule_;
  Extent block_;
  std::int64_t blocks_per_row_;  // That a reduction spans.
  Layout layout_;
  Scratch scratch_;
  std::byte* memory_;
  std::vector<Operand> results_;            // Of each step.
  std::vector<std::vector<Operand>> kept_;  // Of a kept step, for each block along the row.
  std::int64_t block_in_row_ = 0;
  const Interpreter* leader_ = this;  // It holds the partial results.
  std::vector<Window> windows_;       // By access, once one is needed.
  Lookahead lookahead_;
  std::int64_t steps_per_block_ = 0;
  std::optional<Block> begun_;
  Block region_;
  Rows<const std::byte> product_;  // The pitch counts values.
};

// Runs a loop that has no product, over a region such as Interpreter::run takes.
void run_rows(const Run& run, const Block& region, int threads);

}  // namespace warpsmith::cpu
