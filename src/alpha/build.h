// For this folder: writing a program as SASS text with the Alpha sources' control codes, and building it.
#pragma once

#include <string_view>

#include "alpha/image.h"
#include "core/format.h"
#include "sass/isa/kernel.h"
#include "sass/isa/timing.h"

namespace warpsmith::alpha {

// The sources name these three without defining them. Ours stall for as long as a control code can, which covers any
// fixed latency that the programs meet, whatever is spliced next to them.
inline constexpr sass::Control kSafe{.stall = sass::kMaxStall};
constexpr sass::Control set_barrier(std::uint8_t scoreboard) {
  return {.stall = sass::kMaxStall, .write_barrier = scoreboard};
}
constexpr sass::Control wait_barrier(int scoreboard) {
  return {.stall = sass::kMaxStall, .wait = static_cast<std::uint8_t>(1 << scoreboard)};
}

sass::Instruction instruction_from(std::string_view text);

class ProgramWriter {
 public:
  template <typename... Values>
  void add(const sass::Control& control, fmt::format_string<Values...> pattern, Values&&... values) {
    add(control, instruction_from(strf(pattern, std::forward<Values>(values)...)));
  }
  void add(const sass::Control& control, sass::Instruction instruction);
  void splice(const Program& fragment) { program_.insert(program_.end(), fragment.begin(), fragment.end()); }

  Program finish() && { return std::move(program_); }

 private:
  Program program_;
};

// What a program must be, and the code for each way in which it can fail to be that.
struct Contract {
  std::string_view name;
  std::size_t instructions = 0;
  ErrorCode wrong_count;
  ErrorCode encoding_failed;
  ErrorCode hashing_failed;
  ErrorCode identity_invalid;
};

void require_count(const Program& program, const Contract& contract);
Image build_image(const Program& program, const Contract& contract, const Hasher& hasher);

// The count is not held to anything. For our own programs, which always encode.
Image build_image(const Program& program);

// A kernel whose parameters are all pointers, with the registers and barriers that the program uses.
sass::Kernel runnable(std::string name, const Program& program, int pointers, std::uint32_t threads,
                      std::uint32_t shared_bytes);

}  // namespace warpsmith::alpha
