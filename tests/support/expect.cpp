#include "support/expect.h"

#include <cstring>

#include "core/format.h"

namespace warpsmith::test {

testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view code,
                                    std::initializer_list<std::string_view> mentions) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() != code) return testing::AssertionFailure() << "expected " << code << ", got " << error.what();
    for (const std::string_view mention : mentions) {
      if (error.message().find(mention) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << mention << "' is not in " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << code << ", but nothing was thrown";
}

testing::AssertionResult has_bits_of(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << "got " << describe(actual) << ", expected " << describe(expected);
  }
  const Tensor got = actual.row_major();
  const Tensor wanted = expected.row_major();
  const int size = size_of(got.dtype());
  for (std::int64_t i = 0; i < got.size(); ++i) {
    std::uint64_t got_bits = 0;
    std::uint64_t wanted_bits = 0;
    std::memcpy(&got_bits, got.data() + i * size, size);
    std::memcpy(&wanted_bits, wanted.data() + i * size, size);
    if (got_bits != wanted_bits) {
      return testing::AssertionFailure() << strf("element {} of {} is {:#x}, expected {:#x}", i, describe(got),
                                                 got_bits, wanted_bits);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace warpsmith::test
