// A value that has been expressed. It never changes, though it may pass from pending to stored, or to other memory.
//
// A pending node is a formula on earlier nodes. Any other is a leaf: a number, or a region. A write to memory must
// first move the leaves that read it, so each Buffer lists its readers.
#pragma once

#include <memory>
#include <optional>

#include "lazy/formula.h"
#include "lazy/region.h"

namespace warpsmith::lazy {

struct Node;
struct Site;
using NodePtr = Ref<Node>;

// Memory that may be written: one allocation, or all that a caller has lent.
struct Buffer : Counted<Buffer> {
  List<Node*> readers;
  int runs = 0;                      // Those that are reading it now, on other threads.
  int writes = 0;                    // Those that have begun and not ended.
  bool has_owner = false;            // If not, only its readers keep it.
  std::int64_t abandoned_bytes = 0;  // Its size, once an owner has left it.
};

using BufferPtr = Ref<Buffer>;

// What a node keeps from being freed. A part that is shared may be counted more than once.
struct Backlog {
  int nodes = 1;
  std::int64_t bytes = 0;  // Of the leaves.
};

// All the pending nodes that have been made, and the leaves that each took. A chain whose values have several users
// would count its own a great many times, but they are no more than what this has gained since the chain began.
struct Tally {
  std::uint64_t nodes = 0;
  std::uint64_t bytes = 0;
};

struct Node : Counted<Node> {
  Node(DType type, LayoutPtr shape, const Venue* where) : dtype{type}, layout{std::move(shape)}, venue{where} {}
  ~Node();

  bool is_pending() const { return formula != nullptr; }
  std::int64_t bytes() const { return layout->size * size_of(dtype); }

  // Its leaves are less to read than it would be, as for a broadcast.
  bool is_expansion() const { return backlog.bytes * 2 <= bytes(); }

  // Of a pending node. It may be less than `backlog`, and is never less than the truth.
  Backlog backlog_by_tally() const;

  // Sets `began` from its own and its pending operands', some of which may have been stored since.
  void find_beginning();

  // From now on it is this region, which lies in `memory`.
  void store(RegionPtr stored, BufferPtr memory);

  DType dtype;
  LayoutPtr layout;
  const Venue* venue;  // Null for a number.
  Backlog backlog;
  Tally made;   // Just before it was.
  Tally began;  // The same for the oldest pending node behind it, or earlier.

  FormulaPtr formula;
  List<NodePtr> operands;

  std::optional<Number> number;

  RegionPtr region;
  BufferPtr buffer;

  // It or an operand reads memory that others may write at any time, so it cannot be kept as it is.
  bool is_volatile = false;

  // The last run that computed it and did not store it.
  std::shared_ptr<Site> skipped_by;
  std::uint32_t skipped_as = 0;

  std::shared_ptr<Node*> watched_as;  // Its own address, for a weak reference to it.

  // For the walk in hand.
  std::uint64_t last_walk = 0;
  std::uint32_t place_in_walk = 0;

 private:
  void leave_buffer();

  std::size_t place_in_buffer_ = 0;
};

// `dtype` must hold the number, though a float is rounded.
NodePtr number_node(const Number& number, DType dtype);

// It gives a leaf that reads the same elements, if there is a recent one.
NodePtr leaf_node(RegionPtr region, LayoutPtr layout, const BufferPtr& buffer, const Venue& venue);

NodePtr pending_node(FormulaPtr formula, List<NodePtr> operands, DType dtype, LayoutPtr layout, const Venue& venue);

}  // namespace warpsmith::lazy
