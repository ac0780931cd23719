// The barrier behind `grid.sync()`, and what it orders.
//
// Cooperative groups build it from a word in a workspace that the driver provides. One thread of each block fences,
// adds to the word, and reads it until its top bit flips. That code runs as it is. This class only watches, so that a
// block that waits gives way to the others, a barrier that can never fill is reported as such, and a block that passes
// is ordered after exactly what the others did before they arrived.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/emulator.h"

namespace warpsmith::emulator {

class Issue;

class GridBarrier {
 public:
  explicit GridBarrier(std::uint64_t blocks) : arrivals_(blocks) {}

  Region workspace() { return {"the grid's barrier", std::as_writable_bytes(std::span{words_})}; }
  bool is_at(std::uint64_t address) const { return address == reinterpret_cast<std::uintptr_t>(&words_[1]); }

  // For a run that starts again.
  void reset();

  void arrive(const Issue& issue);
  void test(const Issue& issue) const;

  // Such as "3 of 4 blocks have arrived".
  std::string describe() const;

 private:
  alignas(16) std::array<std::uint32_t, 2> words_{};
  std::vector<std::uint64_t> arrivals_;  // Of each block, in all.
  std::uint64_t waiting_ = 0;
  std::uint64_t phases_ = 0;  // That are complete.
  std::uint64_t fences_ = 0;  // How many the grid had made when the last of those ended.
};

}  // namespace warpsmith::emulator
