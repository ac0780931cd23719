// Loads, stores and copies. Each takes effect as it issues; Hazards and Races see to it that nothing can tell.
#include <cstring>
#include <optional>

#include "sass/emulator/debug_builds.h"
#include "sass/emulator/replicas.h"
#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/atomics.h"
#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

template <typename Value>
Value value_at(const std::byte* place) {
  Value value{};
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <typename Value, typename Where>
Lanes<Value> gathered(const Where& where, std::size_t offset = 0) {
  return each([&](int l) { return value_at<Value>(where[l] + offset); });
}

template <typename Value, typename Where>
void set_extended(const Issue& issue, const Where& where) {
  const Lanes<Value> values = gathered<Value>(where);
  issue.set(each([&](int l) { return static_cast<std::uint32_t>(std::int64_t{values[l]}); }));
}

// `where` has a place that can be read for every lane, whether it runs or not.
template <typename Where>
void set_loaded(const Issue& issue, const Where& where, std::uint32_t size) {
  if (size == 4) return issue.set(gathered<std::uint32_t>(where));

  if (size == 2)
    return issue.has(Mod::kS16) ? set_extended<std::int16_t>(issue, where) : set_extended<std::uint16_t>(issue, where);
  if (size == 1)
    return issue.has(Mod::kS8) ? set_extended<std::int8_t>(issue, where) : set_extended<std::uint8_t>(issue, where);
  issue.set(gathered<std::uint64_t>(where, 0), 0);
  if (size == 16) issue.set(gathered<std::uint64_t>(where, 8), 2);
}

// An access of 256 bits ends with a mask of the eight words that it moves. Those of each half are in a run of registers
// with no gaps, and `visit` is given each word with its half and its place in the run.
template <typename Visit>
void for_words_of_256(const Issue& issue, const Visit& visit) {
  const std::uint32_t mask = issue.source(issue.source_count() - 1).value;
  for_lanes(mask, [&](int word) {
    const int half = word / 4;
    visit(word, half, std::popcount((mask & low_bits(word)) >> 4 * half));
  });
}

// The first result is the upper half.
void set_loaded_256(const Issue& issue, const Places& places) {
  for_words_of_256(issue, [&](int word, int half, int place) {
    const Operand& run = issue.decoded.instruction.results()[1 - half];
    if (run.index == sass::kZeroRegister) return;
    Words& row = issue.warp.registers[run.index + place];
    row = blend(issue.lanes, gathered<std::uint32_t>(places, 4 * word), row);
  });
}

[[gnu::noinline]] void taint_loaded(const Issue& issue, const Places& places, Mask lanes, std::uint32_t size) {
  const int first = issue.decoded.result.index;
  const Taints taints = places.taints_of(lanes);
  for (int word = 0; first != sass::kZeroRegister && 4 * word < static_cast<int>(size); ++word) {
    issue.block.races()->poison(issue.warp.id).add(issue, first + word, taints[word]);
  }
}

void load(const Issue& issue) {
  const Space space = space_of(issue.opcode());
  const std::uint32_t size = access_size(issue);
  const Places places{issue, space, addresses_of(issue, issue.source(0), space), issue.lanes, size, Use::kRead};
  const Mask undefined = places.watch();
  if (issue.has(Mod::kBits256)) return set_loaded_256(issue, places);
  if (undefined != 0) taint_loaded(issue, places, undefined, size);
  if (places.is_contiguous() && size == 4) {
    issue.set(
        each([&, first = places[0]](int l) { return value_at<std::uint32_t>(first + l * sizeof(std::uint32_t)); }));
  } else {
    set_loaded(issue, places, size);
  }
  issue.set_predicate(0, 0);  // No page is missing.
}

void store(const Issue& issue) {
  const Space space = space_of(issue.opcode());
  const std::uint32_t size = access_size(issue);
  const Pairs addresses = addresses_of(issue, issue.source(0), space);
  const Places places{issue, space, addresses, without_replicas(issue, addresses, size), size, Use::kWrite};
  if (issue.has(Mod::kBits256)) {
    return for_words_of_256(
        issue, [&](int word, int half, int place) { places.store_word(word, issue.words(1 + half, place)); });
  }
  if (size <= 4) return places.store(issue.words(1), carried_taints(issue));
  Lanes<Quad> data;
  for (std::uint32_t word = 0; word * 4 < size; ++word) {
    const Words words = issue.words(1, static_cast<int>(word));
    for (int l = 0; l < kWarpSize; ++l) data[l][word] = words[l];
  }
  places.store(data, carried_taints(issue));
}

// ULDC and LDCU too.
void ldc(const Issue& issue) {
  const Operand& constant = issue.source(0);
  const std::uint32_t size = access_size(issue);
  if (constant.index == sass::kZeroRegister && size >= 4) {
    const Words low = issue.words(0, 0);
    for (int word = 1; 4 * word < static_cast<int>(size); ++word) issue.set(issue.words(0, word), word);
    return issue.set(low);
  }
  const Words index = issue.words(sass::reg(constant.index));
  const std::uint32_t offset =
      constant.value + (constant.has(Operand::kAddsUniform) ? issue.uniform(constant.uniform) : 0);
  static constexpr std::array<std::byte, sizeof(Quad)> kIdle{};
  auto places = each([](int) { return kIdle.data(); });
  for_lanes(issue.lanes, [&](int l) { places[l] = issue.constant(constant.bank, index[l] + offset, size, l); });
  set_loaded(issue, places, size);
}

// cp.async. A lane whose predicate source is false writes zeros. With .ZFILL, the low bits of the global address count
// the bytes at the end that are zeros rather than read.
void ldgsts(const Issue& issue) {
  const std::uint32_t size = access_size(issue);
  const Mask reading = issue.lanes & issue.predicate(0, kAllLanes);
  Pairs from = addresses_of(issue, issue.source(1), Space::kGlobal);
  const Words unread =
      each([&](int l) { return issue.has(Mod::kZFILL) ? static_cast<std::uint32_t>(from[l] % size) : 0; });
  from = each([&](int l) { return from[l] - unread[l]; });

  Lanes<Quad> data{};
  std::optional<Taints> taints;
  const auto read = [&](Mask lanes, std::uint32_t offset, std::uint32_t bytes) {
    const Places source{issue, Space::kGlobal, each([&](int l) { return from[l] + offset; }), lanes, bytes, Use::kRead};
    if (const Mask undefined = source.watch(); undefined != 0 && bytes == size) {
      taints = source.taints_of(undefined);
    }
    for_lanes(lanes, [&](int l) {
      std::byte* to = reinterpret_cast<std::byte*>(&data[l]) + offset;
      bytes == sizeof(Quad) ? std::memcpy(to, source[l], sizeof(Quad)) : std::memcpy(to, source[l], bytes);
    });
  };
  const Mask whole = lanes_equal_to(unread, 0U);
  read(reading & whole, 0, size);
  for (std::uint32_t byte = 0; (reading & ~whole) != 0 && byte < size; ++byte) {
    read(reading & ~whole & lanes_where([&](int l) { return byte + unread[l] < size; }), byte, 1);
  }

  const Pairs addresses = addresses_of(issue, issue.source(0), Space::kShared);
  Races* races = issue.block.races();
  Places{issue, Space::kShared, addresses, issue.lanes, size, Use::kWrite}.store(
      data, taints ? &*taints : nullptr, races != nullptr ? races->agent_of(issue.warp.id, Stream::kCopies) : 0);
}

// QSPC. The shared memory of a cluster (.D) includes the block's own (.S).
void query_space(const Issue& issue) {
  if (issue.decoded.result.index != sass::kZeroRegister) {
    issue.fail(errors::kNotEmulated, "the emulator lacks the register result of QSPC; run this kernel on a GPU");
  }
  const Space space = issue.has(Mod::kG) ? Space::kGlobal : issue.has(Mod::kL) ? Space::kLocal : Space::kShared;
  const Pairs addresses = addresses_of(issue, issue.source(0), Space::kGeneric);
  issue.set_predicate(0,
                      lanes_in(space, addresses) & ~(issue.has(Mod::kS) ? lanes_in_other_blocks(issue, addresses) : 0));
}

void membar(const Issue& issue) {
  Races* races = issue.block.races();
  if (races != nullptr && !is_debuggers_fence(issue.decoded.instruction)) races->fence(issue.warp.id);
}

// USTGR and UREDGR: a fence, and then one access for the whole warp.
void release(const Issue& issue) {
  membar(issue);
  const Issue once{issue.block, issue.warp, issue.decoded, kLaneBit[first_lane(issue.lanes)]};
  issue.opcode() == Opcode::kUSTGR ? store(once) : atomic(once);
}

// There are no caches or profilers, and no errors or other grids to wait for. Hazards counts the groups of copies.
void no_effect(const Issue&) {}

}  // namespace

