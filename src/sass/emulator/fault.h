// A fault as the code that finds it knows it. The block catches it, adds where it happened, and throws an Error.
#pragma once

#include <string>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {

struct LaneFault {
  ErrorCode code;
  int lane = 0;
  std::string message;
};

template <typename... Values>
[[noreturn, gnu::noinline, gnu::cold]] void fault(const ErrorCode& code, int lane,
                                                  fmt::format_string<Values...> pattern, Values&&... values) {
  throw LaneFault{code, lane, strf(pattern, std::forward<Values>(values)...)};
}

}  // namespace warpsmith::emulator
