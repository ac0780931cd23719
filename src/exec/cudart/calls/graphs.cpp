// Stream capture, and graphs that are built node by node.
#include <algorithm>
#include <utility>

#include "exec/cudart/operations.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

// cudaStreamCaptureStatus.
enum class CaptureStatus : int { kNone, kActive, kInvalidated };

// cudaKernelNodeParams.
struct KernelNode {
  const void* kernel;
  LaunchShape shape;
  void** arguments;
  void** extra;
};

// cudaMemsetParams.
struct FillNode {
  void* to;
  std::size_t pitch;
  std::uint32_t value;
  std::uint32_t element_bytes;
  std::size_t width;
  std::size_t height;
};

// cudaHostNodeParams.
struct HostNode {
  void (*function)(void*);
  void* data;
};

// cudaGraphExecUpdateResultInfo.
struct UpdateResult {
  enum class Kind : int { kDone = 0, kTopologyChanged = 2, kTypeChanged = 3 };

  Kind kind = Kind::kDone;
  Handle node = nullptr;
  Handle from_node = nullptr;
};

Operation node_operation(Session& session, const KernelNode& node) {
  return operation_for(session, launch_of(session, node.kernel, node.shape, node.arguments, node.extra));
}

Operation node_operation(Session& session, const Copy3d& node) { return operation_for(session, copy_of(node)); }

Operation node_operation(Session& session, const FillNode& node) {
  const std::size_t element = node.element_bytes;
  if (element != 1 && element != 2 && element != 4) refuse(Status::kInvalidValue, "an element has 1, 2 or 4 bytes");
  const Rows rows{node.to, Side::kDevice, node.pitch};
  return operation_for(session, Fill{rows, {node.width * element, node.height}, node.value, element});
}

Operation node_operation(Session& /*session*/, const HostNode& node) {
  return host_operation([node] { node.function(node.data); });
}

void add_node(Session& session, Handle* node, Handle handle, std::span<const Handle> after, Operation operation) {
  if (!after.empty() && after.data() == nullptr) refuse(Status::kInvalidValue, "the list of dependencies is null");
  TaskGraph& graph = session.captures.graphs.at(handle);
  GraphNode added{std::move(operation)};
  for (const Handle earlier : after) added.after.push_back(graph.index_of(earlier));
  at(node) = added.handle;
  graph.nodes.push_back(std::move(added));
}

// A call that names no graph.
GraphNode& node_in_any_graph(Session& session, Handle handle) {
  for (auto& [graph_handle, graph] : session.captures.graphs.all()) {
    const auto found = std::ranges::find(graph.nodes, handle, &GraphNode::handle);
    if (found != graph.nodes.end()) return *found;
  }
  misuse(Status::kInvalidValue, "the node is in no graph");
}

GraphNode& node_in_executable(Session& session, Handle executable, Handle node) {
  TaskGraph& graph = session.executable_graphs.at(executable);
  return graph.nodes[graph.index_of(node)];
}

void replace_operation(GraphNode& node, Operation operation) {
  if (node.operation.kind != operation.kind) misuse(Status::kInvalidValue, "the node is of another type");
  node.operation = std::move(operation);
}

UpdateResult compare_graphs(const TaskGraph& old, const TaskGraph& newer) {
  using enum UpdateResult::Kind;
  if (old.nodes.size() != newer.nodes.size()) return {kTopologyChanged};
  for (std::size_t i = 0; i < old.nodes.size(); ++i) {
    if (old.nodes[i].after != newer.nodes[i].after) return {kTopologyChanged, newer.nodes[i].handle};
    if (old.nodes[i].operation.kind != newer.nodes[i].operation.kind) return {kTypeChanged, newer.nodes[i].handle};
  }
  return {};
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
// The calls that add a node of one type, change it in its graph, and change it in an executable graph.
#define WS_NODE_CALLS(Type, Parameters)                                                                     \
  Status cudaGraphAdd##Type##Node(Handle* node, Handle graph, const Handle* after, std::size_t count,       \
                                  const Parameters* given) {                                                \
    return enter(__func__, [&](Session& session) {                                                          \
      add_node(session, node, graph, {after, count}, node_operation(session, at(given)));                   \
    });                                                                                                     \
  }                                                                                                         \
  Status cudaGraph##Type##NodeSetParams(Handle node, const Parameters* given) {                             \
    return enter(__func__, [&](Session& session) {                                                          \
      replace_operation(node_in_any_graph(session, node), node_operation(session, at(given)));              \
    });                                                                                                     \
  }                                                                                                         \
  Status cudaGraphExec##Type##NodeSetParams(Handle executable, Handle node, const Parameters* given) {      \
    return enter(__func__, [&](Session& session) {                                                          \
      replace_operation(node_in_executable(session, executable, node), node_operation(session, at(given))); \
    });                                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

