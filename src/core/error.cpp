#include "core/error.h"

#include <cstdio>
#include <cstdlib>

#include "core/fail.h"

namespace warpsmith {

Error::Error(const ErrorCode& code, const std::string& message)
    : std::runtime_error{strf("error[{}]: {}", code.id, message)}, code_{code} {}

std::string_view Error::message() const {
  return std::string_view{what()}.substr(std::string_view{"error[]: "}.size() + code_.id.size());
}

Error Error::at(std::string_view where) const { return Error{code_, strf("{}: {}", where, message())}; }

void detail::throw_error(const ErrorCode& code, fmt::string_view pattern, fmt::format_args values) {
  throw Error{code, format_values(pattern, values)};
}

void detail::broken_invariant(const char* what, const char* file, int line) {
  std::fprintf(stderr, "warpsmith: internal error at %s:%d: %s\n", file, line, what);
  std::abort();
}

}  // namespace warpsmith
