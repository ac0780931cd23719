// mbarriers. Their layouts are read from the code with which ptxas initialises one and takes its state apart.
//
// Since Hopper, bit 63 is the phase's parity, bits 43 to 62 hold minus the pending arrivals, and bits 1 to 20 minus the
// expected ones. Before, the upper word has the parity above minus the pending arrivals, and the lower is 2^30 less the
// expected ones.
#include "sass/emulator/semantics/mbarriers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "sass/emulator/semantics/async_operation.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t kMbarrierBytes = 8;
constexpr std::uint32_t kCountMask = (1U << 20) - 1;
constexpr std::uint32_t kParityBit = 1U << 31;
constexpr std::uint32_t kAmpereExpectedBias = 1U << 30;

std::uint64_t image_at(const Issue& issue, std::uint32_t place) {
  std::uint64_t image = 0;
  std::memcpy(&image, issue.block.cluster().shared() + place, sizeof image);
  return image;
}

std::uint32_t byte_in_block(const Issue& issue, std::uint32_t address) {
  return address % (1U << kRankShift) - issue.target().shared_base;
}

std::uint32_t mbarrier_place(const Issue& issue, int lane, std::uint32_t address) {
  require_aligned(lane, "the mbarrier's address", address, kMbarrierBytes);
  const std::uint32_t place = shared_place(issue, lane, address, kMbarrierBytes, Use::kUpdate);
  if (Tracer* tracer = issue.block.grid().tracer()) {
    tracer->touch(Space::kShared, issue.block.cluster().shared() + place, kLaneBit[lane], kMbarrierBytes, Use::kUpdate);
  }
  return place;
}

// Uses of an mbarrier never race with one another, only with its initialisation and with whatever replaces it.
void watch_use(const Issue& issue, int lane, std::uint32_t address, std::uint32_t place) {
  Races* races = issue.block.races();
  if (races == nullptr) return;
  Probe probe{.address = place,
              .size = kMbarrierBytes,
              .shared = true,
              .reads = true,
              .detached = address != own_address(issue, address),
              .visit = next_visit(issue, lane)};
  probe.visit.atomic = true;
  races->check(probe);
}

void publish_to(const Issue& issue, Mbarrier& mbarrier) {
  if (Races* races = issue.block.races()) races->ordering().publish(issue.warp.id, mbarrier.arriving);
}

void learn_from(const Issue& issue, const Mbarrier& mbarrier) {
  if (Races* races = issue.block.races()) races->ordering().learn(issue.warp.id, mbarrier.completed);
}

// Unlike those of loads and stores, these keep their rank.
Words mbarrier_addresses(const Issue& issue) {
  const Operand& address = issue.source(0);
  const std::uint32_t offset = address.value + issue.uniform(address.uniform);
  return issue.read(sass::reg(address.index), 0, [&](std::uint32_t base) { return base + offset; });
}

void require_own(const Issue& issue, int lane, std::uint32_t address) {
  if (address == own_address(issue, address)) return;
  fault(errors::kBarrierMisused, lane,
        "uses an mbarrier of rank {} from rank {}; another block's takes only arrivals that give no state",
        address >> kRankShift, issue.block.rank());
}

void adopt_image(const Issue& issue, std::uint32_t place) {
  const std::uint64_t image = image_at(issue, place);
  Mbarrier& mbarrier = issue.block.cluster().mbarrier(place);
  mbarrier = {.is_valid = true,
              .image = image,
              .phase = static_cast<std::uint32_t>(image >> 63),
              .expected = static_cast<std::uint32_t>(-(image >> 1) & kCountMask),
              .pending = static_cast<std::uint32_t>(-(image >> 43) & kCountMask),
              .agent = mbarrier.agent};
}

void initialise(const Issue& issue) {
  const int lane = first_lane(issue.lanes);
  const std::uint32_t address = mbarrier_addresses(issue)[lane];
  require_own(issue, lane, address);
  const std::uint32_t place = mbarrier_place(issue, lane, address);
  const std::uint64_t old = image_at(issue, place);
  const std::uint64_t image = issue.pairs(1)[lane];
  if (Races* races = issue.block.races()) {
    races->check({.address = place,
                  .size = kMbarrierBytes,
                  .shared = true,
                  .writes = true,
                  .changes = image != old,
                  .visit = next_visit(issue, lane)});
  }
  std::memcpy(issue.block.cluster().shared() + place, &image, sizeof image);
  adopt_image(issue, place);
  issue.set(each([&](int) { return old; }));
}

