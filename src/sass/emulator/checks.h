// The checks that a launch can do without, each by its name. Bounds, alignment and deadlock are always checked.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace warpsmith::emulator {

enum class Check : std::uint8_t {
  kControlCodes,
  kSharedRaces,
  kGlobalRaces,
  kUnwrittenShared,
  kUnwrittenGlobal,
  kUnwrittenLocal,
  kInactiveLanes,
  kDivergentBarriers,
  kProxyFences,
  kSharedLifetime,
};

// In the order of Check.
inline constexpr std::array<std::string_view, 10> kCheckNames{
    "control-codes",   "shared-races",   "global-races",       "unwritten-shared", "unwritten-global",
    "unwritten-local", "inactive-lanes", "divergent-barriers", "proxy-fences",     "shared-lifetime"};

// Throws for any other name.
Check check_named(std::string_view name);

class CheckSet {
 public:
  constexpr CheckSet() = default;
  constexpr CheckSet(std::initializer_list<Check> checks) {
    for (const Check check : checks) add(check);
  }

  constexpr void add(Check check) { bits_ |= 1U << static_cast<int>(check); }
  constexpr bool has(Check check) const { return (bits_ >> static_cast<int>(check) & 1) != 0; }

 private:
  std::uint32_t bits_ = 0;
};

}  // namespace warpsmith::emulator
