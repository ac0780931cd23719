// What an expression stands for while a graph is built: a value of the graph, or arithmetic on numbers that has no
// type yet. The latter becomes a value each time that it meets a type, so `0.1 * 3` is f64 beside an f64.
#pragma once

#include <array>
#include <span>
#include <variant>
#include <vector>

#include "ops/graph.h"

namespace warpsmith::ops {

struct Term {
  int index = -1;  // A ValueId, if this is typed.
  bool is_typed = true;
};

class Terms {
 public:
  explicit Terms(Graph& graph) : graph_{graph} {}

  Term input(int index);
  Term literal(const Number& number);
  Term length(const Length& length);
  Term apply(Op op, std::span<const Term> operands);

  // An untyped term takes `type`. A typed one keeps its own, whatever that is.
  ValueId value(Term term, DType type);

  // With no clue an untyped term is f32, or i64 if it is whole-number arithmetic on lengths.
  ValueId value(Term term) { return value(term, default_type({&term, 1})); }

  // A term that gives a length, a bound or an axis. `what` is for the error.
  Length as_length(Term term, std::string_view what);
  std::int64_t as_integer(Term term, std::string_view what);

 private:
  struct InputNumber {
    int index;
  };

  struct Untyped {
    std::variant<Number, InputNumber, Length, Op> head;
    std::vector<Term> operands;
    bool is_whole = false;  // It can be worked out in integers.
    bool has_length = false;
    int depth = 1;
    std::array<ValueId, 4> values{-1, -1, -1, -1};  // As f32, f64, i32 and i64.
  };

  Term add(Untyped untyped);
  DType default_type(std::span<const Term> terms) const;
  DType type_under_cast(Op cast, Term operand) const;
  ValueId instantiate(int index, DType type);
  ValueId number_value(int input, DType type);
  ValueId length_value(const Length& length, DType type);
  ValueId applied(Op op, std::span<const Term> operands, DType type);
  void note_length(ValueId value, std::optional<Length> length);
  std::optional<Length> noted_length(ValueId value) const;

  Graph& graph_;
  std::vector<Untyped> untyped_;
  std::vector<std::optional<Length>> lengths_;  // By value: the integers that are known before the program runs.
};

// A number as the type of its use. Throws if that is an integer type that cannot hold it.
Scalar typed_number(const Number& number, DType type, std::string_view name = {});

}  // namespace warpsmith::ops
