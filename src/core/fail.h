// The two ways to stop: `fail` throws for the caller's mistakes, and WS_CHECK aborts for ours.
#pragma once

#include "core/error.h"
#include "core/format.h"

namespace warpsmith {
namespace detail {
[[noreturn]] void throw_error(const ErrorCode& code, fmt::string_view pattern, fmt::format_args values);
[[noreturn]] void broken_invariant(const char* what, const char* file, int line);
}  // namespace detail

template <typename... Values>
[[noreturn]] void fail(const ErrorCode& code, fmt::format_string<Values...> pattern, Values&&... values) {
  detail::throw_error(code, detail::text_of(pattern), fmt::make_format_args(values...));
}

}  // namespace warpsmith

#define WS_CHECK(condition) \
  ((condition) ? void() : ::warpsmith::detail::broken_invariant(#condition, __FILE__, __LINE__))
#define WS_UNREACHABLE() ::warpsmith::detail::broken_invariant("unreachable", __FILE__, __LINE__)
