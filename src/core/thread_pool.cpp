#include "core/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "core/borrowed_team.h"
#include "core/cancellation.h"
#include "core/float_mode.h"
#include "core/interrupts.h"

namespace warpsmith {
namespace {

// Longer than the serial stretches between a model's products, and about what waking a sleeping thread costs.
constexpr std::chrono::microseconds kSpinTime{100};

// One call of parallel_for. It lives on the caller's stack.
class Job {
 public:
  Job(std::int64_t count, detail::LoopBody body, const void* closure) : count_(count), body_(body), closure_(closure) {}

  void work() {
    const StandardFloatMode mode;
    for (std::int64_t index = next_++; index < count_; index = next_++) {
      try {
        body_(closure_, index);
      } catch (...) {
        record_failure(index);
      }
    }
  }

  void help() {
    const CancellationScope shared{scope_};
    work();
  }

  void rethrow_failure() const {
    if (scope_ != nullptr) scope_->throw_if_cancelled();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // Every lower index has been handed out already, so the lowest that fails is always seen.
  void record_failure(std::int64_t index) {
    next_ = count_;
    const std::lock_guard lock(failure_mutex_);
    if (failure_ && failed_index_ < index) return;
    failure_ = std::current_exception();
    failed_index_ = index;
  }

  std::int64_t count_;
  detail::LoopBody body_;
  const void* closure_;
  const CancellationScope* scope_ = CancellationScope::current();
  std::atomic<std::int64_t> next_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::int64_t failed_index_ = 0;
};

void relax_processor() {
#if defined(__x86_64__)
  asm volatile("pause");
#else
  asm volatile("yield");
#endif
}

// Moves this thread off that processor, if it is there and may run on another. Linux wakes a thread beside its waker
// when no other processor looks idle, and the two then take turns at sleeping, so that it never parts them.
void leave_processor(int processor) {
  cpu_set_t allowed;
  if (processor < 0 || sched_getcpu() != processor || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

// Sleeps while `word` has this value, though it may wake sooner. Unlike std::atomic::wait, it can have a time limit.
void futex_wait(std::atomic<int>& word, int value, const timespec* longest) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, longest);
}

void futex_wake(std::atomic<int>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, kMaxThreads); }

// A caller owns a worker from a successful `offer` until `release`.
class alignas(64) Worker {
 public:
  bool offer(Job& job) {
    if (!advance(kIdle, kReserved)) return false;
    if (!started_ && !start()) {
      state_ = kIdle;
      return false;
    }
    job_ = &job;
    callers_processor_.store(sched_getcpu(), std::memory_order_relaxed);
    announce(kOffered);
    return true;
  }

  // An offer that the worker has not yet taken up is withdrawn, so that a short loop never waits for a thread to wake.
  // Only the caller's thread can find that the work is cancelled, so it keeps looking while it waits.
  void release() {
    if (advance(kOffered, kIdle)) return;
    static constexpr timespec kLongestSleep{.tv_nsec = std::chrono::nanoseconds{CancellationScope::kPeriod}.count()};
    await(kDone, &kLongestSleep, [] { is_cancelled(kOperationsPerPoll); });
    state_ = kIdle;
  }

  // Only the thread that called fork exists in the child.
  void forget_thread() {
    started_ = false;
    sleepers_ = 0;
    state_ = kIdle;
  }

 private:
  enum State : int { kIdle, kReserved, kOffered, kRunning, kDone };

  bool start() {
    try {
      const InterruptsDeferred deferred;  // The worker inherits this, and so leaves them to the caller's threads.
      std::thread([this] { serve(); }).detach();
      started_ = true;
    } catch (const std::exception&) {
      // The system has no thread to spare. The loop runs on those it has.
    }
    return started_;
  }

  [[noreturn]] void serve() {
    for (;;) {
      await(kOffered, nullptr, [this] { leave_processor(callers_processor_); });
      if (!advance(kOffered, kRunning)) continue;
      job_->help();
      announce(kDone);
    }
  }

