// The CUDA of one process under `warpsmith exec`, and what every entry point does around its own work.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "exec/cudart/registry.h"
#include "exec/cudart/reporter.h"
#include "exec/device/device.h"
#include "exec/device/settings.h"

namespace warpsmith::exec {

inline constexpr int kDriverVersion = 13000;

// No memory is kept for reuse, so that a use after a free is always seen. A pool only counts.
struct Pool {
  std::array<int, 3> reuse_policies{1, 1, 1};
  std::uint64_t release_threshold = 0;
  std::uint64_t most_used = 0;
};

struct Session {
  // Made at the first call, and never destroyed, since the destructors of the program's statics may call CUDA.
  static Session& get();

  explicit Session(Settings given);

  // Of the call that this thread is in. A null handle is the default stream that the call's name implies.
  Stream& stream(Handle handle);

  // A step that ends the run with a report if it fails. `what` is its name there, such as "the launch".
  Work step(std::string what, std::function<void()> work);

  // False if it has joined a graph instead.
  bool enqueue(Handle stream, Operation operation);

  std::mutex mutex;
  const Settings settings;
  Captures captures;
  Device device;
  Registry registry;
  Reporter reporter;
  Handles<TaskGraph> executable_graphs{"executable graph"};
  Handles<Pool> pools{"memory pool"};
  const Handle default_pool = pools.add({});
  std::atomic<Handle> current_pool = default_pool;

  // By cudaLimit: the stack, printf's buffer, the heap, two for launches from the device, and two for the cache.
  static constexpr std::array<std::size_t, 7> kDefaultLimits{1024, 1 << 20, emulator::kDefaultHeapBytes, 2, 2048,
                                                             64,   0};
  std::array<std::size_t, 7> limits = kDefaultLimits;
  unsigned device_flags = 0;
  int cache_preference = 0;

  std::uint64_t allocation_count = 0;
  bool is_winding_up = false;  // The device has been reset, and nothing has been allocated since.
  pid_t watched_process = 0;   // The one that has given the device work. A child of a fork has not.

  // A refused `<<<...>>>`, until the program asks for an error.
  std::optional<std::pair<std::string, CallStack>> ignored_launch;
};

// What CUDA keeps for each thread.
struct Caller {
  const char* call = nullptr;  // The outermost entry point that it is in.
  Status last_error = Status::kSuccess;
  bool is_in_host_function = false;
  bool has_used_runtime = false;
};
Caller& caller();

// While it lives, the thread is in this call, unless it was in one already.
class NamedCall {
 public:
  explicit NamedCall(const char* name) : outer_{caller().call} {
    if (outer_ == nullptr) caller().call = name;
  }
  NamedCall(const NamedCall&) = delete;
  NamedCall& operator=(const NamedCall&) = delete;
  ~NamedCall() { caller().call = outer_; }

 private:
  const char* outer_;
};

// The name of the call that this thread is in, as a program spells it.
std::string call_name();

// Ends the run, saying that the program's call lacks this.
[[noreturn]] void lack(std::string_view what = {});

namespace detail {
Status enter(const char* name, void (*body)(const void* closure, Session& session), const void* closure);
}  // namespace detail

// Runs the body of an entry point, with the session locked, and gives the call's status.
template <typename Body>
Status enter(const char* name, const Body& body) {
  return detail::enter(
      name, [](const void* closure, Session& session) { (*static_cast<const Body*>(closure))(session); }, &body);
}

// An argument that is passed by its address.
template <typename T>
T& at(T* pointer) {
  if (pointer == nullptr) refuse(Status::kInvalidValue, "an argument is null");
  return *pointer;
}

// There is one GPU.
inline void require_device(int ordinal) {
  if (ordinal != 0) refuse(Status::kInvalidDevice, "there is no device {}; the emulated GPU is device 0", ordinal);
}

}  // namespace warpsmith::exec
