#include "sass/isa/target.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.h"
#include "sass/isa/errors.h"
#include "sass/isa/ptx_target.h"

namespace warpsmith::sass {
namespace {

// Offsets are read from ptxas's output. Limits are from NVIDIA's tuning guides and cuda_occupancy.h.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

constexpr DriverWords words_before_blackwell(std::optional<std::uint32_t> shared_window,
                                             std::optional<ClusterWords> cluster) {
  return {.block_size = 0x0,
          .grid_size = 0xc,
          .stack_pointer = 0x28,
          .local_window = 0x20,
          .shared_window = shared_window,
          .dynamic_shared = 0x2c,
          .multiprocessors = 0x10c,
          .reserved_shared = 0x114,
          .library_shared = cluster ? 0x6cU : 0x124U,
          .parameter_address = cluster ? 0x198U : 0x40U,
          .addresses_whole_bank = !cluster,
          .parameter_end = cluster ? 0x1a0U : 0x12cU,
          .constant_address = cluster ? 0xd0U : 0x50U,
          .grid_workspace = cluster ? 0x44U : 0x8cU,
          .cluster = cluster};
}

constexpr ClusterWords kHopperCluster{.is_explicit = 0x140,
                                      .size = 0x144,
                                      .reciprocals = 0x150,
                                      .count = 0x15c,
                                      .blocks = 0x188,
                                      .shared = 0x13c,
                                      .alias_scope = 0x18c};

// ptxas reads those from 0x240 to 0x2cf at 0xa0 bytes lower for each unit of SR_CgaSize.
constexpr DriverWords kBlackwellWords{.block_size = 0x360,
                                      .grid_size = 0x370,
                                      .stack_pointer = 0x37c,
                                      .local_window = 0x2f8,
                                      .shared_window = std::nullopt,
                                      .dynamic_shared = 0x2ac,
                                      .multiprocessors = 0x2d0,
                                      .reserved_shared = 0x16c,
                                      .library_shared = 0x27c,
                                      .parameter_address = 0x348,
                                      .addresses_whole_bank = false,
                                      .parameter_end = 0x350,
                                      .constant_address = 0x120,
                                      .grid_workspace = 0x254,
                                      .cluster = ClusterWords{.is_explicit = 0x36c,
                                                              .size = 0x2a0,
                                                              .reciprocals = 0x2b0,
                                                              .count = 0x2c0,
                                                              .blocks = 0x2cc,
                                                              .shared = 0x2bc,
                                                              .alias_scope = 0x2d8}};

constexpr Target ampere(std::string_view name, int sm, Family family, std::uint32_t shared_kib, Residency residency) {
  return {.name = name,
          .sm = sm,
          .family = family,
          .last_variant = Variant::kPlain,
          .parameter_base = 0x160,
          .descriptor_offset = 0x118,
          .driver_words = words_before_blackwell(0x18, std::nullopt),
          .shared_base = 0,
          .max_shared_bytes = shared_kib * 1024,
          .residency = residency,
          .tensor_cores = {.step_bytes = 16,
                           .kept_bits = 24,
                           .fp8_kept_bits = 13,
                           .least_exponent = -132,
                           .least_half_exponent = -20},
          .uniform_registers = 63,
          .uniform_bits = 6,
          .constant_modes = true,
          .constant_operands = true,
          .scaled_shared = true,
          .shows_descriptors = false,
          .shows_unused_results = false,
          .has_i2fp = family != Family::kGa100,
          .has_vimnmx = false,
          .has_redg = false,
          .has_warpsync_all = false,
          .has_ldcu = false,
          .has_reconvergent = false,
          .has_wide_integers = false,
          .ampere_container = true,
          .sw2861232_workaround = family != Family::kAda,
          .workarounds = 0,
          .abi8_container = std::nullopt};
}

constexpr Target hopper(std::string_view name, int sm) {
  return {.name = name,
          .sm = sm,
          .family = Family::kHopper,
          .last_variant = Variant::kArchitecture,
          .parameter_base = 0x210,
          .descriptor_offset = 0x208,
          .driver_words = words_before_blackwell(std::nullopt, kHopperCluster),
          .shared_base = 0x400,
          .max_shared_bytes = 227 * 1024,
          .residency = {64, 32, 64, 132},
          .tensor_cores = {.step_bytes = 32,
                           .kept_bits = 25,
                           .fp8_kept_bits = 13,
                           .least_exponent = -133,
                           .least_half_exponent = -21},
          .uniform_registers = 63,
          .uniform_bits = 6,
          .constant_modes = true,
          .constant_operands = false,
          .scaled_shared = false,
          .shows_descriptors = true,
          .shows_unused_results = false,
          .has_i2fp = true,
          .has_vimnmx = true,
          .has_redg = true,
          .has_warpsync_all = true,
          .has_ldcu = false,
          .has_reconvergent = false,
          .has_wide_integers = false,
          .ampere_container = false,
          .sw2861232_workaround = false,
          .workarounds = 8,
          .abi8_container = std::nullopt};
}

constexpr Target blackwell(std::string_view name, int sm, Family family, int multiprocessors, Abi8Container container) {
  const bool is_large = family != Family::kGb20x;
  return {.name = name,
          .sm = sm,
          .family = family,
          .last_variant = Variant::kFamily,
          .parameter_base = 0x380,
          .descriptor_offset = 0x358,
          .driver_words = kBlackwellWords,
          .shared_base = 0x400,
          .max_shared_bytes = (is_large ? 227U : 99U) * 1024,
          .residency = is_large ? Residency{64, 32, 64, multiprocessors} : Residency{48, 24, 24, multiprocessors},
          .tensor_cores = {.step_bytes = 32,
                           .kept_bits = 25,
                           .fp8_kept_bits = 25,
                           .least_exponent = -133,
                           .least_half_exponent = -21},
          .uniform_registers = kMaxUniformRegisters,
          .uniform_bits = 8,
          .constant_modes = false,
          .constant_operands = false,
          .scaled_shared = false,
          .shows_descriptors = true,
          .shows_unused_results = true,
          .has_i2fp = true,
          .has_vimnmx = true,
          .has_redg = true,
          .has_warpsync_all = true,
          .has_ldcu = true,
          .has_reconvergent = true,
          .has_wide_integers = !is_large,
          .ampere_container = false,
          .sw2861232_workaround = false,
          .workarounds = is_large ? 8U : 0U,
          .abi8_container = container};
}

constexpr std::array kTargets{
    ampere("sm_80", 80, Family::kGa100, 163, {64, 32, std::nullopt, 108}),
    ampere("sm_86", 86, Family::kGa10x, 99, {48, 16, std::nullopt, 84}),
    ampere("sm_89", 89, Family::kAda, 99, {48, 24, std::nullopt, 142}),
    hopper("sm_90", 90),
    blackwell("sm_100", 100, Family::kGb100, 148, {.fast_path_chips = 0x1}),
    blackwell("sm_103", 103, Family::kGb110, 160, {.fast_path_chips = 0}),
    blackwell("sm_120", 120, Family::kGb20x, 188, {.fast_path_chips = 0x50}),
    blackwell("sm_121", 121, Family::kGb20x, 48, {.fast_path_chips = 0}),
};

#pragma GCC diagnostic pop

constexpr std::array<std::string_view, 3> kVariantLetters{"", "a", "f"};

// The targets that PTX can state, each with the first version in which ptxas 13.0 takes it.
struct PtxRelease {
  int sm;
  int version;
};
constexpr std::array<PtxRelease, 11> kPtxReleases{{{75, 63},
                                                   {80, 70},
                                                   {86, 71},
                                                   {87, 74},
                                                   {89, 78},
                                                   {90, 78},
                                                   {100, 86},
                                                   {103, 88},
                                                   {110, 90},
                                                   {120, 87},
                                                   {121, 88}}};
constexpr int kTuring = 75;
constexpr int kAmpere = 80;

// N, of a name "sm_N" from Turing on.
std::optional<int> ptx_sm_named(std::string_view name) {
  int sm = 0;
  if (name.starts_with("sm_")) std::from_chars(name.data() + 3, name.data() + name.size(), sm);
  return sm >= kTuring && name == strf("sm_{}", sm) ? std::optional{sm} : std::nullopt;
}

// For the GPU `sm`, stating no later target than `stated`.
PtxTarget make_ptx_target(int sm, int stated) {
  PtxRelease release = kPtxReleases[0];
  for (const PtxRelease& each : kPtxReleases) {
    if (each.sm <= stated) release = each;
  }
  // sm_86 has the least shared memory of our targets, so what fits it fits every later GPU.
  const Target* own = target_for_gpu(sm / 10, sm % 10);
  return {.name = strf("sm_{}", sm),
          .sm = release.sm,
          .version = release.version,
          .ampere_instructions = release.sm >= kAmpere,
          .model = own != nullptr ? own : find_target(86)};
}

}  // namespace

std::span<const Target> all_targets() { return kTargets; }

std::string target_names() {
  return join(kTargets, ", ", [](const Target& target) { return target.name; });
}

const Target* find_target(int sm) {
  const auto* const found = std::ranges::find(kTargets, sm, &Target::sm);
  return found != kTargets.end() ? found : nullptr;
}

Variant variant_named(std::string_view name) {
  return name.ends_with('a') ? Variant::kArchitecture : name.ends_with('f') ? Variant::kFamily : Variant::kPlain;
}

std::string name_of(const Target& target, Variant variant) {
  return strf("{}{}", target.name, kVariantLetters.at(static_cast<std::size_t>(variant)));
}

namespace {

const Target* find_variant(std::string_view name) {
  const Variant variant = variant_named(name);
  const std::string_view plain = name.substr(0, name.size() - (variant == Variant::kPlain ? 0 : 1));
  for (const Target& target : kTargets) {
    if (target.name == plain && variant <= target.last_variant) return &target;
  }
  return nullptr;
}

void refuse_variant(std::string_view name) {
  const Target* target = find_variant(name);
  if (target == nullptr || target->name == name) return;
  fail(errors::kUnknownTarget, "'{}' is a variant, whose own instructions our code does not need; use {}", name,
       target->name);
}

}  // namespace

const Target& target_named(std::string_view name) {
  if (const Target* target = find_variant(name)) return *target;
  fail(errors::kUnknownTarget, "'{}' is not a target; use one of {}", name, target_names());
}

const Target& generated_target_named(std::string_view name) {
  refuse_variant(name);
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
  }
  fail(errors::kUnknownTarget, "'{}' is not a target; use one of {}{}", name, target_names(),
       ptx_sm_named(name) ? ", or ask for PTX (`compile --emit ptx`), which that GPU's driver compiles" : "");
}

const Target* target_for_gpu(int major, int minor) {
  // Code runs on the same major version, at an equal or higher minor one. That promise leaves out Tegra, such as Orin
  // and Thor.
  if ((major == 8 && minor == 7) || (major == 10 && minor == 1)) return nullptr;
  const Target* newest = nullptr;
  for (const Target& target : kTargets) {
    if (target.sm / 10 == major && target.sm % 10 <= minor) newest = &target;
  }
  return newest;
}

const Target& default_target() { return *find_target(86); }

PtxTarget ptx_target_named(std::string_view name) {
  refuse_variant(name);
  const std::optional<int> sm = ptx_sm_named(name);
  if (!sm)
    fail(errors::kUnknownTarget, "'{}' is not a target; use one of {} or, through PTX, sm_75 or a later one", name,
         target_names());
  return make_ptx_target(*sm, *sm);
}

std::optional<PtxTarget> ptx_target_for_gpu(int major, int minor) {
  const int sm = 10 * major + minor;
  return sm < kTuring ? std::nullopt : std::optional{make_ptx_target(sm, std::min(sm, kAmpere))};
}

}  // namespace warpsmith::sass