  bool advance(int from, State to) { return state_.compare_exchange_strong(from, to); }

  void announce(State state) {
    state_ = state;
    if (sleepers_ > 0) futex_wake(state_);
  }

  template <typename OnWaking>
  void await(State wanted, const timespec* longest_sleep, OnWaking on_waking) {
    auto sleep_at = std::chrono::steady_clock::now() + kSpinTime;
    for (int spins = 1, state = state_; state != wanted; ++spins, state = state_) {
      relax_processor();
      if (spins % 64 != 0 || std::chrono::steady_clock::now() < sleep_at) continue;
      ++sleepers_;
      futex_wait(state_, state, longest_sleep);
      --sleepers_;
      on_waking();
      sleep_at = std::chrono::steady_clock::now() + kSpinTime;  // Even a withdrawn offer means that more are coming.
    }
  }

  std::atomic<int> state_ = kIdle;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> callers_processor_ = 0;
  Job* job_ = nullptr;
  bool started_ = false;
};

using Workers = std::array<Worker, kMaxThreads - 1>;

// Workers have no destructor, so their threads may outlive main.
Workers& pool_workers() {
  static Workers workers;
  return workers;
}

constinit thread_local BorrowedTeam::Run borrowed_team = nullptr;
constinit std::atomic<bool> is_child_of_fork = false;

// The whole team turns up, since OpenMP ends the threads that a smaller one leaves out. Those past `helpers` go home.
void run_on_team(BorrowedTeam::Run team, Job& job, std::int64_t helpers) {
  struct Shift {
    Job& job;
    std::atomic<std::int64_t> places;
    std::atomic<int> busy = 0;
    std::thread::id caller = std::this_thread::get_id();
    int callers_processor = sched_getcpu();
  } shift{job, helpers};
  const auto work = [](void* data) {
    Shift& self = *static_cast<Shift*>(data);
    if (std::this_thread::get_id() == self.caller) {
      self.job.work();
      // Only the caller's thread can find that the work is cancelled.
      while (self.busy > 0 && !is_cancelled(kOperationsPerPoll / 1024)) std::this_thread::yield();
    } else if (self.places-- > 0) {
      leave_processor(self.callers_processor);
      ++self.busy;
      self.job.help();
      --self.busy;
    }
  };
  team(work, &shift);
}

void forget_pool_threads() {
  is_child_of_fork = true;
  for (Worker& worker : pool_workers()) worker.forget_thread();
}

// Registered at load, when no other thread can be in the middle of a fork.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, forget_pool_threads);

}  // namespace

BorrowedTeam::BorrowedTeam(Run run) : outer_{std::exchange(borrowed_team, is_child_of_fork ? nullptr : run)} {}
BorrowedTeam::~BorrowedTeam() { borrowed_team = outer_; }

int default_thread_count() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int count = known ? CPU_COUNT(&allowed) : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(count, 1, kMaxThreads);
}

void detail::run_parallel(std::int64_t count, int threads, LoopBody body, const void* closure) {
  if (count > 1 && threads <= 0) threads = default_thread_count();
  const std::int64_t wanted = std::min<std::int64_t>(count, std::min(threads, kMaxThreads)) - 1;
  if (wanted <= 0) {
    const StandardFloatMode mode;
    for (std::int64_t index = 0; index < count; ++index) body(closure, index);
    if (const CancellationScope* scope = CancellationScope::current()) scope->throw_if_cancelled();
    return;
  }

  Job job(count, body, closure);
  if (borrowed_team != nullptr) {
    run_on_team(borrowed_team, job, wanted);
    return job.rethrow_failure();
  }
  std::array<Worker*, kMaxThreads> helpers;
  int helper_count = 0;
  for (int i = 0; i < wanted; ++i) {
    Worker& worker = pool_workers()[i];
    if (worker.offer(job)) helpers[helper_count++] = &worker;
  }
  job.work();
  for (int i = 0; i < helper_count; ++i) helpers[i]->release();
  job.rethrow_failure();
}

}  // namespace warpsmith
