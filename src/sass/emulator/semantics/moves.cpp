// Instructions that move bits without arithmetic: copies, selection, logic, and the special registers.
#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

using sass::Special;

// SR_LMEMHIOFF, with which a debug build checks its stack for overflow.
constexpr Special kStackBottom{0x37};

// The 64-bit forms have an immediate with an upper word of its own.
Words upper_words(const Issue& issue, int n) {
  const Operand& source = issue.source(n);
  return source.is(Kind::kImmediate) ? each([&](int) { return source.high(); }) : issue.words(n, 1);
}

void mov(const Issue& issue) {
  const Words low = issue.words(0);
  if (issue.has(Mod::kBits64)) issue.set(upper_words(issue, 0), 1);
  issue.set(low);
}

void sel(const Issue& issue) {
  const Mask first = issue.predicate(0, kAllLanes);
  const Words low = blend(first, issue.words(0), issue.words(1));
  if (issue.has(Mod::kBits64)) issue.set(blend(first, upper_words(issue, 0), upper_words(issue, 1)), 1);
  issue.set(low);
}

// The modes are those of PTX's prmt. Each is the default mode with one of four fixed selectors.
std::uint32_t byte_selector(Mod mode, std::uint32_t control) {
  const auto pick = [&](std::array<std::uint32_t, 4> selectors) { return selectors[control & 3]; };
  switch (mode) {
    case Mod::kF4E:
      return pick({0x3210, 0x4321, 0x5432, 0x6543});
    case Mod::kB4E:
      return pick({0x5670, 0x6701, 0x7012, 0x0123});
    case Mod::kRC8:
      return pick({0x0000, 0x1111, 0x2222, 0x3333});
    case Mod::kECL:
      return pick({0x3210, 0x3211, 0x3222, 0x3333});
    case Mod::kECR:
      return pick({0x0000, 0x1110, 0x2210, 0x3210});
    default:
      return pick({0x1010, 0x3232, 0x1010, 0x3232});
  }
}

void prmt(const Issue& issue) {
  const Words low = issue.words(0);
  Words selectors = issue.words(1);
  const Words high = issue.words(2);
  const Mod mode = issue.which({Mod::kF4E, Mod::kB4E, Mod::kRC8, Mod::kECL, Mod::kECR, Mod::kRC16});
  if (mode != Mod::kNone) selectors = each([&](int l) { return byte_selector(mode, selectors[l]); });
  issue.set(each([&](int l) {
    const auto place = [&](int byte) {
      const std::uint32_t selector = selectors[l] >> (4 * byte);
      const std::uint32_t word = low[l] ^ ((low[l] ^ high[l]) & -(selector >> 2 & 1));
      const std::uint32_t chosen = word >> (8 * (selector & 3)) & 0xFF;
      const std::uint32_t sign = -(chosen >> 7) & 0xFF;
      return (chosen ^ ((chosen ^ sign) & -(selector >> 3 & 1))) << (8 * byte);
    };
    return place(0) | place(1) | place(2) | place(3);
  }));
}

// Bit 4a + 2b + c of the table is the result for those three bits.
constexpr std::uint32_t look_up(std::uint32_t table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  const auto choose = [](std::uint32_t by, std::uint32_t zero, std::uint32_t one) {
    return zero ^ (by & (zero ^ one));
  };
  const auto by_c = [&](int row) { return choose(c, -(table >> row & 1), -(table >> (row + 1) & 1)); };
  return choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)));
}

void lop3(const Issue& issue) {
  const Words a = issue.words(0);
  const Words b = issue.words(1);
  const Words c = issue.words(2);
  const std::uint32_t table = issue.source(3).value;
  const Words result = each([&](int l) { return look_up(table, a[l], b[l], c[l]); });
  if (issue.wants_predicate(0)) {
    const Mask nonzero = ~lanes_equal_to(result, 0U);
    issue.set_predicate(0, issue.has(Mod::kPAND) ? nonzero & issue.predicate(0, 0) : nonzero | issue.predicate(0, 0));
  }
  issue.set(result);
}

