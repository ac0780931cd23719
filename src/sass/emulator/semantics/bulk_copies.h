// What bulk copies and tensor copies share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sass/emulator/semantics/async_operation.h"
#include "sass/emulator/semantics/mbarriers.h"

namespace warpsmith::emulator {

inline constexpr sass::Modifiers kReductions{Mod::kADD, Mod::kMIN, Mod::kMAX, Mod::kINC,
                                             Mod::kDEC, Mod::kAND, Mod::kOR,  Mod::kXOR};

// A word of the run of uniform registers that a source such as [UR4] names.
inline std::uint32_t run_word(const Issue& issue, int source, int word) {
  return issue.warp.uniforms[issue.source(source).uniform + word];
}
inline std::uint64_t run_pair(const Issue& issue, int source) {
  return std::uint64_t{run_word(issue, source, 1)} << 32 | run_word(issue, source, 0);
}

// Reduces each element of `from` into `to`, by an operation and a type as UBLKRED spells them.
void reduce_elements(sass::Modifiers kind, std::byte* to, std::span<const std::byte> from);

// Calls `copy(operation, address)` for each block that a copy to shared memory goes to, and then counts its bytes on
// that block's mbarrier. The first source holds the destination and the mbarrier.
template <typename Copy>
void deliver(const Issue& issue, std::uint32_t bytes, const Copy& copy) {
  const int lane = first_lane(issue.lanes);
  const auto to = [&](std::uint32_t destination, std::uint32_t address) {
    Mbarrier& mbarrier = mbarrier_beside(issue, lane, address, destination);
    copy(AsyncOperation{issue, lane, mbarrier}, destination);
    signal(issue, lane, mbarrier, 0, -std::int64_t{bytes});
  };
  if (!issue.has(Mod::kMULTICAST)) return to(run_word(issue, 0, 0), run_word(issue, 0, 1));
  for_lanes(issue.uniform(issue.source(2).index) >> 16, [&](int rank) {
    to(address_in_rank(rank, run_word(issue, 0, 0)), address_in_rank(rank, run_word(issue, 0, 1)));
  });
}

}  // namespace warpsmith::emulator