void invalidate(const Issue& issue) {
  const Words addresses = mbarrier_addresses(issue);
  for_each_value(issue.lanes, addresses, [&](Mask, int lane) {
    issue.block.cluster().mbarrier(mbarrier_place(issue, lane, addresses[lane])).is_valid = false;
  });
}

std::uint64_t state_of(const Mbarrier& mbarrier) {
  return std::uint64_t{mbarrier.phase} << 63 | std::uint64_t{-mbarrier.pending & kCountMask} << 43 |
         (-mbarrier.expected & kCountMask) << 1;
}

// A1T0 and the like give the arrivals and the transactions of each lane: 0, 1, R for the register, or X for minus it.
// With none, it is A1TR. A warp's lanes count at once, and all get the state from before.
void arrive(const Issue& issue) {
  const Words addresses = mbarrier_addresses(issue);
  const Words values = issue.words(1);
  const Mod kind = issue.which({Mod::kA1T0, Mod::kA0T1, Mod::kA0TR, Mod::kA0TX, Mod::kART0});
  Pairs states{};
  for_each_value(issue.lanes, addresses, [&](Mask lanes, int lane) {
    if (!issue.has(Mod::kRED)) require_own(issue, lane, addresses[lane]);
    Mbarrier& mbarrier = mbarrier_at(issue, lane, addresses[lane]);
    const std::uint64_t state = issue.has(Mod::kTMASK) ? state_of(mbarrier) >> 32 << 32 | lanes : state_of(mbarrier);
    const std::int64_t count = std::popcount(lanes);
    std::int64_t sum = 0;
    for_lanes(lanes, [&](int l) { sum += values[l], states[l] = state; });
    const std::int64_t arrivals = kind == Mod::kART0 ? sum : kind == Mod::kNone || kind == Mod::kA1T0 ? count : 0;
    std::int64_t bytes = kind == Mod::kNone || kind == Mod::kA0TR ? sum : 0;
    if (kind == Mod::kA0T1) bytes = count;
    if (kind == Mod::kA0TX) bytes = -sum;
    if (issue.has(Mod::kOPTOUT) && arrivals <= mbarrier.pending) mbarrier.expected -= arrivals;
    publish_to(issue, mbarrier);
    signal(issue, lane, mbarrier, arrivals, bytes);
  });
  issue.set(states);
}

void poll(const Issue& issue, int lane, std::uint32_t place) {
  issue.warp.poll = {issue.decoded.index, lane, place};
  issue.warp.flow.pause();
}

// On a GPU, a test may come before the end of any phase that the warp cannot know to have ended. So with the checks on
// its first such test fails, and code that does not try again is seen to race.
bool comes_too_soon(const Issue& issue, Mbarrier& mbarrier) {
  Races* races = issue.block.races();
  const int warp = issue.warp.id;
  if (races == nullptr || std::ranges::count(mbarrier.tested, warp) != 0) return false;
  mbarrier.tested.push_back(warp);
  return !races->ordering().clock(warp).covers(mbarrier.completed, warp);
}

// It passes if the current phase's parity is not the top bit of the register.
void check_phase(const Issue& issue) {
  const Words addresses = mbarrier_addresses(issue);
  const Words parities = issue.words(1);
  Mask passed = 0;
  for_each_value(issue.lanes, addresses, [&](Mask lanes, int lane) {
    require_own(issue, lane, addresses[lane]);
    Mbarrier& mbarrier = mbarrier_at(issue, lane, addresses[lane]);
    const Mask over = lanes & lanes_where([&](int l) { return parities[l] >> 31 != mbarrier.phase % 2; });
    if (over != 0 && comes_too_soon(issue, mbarrier)) return;
    if (over != 0) learn_from(issue, mbarrier);
    if (over != lanes) poll(issue, first_lane(lanes & ~over), mbarrier_place(issue, lane, addresses[lane]));
    passed |= over;
  });
  if (passed == issue.lanes) issue.warp.poll.reset(), issue.warp.flow.note_progress();
  issue.set_predicate(0, passed);
}

void syncs(const Issue& issue) {
  if (issue.has(Mod::kIVALL)) return;  // ptxas adds it by itself, for a cache that is not modelled.
  if (issue.has(Mod::kPHASECHK)) return check_phase(issue);
  if (issue.has(Mod::kARRIVE)) return arrive(issue);
  issue.has(Mod::kEXCH) ? initialise(issue) : invalidate(issue);
}

