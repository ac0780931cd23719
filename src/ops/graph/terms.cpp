#include "ops/graph/terms.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "language/expression.h"
#include "language/vocabulary.h"
#include "numeric/types.h"
#include "ops/graph/errors.h"
#include "ops/graph/operations.h"
#include "ops/graph/powers.h"

namespace warpsmith::ops {
namespace {

// Nothing unless the exponent is fixed and small.
std::optional<Length> power_of_length(const Length& base, const Length& exponent) {
  const std::int64_t count = exponent.is_fixed() ? exponent.hint().value() : -1;
  if (count < 0 || count > 62) return std::nullopt;
  std::optional<Length> power = 1;
  for (std::int64_t step = 0; power && step < count; ++step) power = Length::product(*power, base);
  return power;
}

std::optional<Length> apply_to_lengths(Op op, const Lengths& operands) {
  const Length& a = operands.front();
  const Length& b = operands.back();
  const auto negated = [](const Length& length) { return Length::product(length, -1); };
  switch (op) {
    case Op::kToI32:
    case Op::kToI64:
      return a;
    case Op::kNegate:
      return negated(a);
    case Op::kAdd:
      return Length::sum(a, b);
    case Op::kSubtract:
      return negated(b) ? Length::sum(a, *negated(b)) : std::nullopt;
    case Op::kSquare:
    case Op::kMultiply:
      return Length::product(a, b);
    case Op::kMinimum:
    case Op::kMaximum:
      if (!a.is_known() || !b.is_known()) return std::nullopt;
      return b.is_at_most(a) == (op == Op::kMinimum) ? b : a;
    case Op::kPow:
      return power_of_length(a, b);
    case Op::kShiftLeft:
    case Op::kShiftRight: {
      const std::optional<Length> scale = power_of_length(2, b);
      return scale ? apply_to_lengths(op == Op::kShiftLeft ? Op::kMultiply : Op::kFloorDivide, {a, *scale})
                   : std::nullopt;
    }
    case Op::kFloorDivide:
      return b.is_at_most(0) ? std::nullopt : std::optional{a / b};
    case Op::kRemainder: {
      const std::optional<Length> taken = b.is_at_most(0) ? std::nullopt : Length::product(a / b, b);
      return taken ? apply_to_lengths(Op::kSubtract, {a, *taken}) : std::nullopt;
    }
    default:  // The result is then an ordinary number, which cannot serve as a length.
      return std::nullopt;
  }
}

// As in NumPy, an integer with a float gives f64.
DType joint_type(DType a, DType b) { return promoted(a, b).value_or(DType::kF64); }

// Arithmetic on numbers does not wrap, so its result has at least an i32's room, and a sign where one fits.
DType with_room(DType own) { return is_integer(own) ? promoted(own, DType::kI32).value_or(own) : own; }

DType working_type_for(const Number& constant) {
  if (!constant.is_integer()) return DType::kF64;
  return constant.whole() ? DType::kI64 : constant.as(DType::kU64) ? DType::kU64 : DType::kF64;
}

// The operands that share a type.
std::span<const Term> alike(Op op, std::span<const Term> operands) {
  return operands.subspan(has_condition(op) ? 1 : 0);
}

}  // namespace

ValueId& Terms::Untyped::value_as(NumberType type) {
  return type.is_default ? values.back() : values[static_cast<std::size_t>(type.dtype)];
}

Term Terms::input(int index) {
  const InputType& input = graph_.inputs[index];
  if (!input.is_number) {
    return {graph_.add({kind::Input{index}, arithmetic_type(input.dtype.value()), input.dtype.value(), input.shape})};
  }
  const bool is_an_integer = input.number ? input.number->is_integer() : is_integer(input.dtype.value());
  const std::optional<std::int64_t> whole = input.number ? input.number->whole() : std::nullopt;
  Untyped number{.known = input.number ? Known::kAtCall : Known::kInKernel,
                 .working_type = input.dtype == DType::kBool || input.dtype == DType::kU64 ? *input.dtype
                                 : is_an_integer                                           ? DType::kI64
                                                                                           : DType::kF64,
                 .is_integer = is_an_integer,
                 .own_type = input.dtype,
                 .step = add_step({NumberProgram::Input{index}})};
  if (input.number ? whole && input.dtype != DType::kBool : is_an_integer)
    number.whole = {Length::variable(input.name, whole), true};
  if (!input.number) number.value_as({*input.dtype}) = add_result(number.step, {*input.dtype});
  return add(std::move(number));
}

Term Terms::literal(const Number& number) {
  Untyped literal{.working_type = working_type_for(number),
                  .is_integer = number.is_integer(),
                  .is_natural = number.whole() >= 0,
                  .constant = number};
  if (const std::optional<std::int64_t> whole = number.whole()) literal.whole = {*whole};
  return add(std::move(literal));
}

Term Terms::length(const Length& length) {
  Untyped number{
      .working_type = DType::kI64, .is_integer = true, .is_natural = true, .has_length = true, .whole = Whole{length}};
  if (length.is_fixed()) {
    number.constant = length.known().value();
  } else {
    number.known = length.is_known() ? Known::kAtCall : Known::kInKernel;
    number.step = add_step({length});
  }
  return add(std::move(number));
}

Term Terms::apply(Op op, std::span<const Term> operands) {
  if (is_cast(op)) return cast(op, operands[0]);
  if (std::ranges::all_of(operands, [&](Term each) { return is_bool(each); })) {
    if (op == Op::kToBool) return operands[0];
    op = on_bools(op);
  }
  if (are_numbers_for(op, operands)) return on_numbers(op, operands);
  if (op == Op::kPow && operands[0].is_typed && !operands[1].is_typed) {
    const Untyped& exponent = untyped_[operands[1].index];
    if (exponent.known == Known::kNow && !is_truth(operands[1])) {
      if (const auto power = add_simple_power(graph_, operands[0].value(), exponent.constant)) return *power;
    }
  }

  std::optional<DType> met;
  for (const Term& operand : alike(op, operands)) {
    if (!operand.is_typed && !is_truth(operand)) continue;
    const DType type = operand.is_typed ? graph_[operand.value()].type : DType::kBool;
    met = promoted(met.value_or(type), type).value_or(type);
  }
  if (met) return {applied(op, operands, {*met})};

  // What `applied` would refuse is refused here, at its own place in the text.
  const bool gives_no_float = is_comparison(op) || !takes(op, DType::kF32);
  if (gives_no_float || (has_condition(op) && !is_bool(operands[0]))) {
    return {applied(op, operands, {exact_type_of(op, operands)})};
  }
  Untyped result = derived(op, operands);
  result.known = Known::kPerElement;
  return add(std::move(result));
}

ValueId Terms::value(Term term, DType storage) {
  if (is_half(storage) && is_number(term) && !is_truth(term)) term = on_numbers(rounding_to(storage), {&term, 1});
  return instantiate(term, {arithmetic_type(storage)});
}

ValueId Terms::value(Term term) {
  if (term.is_typed) return term.value();
  const Untyped& number = untyped_[term.index];
  if (number.working_type == DType::kBool) return instantiate(term, {DType::kBool});
  if (number.own_type) return instantiate(term, {*number.own_type});
  if (number.has_length && number.working_type == DType::kI64) return instantiate(term, {DType::kI64});
  return instantiate(term, {DType::kF32, true});
}

ValueId Terms::value_of_size(Term term, int bytes) {
  if (term.is_typed || is_truth(term) || untyped_[term.index].own_type) return value(term);
  if (untyped_[term.index].is_integer) return cast(cast_to(integer_type(bytes, false)), term).value();
  return value(term, bytes == 8 ? DType::kF64 : DType::kF32);
}

Length Terms::as_length(Term term, std::string_view what) {
  const std::optional<Whole> whole = whole_of(term);
  if (!whole) {
    fail(errors::kBadLength,
         "{} must be a whole number that is known before the program runs: + - * // %, minimum and maximum of "
         "literals, length(...) and numbers given as inputs, or ** << >> of those by a literal",
         what);
  }
  graph_.depends_on_whole_numbers |= whole->uses_input;
  return required(*whole);
}

const Length& Terms::required(const Whole& whole) {
  for (const Length& divisor : whole.divisors) graph_.require_at_most(1, divisor);
  return whole.length;
}

std::int64_t Terms::as_integer(Term term, std::string_view what) {
  const std::optional<std::int64_t> known = as_length(term, what).known();
  if (!known) fail(errors::kBadLength, "{} cannot be a launch argument; write it as a literal", what);
  return *known;
}

Term Terms::add(Untyped untyped) {
  if (untyped_.empty()) untyped_.reserve(16);  // Enough for most programs.
  untyped_.push_back(std::move(untyped));
  return {static_cast<int>(untyped_.size()) - 1, false};
}

int Terms::add_step(NumberProgram::Step step) {
  graph_.numbers.steps.push_back(std::move(step));
  return static_cast<int>(graph_.numbers.steps.size()) - 1;
}

int Terms::step_of(Term term) {
  Untyped& number = untyped_[term.index];
  if (number.step < 0) number.step = add_step({number.constant});
  return number.step;
}

bool Terms::is_number(Term term) const { return !term.is_typed && untyped_[term.index].known != Known::kPerElement; }

bool Terms::is_truth(Term term) const { return !term.is_typed && untyped_[term.index].working_type == DType::kBool; }

bool Terms::is_bool(Term term) const {
  return term.is_typed ? graph_[term.value()].type == DType::kBool : is_truth(term);
}

// Whether these are numbers, with truth values just where `op` takes them.
bool Terms::are_numbers_for(Op op, std::span<const Term> operands) const {
  if (!std::ranges::all_of(operands, [&](Term each) { return is_number(each); })) return false;
  if (has_condition(op) && !is_truth(operands[0])) return false;
  const auto truths = std::ranges::count_if(alike(op, operands), [&](Term each) { return is_truth(each); });
  const bool takes_truths = is_logical(op) || op == Op::kWhere || op == Op::kEqual || op == Op::kNotEqual;
  return truths == 0 ? !is_logical(op) : takes_truths && truths == std::ssize(alike(op, operands));
}

DType Terms::working_type_of(std::span<const Term> terms) const {
  const auto is_an_integer = [&](Term each) { return untyped_[each.index].is_integer; };
  const auto is_u64 = [&](Term each) { return untyped_[each.index].working_type == DType::kU64; };
  if (std::ranges::all_of(terms, is_an_integer) && std::ranges::any_of(terms, is_u64)) return DType::kU64;
  DType type = untyped_[terms[0].index].working_type;
  for (const Term& term : terms) type = joint_type(type, untyped_[term.index].working_type);
  return type;
}

// The working type for an operation that needs every bit of an integer, which f64 would not keep.
DType Terms::exact_type_of(Op op, std::span<const Term> operands) const {
  operands = alike(op, operands);
  const DType type = working_type_of(operands);
  if (is_float(type) && std::ranges::all_of(operands, [&](Term each) { return untyped_[each.index].is_integer; })) {
    fail(errors::kNotAnInteger,
         "'{}' needs every bit of an integer that is over 64 bits, which a kernel cannot keep; write f64(...) around "
         "it to round it",
         symbol_of(op));
  }
  return type;
}

// A negative power of a number is a float, and a kernel's types cannot wait for the sign of an exponent.
bool Terms::may_give_fraction(Op op, std::span<const Term> operands) const {
  if (op != Op::kPow) return false;
  const Untyped& exponent = untyped_[operands[1].index];
  if (exponent.known == Known::kNow) return exponent.constant.whole().value_or(-1) < 0;
  const Known known = std::max(exponent.known, untyped_[operands[0].index].known);
  return known == Known::kInKernel || (known == Known::kPerElement && !exponent.is_natural);
}

// What follows for the result of `op` from its operands, of which those that share a type are untyped.
Terms::Untyped Terms::derived(Op op, std::span<const Term> operands) const {
  Untyped result{.whole = whole_of(op, operands), .op = op};
  std::ranges::copy(operands, result.operands.begin());
  for (const Term& operand : operands) {
    if (!operand.is_typed) result.known = std::max(result.known, untyped_[operand.index].known);
  }
  if (is_cast(op) || is_comparison(op) || is_logical(op)) {
    result.working_type = is_cast(op) ? DType::kI64 : DType::kBool;
    result.is_integer = is_cast(op);
    return result;
  }
  result.is_integer = true;
  result.is_natural = op == Op::kWhere;
  for (const Term& operand : alike(op, operands)) {
    const Untyped& part = untyped_[operand.index];
    if (part.own_type) {
      const DType own = with_room(*part.own_type);
      result.own_type = joint_type(result.own_type.value_or(own), own);
    }
    if (part.float_operation) result.float_operation = part.float_operation;
    result.has_length |= part.has_length;
    result.is_integer &= part.is_integer;
    result.is_natural &= part.is_natural;
  }
  if (!takes_integers(op) || may_give_fraction(op, operands)) result.float_operation = op;
  result.is_integer &= !result.float_operation;
  result.working_type = result.float_operation ? DType::kF64 : working_type_of(alike(op, operands));
  if (!takes(op, DType::kF64)) {
    if (!result.is_integer) {
      fail(errors::kWrongType, "'{}' does not take a float; cast with i64(...){}", symbol_of(op), likely_slip(op));
    }
    if (is_float(result.working_type)) result.working_type = DType::kU64;
  }
  if (result.own_type && is_float(result.working_type) && !is_float(*result.own_type)) result.own_type = DType::kF64;
  if (result.own_type && result.working_type == DType::kU64 && is_integer(*result.own_type))
    result.own_type = DType::kU64;
  return result;
}

Term Terms::on_numbers(Op op, std::span<const Term> operands) {
  Untyped result = derived(op, operands);
  if (result.known == Known::kNow) {
    std::array<Number, 3> constants;
    std::ranges::transform(operands, constants.begin(), [&](Term each) { return untyped_[each.index].constant; });
    result.constant = apply_to_numbers(op, std::span{constants}.first(operands.size()));
    if (result.is_integer) {
      const std::optional<std::int64_t> whole = result.constant.whole();
      result.working_type = working_type_for(result.constant);
      result.is_natural = whole >= 0;
      if (whole && !result.whole) result.whole = {*whole};
    }
  } else if (result.known == Known::kAtCall) {
    NumberProgram::Step step{op};
    std::ranges::transform(operands, step.operands.begin(), [&](Term each) { return step_of(each); });
    result.step = add_step(std::move(step));
  } else {
    const bool needs_every_bit = is_comparison(op) || op == Op::kFloorDivide || op == Op::kRemainder;
    const DType type = needs_every_bit ? exact_type_of(op, operands) : result.working_type;
    result.value_as({result.working_type}) = applied(op, operands, {type});
  }
  return add(std::move(result));
}

// A cast to a float is the one rounding. A cast to an integer starts from the working type.
Term Terms::cast(Op op, Term operand) {
  const DType type = cast_result(op);
  if (operand.is_typed || (is_float(type) && is_truth(operand))) return {applied(op, {&operand, 1}, {type})};
  if (is_float(type)) return {instantiate(operand, {type})};
  if (untyped_[operand.index].known <= Known::kAtCall) return {instantiate(on_numbers(op, {&operand, 1}), {type})};
  return {applied(op, {&operand, 1}, {exact_type_of(op, {&operand, 1})})};
}

ValueId Terms::applied(Op op, std::span<const Term> operands, NumberType type) {
  std::vector<ValueId> values;
  values.reserve(operands.size());
  for (const Term& operand : operands) values.push_back(instantiate(operand, type));
  const ValueId result = add_apply(graph_, op, std::move(values));
  if (is_integer(graph_[result].type)) note_whole(result, whole_of(op, operands));
  return result;
}

std::optional<Terms::Whole> Terms::whole_of(Term term) const {
  if (!term.is_typed) return untyped_[term.index].whole;
  return term.index < std::ssize(wholes_) ? wholes_[term.index] : std::nullopt;
}

std::optional<Terms::Whole> Terms::whole_of(Op op, std::span<const Term> operands) const {
  Lengths lengths;
  Whole result;
  for (const Term& operand : operands) {
    std::optional<Whole> whole = whole_of(operand);
    if (!whole) return std::nullopt;
    lengths.push_back(std::move(whole->length));
    result.uses_input |= whole->uses_input;
    for (const Length& divisor : whole->divisors) {
      if (std::ranges::none_of(result.divisors, [&](const Length& each) { return each.has_formula_of(divisor); }))
        result.divisors.push_back(divisor);
    }
  }
  std::optional<Length> length = apply_to_lengths(op, lengths);
  if (!length) return std::nullopt;
  result.length = std::move(*length);
  const bool divides = op == Op::kFloorDivide || op == Op::kRemainder;
  if (divides && !lengths.back().is_known()) result.divisors.push_back(lengths.back());
  return result;
}

void Terms::note_whole(ValueId value, std::optional<Whole> whole) {
  if (!whole) return;
  // An integer that has wrapped is no longer the length that its formula gives.
  const DType type = graph_[value].type;
  const Length& length = whole->length;
  if (type != DType::kI64 && (type != DType::kI32 || length.is_known())) {
    const auto highest = static_cast<std::int64_t>(std::min(highest_of(type), highest_of(DType::kI64)));
    if (!length.is_known() || !Length{lowest_of(type)}.is_at_most(length) || !length.is_at_most(highest)) return;
  }
  wholes_.resize(graph_.values.size());
  wholes_[value] = std::move(whole);
}

}  // namespace warpsmith::ops
