#include "sass/emulator/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/format.h"
#include "core/unicode.h"
#include "sass/isa/demangle.h"

namespace warpsmith::emulator {
namespace {

class ProgressLine {
 public:
  void update(const LaunchProgress& progress) {
    const std::scoped_lock lock{mutex_};
    const auto now = std::chrono::steady_clock::now();
    if (last_call_) busy_ += now - *last_call_;
    last_call_ = now;
    if (progress.is_over) {
      last_call_.reset();
      ++launches_;
      if (is_drawn_) draw("");
    } else if (busy_ >= next_drawing_) {
      next_drawing_ = busy_ + kPeriod;
      draw(text_of(progress));
    }
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds kPeriod{0.1};

  // A line that wrapped could not be wiped, so the name comes last, where it can be cut short.
  std::string text_of(const LaunchProgress& progress) const {
    winsize window{};
    const std::size_t columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    return strf("{:.0f} s: {}{} of {} blocks, {} million warp instructions, {}", busy_.count(),
                launches_ == 0 ? "" : strf("launch {}, ", launches_ + 1), progress.finished_blocks, progress.blocks,
                progress.warp_instructions / 1'000'000, printable(sass::brief_name(progress.kernel)))
        .substr(0, columns - 1);
  }

  void draw(const std::string& text) {
    std::fprintf(stderr, "\r\x1b[K%s\r", text.c_str());
    is_drawn_ = !text.empty();
  }

  std::mutex mutex_;
  std::optional<std::chrono::steady_clock::time_point> last_call_;  // Of a launch that is under way.
  Seconds busy_{0};
  Seconds next_drawing_{1};
  std::uint64_t launches_ = 0;
  bool is_drawn_ = false;
};

}  // namespace

ProgressCallback terminal_progress() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [line = std::make_shared<ProgressLine>()](const LaunchProgress& progress) { line->update(progress); };
}

}  // namespace warpsmith::emulator
