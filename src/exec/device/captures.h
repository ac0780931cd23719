// Stream capture, for the whole process. Where cuda.h leaves room for doubt, a call spoils the capture.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <thread>
#include <vector>

#include "exec/device/graph.h"

namespace warpsmith::exec {

class Streams;

struct Stream {
  const Streams* owner = nullptr;
  bool is_legacy = false;
  bool is_blocking = true;  // Its work is ordered with that of the legacy stream.
  int priority = 0;
  Handle id = new_handle();
  Ticket last = 0;
};

// The numbers of cudaStreamCaptureMode.
enum class CaptureMode : int { kGlobal, kThreadLocal, kRelaxed };

struct Capture {
  const Stream* origin = nullptr;
  CaptureMode mode = CaptureMode::kGlobal;
  Handle graph = nullptr;  // It identifies the capture too.
  std::thread::id thread = std::this_thread::get_id();
  bool is_invalidated = false;

  // For each stream that takes part, the nodes that its next work comes after.
  std::map<const Stream*, std::vector<std::size_t>> frontiers;
};

class Captures {
 public:
  void begin(const Stream& stream, CaptureMode mode);
  Handle end(const Stream& stream);

  // Null if the stream is not being captured. Asking spoils nothing.
  Capture* on(const Stream& stream);
  Capture* into(Handle graph);

  // The capture that takes the stream's work, or null if the work is to run.
  Capture* for_work(const Stream& stream);

  // Each of these fails, and invalidates the captures in its way, if there are any.
  void before_potentially_unsafe_call();
  void before_waiting_for(const Stream& stream);
  void before_waiting_for(const Streams& device);

  static thread_local CaptureMode thread_mode;
  Handles<TaskGraph> graphs{"graph"};

 private:
  void spoil(const std::function<bool(const Capture&)>& is_in_the_way, Status status, std::string_view reason);
  void before_using(const Stream& stream);

  std::list<Capture> captures_;
};

}  // namespace warpsmith::exec
