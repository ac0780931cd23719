#include "sass/emulator/excuses.h"

namespace warpsmith::emulator {

Excuse excuse_for(std::string_view kernel) {
  const auto is = [&](std::string_view library, std::string_view part) {
    return kernel.starts_with(library) && kernel.find(part) != std::string_view::npos;
  };
  constexpr std::string_view kCub = "_ZN3cub";
  constexpr std::string_view kThrust = "_ZN6thrust";

  // The lanes that have no run all store to one spare slot.
  if (is(kCub, "DeviceRleSweepKernel")) return {Check::kSharedRaces};
  // It goes on merging past the end of its keys, and masks what it finds there.
  if (is(kThrust, "SetOpAgent")) return {Check::kUnwrittenShared};
  // Blocks pass whole tiles of sums through a workspace, with the rows that lie outside the matrix.
  if (is("_ZN7cutlass", "ThreadblockSwizzleStreamK")) return {Check::kUnwrittenShared};
  // In place, a block reads the key before its tile, which an earlier block can only have written back unchanged.
  return {.reads_behind_blocks = is(kThrust, "UniqueAgent") || is(kCub, "DeviceUniqueByKeySweepKernel")};
}

}  // namespace warpsmith::emulator
