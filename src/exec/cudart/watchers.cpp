#include "exec/cudart/watchers.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "exec/cudart/errors.h"

namespace warpsmith::exec {
namespace {

std::array<struct sigaction, NSIG>& earlier_actions() {
  static std::array<struct sigaction, NSIG> actions;
  return actions;
}

// The process is about to end, so this does more than a handler safely may.
void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  Session& session = Session::get();
  const bool is_access = signal == SIGSEGV && info->si_code > 0;
  if (is_access && session.device.memory.owns(info->si_addr)) {
    const Allocation* live = session.device.memory.find(info->si_addr);
    session.reporter.end(
        {errors::kHostTouchedDevice,
         strf("the host touches {}{}", session.device.memory.describe(info->si_addr),
              live != nullptr ? "; that is device memory, so use cudaMemcpy or cudaMallocManaged" : "")},
        "the access", CallStack::interrupted());
  }
  if (signal == SIGABRT) session.reporter.print_kept();
  sigaction(signal, &earlier_actions()[signal], nullptr);
  if (!is_access) raise(signal);  // An access is tried again, and faults again.
}

void at_last(int status, void* argument) {
  Session& session = *static_cast<Session*>(argument);
  if (session.ignored_launch) {
    const auto& [reason, stack] = *session.ignored_launch;
    const std::string message = strf("a launch did not run, and the program never called cudaGetLastError: {}", reason);
    session.reporter.print({errors::kLaunchIgnored, message}, "the launch", stack);
    std::fflush(nullptr);
    _exit(status != 0 ? status : static_cast<int>(errors::kLaunchIgnored.kind));
  }
  if (status != 0) session.reporter.print_kept();
}

void finish_at_exit(int /*status*/, void* argument) {
  Session& session = *static_cast<Session*>(argument);
  if (session.watched_process != getpid()) return;
  const std::scoped_lock lock{session.mutex};
  session.device.streams.queue.drop_host_work();
  session.device.streams.queue.finish_all();
}

// The first pause is long, so that a program that forgets to wait fails every time. A program that has relied on this
// thread is likely to again, so each pause is shorter than the last.
[[noreturn]] void run_neglected_work(Session& session) {
  constexpr std::chrono::milliseconds kShortestPause{2};
  WorkQueue& queue = session.device.streams.queue;
  Ticket seen = 0;
  for (std::chrono::milliseconds pause{256};; std::this_thread::sleep_for(pause)) {
    const std::scoped_lock lock{session.mutex};
    if (seen != 0 && seen == queue.oldest()) {
      queue.finish_all();
      pause = std::max(pause / 2, kShortestPause);
    }
    seen = queue.oldest();
  }
}

}  // namespace

void watch_for_the_end(Session& session) {
  on_exit(at_last, &session);
  // A child that inherited the lock from another thread could never exit.
  const auto unlock = [] { Session::get().mutex.unlock(); };
  pthread_atfork([] { Session::get().mutex.lock(); }, unlock, unlock);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGSEGV, SIGABRT}) sigaction(signal, &action, &earlier_actions()[signal]);
}

void watch_the_queue(Session& session) {
  on_exit(finish_at_exit, &session);
  std::thread{run_neglected_work, std::ref(session)}.detach();
}

}  // namespace warpsmith::exec
