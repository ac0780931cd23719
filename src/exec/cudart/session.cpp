#include "exec/cudart/session.h"

#include <unistd.h>

#include <cstdlib>
#include <new>

#include "exec/cudart/errors.h"
#include "exec/cudart/statuses.h"
#include "exec/cudart/watchers.h"

namespace warpsmith::exec {
namespace {

bool is_runtime_call(std::string_view name) { return name.starts_with("cuda") || name.starts_with("__cuda"); }

bool has_per_thread_default(std::string_view name) { return name.ends_with("_ptsz") || name.ends_with("_ptds"); }

// Programs often reset the device at the end of `main`, before the destructors of what lives on it.
bool is_late_cleanup(const Session& session, std::string_view name) {
  return session.is_winding_up && (name.find("Free") != name.npos || name.find("Destroy") != name.npos);
}

Status answer(Session& session, const Refusal& refusal) {
  const std::string name = call_name();
  if (refusal.is_misuse && !session.settings.returns_errors && !is_late_cleanup(session, name)) {
    session.reporter.end({errors::kCallMisused, strf("{}: {}", name, refusal.reason)}, "the call", CallStack::here());
  }
  const bool is_runtime = is_runtime_call(name);
  const Status status = is_runtime ? refusal.status : for_driver(refusal.status);
  session.reporter.keep(strf("{} gave {}: {}", name, name_of(status, is_runtime), refusal.reason));
  if (is_runtime && status != Status::kNotReady) caller().last_error = status;
  return status;
}

}  // namespace

Session& Session::get() {
  static Session* const session = [] {
    const char* text = std::getenv(kSettingsVariable);
    auto* made = new Session{settings_from(text != nullptr ? text : "")};
    watch_for_the_end(*made);
    return made;
  }();
  return *session;
}

Session::Session(Settings given)
    : settings{std::move(given)},
      device{mutex, captures, settings.memory_mebibytes << 20, settings.options},
      registry{device, settings} {
  device.options.progress = emulator::terminal_progress();
  device.options.heap = emulator::make_heap();
}

Stream& Session::stream(Handle handle) {
  const bool is_per_thread = handle == nullptr && has_per_thread_default(caller().call);
  return device.streams.at(is_per_thread ? reinterpret_cast<Handle>(kPerThreadStream) : handle);
}

Work Session::step(std::string what, std::function<void()> work) {
  return {[this, what = std::move(what), work = std::move(work), name = call_name(), stack = CallStack::here()] {
    try {
      work();
    } catch (const Refusal& refusal) {
      reporter.end({errors::kCallMisused, strf("{}, when its turn came: {}", name, refusal.reason)}, what, stack);
    } catch (const Error& error) {
      reporter.end(error, what, stack);
    } catch (const std::bad_alloc&) {
      reporter.end({errors::kHostOutOfMemory, strf("{}: the host is out of memory", name)}, what, stack);
    }
  }};
}

bool Session::enqueue(Handle handle, Operation operation) {
  if (const pid_t self = getpid(); std::exchange(watched_process, self) != self) watch_the_queue(*this);
  return device.streams.enqueue(stream(handle), std::move(operation));
}

Caller& caller() {
  constinit thread_local Caller state;
  return state;
}

std::string call_name() {
  std::string_view name = caller().call;
  if (has_per_thread_default(name)) name.remove_suffix(5);
  if (name.size() > 3 && name.substr(name.size() - 3, 2) == "_v") name.remove_suffix(3);
  return std::string{name.starts_with("__") ? name.substr(2) : name};
}

void lack(std::string_view what) {
  const std::string message =
      strf("the program calls {}{}{}, which the emulated GPU lacks", call_name(), what.empty() ? "" : " with ", what);
  Reporter{}.end({errors::kCallNotEmulated, message}, "the call", CallStack::here());
}

Status detail::enter(const char* name, void (*body)(const void* closure, Session& session), const void* closure) {
  Session& session = Session::get();
  const NamedCall named{name};
  caller().has_used_runtime |= std::string_view{caller().call}.starts_with("cuda");
  Status status = Status::kSuccess;
  const std::scoped_lock lock{session.mutex};
  try {
    if (caller().is_in_host_function) misuse(Status::kNotPermitted, "a host function in a stream must not call CUDA");
    body(closure, session);
  } catch (const Refusal& refusal) {
    status = answer(session, refusal);
  } catch (const std::bad_alloc&) {
    status = answer(session, {Status::kOutOfMemory, "the host is out of memory"});
  } catch (const Error& error) {
    session.reporter.end(error, "the call", CallStack::here());
  }
  return status;
}

}  // namespace warpsmith::exec
