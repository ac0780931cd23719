// A fault as the code that finds it knows it. The block catches it, adds where it happened, and throws an Error.
#pragma once

#include <string>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

struct LaneFault {
  ErrorCode code;
  int lane = 0;
  std::string message;
  Mask lanes = 0;  // For a bad address, all the lanes that have one. The others can go on without them.
};

template <typename... Values>
[[noreturn, gnu::noinline, gnu::cold]] void fault(const ErrorCode& code, int lane,
                                                  fmt::format_string<Values...> pattern, Values&&... values) {
  throw LaneFault{code, lane, strf(pattern, std::forward<Values>(values)...)};
}

// The message is about the first of the lanes.
template <typename... Values>
[[noreturn, gnu::noinline, gnu::cold]] void address_fault(const ErrorCode& code, Mask lanes,
                                                          fmt::format_string<Values...> pattern, Values&&... values) {
  throw LaneFault{code, first_lane(lanes), strf(pattern, std::forward<Values>(values)...), lanes};
}

}  // namespace warpsmith::emulator