// Before Hopper. The counts are in memory, where plain stores and atomics may change them.

Words plain_addresses(const Issue& issue) {
  const bool is_generic =
      issue.opcode() == Opcode::kLD || issue.opcode() == Opcode::kST || issue.opcode() == Opcode::kATOM;
  const Pairs addresses = addresses_of(issue, issue.source(0), is_generic ? Space::kGeneric : Space::kShared);
  if (const Mask outside = is_generic ? issue.lanes & ~lanes_in(Space::kShared, addresses) : 0) {
    fault(errors::kBarrierMisused, first_lane(outside), "uses an mbarrier that is not in shared memory");
  }
  return each([&](int l) { return static_cast<std::uint32_t>(addresses[l]); });
}

Mbarrier& plain_mbarrier(const Issue& issue, int lane, std::uint32_t address) {
  const std::uint32_t place = mbarrier_place(issue, lane, address);
  watch_use(issue, lane, address, place);
  Mbarrier& mbarrier = issue.block.cluster().mbarrier(place);
  mbarrier.image = image_at(issue, place);
  const auto upper = static_cast<std::uint32_t>(mbarrier.image >> 32);
  if (mbarrier.phase % 2 != upper >> 31) mbarrier.phase = upper >> 31;
  mbarrier.pending = -upper & ~kParityBit;
  mbarrier.expected = kAmpereExpectedBias - static_cast<std::uint32_t>(mbarrier.image);
  return mbarrier;
}

// The copies that the warp has begun are over when the phase is.
void tie_copies(const Issue& issue, Mbarrier& mbarrier) {
  Races* races = issue.block.races();
  if (races == nullptr) return;
  mbarrier.arriving.advance(races->agent_of(issue.warp.id, Stream::kCopies), races->ordering().now());
}

void arrive_plainly(const Issue& issue) {
  const Words addresses = plain_addresses(issue);
  Pairs states{};
  for_each_value(issue.lanes, addresses, [&](Mask lanes, int lane) {
    Mbarrier& mbarrier = plain_mbarrier(issue, lane, addresses[lane]);
    for_lanes(lanes, [&](int l) { states[l] = mbarrier.image; });
    if (issue.opcode() == Opcode::kARRIVES) tie_copies(issue, mbarrier);
    publish_to(issue, mbarrier);
    signal(issue, lane, mbarrier, std::popcount(lanes), 0);
    const std::uint32_t upper = mbarrier.phase << 31 | (-mbarrier.pending & ~kParityBit);
    std::memcpy(issue.block.cluster().shared() + mbarrier_place(issue, lane, addresses[lane]) + 4, &upper, 4);
  });
  issue.set_predicate(0, kAllLanes);
  issue.set(states);
}

// A load of the upper word. Only later instructions show whether the test passed, so each is taken for a poll.
void test_plainly(const Issue& issue) {
  const Words addresses = plain_addresses(issue);
  if (!issue.warp.poll || issue.warp.poll->index != issue.decoded.index) issue.warp.flow.note_progress();
  Words uppers{};
  for_each_value(issue.lanes, addresses, [&](Mask lanes, int lane) {
    const Mbarrier& mbarrier = plain_mbarrier(issue, lane, addresses[lane] - 4);
    for_lanes(lanes, [&](int l) { uppers[l] = static_cast<std::uint32_t>(mbarrier.image >> 32); });
    learn_from(issue, mbarrier);
    poll(issue, lane, mbarrier_place(issue, lane, addresses[lane] - 4));
  });
  issue.set(uppers);
}

// An arrival that cannot end the phase is an addition to the upper word.
void add_plainly(const Issue& issue) {
  const Words addresses = plain_addresses(issue);
  handler_for(issue.decoded.instruction)(issue);
  for_each_value(issue.lanes, addresses, [&](Mask, int lane) {
    publish_to(issue, plain_mbarrier(issue, lane, addresses[lane] / kMbarrierBytes * kMbarrierBytes));
  });
}

// Even where SYNCS could, ptxas initialises with a store if the address or the count may differ between lanes.
void initialise_plainly(const Issue& issue) {
  handler_for(issue.decoded.instruction)(issue);
  if (!issue.block.program().uses(Opcode::kSYNCS)) return;
  const Words addresses = plain_addresses(issue);
  for_each_value(issue.lanes, addresses, [&](Mask, int lane) {
    adopt_image(issue, mbarrier_place(issue, lane, own_address(issue, addresses[lane])));
  });
}

