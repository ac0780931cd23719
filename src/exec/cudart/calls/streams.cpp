// Streams, events and host functions.
#include <algorithm>
#include <cstring>

#include "exec/cudart/operations.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

constexpr unsigned kNonBlocking = 1;
constexpr int kGreatestPriority = -5;  // The least is 0.

void require_no_external_event(Session& session, Handle stream, unsigned flags) {
  if (flags != 0 && session.captures.on(session.stream(stream)) != nullptr) lack("an event outside the graph");
}

}  // namespace

extern "C" {

Status cudaStreamCreateWithPriority(Handle* stream, unsigned flags, int priority) {
  return enter(__func__, [&](Session& session) {
    if (flags > kNonBlocking) refuse(Status::kInvalidValue, "{} is not a stream's flags", flags);
    at(stream) = session.device.streams.create(flags != kNonBlocking, std::clamp(priority, kGreatestPriority, 0));
  });
}
WS_SYNONYM(cuStreamCreateWithPriority, cudaStreamCreateWithPriority)

Status cudaStreamCreateWithFlags(Handle* stream, unsigned flags) {
  const NamedCall named{__func__};
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
WS_SYNONYM(cuStreamCreate, cudaStreamCreateWithFlags)

Status cudaStreamCreate(Handle* stream) {
  const NamedCall named{__func__};
  return cudaStreamCreateWithPriority(stream, 0, 0);
}

Status cudaStreamDestroy(Handle stream) {
  return enter(__func__, [&](Session& session) { session.device.streams.destroy(stream); });
}
WS_SYNONYM(cuStreamDestroy_v2, cudaStreamDestroy)

Status cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = kGreatestPriority;
  return Status::kSuccess;
}
WS_SYNONYM(cuCtxGetStreamPriorityRange, cudaDeviceGetStreamPriorityRange)

Status cudaStreamGetFlags(Handle stream, unsigned* flags) {
  return enter(__func__, [&](Session& session) { at(flags) = session.stream(stream).is_blocking ? 0 : kNonBlocking; });
}
WS_PTSZ(cudaStreamGetFlags)
WS_STREAM_SYNONYM(cuStreamGetFlags, cudaStreamGetFlags)

Status cudaStreamGetPriority(Handle stream, int* priority) {
  return enter(__func__, [&](Session& session) { at(priority) = session.stream(stream).priority; });
}
WS_PTSZ(cudaStreamGetPriority)
WS_STREAM_SYNONYM(cuStreamGetPriority, cudaStreamGetPriority)

Status cudaStreamGetId(Handle stream, Handle* id) {
  return enter(__func__, [&](Session& session) { at(id) = session.stream(stream).id; });
}
WS_PTSZ(cudaStreamGetId)
WS_STREAM_SYNONYM(cuStreamGetId, cudaStreamGetId)

Status cudaStreamGetDevice(Handle stream, int* device) {
  return enter(__func__, [&](Session& session) {
    session.stream(stream);
    at(device) = 0;
  });
}
WS_PTSZ(cudaStreamGetDevice)
WS_STREAM_SYNONYM(cuStreamGetDevice, cudaStreamGetDevice)

// A stream's attributes are hints to the cache and the scheduler.
Status cudaStreamSetAttribute(Handle stream) {
  return enter(__func__, [&](Session& session) { session.stream(stream); });
}
WS_PTSZ(cudaStreamSetAttribute)

Status cudaStreamSynchronize(Handle stream) {
  return enter(__func__, [&](Session& session) { session.device.streams.synchronize(session.stream(stream)); });
}
WS_PTSZ(cudaStreamSynchronize)
WS_STREAM_SYNONYM(cuStreamSynchronize, cudaStreamSynchronize)

// Asking runs the work, so a loop that polls ends. A host function may be waiting for the asker, so that is left.
Status cudaStreamQuery(Handle handle) {
  Status answer = Status::kSuccess;
  const Status status = enter(__func__, [&](Session& session) {
    const Stream& stream = session.stream(handle);
    session.captures.before_waiting_for(stream);
    for (const Ticket ticket : session.device.streams.last_work(stream)) {
      if (!session.device.streams.queue.advance(ticket)) answer = Status::kNotReady;
    }
  });
  return status != Status::kSuccess ? status : answer;
}
WS_PTSZ(cudaStreamQuery)
WS_STREAM_SYNONYM(cuStreamQuery, cudaStreamQuery)

Status cudaStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return enter(__func__, [&](Session& session) {
    require_no_external_event(session, stream, flags);
    session.device.streams.wait(session.stream(stream), session.device.streams.events.at(event));
  });
}
WS_PTSZ(cudaStreamWaitEvent)
WS_STREAM_SYNONYM(cuStreamWaitEvent, cudaStreamWaitEvent)

