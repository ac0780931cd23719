#include "lazy/masks.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace warpsmith::lazy {
namespace {

// In `x[x < 0] = -x[x < 0]` they are two nodes.
bool is_same_mask(const Node& a, const Node& b) {
  const auto is_plain = [](const Node& mask) {
    return mask.region != nullptr && mask.region->place == Place::kHost && mask.region->tensor().is_row_major();
  };
  return &a == &b || (is_plain(a) && is_plain(b) && a.layout->shape == b.layout->shape &&
                      std::memcmp(a.region->data, b.region->data, a.bytes()) == 0);
}

class Unpacker {
 public:
  Unpacker(const Node& mask, std::size_t rank, const Venue& venue) : mask_{mask}, rank_{rank}, venue_{venue} {}

  // The bound on pending work keeps the recursion shallow.
  NodePtr of(const NodePtr& node) {
    const Shape& packed = node->layout->shape;
    if (packed.size() < rank_ || packed[0] == 1) return node;  // It is the same in every row.
    if (const auto known = made_.find(node.get()); known != made_.end()) return known->second;
    if (!node->is_pending()) return nullptr;

    Shape shape = packed;
    shape[0] = mask_.layout->size;
    if (node->formula->is_compress()) {
      const bool matches = node->operands[0]->layout->shape == shape && is_same_mask(*node->operands[1], mask_);
      return made_[node.get()] = matches ? node->operands[0] : nullptr;
    }
    if (!node->formula->is_elementwise()) return nullptr;
    List<NodePtr> operands;
    for (const NodePtr& operand : node->operands) {
      if (operands.emplace_back(of(operand)) == nullptr) return nullptr;
    }
    return made_[node.get()] = pending_node(node->formula, std::move(operands), node->dtype,
                                            row_major_layout(std::move(shape)), venue_);
  }

 private:
  const Node& mask_;
  std::size_t rank_;
  const Venue& venue_;
  std::unordered_map<const Node*, NodePtr> made_;
};

}  // namespace

NodePtr unpacked(const NodePtr& packed, const Node& mask, const Venue& venue) {
  const Shape& shape = packed->layout->shape;
  return shape.empty() || shape[0] < 2 ? nullptr : Unpacker{mask, shape.size(), venue}.of(packed);
}

}  // namespace warpsmith::lazy
