// Holding back the signals that ask a program to end.
#pragma once

#include <csignal>
#include <initializer_list>

namespace warpsmith {

// While this lives, such a signal waits, unless another thread takes it. A thread started meanwhile never takes one.
class InterruptsDeferred {
 public:
  InterruptsDeferred() {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&interrupts, signal);
    ::pthread_sigmask(SIG_BLOCK, &interrupts, &usual_);
  }
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;
  ~InterruptsDeferred() { ::pthread_sigmask(SIG_SETMASK, &usual_, nullptr); }

 private:
  sigset_t usual_{};
};

}  // namespace warpsmith
