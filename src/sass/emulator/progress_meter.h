// Counts the work of one launch, from all of its threads, and tells the caller's callback from time to time.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "sass/emulator/progress.h"
#include "sass/isa/demangle.h"

namespace warpsmith::emulator {

class ProgressMeter {
 public:
  ProgressMeter(const ProgressCallback& callback, std::string_view kernel, std::uint64_t blocks)
      : callback_(callback), kernel_(callback ? sass::brief_name(kernel) : ""), blocks_(blocks) {}

  void start() {
    finished_blocks_ = 0;
    instructions_ = 0;
    tell(false);
  }

  void add_instructions(std::uint64_t count) {
    if (callback_ && instructions_.fetch_add(count, std::memory_order_relaxed) % kInterval + count >= kInterval) {
      tell(false);
    }
  }

  void add_block() {
    if (callback_) finished_blocks_.fetch_add(1, std::memory_order_relaxed);
  }

  void finish() { tell(true); }

 private:
  static constexpr std::uint64_t kInterval = 1 << 17;  // In warp instructions.

  void tell(bool is_over) {
    if (!callback_) return;
    const std::scoped_lock lock{mutex_};
    callback_({kernel_, blocks_, finished_blocks_, instructions_, is_over});
  }

  const ProgressCallback& callback_;
  std::string kernel_;
  std::uint64_t blocks_;
  std::atomic<std::uint64_t> finished_blocks_ = 0;
  std::atomic<std::uint64_t> instructions_ = 0;
  std::mutex mutex_;
};

}  // namespace warpsmith::emulator
