// Operations on lazy arrays. Each records a node, and work is done when a value is needed. A write never changes a
// value that has been expressed. Each also tells its thread's Recorder, if there is one.
//
// One lock must guard the engine and all of its arrays. It is given up while kernels run.
#pragma once

#include <span>

#include "lazy/array.h"
#include "lazy/evaluator.h"
#include "lazy/summaries.h"

namespace warpsmith::lazy {

class Engine {
 public:
  // Where work on arrays of this home is to run, if it is expressed now. A venue lasts as long as the engine.
  using FindVenue = const Venue& (*)(Home home);
  using Operands = std::span<const Array* const>;

  Engine(FindVenue find_venue, RunUnlocked unlocked)
      : find_venue_{find_venue}, unlocked_{unlocked}, evaluator_{unlocked} {}

  Array empty(DType dtype, const LayoutPtr& layout, Home home);

  // A new array for the formula's value, whose type and shape the caller knows. The layout is dense.
  Array make(FormulaPtr formula, Operands operands, DType dtype, LayoutPtr layout);

  // The language's rules give the type and the shape, or throw.
  Array apply(FormulaPtr formula, Operands operands);

  // For a formula that works element by element. Its result is converted to `dtype`.
  Array map(FormulaPtr formula, Operands operands, DType dtype);

  // Each write can be told of an operand that is `spent`: nobody will use it again, so its value need not outlast the
  // write. It is left as a view of the target.
  void map_into(const Array& target, FormulaPtr formula, Operands operands, Array* spent = nullptr);

  // `layout` is dense, and has the array's shape. Both homes are on the host, or are the same GPU.
  Array copy(const Array& array, LayoutPtr layout, Home home);

  // The value has the target's type, and is broadcast to it.
  void assign(const Array& target, const Array& value, Array* spent = nullptr);

  // `target[mask] = packed`, if that can be one loop; see masks.h. The mask has the target's rank, and broadcasts along
  // its last axes. `flat` has the same elements in one axis.
  bool assign_where(const Array& target, const Array& mask, const Array& flat, const Array& packed, Array* spent);

  // Gives each its memory. Those that are pending are computed together.
  void settle(Operands arrays);

  // The elements, to read before the next operation.
  RegionPtr peek(const Array& array);

  // The elements, for another library to read and write for as long as it keeps their owner.
  RegionPtr export_region(const Array& array);

  // Its owner may write the memory from now on.
  void end(Loan& loan, Home home);

  const Venue& venue_for(Home home) const { return find_venue_(home); }
  std::uint64_t programs_made() const { return evaluator_.programs_made(); }

 private:
  struct Type {
    DType dtype;
    Shape shape;
  };

  void compute(Operands arrays);
  RegionPtr elements_of(const Array& array);
  NodePtr read(const Array& array, const Venue& venue);
  NodePtr express(FormulaPtr formula, Operands operands, DType dtype, LayoutPtr layout, const Venue& venue);
  Type type_of(const Formula& formula, Operands operands);
  void make_lasting(const NodePtr& node, const Venue& venue);
  void write(const Array& target, NodePtr value, const Venue& venue);
  bool write_elsewhere(const Array& target, const NodePtr& value, const Venue& venue);
  void prepare_to_write(Buffer& buffer, const Region& region, const Venue& venue);
  void wait_for_runs(const Buffer& buffer) const;

  FindVenue find_venue_;
  RunUnlocked unlocked_;
  Evaluator evaluator_;
  Summaries summaries_;
  LruCache<Type> types_{1024};
};

}  // namespace warpsmith::lazy
