#include "ops/graph/graph.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "ops/graph/errors.h"

namespace warpsmith::ops {

void Gather::refuse(std::int64_t id, std::int64_t position) const {
  Shape index = values_of(ids_shape);
  std::int64_t rest = position;
  for (auto length = index.rbegin(); length != index.rend(); ++length) rest /= std::exchange(*length, rest % *length);
  const std::string place =
      index.size() > 1 ? strf("{} (index [{}])", position, join(index, ",")) : strf("{}", position);
  const std::int64_t count = rows.known().value();
  const std::string given = is_unsigned ? strf("{}", static_cast<std::uint64_t>(id)) : strf("{}", id);
  if (function == "gather") {
    fail(errors::kIdOutOfRange, "{}: id {} at position {} is outside the table, which has {}", where, given, place,
         count == 0 ? "no rows" : strf("{} rows: 0 to {}", count, count - 1));
  }
  const std::string outside =
      axis ? strf("axis {} of the tensor given to {}", *axis, function) : strf("the size given to {}", function);
  fail(errors::kIdOutOfRange, "{}: id {} at position {} is outside {}, which {}", where, given, place, outside,
       count == 0 ? "is empty" : strf("takes {} to {}", from_end ? -count : 0, count - 1));
}

std::string Requirement::text() const {
  return strf("{} {} {}", left.formula(), relation == Relation::kEqual ? "==" : "<=", right.formula());
}

ValueId Graph::add(Value value) {
  const std::size_t hash = value.hash();
  const auto is_equal = [&](int id) { return id < std::ssize(values) && values[id] == value; };
  if (const ValueId known{values_by_hash.find(hash, is_equal)}; known.exists()) return known;
  const auto has_that_shape = [&](ValueId operand) {
    return std::ranges::equal(values[operand].shape, value.shape, &Length::has_formula_of);
  };
  if (std::ranges::none_of(value.operands, has_that_shape)) require_possible_shape(value.shape);
  const ValueId id{std::ssize(values)};
  values.push_back(std::move(value));
  values_by_hash.add(hash, id);
  return id;
}

bool Graph::require(const Length& left, Requirement::Relation relation, const Length& right) {
  if (relation == Requirement::Relation::kEqual ? left.equals(right) : left.is_at_most(right)) return true;
  if ((left.is_known() && right.is_known()) || (right - left).is_fixed()) return false;
  requirements.push_back({left, relation, right});
  return true;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(values.size());
  for (const Output& output : outputs) ++counts[output.value];
  for (std::size_t id = values.size(); id-- > 0;) {
    if (counts[id] == 0) continue;
    for (const ValueId operand : values[id].operands) ++counts[operand];
  }
  return counts;
}

void for_each_length(Graph& graph, const std::function<void(Length&)>& change) {
  const auto change_all = [&](Lengths& lengths) { std::ranges::for_each(lengths, std::cref(change)); };
  for (InputType& input : graph.inputs) {
    change_all(input.shape);
    change_all(input.strides);
  }
  for (NumberProgram::Step& step : graph.numbers.steps) {
    if (auto* length = std::get_if<Length>(&step.head)) change(*length);
  }
  for (Value& value : graph.values) {
    change_all(value.shape);
    if (auto* slice = std::get_if<kind::Slice>(&value.kind)) change_all(slice->starts);
    if (auto* update = std::get_if<kind::Update>(&value.kind)) {
      change_all(update->slice.starts);
      change_all(update->slice_shape);
    }
  }
  for (Gather& gather : graph.gathers) {
    change_all(gather.ids_shape);
    change(gather.rows);
  }
  for (Requirement& requirement : graph.requirements) {
    change(requirement.left);
    change(requirement.right);
  }
}

}  // namespace warpsmith::ops
