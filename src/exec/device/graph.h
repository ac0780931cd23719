// A CUDA graph. An executable graph is a copy of one, whose nodes keep their handles.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "exec/device/handles.h"
#include "exec/device/work_queue.h"

namespace warpsmith::exec {

// The numbers of cudaGraphNodeType.
enum class NodeKind : int {
  kKernel = 0,
  kCopy = 1,
  kFill = 2,
  kHost = 3,
  kGraph = 4,
  kEmpty = 5,
  kAllocation = 10,
  kRelease = 11,
};

// What a stream or a graph is given at one time.
struct Operation {
  NodeKind kind = NodeKind::kEmpty;
  std::vector<Work> steps;
};

struct GraphNode {
  Operation operation;
  std::vector<std::size_t> after;  // Indices of nodes.
  Handle handle = new_handle();
};

struct TaskGraph {
  std::vector<GraphNode> nodes;
  std::vector<std::shared_ptr<void>> user_objects;

  std::size_t index_of(Handle node) const;

  // These nodes and all that they depend on, each after its own dependencies. A cycle is refused.
  std::vector<std::size_t> in_order(const std::vector<std::size_t>& last) const;

  // All the nodes, one after another. The user objects live until that has run.
  Operation as_operation() const;
};

}  // namespace warpsmith::exec
