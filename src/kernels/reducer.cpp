#include "kernels/reducer.h"

#include <algorithm>
#include <array>

#include "kernels/arithmetic.h"
#include "kernels/facts.h"

namespace warpsmith::kernels {
namespace {

// A tiled loop stores first parts only so that the next loop can compare them.
bool first_part_is_used(const ops::Loop& loop, int reduction) {
  const auto uses_it = [&](const ops::Node& node) {
    return node.kind != ops::NodeKind::kPart && std::ranges::count(node.operands, reduction) > 0;
  };
  return std::ranges::any_of(loop.nodes, uses_it) ||
         (!loop.tiled && std::ranges::count(loop.stores, reduction, &ops::Store::node) > 0);
}

}  // namespace

Reducer::Reducer(Builder& b, Reduction reduction, DType type)
    : b_{&b},
      reduction_{reduction},
      parts_{numeric::parts_of(reduction)},
      is_ordered_{numeric::is_ordered(reduction, type)},
      types_{type},
      identity_{b.constant(value_type(type), numeric::identity(reduction, type).bits)} {}

Reducer::Reducer(Builder& b, const ops::Loop& loop, int node)
    : Reducer{b, loop.nodes[node].reduction, loop.nodes[node].type} {
  is_ordered_ = kernels::is_ordered(loop, loop.nodes[node]);
  for (int part = 1; part < parts_; ++part) {
    types_[part] = loop.nodes[loop.nodes[node].operands[part]].type;
    identity_[part] = b.constant(value_type(types_[part]), numeric::identity(reduction_, types_[part], part).bits);
  }
  if (parts_ > 1 && !first_part_is_used(loop, node)) only_locates_ = numeric::located_by(reduction_);
}

bool Reducer::is_identity(const Parts& x) const {
  for (int part = 0; part < parts_; ++part) {
    if (!x[part].same_as(identity_[part])) return false;
  }
  return true;
}

Parts Reducer::combine(const Parts& x, const Parts& y) const {
  if (is_identity(x)) return y;
  if (is_identity(y)) return x;
  const auto apply = [&](Op op, const auto&... operands) {
    const std::array<AnyValue, 3> all{operands...};
    const Type last = all[sizeof...(operands) - 1].type();
    const DType type = last == Type::kPred ? DType::kBool : types_[last == identity_[0].type() ? 0 : 1];
    return Arithmetic{*b_, Math::kExact}.apply(op, type, {}, all);
  };
  return numeric::step(reduction_, types_[0], apply, x, y);
}

Parts Reducer::select(const Pred& condition, const Parts& x, const Parts& y) const {
  return each([&](int part) { return untyped::select(condition, x[part], y[part]); });
}

Parts Reducer::finish(const Parts& total, const U32& count) const {
  if (!is_ordered()) return total;
  const Pred one_tile = count == kSumTile;
  const Pred unpadded = one_tile | (count == kSumTile * kSumTile);
  const AnyValue padding = b_->constant(identity_[0].type(), numeric::padding(reduction_, types_[0]).bits);
  return combine(total, select(unpadded, identity_, {padding}));
}

Accumulator::Accumulator(const Reducer& reducer) : reducer_{&reducer} {
  for (int part = 0; part < reducer.parts(); ++part)
    variables_[part] = reducer.builder().variable(reducer.identity()[part]);
}

Parts Accumulator::get() const {
  return reducer_->each([&](int part) { return variables_[part].get(); });
}

void Accumulator::set(const Parts& value) const {
  for (int part = 0; part < reducer_->parts(); ++part) variables_[part].set(value[part]);
}

}  // namespace warpsmith::kernels
