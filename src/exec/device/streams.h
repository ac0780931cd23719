// A device's streams and events: what each piece of work must come after, or else which graph it joins.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "exec/device/captures.h"

namespace warpsmith::exec {

// The same in the runtime and the driver. A null handle is the legacy stream's too.
inline constexpr std::uintptr_t kLegacyStream = 1;
inline constexpr std::uintptr_t kPerThreadStream = 2;

struct Event {
  bool is_timed = true;

  // Of its latest record, if that was to run. The time is there once it has.
  Ticket ticket = 0;
  std::shared_ptr<std::uint64_t> cycle;

  // Of its latest record, if that was captured.
  Handle graph = nullptr;
  std::vector<std::size_t> frontier;
};

class Streams {
 public:
  Streams(std::mutex& mutex, Captures& captures) : queue{mutex}, captures_{captures} {}

  Handle create(bool is_blocking, int priority = 0);
  void destroy(Handle handle);
  void destroy_all();
  Stream& at(Handle handle);

  // False if it has joined a graph instead.
  bool enqueue(Stream& stream, Operation operation);

  void record(Event& event, Stream& stream);
  void wait(Stream& stream, const Event& event);

  void synchronize(const Stream& stream);
  void synchronize(const Event& event);
  void synchronize_all();

  // What waiting for it must finish.
  std::vector<Ticket> last_work(const Stream& stream) const;
  Ticket last_work(const Event& event) const;

  // Runs the stream's work, where that is no concern of any capture.
  void finish(const Stream& stream);

  // A cycle counts as a nanosecond.
  float milliseconds_between(const Event& start, const Event& end) const;

  WorkQueue queue;
  Handles<Event> events{"event"};
  std::uint64_t cycle = 0;  // The clock that events read.

 private:
  void append(Stream& stream, Work work, Ticket also_after = 0);

  Captures& captures_;
  Stream legacy_{.owner = this, .is_legacy = true};
  std::map<std::thread::id, Stream> per_thread_;
  Handles<Stream> created_{"stream"};
  std::map<Handle, Ticket> blocking_work_;  // The last of each blocking stream, since the legacy stream's last.
};

}  // namespace warpsmith::exec
