#include "exec/device/captures.h"

#include <algorithm>

namespace warpsmith::exec {
namespace {

constexpr std::string_view kLegacyInCapture = "the default stream cannot be used while a blocking stream is captured";
constexpr std::string_view kWaitInCapture = "nothing can wait for a stream that is being captured";

bool is_blocked_by(const Stream& stream, const Capture& capture) {
  return stream.is_legacy && capture.origin->owner == stream.owner &&
         std::ranges::any_of(capture.frontiers, [](const auto& member) { return member.first->is_blocking; });
}

}  // namespace

thread_local CaptureMode Captures::thread_mode = CaptureMode::kGlobal;

void Captures::begin(const Stream& stream, CaptureMode mode) {
  if (stream.is_legacy) refuse(Status::kCaptureUnsupported, "the legacy default stream cannot be captured");
  if (on(stream) != nullptr) refuse(Status::kIllegalState, "the stream is being captured already");
  captures_.push_back({.origin = &stream, .mode = mode, .graph = graphs.add({}), .frontiers = {{&stream, {}}}});
}

Handle Captures::end(const Stream& stream) {
  const Capture* found = on(stream);
  if (found == nullptr) refuse(Status::kIllegalState, "the stream is not being captured");
  const Capture ended = *found;
  if (ended.origin != &stream) refuse(Status::kCaptureUnmatched, "the capture began on another stream");
  if (ended.mode != CaptureMode::kRelaxed && ended.thread != std::this_thread::get_id()) {
    refuse(Status::kCaptureWrongThread, "the capture began on another thread");
  }
  captures_.remove_if([&](const Capture& capture) { return &capture == found; });
  const TaskGraph& graph = graphs.at(ended.graph);
  if (!ended.is_invalidated && graph.in_order(ended.frontiers.at(&stream)).size() == graph.nodes.size()) {
    return ended.graph;
  }
  graphs.remove(ended.graph);
  if (ended.is_invalidated) refuse(Status::kCaptureInvalidated, "an earlier call has spoiled the capture");
  refuse(Status::kCaptureUnjoined, "the stream has not waited for all the work that other streams added");
}

Capture* Captures::on(const Stream& stream) {
  for (Capture& capture : captures_) {
    if (is_blocked_by(stream, capture)) refuse(Status::kCaptureImplicit, "{}", kLegacyInCapture);
    if (capture.frontiers.contains(&stream)) return &capture;
  }
  return nullptr;
}

Capture* Captures::into(Handle graph) {
  const auto found = std::ranges::find(captures_, graph, &Capture::graph);
  return found != captures_.end() ? &*found : nullptr;
}

Capture* Captures::for_work(const Stream& stream) {
  before_using(stream);
  Capture* capture = on(stream);
  if (capture != nullptr && capture->is_invalidated) {
    refuse(Status::kCaptureInvalidated, "an earlier call has spoiled the capture");
  }
  return capture;
}

void Captures::before_potentially_unsafe_call() {
  if (thread_mode == CaptureMode::kRelaxed) return;
  spoil(
      [](const Capture& capture) {
        if (capture.thread == std::this_thread::get_id()) return capture.mode != CaptureMode::kRelaxed;
        return capture.mode == CaptureMode::kGlobal && thread_mode == CaptureMode::kGlobal;
      },
      Status::kCaptureUnsupported, "the call cannot be made while a stream is being captured");
}

void Captures::before_waiting_for(const Stream& stream) {
  before_using(stream);
  spoil([&](const Capture& capture) { return capture.frontiers.contains(&stream); }, Status::kCaptureUnsupported,
        kWaitInCapture);
  before_potentially_unsafe_call();
}

void Captures::before_waiting_for(const Streams& device) {
  spoil([&](const Capture& capture) { return capture.origin->owner == &device; }, Status::kCaptureUnsupported,
        kWaitInCapture);
  before_potentially_unsafe_call();
}

void Captures::before_using(const Stream& stream) {
  spoil([&](const Capture& capture) { return is_blocked_by(stream, capture); }, Status::kCaptureImplicit,
        kLegacyInCapture);
}

void Captures::spoil(const std::function<bool(const Capture&)>& is_in_the_way, Status status, std::string_view reason) {
  bool is_spoiled = false;
  for (Capture& capture : captures_) {
    if (is_in_the_way(capture)) is_spoiled = capture.is_invalidated = true;
  }
  if (is_spoiled) refuse(status, "{}", reason);
}

}  // namespace warpsmith::exec
