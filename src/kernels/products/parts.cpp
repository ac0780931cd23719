#include "kernels/products/parts.h"

#include <utility>

namespace warpsmith::kernels {

RawElement load_factor(Frame& frame, const Address& from, DType dtype, const Pred& exists) {
  RawElement element;
  frame.builder().load(from, size_of(dtype), is_half(dtype) ? Type::kU32 : Type::kF32, {&element.word, 1}, exists);
  return element;
}

void store_results(Frame& frame, Strip strip, std::span<const AnyValue> products) {
  Emitter emitter{frame, std::move(strip)};
  const std::vector<ops::Node>& nodes = frame.loop().nodes;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (nodes[node].kind != ops::NodeKind::kProduct) continue;
    emitter.supply(node, nodes[node].per_row ? products.first(1) : products);
  }
  emitter.store_elements();
}

}  // namespace warpsmith::kernels
