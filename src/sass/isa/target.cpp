#include "sass/isa/target.h"

#include <array>

#include "core/fail.h"
#include "sass/isa/errors.h"

namespace warpsmith::sass {
namespace {

// Offsets are read from ptxas's output. Shared limits are from NVIDIA's tuning guides.
constexpr Target ampere(std::string_view name, int sm, Family family, std::uint32_t shared_kib) {
  return {.name = name,
          .sm = sm,
          .family = family,
          .parameter_base = 0x160,
          .descriptor_offset = 0x118,
          .shared_base = 0,
          .max_shared_bytes = shared_kib * 1024,
          .constant_operands = true,
          .scaled_shared = true,
          .has_i2fp = family != Family::kGa100,
          .ampere_container = true,
          .sw2861232_workaround = family != Family::kAda};
}

constexpr std::array kTargets{
    ampere("sm_80", 80, Family::kGa100, 163),
    ampere("sm_86", 86, Family::kGa10x, 99),
    ampere("sm_89", 89, Family::kAda, 99),
    Target{.name = "sm_90",
           .sm = 90,
           .family = Family::kHopper,
           .parameter_base = 0x210,
           .descriptor_offset = 0x208,
           .shared_base = 0x400,
           .max_shared_bytes = 227 * 1024,
           .has_i2fp = true,
           .has_vimnmx = true},
};

}  // namespace

std::span<const Target> all_targets() { return kTargets; }

const Target& target_named(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
  }
  fail(errors::kUnknownTarget, "'{}' is not a target; use one of {}", name,
       join(kTargets, ", ", [](const Target& target) { return target.name; }));
}

const Target* find_target(int sm) {
  for (const Target& target : kTargets) {
    if (target.sm == sm) return &target;
  }
  return nullptr;
}

const Target* target_for_gpu(int major, int minor) {
  // Code runs on the same major version, at an equal or higher minor one.
  const Target* newest = nullptr;
  for (const Target& target : kTargets) {
    if (target.sm / 10 == major && target.sm % 10 <= minor) newest = &target;
  }
  return newest;
}

const Target& default_target() { return *find_target(86); }

}  // namespace warpsmith::sass
