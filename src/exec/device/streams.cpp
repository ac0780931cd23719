#include "exec/device/streams.h"

#include <utility>

namespace warpsmith::exec {
namespace {

void require_not_captured(const Event& event) {
  if (event.graph != nullptr) refuse(Status::kCapturedEvent, "the event was last recorded in a capture");
}

}  // namespace

Handle Streams::create(bool is_blocking, int priority) {
  return created_.add({.owner = this, .is_blocking = is_blocking, .priority = priority});
}

// Its work is still done.
void Streams::destroy(Handle handle) {
  if (captures_.on(created_.at(handle)) != nullptr) refuse(Status::kCaptureUnsupported, "the stream is being captured");
  created_.remove(handle);
}

void Streams::destroy_all() {
  created_.all().clear();
  events.all().clear();
}

Stream& Streams::at(Handle handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number <= kLegacyStream) return legacy_;
  if (number != kPerThreadStream) return created_.at(handle);
  return per_thread_.try_emplace(std::this_thread::get_id(), Stream{.owner = this}).first->second;
}

void Streams::append(Stream& stream, Work work, Ticket also_after) {
  std::vector after{stream.last, also_after, stream.is_blocking ? legacy_.last : 0};
  if (stream.is_legacy) {
    for (const auto& [id, ticket] : std::exchange(blocking_work_, {})) after.push_back(ticket);
  }
  stream.last = queue.add(std::move(work), std::move(after));
  if (stream.is_blocking && !stream.is_legacy) blocking_work_[stream.id] = stream.last;
}

bool Streams::enqueue(Stream& stream, Operation operation) {
  Capture* capture = captures_.for_work(stream);
  if (capture == nullptr) {
    for (Work& step : operation.steps) append(stream, std::move(step));
    queue.limit_length();
    return true;
  }
  std::vector<GraphNode>& nodes = captures_.graphs.at(capture->graph).nodes;
  nodes.push_back({std::move(operation), std::exchange(capture->frontiers[&stream], {nodes.size()})});
  return false;
}

void Streams::record(Event& event, Stream& stream) {
  if (Capture* capture = captures_.for_work(stream)) {
    event = {.is_timed = event.is_timed, .graph = capture->graph, .frontier = capture->frontiers[&stream]};
    return;
  }
  const auto time = std::make_shared<std::uint64_t>();
  append(stream, {[this, time] { *time = ++cycle; }});
  event = {.is_timed = event.is_timed, .ticket = stream.last, .cycle = time};
}

void Streams::wait(Stream& stream, const Event& event) {
  Capture* own = captures_.for_work(stream);
  Capture* others = captures_.into(event.graph);
  if (others == nullptr) {
    require_not_captured(event);
    if (own == nullptr) return append(stream, {}, event.ticket);
    return queue.finish(event.ticket);
  }
  if (stream.is_legacy) refuse(Status::kCaptureImplicit, "the legacy default stream cannot join a capture");
  if (own != nullptr && own != others) {
    own->is_invalidated = others->is_invalidated = true;
    refuse(Status::kCaptureMerge, "the stream and the event belong to different captures");
  }
  std::vector<std::size_t>& frontier = others->frontiers[&stream];
  frontier.insert(frontier.end(), event.frontier.begin(), event.frontier.end());
}

std::vector<Ticket> Streams::last_work(const Stream& stream) const {
  std::vector tickets{stream.last};
  if (stream.is_legacy) {
    for (const auto& [id, ticket] : blocking_work_) tickets.push_back(ticket);
  }
  return tickets;
}

Ticket Streams::last_work(const Event& event) const {
  require_not_captured(event);
  return event.ticket;
}

void Streams::finish(const Stream& stream) {
  for (const Ticket ticket : last_work(stream)) queue.finish(ticket);
}

void Streams::synchronize(const Stream& stream) {
  captures_.before_waiting_for(stream);
  finish(stream);
}

void Streams::synchronize(const Event& event) {
  captures_.before_potentially_unsafe_call();
  queue.finish(last_work(event));
}

void Streams::synchronize_all() {
  captures_.before_waiting_for(*this);
  queue.finish_all();
}

float Streams::milliseconds_between(const Event& start, const Event& end) const {
  for (const Event* event : {&start, &end}) {
    require_not_captured(*event);
    if (!event->cycle || !event->is_timed) refuse(Status::kInvalidHandle, "an event is not recorded, or is not timed");
  }
  if (!queue.is_done(start.ticket) || !queue.is_done(end.ticket)) {
    refuse(Status::kNotReady, "nothing has waited for one of the events");
  }
  return static_cast<float>(static_cast<std::int64_t>(*end.cycle - *start.cycle)) / 1e6F;
}

}  // namespace warpsmith::exec