WS_NODE_CALLS(Kernel, KernelNode)
WS_NODE_CALLS(Memcpy, Copy3d)
WS_NODE_CALLS(Memset, FillNode)
WS_NODE_CALLS(Host, HostNode)

Status cudaStreamBeginCapture(Handle stream, CaptureMode mode) {
  return enter(__func__, [&](Session& session) { session.captures.begin(session.stream(stream), mode); });
}
WS_PTSZ(cudaStreamBeginCapture)
WS_STREAM_SYNONYM(cuStreamBeginCapture_v2, cudaStreamBeginCapture)

Status cudaStreamEndCapture(Handle stream, Handle* graph) {
  return enter(__func__, [&](Session& session) {
    at(graph) = nullptr;
    *graph = session.captures.end(session.stream(stream));
  });
}
WS_PTSZ(cudaStreamEndCapture)
WS_STREAM_SYNONYM(cuStreamEndCapture, cudaStreamEndCapture)

Status cudaStreamGetCaptureInfo(Handle stream, CaptureStatus* status, Handle* id, Handle* graph, void* dependencies,
                                void* /*edges*/, std::size_t* dependency_count) {
  using enum CaptureStatus;
  return enter(__func__, [&](Session& session) {
    const Capture* capture = session.captures.on(session.stream(stream));
    at(status) = capture == nullptr ? kNone : capture->is_invalidated ? kInvalidated : kActive;
    if (*status != kActive) return;
    if (dependencies != nullptr || dependency_count != nullptr) lack("a place for the dependencies or their count");
    if (id != nullptr) *id = capture->graph;
    if (graph != nullptr) *graph = capture->graph;
  });
}
WS_PTSZ(cudaStreamGetCaptureInfo)
WS_STREAM_SYNONYM(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)
WS_STREAM_SYNONYM(cuStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)

Status cudaStreamGetCaptureInfo_v2(Handle stream, CaptureStatus* status, Handle* id, Handle* graph, void* dependencies,
                                   std::size_t* dependency_count) {
  const NamedCall named{__func__};
  return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, dependency_count);
}
WS_PTSZ(cudaStreamGetCaptureInfo_v2)
WS_STREAM_SYNONYM(cuStreamGetCaptureInfo_v2, cudaStreamGetCaptureInfo_v2)

Status cudaStreamIsCapturing(Handle stream, CaptureStatus* status) {
  const NamedCall named{__func__};
  return cudaStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}
WS_PTSZ(cudaStreamIsCapturing)
WS_STREAM_SYNONYM(cuStreamIsCapturing, cudaStreamIsCapturing)

Status cudaThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return enter(__func__, [&](Session& /*session*/) { std::swap(at(mode), Captures::thread_mode); });
}
WS_SYNONYM(cuThreadExchangeStreamCaptureMode, cudaThreadExchangeStreamCaptureMode)

Status cudaGraphCreate(Handle* graph) {
  return enter(__func__, [&](Session& session) { at(graph) = session.captures.graphs.add({}); });
}

Status cudaGraphClone(Handle* clone, Handle graph) {
  return enter(__func__, [&](Session& session) {
    TaskGraph copy = session.captures.graphs.at(graph);
    for (GraphNode& node : copy.nodes) node.handle = new_handle();
    at(clone) = session.captures.graphs.add(std::move(copy));
  });
}

Status cudaGraphDestroy(Handle graph) {
  return enter(__func__, [&](Session& session) {
    if (session.captures.into(graph) != nullptr) refuse(Status::kIllegalState, "the graph is being captured");
    session.captures.graphs.remove(graph);
  });
}
WS_SYNONYM(cuGraphDestroy, cudaGraphDestroy)

