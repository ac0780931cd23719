#include "cpu/transposed.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace warpsmith::cpu {
namespace {

std::optional<std::size_t> contiguous_axis_of_transposed_load(const ops::Loop& loop) {
  for (const ops::Access& access : loop.accesses) {
    if (access.buffer < 0 || access.strides.back().is(0) || access.strides.back().is(1)) continue;
    const auto found = std::ranges::find_if(access.strides, [](ops::Size stride) { return stride.is(1); });
    if (found != access.strides.end()) return found - access.strides.begin();
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<const TransposedLoop> TransposedLoop::make(const ops::Loop& planned, const CodeOptions& options) {
  const bool is_pointwise = std::holds_alternative<std::monostate>(planned.product) && planned.lookups.empty() &&
                            std::ranges::count(planned.nodes, ops::NodeKind::kReduce, &ops::Node::kind) == 0;
  const std::optional<std::size_t> axis = is_pointwise ? contiguous_axis_of_transposed_load(planned) : std::nullopt;
  if (!axis || *axis + 2 == planned.extents.size()) return nullptr;
  ops::Loop moved = planned;
  const auto move_inwards = [from = *axis](std::vector<ops::Size>& axes) {
    std::rotate(axes.begin() + from, axes.begin() + from + 1, axes.end() - 1);
  };
  move_inwards(moved.extents);
  for (ops::Access& access : moved.accesses) {
    move_inwards(access.strides);
    for (ops::Bound& bound : access.mask) move_inwards(bound.strides);
  }
  for (ops::Store& store : moved.stores) move_inwards(store.access.strides);
  return std::make_unique<const TransposedLoop>(std::move(moved), options);
}

bool TransposedLoop::suits(const ops::LoopArguments& arguments) const {
  constexpr std::int64_t kShortestAxis = 4, kFewestValues = 64;
  const std::int64_t rows = loop.extents.end()[-2].value(arguments.sizes);
  const std::int64_t columns = loop.extents.back().value(arguments.sizes);
  return rows * columns >= kFewestValues && (rows >= kShortestAxis || columns >= kFewestValues);
}

}  // namespace warpsmith::cpu
