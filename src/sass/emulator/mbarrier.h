// An mbarrier: a barrier in shared memory that counts arrivals and, since Hopper, the bytes of asynchronous copies.
//
// A phase ends when no arrival and no byte is pending. Whoever then sees that it has ended learns what the threads that
// arrived had done, and that the copies are complete.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/ordering.h"

namespace warpsmith::emulator {

struct Mbarrier {
  bool is_valid = false;
  std::uint64_t image = 0;  // What its initialisation left in memory.

  std::uint32_t phase = 0;
  std::uint32_t expected = 0;  // Arrivals in each phase.
  std::uint32_t pending = 0;
  std::int64_t bytes = 0;  // Expected, less delivered. A copy may be ahead of the thread that expects it.

  Agent agent = 0;  // Of the copies that it counts; 0 until there is one.
  Clock arriving;
  Clock completed;
  std::vector<int> tested;  // The warps that have tested it since its last phase ended.

  void end_phase() {
    ++phase;
    pending = expected;
    completed = arriving;
    tested.clear();
  }

  // Such as "its phase 2 lacks 1 of its 4 arrivals and 512 bytes".
  std::string describe() const;
};

}  // namespace warpsmith::emulator
