// What an expression stands for while a graph is built: a value of the graph, or a term that has no type yet. The
// latter is arithmetic on numbers, and becomes a value each time that it meets a type. docs/reference/language.md has
// the rules.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ops/graph/graph.h"

namespace warpsmith::ops {

struct Term {
  Term() = default;
  Term(ValueId value) : index{value} {}
  Term(int place, bool has_type) : index{place}, is_typed{has_type} {}

  int index = -1;  // Into the values of the graph if it is typed, and otherwise into the untyped terms.
  bool is_typed = true;

  ValueId value() const { return ValueId{index}; }
};

class Terms {
 public:
  explicit Terms(Graph& graph) : graph_{graph} {}

  Term input(int index);
  Term literal(const Number& number);
  Term length(const Length& length);
  Term apply(Op op, std::span<const Term> operands);

  // An untyped term is rounded to `storage`, and has its arithmetic type. A typed one keeps its own, whatever that is.
  ValueId value(Term term, DType storage);

  // The same where nothing gives a type.
  ValueId value(Term term);
  // The same, but a number with no type of its own becomes an integer or a float of this many bytes, if it can.
  ValueId value_of_size(Term term, int bytes);

  // A term that gives a length, a bound or an axis. `what` is for the error.
  Length as_length(Term term, std::string_view what);
  std::int64_t as_integer(Term term, std::string_view what);

  bool is_number(Term term) const;
  bool is_truth(Term term) const;

  // For a caller that has taken requirements back: each number that needs one to become an integer will add it again.
  void forget_checked_conversions();

 private:
  // The earliest that an untyped term can be worked out.
  enum class Known : std::uint8_t {
    kNow,
    kAtCall,
    kInKernel,    // Somebody else will launch the kernel, and give it the numbers.
    kPerElement,  // It comes from `where` with a tensor for a condition, so it is worked out in the type of its use.
  };

  // An integer that can serve as a length.
  struct Whole {
    Length length;
    bool uses_input = false;
    Lengths divisors;  // The formula holds only if these unknown lengths are positive.
  };

  struct Untyped {
    Known known = Known::kNow;
    DType working_type = DType::kF64;  // i64, f64 or bool, or u64 from such an input or a constant that needs it.
    bool is_integer = false;           // Though one beyond 64 bits may be worked out in f64.
    bool is_natural = false;           // It is certainly a whole number of 0 or more.
    std::optional<DType> own_type;     // From an input that came with a type.
    bool has_length = false;
    std::optional<Op> float_operation;  // One on the way here that integers do not take.
    std::optional<Whole> whole;

    Number constant;  // If it is known now.
    int step = -1;    // In the graph's NumberProgram.
    Op op = Op::kNegate;
    std::array<Term, 3> operands;

    // The values made so far: by DType, and last as f32 by default.
    std::array<ValueId, static_cast<int>(DType::kU64) + 2> values;
    ValueId& value_as(NumberType type);
  };

  Term add(Untyped untyped);
  int add_step(NumberProgram::Step step);
  int step_of(Term term);

  bool are_numbers_for(Op op, std::span<const Term> operands) const;
  bool is_bool(Term term) const;
  DType working_type_of(std::span<const Term> terms) const;
  DType exact_type_of(Op op, std::span<const Term> operands) const;
  bool may_give_fraction(Op op, std::span<const Term> operands) const;

  Untyped derived(Op op, std::span<const Term> operands) const;
  Term on_numbers(Op op, std::span<const Term> operands);
  Term cast(Op op, Term operand);
  ValueId applied(Op op, std::span<const Term> operands, NumberType type);

  ValueId instantiate(Term term, NumberType type);
  ValueId instantiate_per_element(Term term, NumberType type);
  ValueId number_value(Term term, NumberType type);
  ValueId converted_in_kernel(Term term, DType type);
  enum class Side : std::uint8_t { kLow, kHigh };
  bool require_within(Term term, DType type, Side side, int depth = 0);
  const Length& required(const Whole& whole);
  ValueId add_result(int step, NumberType type);

  std::optional<Whole> whole_of(Term term) const;
  std::optional<Whole> whole_of(Op op, std::span<const Term> operands) const;
  void note_whole(ValueId value, std::optional<Whole> whole);

  Graph& graph_;
  std::vector<Untyped> untyped_;
  std::vector<std::optional<Whole>> wholes_;  // By value.
};

}  // namespace warpsmith::ops