// cp.async.mbarrier.arrive: once a lane's copies are over, it arrives, or delivers the byte that A0T1 made expected.
void arrive_after_copies(const Issue& issue) {
  if (!issue.has(Mod::kARVCNT) && !issue.has(Mod::kTRANSCNT)) return arrive_plainly(issue);
  const Words addresses = mbarrier_addresses(issue);
  for_each_value(issue.lanes, addresses, [&](Mask lanes, int lane) {
    Mbarrier& mbarrier = mbarrier_at(issue, lane, own_address(issue, addresses[lane]));
    tie_copies(issue, mbarrier);
    publish_to(issue, mbarrier);
    const int count = std::popcount(lanes);
    issue.has(Mod::kARVCNT) ? signal(issue, lane, mbarrier, count, 0) : signal(issue, lane, mbarrier, 0, -count);
  });
}

}  // namespace

Mbarrier& mbarrier_at(const Issue& issue, int lane, std::uint32_t address) {
  const std::uint32_t place = mbarrier_place(issue, lane, address);
  Mbarrier& mbarrier = issue.block.cluster().mbarrier(place);
  if (!mbarrier.is_valid || mbarrier.image != image_at(issue, place)) {
    const bool is_own = address == own_address(issue, address);
    fault(errors::kBarrierMisused, lane, "uses the mbarrier at byte {} of {}, which {}", byte_in_block(issue, address),
          is_own ? "shared memory" : strf("the shared memory of rank {}", address >> kRankShift),
          mbarrier.is_valid ? "a store has overwritten; give it 8 bytes of its own"
                            : "is not initialised; initialise it first, with a barrier between if by another warp");
  }
  watch_use(issue, lane, address, place);
  return mbarrier;
}

Mbarrier& mbarrier_beside(const Issue& issue, int lane, std::uint32_t address, std::uint32_t destination) {
  if (address >> kRankShift != destination >> kRankShift) {
    fault(errors::kBarrierMisused, lane, "writes to rank {}, but its mbarrier is in rank {}; they must be in one block",
          destination >> kRankShift, address >> kRankShift);
  }
  return mbarrier_at(issue, lane, address);
}

void signal(const Issue& issue, int lane, Mbarrier& mbarrier, std::uint64_t arrivals, std::int64_t bytes) {
  if (arrivals > mbarrier.pending) {
    fault(errors::kBarrierMisused, lane, "makes {} arrival{} at an mbarrier, but {}; make the counts agree", arrivals,
          arrivals == 1 ? "" : "s", mbarrier.describe());
  }
  mbarrier.pending -= arrivals;
  mbarrier.bytes += bytes;
  if (std::abs(mbarrier.bytes) > kCountMask) {
    fault(errors::kBarrierMisused, lane, "leaves an mbarrier with {} bytes pending, but it counts to {}",
          mbarrier.bytes, kCountMask);
  }
  if (mbarrier.pending == 0 && mbarrier.bytes == 0) mbarrier.end_phase();
  issue.block.cluster().note_signal();
}

Handler plain_mbarrier_handler(const sass::Instruction& instruction, bool is_listed) {
  const bool is_atomic = instruction.opcode == Opcode::kATOMS || instruction.opcode == Opcode::kATOM;
  if (is_atomic && instruction.has(Mod::kARRIVE)) return arrive_plainly;
  if (!is_listed) return nullptr;
  if (instruction.opcode == Opcode::kLDS || instruction.opcode == Opcode::kLD) return test_plainly;
  if (instruction.opcode == Opcode::kSTS || instruction.opcode == Opcode::kST) return initialise_plainly;
  return is_atomic ? add_plainly : nullptr;
}

std::span<const Meaning> mbarrier_meanings() {
  using enum Mod;
  static const Meaning meanings[] = {
      {Opcode::kSYNCS,
       Opcode::kSYNCS,
       syncs,
       {kEXCH, kBits64, kCCTL, kIV, kIVALL, kPHASECHK, kTRYWAIT, kTRANS64, kARRIVE, kRED, kTMASK, kOPTOUT, kA1T0, kA0T1,
        kA0TR, kA0TX, kART0}},
      {Opcode::kARRIVES, Opcode::kARRIVES, arrive_after_copies, {kLDGSTSBAR, kBits64, kARVCNT, kTRANSCNT}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
