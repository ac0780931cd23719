// Most of CUDA's functions have several names: the runtime's and the driver's, later versions that add arguments
// which change nothing here, and those whose default stream is the thread's own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>

#include "exec/cudart/session.h"

namespace warpsmith::exec::detail {

template <typename Function>
struct Synonym;

template <typename... Parameters>
struct Synonym<Status(Parameters...)> {
  // Beyond the function's own, a parameter is empty, and so is never read.
  struct Nothing {};
  template <std::size_t kIndex>
  using Parameter = std::tuple_element_t<std::min(kIndex, sizeof...(Parameters)), std::tuple<Parameters..., Nothing>>;

  template <typename... Rest>
  static Status call(const char* name, Status (*function)(Parameters...), Parameters... arguments, Rest... /*rest*/) {
    const NamedCall named{name};
    return function(arguments...);
  }
};

}  // namespace warpsmith::exec::detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WS_PARAMETER(function, index) detail::Synonym<decltype(function)>::Parameter<index> a##index

// Defines the entry point `name` as `function` by another name.
#define WS_SYNONYM(name, function)                                                                                  \
  Status name(WS_PARAMETER(function, 0), WS_PARAMETER(function, 1), WS_PARAMETER(function, 2),                      \
              WS_PARAMETER(function, 3), WS_PARAMETER(function, 4), WS_PARAMETER(function, 5),                      \
              WS_PARAMETER(function, 6), WS_PARAMETER(function, 7), WS_PARAMETER(function, 8),                      \
              WS_PARAMETER(function, 9), WS_PARAMETER(function, 10)) {                                              \
    return detail::Synonym<decltype(function)>::call(#name, function, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10); \
  }

// The forms that `nvcc --default-stream per-thread` calls: of a function that takes a stream, and of one that does not.
#define WS_PTSZ(function) WS_SYNONYM(function##_ptsz, function)
#define WS_PTDS(function) WS_SYNONYM(function##_ptds, function)

// A synonym with both its forms.
#define WS_STREAM_SYNONYM(name, function) WS_SYNONYM(name, function) WS_SYNONYM(name##_ptsz, function)
// NOLINTEND(bugprone-macro-parentheses)
