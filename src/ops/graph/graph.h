// A program with its types and shapes settled: a list of whole-tensor values, each after its operands.
// The reference evaluates a graph as it stands, and the planner fuses it into loops.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/id_table.h"
#include "language/analysis.h"
#include "ops/graph/numbers.h"
#include "ops/graph/value.h"

namespace warpsmith::ops {

// What is known of an input before its values are.
struct InputType {
  std::string name;
  std::optional<DType> dtype;  // A number may have none of its own.
  bool is_number = false;
  std::optional<Number> number;  // Its value in the call that is being planned. None if somebody else will launch it.
  Lengths shape;
  Lengths strides;
};

struct Output {
  std::string name;
  ValueId value;
  DType storage = DType::kF32;
};

// What it takes to report an id outside the table.
struct Gather {
  std::string where;
  Lengths ids_shape;
  Length rows;
  bool can_fail = true;
  std::string_view function = "gather";
  std::optional<std::size_t> axis = 0;  // Nothing if an id counts through all the axes that were pooled.
  bool from_end = false;
  bool is_unsigned = false;  // The ids were given so, and have since become i64.

  [[noreturn]] void refuse(std::int64_t id, std::int64_t position) const;
};

// Something that could not be checked because a length is unknown. Whoever launches the kernels must see to it.
struct Requirement {
  enum class Relation : std::uint8_t { kEqual, kAtMost };

  Length left;
  Relation relation = Relation::kEqual;
  Length right;

  std::string text() const;
};

struct Graph {
  std::vector<InputType> inputs;
  NumberProgram numbers;
  std::vector<Value> values;
  std::vector<Output> outputs;
  std::vector<Gather> gathers;
  std::vector<Requirement> requirements;
  bool depends_on_whole_numbers = false;  // A number given as an input serves as a length.

  IdTable values_by_hash;  // It may also have values that have since been taken back.

  // Gives the equal value, if the graph has one already.
  ValueId add(Value value);
  const Value& operator[](ValueId id) const { return values[id]; }

  // Records the requirement if it cannot be checked. False if it certainly fails.
  bool require(const Length& left, Requirement::Relation relation, const Length& right);
  bool require_equal(const Length& a, const Length& b) { return require(a, Requirement::Relation::kEqual, b); }
  bool require_at_most(const Length& a, const Length& b) { return require(a, Requirement::Relation::kAtMost, b); }

  // For each value, how many outputs and needed values use it. Zero means that it need not be computed.
  std::vector<int> use_counts() const;
};

// Lets `change` rewrite every length that the graph holds.
void for_each_length(Graph& graph, const std::function<void(Length&)>& change);

// `inputs` are in the order of `interface.inputs`. Throws for a wrong type or shape, naming its place in the text.
Graph build_graph(const Assignments& program, const Interface& interface, std::vector<InputType> inputs,
                  std::string_view source_name);

}  // namespace warpsmith::ops
