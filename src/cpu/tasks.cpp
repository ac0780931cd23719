#include "cpu/tasks.h"

#include <new>

#include "core/errors.h"
#include "core/fail.h"

namespace warpsmith::cpu {

int useful_threads(double operations, int threads) {
  constexpr double kOperationsPerThread = 32768;  // A few microseconds, against about one to hand the work over.
  const double shares = operations / kOperationsPerThread;
  if (shares < 2) return 1;
  const int offered = threads > 0 ? std::min(threads, kMaxThreads) : default_thread_count();
  return static_cast<int>(std::min<double>(shares, offered));
}

// An aligned `new` would take several times as long, which a small call feels.
Scratch::Scratch(std::size_t bytes) : memory_(nullptr, Free{bytes + kCacheLine}) {
  try {
    memory_.reset(std::allocator<std::byte>{}.allocate(bytes + kCacheLine));
  } catch (const std::bad_alloc&) {
    fail(errors::kOutOfMemory, "there is not enough memory for {} bytes of working space", bytes);
  }
  first_ = memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % kCacheLine;
}

}  // namespace warpsmith::cpu