// A source may also be the sign of a register.
void plop3(const Issue& issue) {
  const auto truth = [&](int n) {
    if (is_predicate(issue.source(n))) return issue.warp.predicate(issue.source(n));
    const Words bits = issue.words(n);
    return lanes_where([&](int l) { return bits[l] >> 31 != 0; });
  };
  const Mask a = truth(0);
  const Mask b = truth(1);
  const Mask c = truth(2);
  issue.set_predicate(0, look_up(issue.source(3).value, a, b, c));
  issue.set_predicate(1, look_up(issue.source(4).value, a, b, c));
}

// P2R R0, PR, R1, mask: R1, with the masked bits of one byte replaced by the predicates.
void p2r(const Issue& issue) {
  const auto& predicates = issue.opcode() == Opcode::kP2R ? issue.warp.predicates : issue.warp.uniform_predicates;
  const Words base = issue.words(1);
  const Words mask = issue.words(2);
  const int shift = issue.has(Mod::kB1) ? 8 : issue.has(Mod::kB2) ? 16 : issue.has(Mod::kB3) ? 24 : 0;
  issue.set(each([&](int l) {
    std::uint32_t bits = 0;
    for (int p = 0; p < sass::kTruePredicate; ++p) bits |= (predicates[p] >> l & 1) << p;
    const std::uint32_t replaced = (mask[l] & 0xFF) << shift;
    return (base[l] & ~replaced) | (bits << shift & replaced);
  }));
}

void r2p(const Issue& issue) {
  const Words bits = issue.words(0);
  const Words mask = issue.words(1);
  const int shift = part_shift(issue.source(0));
  for (int p = 0; p < sass::kTruePredicate; ++p) {
    const Mask replaced = lanes_where([&](int l) { return (mask[l] >> p & 1) != 0; });
    const Mask value = lanes_where([&](int l) { return (bits[l] >> (shift + p) & 1) != 0; });
    const Operand predicate = issue.opcode() == Opcode::kR2P ? sass::pred(p) : sass::upred(p);
    issue.set_predicate(predicate, (issue.warp.predicate(predicate) & ~replaced) | (value & replaced));
  }
}

// The predicate says which lanes hold a value other than the one that was taken.
void r2ur(const Issue& issue) {
  const Words values = issue.words(0);
  const Mask before = issue.has(Mod::kOR) ? issue.warp.predicate(issue.decoded.predicate_results[0]) : 0;
  issue.set_predicate(0, before | ~lanes_equal_to(values, values[first_lane(issue.lanes)]));
  issue.set(values);
}

Words thread_coordinate(const Issue& issue, std::uint32_t Dim3::*axis) {
  const Dim3& size = issue.block.grid().shape().block;
  if (size.x == size.count()) {
    return each([&](int l) { return static_cast<std::uint32_t>(axis == &Dim3::x ? issue.thread(l) : 0); });
  }
  Dim3 at = coordinates(issue.thread(0), size);
  return each([&](int) {
    const std::uint32_t coordinate = at.*axis;
    if (++at.x == size.x) at.x = 0, ++at.y;
    if (at.y == size.y) at.y = 0, ++at.z;
    return coordinate;
  });
}

