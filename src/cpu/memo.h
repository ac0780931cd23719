// What a kernel keeps from one run for the next, where the caller repeats a run with only new addresses and numbers.
#pragma once

#include <memory>

namespace warpsmith::cpu {

// It serves one kernel, which must outlive it, and one LoopArguments object, whose sizes must not change. One thread at
// a time may use it, under a StandardFloatMode.
class Memo {
 public:
  // The first call makes it from `arguments`. Every call must ask for the same type.
  template <typename Kept, typename... Arguments>
  Kept& get(const Arguments&... arguments) {
    if (kept_ == nullptr) kept_ = {new Kept(arguments...), [](void* kept) { delete static_cast<Kept*>(kept); }};
    return *static_cast<Kept*>(kept_.get());
  }

 private:
  std::unique_ptr<void, void (*)(void*)> kept_{nullptr, nullptr};
};

}  // namespace warpsmith::cpu