Status cudaGraphAddEmptyNode(Handle* node, Handle graph, const Handle* after, std::size_t count) {
  return enter(__func__, [&](Session& session) { add_node(session, node, graph, {after, count}, {}); });
}

Status cudaGraphAddChildGraphNode(Handle* node, Handle graph, const Handle* after, std::size_t count, Handle child) {
  return enter(__func__, [&](Session& session) {
    add_node(session, node, graph, {after, count}, session.captures.graphs.at(child).as_operation());
  });
}

Status cudaGraphAddMemcpyNode1D(Handle* node, Handle graph, const Handle* after, std::size_t count, void* to,
                                const void* from, std::size_t size, Direction direction) {
  return enter(__func__, [&](Session& session) {
    add_node(session, node, graph, {after, count}, operation_for(session, copy_of({to}, {from}, {size}, direction)));
  });
}

// What an edge may say is that its kernel can start early, which it need not.
Status cudaGraphAddDependencies_v2(Handle handle, const Handle* from, const Handle* to, const void* /*edges*/,
                                   std::size_t count) {
  return enter(__func__, [&](Session& session) {
    TaskGraph& graph = session.captures.graphs.at(handle);
    if (count != 0 && (from == nullptr || to == nullptr)) refuse(Status::kInvalidValue, "a list of nodes is null");
    for (std::size_t i = 0; i < count; ++i) graph.nodes[graph.index_of(to[i])].after.push_back(graph.index_of(from[i]));
  });
}

Status cudaGraphGetNodes(Handle handle, Handle* nodes, std::size_t* count) {
  return enter(__func__, [&](Session& session) {
    const std::vector<GraphNode>& all = session.captures.graphs.at(handle).nodes;
    for (std::size_t i = 0; nodes != nullptr && i < at(count); ++i) nodes[i] = i < all.size() ? all[i].handle : nullptr;
    at(count) = nodes != nullptr ? std::min(*count, all.size()) : all.size();
  });
}
WS_SYNONYM(cuGraphGetNodes, cudaGraphGetNodes)

Status cudaGraphNodeGetType(Handle node, NodeKind* kind) {
  return enter(__func__, [&](Session& session) { at(kind) = node_in_any_graph(session, node).operation.kind; });
}

// None of the flags changes what the host sees.
Status cudaGraphInstantiate(Handle* executable, Handle handle) {
  return enter(__func__, [&](Session& session) {
    const TaskGraph& graph = session.captures.graphs.at(handle);
    graph.as_operation();  // It refuses a cycle.
    at(executable) = session.executable_graphs.add(graph);
  });
}
WS_SYNONYM(cudaGraphInstantiateWithFlags, cudaGraphInstantiate)
WS_SYNONYM(cuGraphInstantiateWithFlags, cudaGraphInstantiate)

Status cudaGraphExecUpdate(Handle executable, Handle graph, UpdateResult* result) {
  return enter(__func__, [&](Session& session) {
    TaskGraph& old = session.executable_graphs.at(executable);
    const TaskGraph& newer = session.captures.graphs.at(graph);
    at(result) = compare_graphs(old, newer);
    if (result->kind != UpdateResult::Kind::kDone) refuse(Status::kGraphUpdateFailed, "the graphs differ in shape");
    for (std::size_t i = 0; i < old.nodes.size(); ++i) old.nodes[i].operation = newer.nodes[i].operation;
  });
}

Status cudaGraphUpload(Handle executable, Handle stream) {
  return enter(__func__, [&](Session& session) {
    session.executable_graphs.at(executable);
    session.stream(stream);
  });
}
WS_PTSZ(cudaGraphUpload)

Status cudaGraphLaunch(Handle executable, Handle stream) {
  return enter(__func__, [&](Session& session) {
    session.enqueue(stream, session.executable_graphs.at(executable).as_operation());
  });
}
WS_PTSZ(cudaGraphLaunch)
WS_STREAM_SYNONYM(cuGraphLaunch, cudaGraphLaunch)

Status cudaGraphExecDestroy(Handle executable) {
  return enter(__func__, [&](Session& session) { session.executable_graphs.remove(executable); });
}
WS_SYNONYM(cuGraphExecDestroy, cudaGraphExecDestroy)

}  // extern "C"

}  // namespace warpsmith::exec
