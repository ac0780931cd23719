#include "core/thread_pool.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "core/borrowed_team.h"
#include "core/float_mode.h"
#include "support/odd_float_mode.h"

namespace warpsmith {
namespace {

bool visits_each_index_once(std::int64_t count, int threads) {
  std::vector<std::atomic<int>> visits(count);
  parallel_for(count, threads, [&](std::int64_t index) { ++visits[index]; });
  return std::all_of(visits.begin(), visits.end(), [](const std::atomic<int>& times) { return times == 1; });
}

// Runs `action` on this many threads at once. It returns only if the pool really provides them.
template <typename Action>
void on_threads_together(int threads, Action action) {
  std::atomic<int> arrived = 0;
  parallel_for(threads, threads, [&](std::int64_t index) {
    for (++arrived; arrived < threads;) std::this_thread::yield();
    action(index);
  });
}

TEST(ThreadPool, VisitsEachIndexOnceAtAnyThreadCount) {
  for (const int threads : {0, 1, 2, 7, 100'000}) {
    for (const int count : {0, 1, 2, 300})
      EXPECT_TRUE(visits_each_index_once(count, threads)) << count << " " << threads;
  }
}

thread_local bool is_in_team = false;

void team_of_four(void (*work)(void*), void* data) {
  std::vector<std::jthread> others;
  others.reserve(3);
  for (int count = 0; count < 3; ++count) {
    others.emplace_back([=] {
      is_in_team = true;
      work(data);
    });
  }
  work(data);
}

TEST(BorrowedTeam, StandsInForThePoolWhileItLives) {
  std::atomic<int> members = 0;
  const auto count_members = [&](std::int64_t) { members += is_in_team ? 1 : 0; };
  {
    const BorrowedTeam team{team_of_four};
    on_threads_together(3, count_members);
    EXPECT_TRUE(visits_each_index_once(300, 7));
    EXPECT_THROW(parallel_for(9, 2, [](std::int64_t index) { throw index; }), std::int64_t);
  }
  on_threads_together(3, count_members);
  EXPECT_EQ(members, 2);
}

TEST(ThreadPool, UsesNoMoreThreadsThanAsked) {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  parallel_for(200, 3, [&](std::int64_t) {
    std::this_thread::yield();
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  EXPECT_LE(seen.size(), 3);
}

TEST(ThreadPool, WakesWorkersThatHaveGoneToSleep) {
  std::atomic<int> calls = 0;
  for (int round = 0; round < 3; ++round) {
    on_threads_together(4, [&](std::int64_t) { ++calls; });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_EQ(calls, 12);
}

TEST(ThreadPool, ThrowsTheExceptionOfTheLowestIndexAndWorksAfterwards) {
  try {
    on_threads_together(4, [](std::int64_t index) {
      if (index > 0) throw std::runtime_error(std::to_string(index));
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "1");
  }
  EXPECT_TRUE(visits_each_index_once(100, 4));
}

TEST(ThreadPool, ServesManyCallersAndNestedLoopsAtOnce) {
  std::atomic<int> good = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] { parallel_for(100, 3, [&](std::int64_t) { good += visits_each_index_once(50, 5); }); });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(good, 400);
}

TEST(ThreadPool, StartsNewWorkersInTheChildOfAFork) {
  on_threads_together(3, [](std::int64_t) {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    on_threads_together(3, [](std::int64_t) {});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, WorkersThatWakeBesideTheirCallerKeepTheirAffinityMask) {
  const int processors = default_thread_count();
  for (int round = 0; round < 10; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    // With more threads than processors, some must share the caller's.
    on_threads_together(std::min(2 * processors, 32),
                        [&](std::int64_t) { EXPECT_EQ(default_thread_count(), processors); });
  }
}

TEST(ThreadPool, DefaultsToTheProcessorsOfTheAffinityMask) {
  int count = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    count = default_thread_count();
  }).join();
  EXPECT_EQ(count, 1);
}

TEST(FloatMode, IsStandardInsideTheGuardAndTheCallersAfterIt) {
  const test::OddFloatMode odd;
  {
    const StandardFloatMode standard;
    EXPECT_FALSE(test::flushes_denormals() || test::rounds_upward());
  }
  EXPECT_TRUE(test::flushes_denormals() && test::rounds_upward());
}

TEST(FloatMode, IsStandardOnEveryThreadOfAParallelLoop) {
  const test::OddFloatMode odd;
  on_threads_together(9, [](std::int64_t) { EXPECT_FALSE(test::flushes_denormals() || test::rounds_upward()); });
  EXPECT_TRUE(test::flushes_denormals() && test::rounds_upward());
}

}  // namespace
}  // namespace warpsmith
