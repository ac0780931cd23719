// Parallel loops on another library's threads. Those of OpenMP spin for long after their last loop, so beside them our
// own would have to fight for the cores.
#pragma once

namespace warpsmith {

// While this lives, its thread's parallel loops run on the team in place of the pool.
class BorrowedTeam {
 public:
  // Calls work(data) once on each of the team's threads, of which the caller is one, and waits for them all.
  using Run = void (*)(void (*work)(void*), void* data);

  // Null keeps the pool. So does the child of a fork, which has lost the team's threads.
  explicit BorrowedTeam(Run run);
  BorrowedTeam(const BorrowedTeam&) = delete;
  BorrowedTeam& operator=(const BorrowedTeam&) = delete;
  ~BorrowedTeam();

 private:
  Run outer_;
};

}  // namespace warpsmith
