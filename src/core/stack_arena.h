// Memory for the lists of one call. A small call's fit on the stack, and so cost no allocation.
#pragma once

#include <cstddef>
#include <memory_resource>

namespace warpsmith {

class StackArena : public std::pmr::monotonic_buffer_resource {
 public:
  StackArena() : monotonic_buffer_resource{space_, sizeof space_} {}

 private:
  std::byte space_[4096];
};

}  // namespace warpsmith
