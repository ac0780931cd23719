// A parallel loop on the process's one pool of threads, which start when first needed, spin briefly and then sleep.
//
// It may be called from many threads at once, from inside another parallel loop, and in the child of a fork. A call
// takes the workers that are idle and never waits for a busy one, so it may get fewer threads than it asked for.
#pragma once

#include <cstdint>

namespace warpsmith {

// No loop uses more threads than this, whatever it asks for.
inline constexpr int kMaxThreads = 256;

// The number of processors that this thread may run on.
int default_thread_count();

namespace detail {
using LoopBody = void (*)(const void* closure, std::int64_t index);
void run_parallel(std::int64_t count, int threads, LoopBody body, const void* closure);
}  // namespace detail

// Calls body(index) for each index in [0, count), under a StandardFloatMode, on at most `threads` threads of which the
// caller is one. Zero threads means default_thread_count(). Indices are handed out singly, in ascending order.
//
// If calls throw, later indices may be skipped, and the exception of the lowest index is thrown here.
template <typename Body>
void parallel_for(std::int64_t count, int threads, const Body& body) {
  detail::run_parallel(
      count, threads, [](const void* closure, std::int64_t index) { (*static_cast<const Body*>(closure))(index); },
      &body);
}

}  // namespace warpsmith
