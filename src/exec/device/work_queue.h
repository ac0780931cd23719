// The work that a device has been given and has not done. Nothing runs until someone waits for it, and then only what
// it depends on, so a program that forgets to wait sees that its results are not there.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

namespace warpsmith::exec {

struct Work {
  std::function<void()> run;
  bool is_on_host = false;  // It is the program's own function, which may block until another thread makes a call.
};

// Tickets count up from 1, so 0 stands for work that is done.
using Ticket = std::uint64_t;

class WorkQueue {
 public:
  // Every caller holds `mutex`, which is let go only while work runs on the host.
  explicit WorkQueue(std::mutex& mutex) : mutex_{mutex} {}

  Ticket add(Work work, std::vector<Ticket> after);

  // These pass on what the work throws.
  void finish(Ticket ticket);
  void finish_all();
  bool advance(Ticket ticket);  // The same as `finish`, but it stops at work on the host, and then gives false.
  void limit_length();          // A GPU's queue has an end too, at which the host waits.

  bool is_done(Ticket ticket) const { return !pending_.contains(ticket); }
  Ticket oldest() const { return pending_.empty() ? 0 : pending_.begin()->first; }

  // For when the program is exiting, and what its functions use may be gone.
  void drop_host_work();

 private:
  struct Task {
    Work work;
    std::vector<Ticket> after;  // The latest first.
    bool has_started = false;
  };

  bool run_up_to(Ticket ticket, bool stops_at_host);
  void run(Ticket ticket);

  std::mutex& mutex_;
  std::condition_variable_any host_work_ended_;
  std::map<Ticket, Task> pending_;
  Ticket last_ = 0;
};

}  // namespace warpsmith::exec
