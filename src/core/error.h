// The one exception that Warpsmith throws for bad input, a missing device or a fault in a kernel.
// A code never changes its meaning; docs/reference/errors.md lists them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace warpsmith {

// The value is the command line's exit status.
enum class ErrorKind { kKernelFault = 1, kRefused = 2 };

// Each layer declares its codes as constants in its errors.h.
struct ErrorCode {
  std::string_view id;
  ErrorKind kind = ErrorKind::kRefused;
};

class Error : public std::runtime_error {
 public:
  // The message says where, what was found and what would do.
  Error(const ErrorCode& code, const std::string& message);

  // Such as "WS-PARSE-001". what() is "error[WS-PARSE-001]: " and then the message.
  std::string_view code() const { return code_.id; }
  ErrorKind kind() const { return code_.kind; }
  std::string_view message() const;

  // The same error with "where: " before its message.
  Error at(std::string_view where) const;

 private:
  ErrorCode code_;
};

}  // namespace warpsmith
