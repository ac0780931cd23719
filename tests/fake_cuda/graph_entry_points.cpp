// The stand-in's functions for stream capture, graphs and user objects.
#include "fake_cuda/fake_driver.h"

namespace warpsmith::fake_cuda {
namespace {

CUstreamCaptureStatus status_of(const exec::Capture* capture) {
  if (capture == nullptr) return CU_STREAM_CAPTURE_STATUS_NONE;
  return capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return started(__func__, [&] {
    *mode = static_cast<CUstreamCaptureMode>(
        std::exchange(exec::Captures::thread_mode, static_cast<exec::CaptureMode>(*mode)));
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    the_captures().begin(gpu.streams.at(stream), static_cast<exec::CaptureMode>(mode));
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = nullptr;
  return in_context(__func__, [&](FakeGpu& gpu) { give(graph, the_captures().end(gpu.streams.at(stream))); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return in_context(__func__, [&](FakeGpu& gpu) { *status = status_of(the_captures().on(gpu.streams.at(stream))); });
}

// The version that drivers have had since CUDA 11.3. cuda.h now declares only a later one.
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** dependencies, std::size_t* dependency_count) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    insist(dependencies == nullptr && dependency_count == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const exec::Capture* capture = the_captures().on(gpu.streams.at(stream));
    *status = status_of(capture);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(capture->graph);
    if (graph != nullptr) give(graph, capture->graph);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  return in_context(__func__, [&](FakeGpu& /*gpu*/) {
    give(executable, the_driver().executable_graphs.add(the_captures().graphs.at(graph)));
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return in_context(__func__, [&](FakeGpu& gpu) {
    gpu.streams.enqueue(gpu.streams.at(stream), the_driver().executable_graphs.at(executable).as_operation());
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return started(__func__, [&] { the_captures().graphs.remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return started(__func__, [&] { the_driver().executable_graphs.remove(executable); });
}

// The destructor runs with the driver locked, so one that calls the driver, as it must not, never returns.
CUresult cuUserObjectCreate(CUuserObject* object, void* pointer, CUhostFn destroy, unsigned count, unsigned flags) {
  return started(__func__, [&] {
    insist(count == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    give(object, the_driver().user_objects.add({pointer, destroy}));
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
  return started(__func__, [&] {
    insist(count == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE, CUDA_ERROR_NOT_SUPPORTED);
    the_captures().graphs.at(graph).user_objects.push_back(the_driver().user_objects.at(object));
    the_driver().user_objects.remove(object);
  });
}

}  // extern "C"

}  // namespace warpsmith::fake_cuda
