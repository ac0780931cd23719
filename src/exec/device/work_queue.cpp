#include "exec/device/work_queue.h"

#include <algorithm>
#include <utility>

namespace warpsmith::exec {

Ticket WorkQueue::add(Work work, std::vector<Ticket> after) {
  std::ranges::sort(after, std::greater{});
  pending_.emplace(++last_, Task{std::move(work), std::move(after)});
  return last_;
}

void WorkQueue::limit_length() {
  constexpr std::size_t kMostPending = 4096;
  while (pending_.size() > kMostPending) finish(oldest());
}

void WorkQueue::finish(Ticket ticket) { run_up_to(ticket, false); }

bool WorkQueue::advance(Ticket ticket) { return run_up_to(ticket, true); }

bool WorkQueue::run_up_to(Ticket ticket, bool stops_at_host) {
  for (std::vector wanted{ticket}; !wanted.empty();) {
    const auto found = pending_.find(wanted.back());
    if (found == pending_.end()) {
      wanted.pop_back();
      continue;
    }
    Task& task = found->second;
    while (!task.after.empty() && is_done(task.after.back())) task.after.pop_back();
    if (!task.after.empty()) {
      wanted.push_back(task.after.back());
    } else if (task.work.is_on_host && stops_at_host) {
      return false;
    } else if (task.has_started) {
      host_work_ended_.wait(mutex_);
    } else {
      run(wanted.back());
    }
  }
  return true;
}

void WorkQueue::finish_all() {
  for (const Ticket last = last_; oldest() != 0 && oldest() <= last;) finish(oldest());
}

void WorkQueue::run(Ticket ticket) {
  Task& task = pending_.at(ticket);
  const std::function<void()> work = std::move(task.work.run);
  if (!task.work.is_on_host) {
    pending_.erase(ticket);
    if (work) work();
    return;
  }
  task.has_started = true;
  mutex_.unlock();
  work();
  mutex_.lock();
  pending_.erase(ticket);
  host_work_ended_.notify_all();
}

void WorkQueue::drop_host_work() {
  for (auto& [ticket, task] : pending_) {
    if (task.work.is_on_host) task = {.after = std::move(task.after)};
  }
}

}  // namespace warpsmith::exec
