// Writes the code for a loop's nodes and stores at some elements of one row. Every kernel shape uses it.
//
// A thread's elements are numbered from 0, vector by vector. A per_row node is computed once for them all. Whoever owns
// the emitter supplies the values of kReduce, kPart and kProduct nodes before anything that needs them.
//
//   Emitter emitter{frame, {.index = frame.unflatten(i, loop.extents)}};
//   emitter.supply(product_node, std::array{total});
//   emitter.store_elements();
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "kernels/arithmetic.h"
#include "kernels/frame.h"
#include "kernels/storage.h"

namespace warpsmith::kernels {

inline constexpr int kMaxStripElements = 32;

// The elements of a row that one thread holds: `vectors` runs of `width` neighbours, which start `step` apart.
struct Strip {
  std::vector<Index> index;  // Of the first element, along each axis. The row must exist.
  int width = 1;             // Each vector starts at a multiple of it.
  int vectors = 1;
  std::int64_t step = 0;
  std::vector<Pred> inside{};  // For each vector, whether it is in the row. If this is empty, all are.
  int group = 1;               // Vectors come in groups of this many, `gap` apart, and `step` is between the groups.
  int gap = 0;
  Pred aligned = true;  // vectors_are_aligned. Where it is false, the same elements move one by one.
  Pred stores = true;   // Where it is false, the thread only repeats the work of another, and stores no element.

  // In place of `inside`, for more vectors than there are predicates: those that start less than `left` from the first
  // are in the row. That is known of those that start less than `certain` from it.
  std::optional<I32> left{};
  std::int64_t certain = 0;

  // These save registers, and need `aligned` to be a constant. With the first, each vector is stored as soon as it is
  // computed. With the second, weights and all operands but one are not read until each vector of them is used, and the
  // scheduler moves those loads up as far as costs no occupancy.
  bool stores_early = false;
  bool reads_late = false;

  int elements() const { return width * vectors; }
  Pred holds(int element) const;
  std::int64_t distance(int element) const {
    const int vector = element / width;
    return vector / group * step + vector % group * gap + element % width;
  }
};

class Emitter {
 public:
  Emitter(Frame& frame, Strip strip);

  // Other elements of the same row. It starts with the per_row values that `row` has.
  Emitter(const Emitter& row, Strip strip);

  const Strip& strip() const { return strip_; }

  // A copy that saves registers, for one side of a branch on Strip::aligned.
  Emitter knowing_alignment(bool aligned) const;

  // One value for a per_row node, or one for each element.
  void supply(int node, std::span<const AnyValue> values);

  // What a load would read, for a strip of one element.
  void supply_loaded(int node, const RawElement& element);

  // Computes `roots` and whatever they need, or only the per_row part of that. Nothing is computed twice. The last of
  // an element's arithmetic is left until a value of it is asked for, so that few values are alive at once.
  void compute(std::span<const int> roots, bool only_per_row = false);

  // Finishes these nodes, which are in order and have just been given to `compute`, from the first element to the last.
  // Each vector's registers then pass to its results, as they cannot in the order of a sum's tree.
  void settle(std::span<const int> nodes);

  AnyValue value(int node, int element);

  // The two values that a node which is_contractible would multiply.
  std::array<AnyValue, 2> factors(int node, int element);

  // Computes and performs the stores that are not per_row, after all the loads that they need.
  void store_elements();

  // Computes and performs a per_row store where `guard` holds, `run` steps along its last stride.
  void store_row(const ops::Store& store, const Pred& guard, const Index& run);

 private:
  enum class Progress : std::uint8_t { kUntouched, kNeeded, kInBatch, kDone };
  struct NodeState {
    int first_cell = 0;
    Progress progress = Progress::kUntouched;
  };

  const ops::Node& node_at(int node) const { return frame_->loop().nodes[node]; }
  int count_of(int node) const { return node_at(node).per_row ? 1 : strip_.elements(); }
  int cell(int node, int element) const { return states_[node].first_cell + (node_at(node).per_row ? 0 : element); }
  Pred wanted(int node, int element) const { return node_at(node).per_row ? Pred{true} : strip_.holds(element); }

  int grain() const { return strip_.aligned.is(0) ? 1 : strip_.width; }  // The elements that may move together.

  void need(int node);
  void admit(int node);
  void compute_needed(bool only_per_row);
  void start_reading(int node);
  void compute_in_batch(int element);
  void finish_batch();
  AnyValue compute_element(int node, int element);
  AnyValue contract(int node, int element);
  void divide(int node);
  bool is_read_late(const ops::Node& node) const;
  template <typename Read>
  void read_runs(int node, int first, int count, int length, Read read);
  void load(int node, int first_wanted, int count);
  void look_up(int node);
  AnyValue row_of_id(int node, int element);
  Pred check_id(int node, int element);

  std::span<const Index> axes(bool per_row) const;
  Index first_element(const ops::Access& access, bool per_row);
  Index jumped(const ops::Access& access, const Index& first, int element, int run);
  Pred unmasked(const Pred& guard, const ops::Node& load, int element);
  Address address_of(const ops::Access& access, const Index& first, int element, int run);
  int run_length(const ops::Access& access, const ops::Size& row_stride) const;

  void prepare_run(const ops::Store& store, int first, std::span<RawElement> run);
  void store_some(const ops::Store& store, int begin, int end);

  Frame* frame_;
  Arithmetic arithmetic_;
  Strip strip_;
  std::vector<NodeState> states_;

  // Nodes wait in a batch, which is computed one element at a time: temporaries, and above all predicates, are so alive
  // for one element and not for all.
  struct Batch {
    int begin = std::numeric_limits<int>::max();  // Its nodes are among these.
    int end = 0;
    int in_flight = 0;           // The elements that it has loaded.
    int row_values = 0;          // The per_row nodes made since it began.
    std::uint32_t computed = 0;  // A bit for each element.
    std::uint32_t begun = 0;     // A bit for each grain of which some element is computed.
  };
  Batch batch_;

  // Each node's values; for a load or a lookup, what it read, which is widened only where it is used. Last comes room
  // for the elements of a store.
  std::vector<RawElement> cells_;
};

// What the stores that are not per_row need computed.
std::vector<int> stored_nodes(const ops::Loop& loop);

}  // namespace warpsmith::kernels