std::span<const Meaning> transfer_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kAccess =
      kAccessSizes | kMemoryHints | Modifiers{Mod::kBits256, Mod::kEFL2, Mod::kENL2, Mod::kELL2};
  static const Meaning meanings[] = {
      {kLDG, kLD, vectorised<load>(), kAccess},
      {kLDS, kLDL, vectorised<load>(), kAccess},
      {kSTG, kST, vectorised<store>(), kAccess},
      {kSTS, kSTL, vectorised<store>(), kAccess},
      {kLDC, kULDC, ldc, kAccessSizes},
      {kLDCU, kLDCU, ldc, kAccessSizes},
      {kLDGSTS, kLDGSTS, vectorised<ldgsts>(), kAccess | Modifiers{Mod::kZFILL}},
      {kMEMBAR, kMEMBAR, membar, kMemoryHints | Modifiers{Mod::kSC, Mod::kALL, Mod::kVC}},
      {kUSTGR, kUREDGR, release, kAccess | Modifiers{Mod::kADD, Mod::kS32}},
      {kLDGDEPBAR, kDEPBAR, no_effect, {Mod::kLE}},
      {kERRBAR, kCGAERRBAR, no_effect},
      {kPREEXIT, kACQBULK, no_effect},
      {kCCTLL, kCCTLL, no_effect, {Mod::kPF1, Mod::kPF2}},
      {kPMTRIG, kPMTRIG, no_effect},
      {kCCTL,
       kNOP,
       no_effect,
       {Mod::kE, Mod::kIVALL, Mod::kPF1, Mod::kPF2, Mod::kRML2, Mod::kConstantCache, Mod::kUniformCache, Mod::kIV,
        Mod::kDEEP}},
      {kQSPC, kQSPC, query_space, {Mod::kE, Mod::kG, Mod::kL, Mod::kS, Mod::kD}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
