// What the fuzz targets share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "core/fail.h"

namespace warpsmith::test {

// The path of a file in memory that holds these bytes until the next call.
inline std::string file_holding(const std::uint8_t* data, std::size_t size) {
  static const int file = ::memfd_create("input", 0);
  WS_CHECK(::ftruncate(file, 0) == 0 && ::pwrite(file, data, size, 0) == static_cast<ssize_t>(size));
  return strf("/proc/self/fd/{}", file);
}

// A coded error is a right answer to any input. No other exception is.
template <typename Work>
int allowing_refusal(Work work) try {
  work();
  return 0;
} catch (const Error&) {
  return 0;
}

template <typename Archive>
int read_every_tensor(const std::uint8_t* data, std::size_t size) {
  return allowing_refusal([&] {
    const Archive file{file_holding(data, size)};
    for (const std::string& name : file.names()) allowing_refusal([&] { file.tensor(name).clone(); });
  });
}

}  // namespace warpsmith::test
