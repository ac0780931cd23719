#include "ops/loop/per_row.h"

#include <algorithm>

namespace warpsmith::ops {

void mark_per_row_nodes(Loop& loop) {
  for (Node& each : loop.nodes) {
    each.per_row = each.kind == NodeKind::kReduce || std::ranges::all_of(each.operands, [&](int operand) {
                     return operand < 0 || loop.nodes[operand].per_row;
                   });
    if (each.kind == NodeKind::kLoad || each.kind == NodeKind::kIndex) {
      each.per_row = loop.accesses[each.item].is_per_row();
    }
    if (each.kind == NodeKind::kLookup) each.per_row &= loop.lookups[each.item].table.is_per_row();
    if (each.kind == NodeKind::kProduct) each.per_row = false;
  }
}

}  // namespace warpsmith::ops