Words special_register(const Issue& issue, Special which) {
  const auto all = [](std::uint64_t value) { return each([&](int) { return static_cast<std::uint32_t>(value); }); };
  const Dim3& block = issue.block.coordinates();
  if (which == kStackBottom) return all(kStackTop - issue.block.stack(issue.thread(0)).size());
  switch (which) {
    case Special::kLaneId:
      return each([](int l) { return static_cast<std::uint32_t>(l); });
    case Special::kVirtId:
      return each([&](int l) { return static_cast<std::uint32_t>(issue.warp.index << 8 | l); });
    case Special::kTidX:
      return thread_coordinate(issue, &Dim3::x);
    case Special::kTidY:
      return thread_coordinate(issue, &Dim3::y);
    case Special::kTidZ:
      return thread_coordinate(issue, &Dim3::z);
    case Special::kCtaIdX:
      return all(block.x);
    case Special::kCtaIdY:
      return all(block.y);
    case Special::kCtaIdZ:
      return all(block.z);
    case Special::kCgaCtaId:
      return all(issue.block.rank());
    case Special::kSharedSize:
      return all(shared_bytes_of(issue.block.program().kernel(), issue.block.grid().shape()) +
                 issue.target().shared_base);
    case Special::kLocalWindowHigh:
      return all(kLocalWindow >> 32);
    case Special::kSharedWindowHigh:
      return all(kSharedWindow >> 32);
    case Special::kEqMask:
      return kLaneBit;
    case Special::kLtMask:
      return each([](int l) { return kLaneBit[l] - 1; });
    case Special::kLeMask:
      return each([](int l) { return kLaneBit[l] * 2 - 1; });
    case Special::kGtMask:
      return each([](int l) { return -(kLaneBit[l] * 2); });
    case Special::kGeMask:
      return each([](int l) { return -kLaneBit[l]; });
    case Special::kClockLo:
    case Special::kGlobalTimerLo:
      return all(issue.warp.cycles);
    case Special::kClockHi:
    case Special::kGlobalTimerHi:
      return all(issue.warp.cycles >> 32);
    case Special::kSharedWindowLow:
    case Special::kLocalWindowLow:
    case Special::kVirtualSmId:
    case Special::kCgaSize:  // It chooses among copies of the words that describe a cluster. Ours is the first.
    case Special::kZero:
      return all(0);
    default:
      issue.fail(errors::kNotEmulated, "the emulator lacks this special register; run this kernel on a GPU");
  }
}

void s2r(const Issue& issue) { issue.set(special_register(issue, static_cast<Special>(issue.source(0).index))); }

void cs2r(const Issue& issue) {
  s2r(issue);
  if (issue.has(Mod::kBits32)) return;
  const auto low = static_cast<Special>(issue.source(0).index);
  const bool is_time = low == Special::kClockLo || low == Special::kGlobalTimerLo;
  issue.set(special_register(issue, is_time ? Special::kClockHi : Special::kZero), 1);
}

void lepc(const Issue& issue) {
  const std::int64_t distance =
      issue.source_count() > 0 ? std::int64_t{issue.source(0).offset()} + sass::kWordBytes : 0;
  const std::uint64_t address = issue.block.program().space().address_of(issue.decoded.index) + distance;
  issue.set(each([&](int) { return address; }));
}

void rpcmov(const Issue& issue) {
  Words& half = issue.warp.return_address[issue.decoded.instruction.find(Kind::kReturnAddress)->index];
  if (issue.source(0).is(Kind::kReturnAddress)) return issue.set(half);
  half = blend(issue.lanes, issue.words(0), half);
}

}  // namespace

std::span<const Meaning> move_meanings() {
  using enum Opcode;
  static const Meaning meanings[] = {
      {kMOV, kUMOV, vectorised<mov>(), {Mod::kBits64, Mod::kSPILL}},
      {kSEL, kUSEL, vectorised<sel>(), {Mod::kBits64}},
      {kPRMT, kUPRMT, vectorised<prmt>(), {Mod::kF4E, Mod::kB4E, Mod::kRC8, Mod::kECL, Mod::kECR, Mod::kRC16}},
      {kLOP3, kULOP3, vectorised<lop3>(), {Mod::kPAND}},
      {kPLOP3, kUPLOP3, plop3},
      {kP2R, kUP2UR, p2r, {Mod::kB1, Mod::kB2, Mod::kB3}},
      {kR2P, kUR2UP, r2p},
      {kR2UR, kR2UR, r2ur, {Mod::kOR, Mod::kBROADCAST, Mod::kFILL}},
      {kS2R, kS2UR, vectorised<s2r>()},
      {kCS2R, kCS2UR, cs2r, {Mod::kBits32}},
      {kLEPC, kLEPC, lepc},
      {kRPCMOV, kRPCMOV, rpcmov, {Mod::kBits32}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