Status cudaLaunchHostFunc(Handle stream, void (*function)(void*), void* data) {
  return enter(__func__, [&](Session& session) {
    if (function == nullptr) refuse(Status::kInvalidValue, "the function is null");
    session.enqueue(stream, host_operation([function, data] { function(data); }));
  });
}
WS_PTSZ(cudaLaunchHostFunc)
WS_STREAM_SYNONYM(cuLaunchHostFunc, cudaLaunchHostFunc)

Status cudaStreamAddCallback(Handle stream, void (*function)(Handle, Status, void*), void* data) {
  return enter(__func__, [&](Session& session) {
    if (function == nullptr) refuse(Status::kInvalidValue, "the function is null");
    if (session.captures.on(session.stream(stream)) != nullptr) {
      refuse(Status::kCaptureUnsupported, "a callback cannot be captured; use cudaLaunchHostFunc");
    }
    session.enqueue(stream, host_operation([=] { function(stream, Status::kSuccess, data); }));
  });
}
WS_PTSZ(cudaStreamAddCallback)
WS_STREAM_SYNONYM(cuStreamAddCallback, cudaStreamAddCallback)

Status cudaEventCreateWithFlags(Handle* event, unsigned flags) {
  constexpr unsigned kUntimed = 2;
  constexpr unsigned kAllFlags = 7;
  return enter(__func__, [&](Session& session) {
    if (flags > kAllFlags) refuse(Status::kInvalidValue, "{} is not an event's flags", flags);
    at(event) = session.device.streams.events.add({.is_timed = (flags & kUntimed) == 0});
  });
}
WS_SYNONYM(cuEventCreate, cudaEventCreateWithFlags)

Status cudaEventCreate(Handle* event) {
  const NamedCall named{__func__};
  return cudaEventCreateWithFlags(event, 0);
}

Status cudaEventDestroy(Handle event) {
  return enter(__func__, [&](Session& session) { session.device.streams.events.remove(event); });
}
WS_SYNONYM(cuEventDestroy_v2, cudaEventDestroy)

Status cudaEventRecordWithFlags(Handle event, Handle stream, unsigned flags) {
  return enter(__func__, [&](Session& session) {
    require_no_external_event(session, stream, flags);
    session.device.streams.record(session.device.streams.events.at(event), session.stream(stream));
  });
}
WS_PTSZ(cudaEventRecordWithFlags)
WS_STREAM_SYNONYM(cuEventRecordWithFlags, cudaEventRecordWithFlags)

Status cudaEventRecord(Handle event, Handle stream) {
  const NamedCall named{__func__};
  return cudaEventRecordWithFlags(event, stream, 0);
}
WS_PTSZ(cudaEventRecord)
WS_STREAM_SYNONYM(cuEventRecord, cudaEventRecord)

Status cudaEventSynchronize(Handle event) {
  return enter(__func__,
               [&](Session& session) { session.device.streams.synchronize(session.device.streams.events.at(event)); });
}
WS_SYNONYM(cuEventSynchronize, cudaEventSynchronize)

Status cudaEventQuery(Handle event) {
  bool is_done = false;
  const Status status = enter(__func__, [&](Session& session) {
    Streams& streams = session.device.streams;
    is_done = streams.queue.advance(streams.last_work(streams.events.at(event)));
  });
  return status != Status::kSuccess || is_done ? status : Status::kNotReady;
}
WS_SYNONYM(cuEventQuery, cudaEventQuery)

// On a GPU, an event that has no work before it is soon done, so programs wait only for the later of the two, or none.
Status cudaEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return enter(__func__, [&](Session& session) {
    Streams& streams = session.device.streams;
    for (const Handle event : {start, end}) streams.queue.advance(streams.last_work(streams.events.at(event)));
    at(milliseconds) = streams.milliseconds_between(streams.events.at(start), streams.events.at(end));
  });
}
WS_SYNONYM(cudaEventElapsedTime_v2, cudaEventElapsedTime)
WS_SYNONYM(cuEventElapsedTime, cudaEventElapsedTime)
WS_SYNONYM(cuEventElapsedTime_v2, cudaEventElapsedTime)

}  // extern "C"

}  // namespace warpsmith::exec
