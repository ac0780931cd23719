// What lets warps take different parts: the election of a lane, the pool of registers, the cluster's barrier, and the
// fences between proxies.
#include <algorithm>

#include "sass/emulator/semantics/addressing.h"

namespace warpsmith::emulator {
namespace {

// PTX leaves the choice open, but for being the same each time.
void elect(const Issue& issue) {
  const Mask candidates = issue.lanes & issue.predicate(0, kAllLanes);
  issue.set(each([&](int) { return static_cast<std::uint32_t>(first_lane(candidates) % kWarpSize); }));
  issue.set_predicate(0, candidates & -candidates);
}

void set_register_limit(const Issue& issue) {
  constexpr int kLeast = 24;
  constexpr int kMost = 256;
  Warp& warp = issue.warp;
  const int wanted = issue.source(0).offset();
  if (wanted < kLeast || wanted > kMost || wanted % sass::kRegisterStep != 0) {
    issue.fail(errors::kIllegalInstruction, "asks for {} registers, but it must be a multiple of {} from {} to {}",
               wanted, sass::kRegisterStep, kLeast, kMost);
  }
  const int more = wanted - warp.register_limit;
  const bool raises = issue.has(Mod::kTryAlloc);
  if (raises ? more < 0 : more > 0) {
    issue.fail(errors::kIllegalInstruction, "{} the warp's registers to {}, but it has {}",
               raises ? "raises" : "lowers", wanted, warp.register_limit);
  }
  const bool granted = more <= issue.block.spare_registers;
  issue.set_predicate(0, granted ? kAllLanes : 0);
  if (!granted) {
    warp.poll = {issue.decoded.index, first_lane(issue.lanes)};
    return warp.flow.pause();
  }
  warp.poll.reset();
  issue.block.spare_registers -= more;
  warp.register_limit = wanted;
  const std::ptrdiff_t kept = std::min<std::ptrdiff_t>(wanted, std::ssize(warp.registers));
  std::fill(warp.registers.begin() + kept, warp.registers.end(), each([](int) { return kGarbage; }));
}

void arrive_at_cluster(const Issue& issue) { issue.block.cluster().barrier().arrive(issue.warp, issue.lanes); }
void wait_for_cluster(const Issue& issue) { issue.block.cluster().barrier().wait(issue.warp, issue.lanes); }

// ptxas gives a fence for both spaces the .S form.
void fence_async_proxy(const Issue& issue) {
  Races* races = issue.block.races();
  if (races == nullptr) return;
  races->ordering().fence(issue.warp.id, Proxy::kAsyncGlobal);
  if (issue.has(Mod::kS)) races->ordering().fence(issue.warp.id, Proxy::kAsyncShared);
}

void control_map_cache(const Issue& issue) {
  Races* races = issue.block.races();
  if (races == nullptr || !issue.has(Mod::kIV)) return;
  races->acquire_map(issue.warp.id, addresses_of(issue, issue.source(0), Space::kGlobal)[first_lane(issue.lanes)]);
}

}  // namespace

std::span<const Meaning> cluster_meanings() {
  using enum Opcode;
  static const Meaning meanings[] = {
      {kELECT, kELECT, elect},
      {kUSETMAXREG, kUSETMAXREG, set_register_limit, {Mod::kDEALLOC, Mod::kTryAlloc, Mod::kCTAPOOL}},
      {kUCGABAR_ARV, kUCGABAR_ARV, arrive_at_cluster},
      {kUCGABAR_WAIT, kUCGABAR_WAIT, wait_for_cluster},
      {kFENCE, kFENCE, fence_async_proxy, {Mod::kVIEW, Mod::kASYNC, Mod::kS, Mod::kG}},
      {kUTMACCTL, kUTMACCTL, control_map_cache, {Mod::kIV, Mod::kPF}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
