// What every entry point of the stand-in does before its own work, and the state that they share.
#pragma once

#include <unistd.h>

#include <array>
#include <deque>
#include <mutex>

#include "fake_cuda/fake_gpu.h"

namespace warpsmith::fake_cuda {

struct Driver {
  std::mutex mutex;
  pid_t started_in = 0;
  exec::Captures captures;
  exec::Handles<exec::TaskGraph> executable_graphs{"executable graph"};
  exec::Handles<std::shared_ptr<void>> user_objects{"user object"};  // Those that are still the caller's.
  std::deque<FakeGpu> gpus;                                          // The primary contexts.
  std::deque<FakeGpu> created;                                       // The others.
};

// Never destroyed, since the destructors of a program's own statics may still call the driver.
inline Driver& the_driver() {
  static auto* driver = new Driver;
  return *driver;
}

inline exec::Captures& the_captures() { return the_driver().captures; }

// Trivially destructible, for the same reason.
inline thread_local std::array<FakeGpu*, 16> context_stack;
inline thread_local std::size_t context_depth = 0;

template <typename Body>
CUresult entered(std::string_view name, Body body) {
  const std::string_view failure = setting("FAKE_CUDA_FAIL", "");
  const std::size_t equals = failure.find('=');
  if (equals != std::string_view::npos && name.starts_with(failure.substr(0, equals))) {
    return static_cast<CUresult>(std::atoi(failure.data() + equals + 1));
  }
  const std::lock_guard lock{the_driver().mutex};
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const CUresult& result) {
    return result;
  } catch (const exec::Refusal& refusal) {
    return static_cast<CUresult>(exec::for_driver(refusal.status));
  }
}

template <typename Body>
CUresult started(std::string_view name, Body body) {
  return entered(name, [&] {
    insist(the_driver().started_in == getpid(), CUDA_ERROR_NOT_INITIALIZED);
    body();
  });
}

template <typename Body>
CUresult in_context(std::string_view name, Body body) {
  return started(name, [&] {
    insist(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    insist(FakeGpu::fault == CUDA_SUCCESS, FakeGpu::fault);
    body(*context_stack.at(context_depth - 1));
  });
}

}  // namespace warpsmith::fake_cuda
