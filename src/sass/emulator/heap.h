// The memory behind a kernel's `malloc` and `free`.
//
// Blocks are dealt in turn round an arena several times the heap's size, with gaps between them. So an overrun lands in
// no block, and a freed block stays unused for long enough that a late access to it is seen.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sass/emulator/emulator.h"

namespace warpsmith::emulator {

class Heap {
 public:
  struct Allocation {
    std::uint64_t address = 0;  // Zero if the heap is full.
    bool is_reused = false;     // Some of it may have been in an earlier block.
  };

  explicit Heap(std::uint64_t bytes) : capacity_(bytes) {}

  // The arena, which is made only when a kernel that may allocate asks for it. It says which bytes are written.
  Region arena(bool needed);

  Allocation allocate(std::uint64_t size, std::uint64_t alignment);

  // False if no live block starts there.
  bool release(std::uint64_t address);

  // Whether the bytes lie in one live block.
  bool holds(std::uint64_t address, std::uint64_t size) const;

  // Such as "byte 4 of a heap block of 16 bytes, which has been freed". Nothing for an address outside the arena.
  std::optional<std::string> describe(std::uint64_t address) const;

 private:
  using Blocks = std::map<std::uint64_t, std::uint64_t>;  // The size at each address.

  std::optional<std::uint64_t> first_fit(std::uint64_t from, std::uint64_t size, std::uint64_t alignment) const;

  const std::uint64_t capacity_;
  mutable std::mutex mutex_;
  std::unique_ptr<void, decltype(&std::free)> storage_{nullptr, &std::free};  // The arena, and then its marks.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t used_ = 0;
  bool has_wrapped_ = false;
  Blocks live_;
  Blocks freed_;
};

}  // namespace warpsmith::emulator
