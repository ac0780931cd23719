// A value that has been expressed. It never changes, though it may pass from pending to stored, or to other memory.
//
// A pending node is a formula on earlier nodes. Any other is a leaf: a number, or a tensor. A write to memory must
// first move the leaves that read it, so each Buffer lists its readers.
#pragma once

#include <memory>
#include <vector>

#include "lazy/formula.h"
#include "lazy/layout.h"
#include "runtime/device.h"
#include "runtime/input.h"

namespace warpsmith::lazy {

struct Node;
struct Site;
using NodePtr = Ref<Node>;

// A run shares its inputs, since another thread may move a leaf meanwhile.
using InputPtr = std::shared_ptr<const Input>;

// Where work runs, and where its results go.
struct Venue {
  Device device;
  int threads = 0;
  Place place = Place::kHost;
};

// Memory that may be written: one allocation, or all that a caller has lent.
struct Buffer {
  std::vector<Node*> readers;
  int runs = 0;                      // Those that are reading it now, on other threads.
  int writes = 0;                    // Those that have begun and not ended.
  bool has_owner = false;            // If not, only its readers keep it.
  std::int64_t abandoned_bytes = 0;  // Its size, once an owner has left it.
};

using BufferPtr = std::shared_ptr<Buffer>;

// What a node keeps from being freed. A part that is shared may be counted more than once.
struct Backlog {
  int nodes = 1;
  std::int64_t bytes = 0;  // Of the leaves.
};

struct Node : Counted<Node> {
  Node(DType type, LayoutPtr shape, const Venue* where) : dtype{type}, layout{std::move(shape)}, venue{where} {}
  ~Node();

  bool is_pending() const { return formula != nullptr; }
  const Tensor* tensor() const { return std::get_if<Tensor>(input.get()); }
  const Number* number() const { return std::get_if<Number>(input.get()); }
  std::int64_t bytes() const { return layout->size * size_of(dtype); }

  // Its leaves are less to read than it would be, as for a broadcast.
  bool is_expansion() const { return backlog.bytes * 2 <= bytes(); }

  // From now on it is this tensor, which lies in `memory`.
  void store(InputPtr stored, BufferPtr memory);

  DType dtype;
  LayoutPtr layout;
  const Venue* venue;  // Null for a number.
  Backlog backlog;

  FormulaPtr formula;
  std::vector<NodePtr> operands;

  InputPtr input;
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
NodePtr leaf_node(InputPtr tensor, LayoutPtr layout, const BufferPtr& buffer, const Venue& venue);

NodePtr pending_node(FormulaPtr formula, std::vector<NodePtr> operands, DType dtype, LayoutPtr layout,
                     const Venue& venue);

inline InputPtr share(Tensor tensor) { return std::make_shared<const Input>(std::move(tensor)); }

// Uninitialised. The layout is dense.
Tensor allocate(const Venue& venue, DType dtype, const Layout& layout);

}  // namespace warpsmith::lazy
