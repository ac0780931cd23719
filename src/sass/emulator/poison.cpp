#include "sass/emulator/poison.h"

#include <algorithm>
#include <array>
#include <string>

#include "sass/emulator/debug_builds.h"
#include "sass/emulator/issue.h"
#include "sass/emulator/undefined_bits.h"

namespace warpsmith::emulator {
namespace {

bool is_one_of(Opcode opcode, std::initializer_list<Opcode> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

bool is_comparison(Opcode opcode) { return is_one_of(opcode, {Opcode::kISETP, Opcode::kFSETP, Opcode::kDSETP}); }

bool is_store(Opcode opcode) {
  using enum Opcode;
  return is_one_of(opcode, {kSTS, kSTSM, kSTL, kST, kSTG});
}

// The source that a store or a shuffle moves, or -1. A store of 256 bits has two, and is not followed.
int carried_source(const Issue& issue) {
  if (issue.opcode() == Opcode::kSHFL) return 0;
  return is_store(issue.opcode()) && !issue.has(Mod::kBits256) ? 1 : -1;
}

bool only_moves(const Issue& issue) {
  using enum Opcode;
  const auto is_zero = [&](int n) {
    return issue.source(n).is(Kind::kRegister) && issue.source(n).index == sass::kZeroRegister;
  };
  return is_one_of(issue.opcode(), {kMOV, kSEL, kFSEL, kPRMT}) || repacks_bytes(issue.decoded) ||
         (issue.opcode() == kIMAD && (is_zero(0) || is_zero(1)));
}

// A bit field is written by clearing its bits with a constant, and then merging others in.
Origin::History history_after(const Issue& issue, const Origin& source, std::uint32_t bits) {
  if (only_moves(issue)) return source.history;
  const bool masks = issue.opcode() == Opcode::kLOP3 && bits != kAllBits &&
                     (bits == source.bits || issue.decoded.instruction.source(1).is(Kind::kImmediate));
  if (!masks) return Origin::kComputed;
  return source.is_whole() ? std::max(source.history, Origin::kMoved) : source.history;
}

// The source that a product adds to. Its factors come before it.
int addend_of(const Issue& issue) { return issue.source(0).is(Kind::kMatrixDescriptors) ? 1 : 2; }

// Whether the read is of data that a store, a shuffle or a product only passes on.
bool is_passed_on(const Issue& issue, const sass::Access& read) {
  if (read.file != sass::RegisterFile::kGeneral) return false;
  if (issue.decoded.matrix) return read.operand <= 1 + addend_of(issue);
  const int source = carried_source(issue);
  return source >= 0 && read.operand == issue.decoded.instruction.result_count + source;
}

std::string what_was_taken(const Issue& issue, const Origin& origin) {
  switch (origin.kind) {
    case Origin::kShared:
      return strf(
          "read from byte {} of shared memory, which the block had not written; write it first, with a barrier between "
          "if by another warp",
          origin.place);
    case Origin::kGlobal:
      return strf("read from {}, where nothing had been written; copy to it or clear it first",
                  issue.block.grid().memory().describe(origin.place));
    case Origin::kLocal:
      return "read from local memory that the thread had not written; initialise that array or variable";
    default:
      return strf(
          "took from lane {}, which had no part in that shuffle; every lane that is read must run it and be in its "
          "mask",
          origin.place);
  }
}

}  // namespace

void report_undefined(const Issue& issue, int lane, const Origin& origin) {
  if (origin.kind == Origin::kFault || is_harmless_in_debug_build(issue, lane, origin)) return;
  static constexpr std::array kCodes{errors::kUnwrittenShared, errors::kUnwrittenGlobal, errors::kUnwrittenLocal,
                                     errors::kInactiveLane};  // In the order of Origin::Kind.
  const Program& program = issue.block.program();
  std::uint32_t blamed = origin.index;
  for (const std::uint32_t call : origin.calls) blamed = call != 0 && is_in_library(program, blamed) ? call : blamed;
  issue.faults().report(kCodes[origin.kind], issue.site(lane), blamed, [&] {
    const std::string caller = blamed != origin.index ? strf(", called from {},", program.describe(blamed)) : "";
    return strf("depends on what {}{} {}", program.describe(origin.index), caller, what_was_taken(issue, origin));
  });
}

void Poison::reset() {
  for (std::size_t slot = 0; any_ && slot < slots_.size(); ++slot) slots_[slot].lanes = 0;
  tainted_.reset();
  any_ = carries_ = false;
}

Taint& Poison::slot_to_write(const Issue& issue, int slot) {
  slots_.resize(std::min(kSlots, kFirstGeneralSlot + issue.warp.registers.size()));
  tainted_.set(slot);
  any_ = true;
  return slots_[slot];
}

void Poison::add(const Issue& issue, int number, const Taint& taint) {
  if (taint.lanes != 0) slot_to_write(issue, kFirstGeneralSlot + number).absorb(taint, issue.lanes);
}

void Poison::leave_out(const Issue& issue, Mask lanes) {
  for (const sass::Access& write : issue.decoded.footprint.writes()) {
    for (int i = 0; i < write.count; ++i) {
      Taint& slot = slot_to_write(issue, first_slot(write) + i);
      for_lanes(lanes, [&](int lane) { slot.add(lane, {.kind = Origin::kFault}); });
    }
  }
}

// Tries the instruction, which writes only predicates, with each value that its poisoned predicates could have.
Mask Poison::lanes_swayed_by_predicates(const Issue& issue) const {
  auto& predicates = issue.warp.predicates;
  const auto before = predicates;
  Mask doubtful = 0;
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    if (read.file == sass::RegisterFile::kPredicate && slots_[first_slot(read)].lanes != 0)
      doubtful |= kLaneBit[read.first];
  }
  const auto results_flipping = [&](Mask flipped) {
    for_lanes(flipped, [&](int p) { predicates[p] ^= slots_[p].lanes; });
    issue.decoded.run(issue);
    const std::array results{issue.warp.predicate(issue.decoded.predicate_results[0]),
                             issue.warp.predicate(issue.decoded.predicate_results[1])};
    predicates = before;
    return results;
  };
  const auto plain = results_flipping(0);
  Mask swayed = 0;
  for (Mask flipped = doubtful; flipped != 0; flipped = (flipped - 1) & doubtful) {
    const auto results = results_flipping(flipped);
    swayed |= (results[0] ^ plain[0]) | (results[1] ^ plain[1]);
  }
  return swayed;
}

// A selection does not use what it passes over, and logic does not use what cannot change its outcome.
Mask Poison::lanes_that_use(const Issue& issue, const sass::Access& read) const {
  if (read.operand == sass::Access::kGuard) {
    const Operand* also = issue.opcode() == Opcode::kBRA ? issue.decoded.instruction.find(Kind::kPredicate) : nullptr;
    const Mask may_jump = also != nullptr ? issue.warp.predicate(*also) | slots_[also->index].lanes : kAllLanes;
    return issue.warp.flow.active() & may_jump;
  }
  if (issue.lanes == 0) return 0;
  const Opcode opcode = issue.opcode();
  const int source = read.operand - issue.decoded.instruction.result_count;
  if ((opcode == Opcode::kSEL || opcode == Opcode::kFSEL) && source < 2) {
    return issue.lanes & (source == 0 ? issue.predicate(0, 0) : ~issue.predicate(0, 0));
  }
  if ((is_comparison(opcode) || opcode == Opcode::kPLOP3) && read.file == sass::RegisterFile::kPredicate) {
    return issue.lanes & lanes_swayed_by_predicates(issue);
  }
  if (!is_comparison(opcode) || issue.has(Mod::kXOR)) return issue.lanes;
  const Operand& joined = issue.source(2);
  const Mask doubtful = joined.is(Kind::kPredicate) ? slots_[joined.index].lanes : 0;
  return issue.lanes &
         (doubtful | (issue.has(Mod::kOR) ? ~issue.warp.predicate(joined) : issue.warp.predicate(joined)));
}

const Taint& Poison::taint_of(const Operand& operand, int word) const {
  static constexpr Taint kClean{};
  const bool is_register = operand.is(Kind::kRegister) && operand.index != sass::kZeroRegister;
  return is_register ? slots_[kFirstGeneralSlot + operand.index + word] : kClean;
}

// In stmatrix, eight lanes have the addresses of a register's rows. Four lanes hold a row, or two that are transposed.
void Poison::carry(const Issue& issue) {
  for (Taint& taint : carried_) taint.lanes = 0;
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    for (int word = 0; is_passed_on(issue, read) && word < read.count; ++word) {
      const Taint& data = taint_of(issue.source(carried_source(issue)), word);
      carries_ = carries_ || (data.lanes & issue.lanes) != 0;
      if (issue.opcode() != Opcode::kSTSM) {
        carried_[word].absorb(data, issue.lanes);
        continue;
      }
      for_lanes(data.lanes, [&](int l) {
        const Mask rows = (issue.has(Mod::kM88) ? 1U << l / 4 : 3U << l % 4 * 2) << 8 * word;
        Origin origin = data.origins[l];
        origin.bits = kAllBits;
        for (Taint& part : carried_) for_lanes(rows, [&](int row) { part.add(row, origin); });
      });
    }
  }
}

void Poison::follow_product(const Issue& issue) {
  const sass::MatrixForm& form = issue.decoded.matrix;
  const Operand& result = issue.decoded.result;
  if (issue.lanes == 0 || result.index == sass::kZeroRegister) return;
  const int halves = form.rows / 8;
  const int words = form.a == sass::Element::kF64 ? 2 : 1;
  const auto spread = [](const Taint& from, int lane, Mask lanes, Taint& to) {
    for_lanes(lanes & ~to.lanes, [&](int l) { to.origins[l] = from.origins[lane]; });
    to.lanes |= lanes;
  };
  std::array<Taint, 2> rows;     // The sums that are spoiled of the upper eight rows, and of the lower.
  std::array<Taint, 2> columns;  // Of the even columns, and of the odd.
  for (int word = 0; word < form.a_registers(); ++word) {
    const Taint& a = taint_of(issue.source(0), word);
    for_lanes(a.lanes, [&](int l) { spread(a, l, 0xFU << l / 4 * 4, rows[word / words % halves]); });
  }
  for (int word = 0; issue.decoded.footprint.queue != sass::Queue::kWarpgroup && word < form.b_registers(); ++word) {
    const Taint& b = taint_of(issue.source(1), word);
    for_lanes(b.lanes, [&](int l) { spread(b, l, 0x1111'1111U << l / 8, columns[l / 4 % 2]); });
  }
  const bool adds = issue.predicate(0, kAllLanes) != 0;
  const int bits = sass::bits_of(form.sum);
  for (int word = 0; word < form.sum_registers(); ++word) {
    Taint sums = taint_of(adds ? issue.source(addend_of(issue)) : sass::kRZ, word);
    for (int element = word * 32 / bits; element * bits < (word + 1) * 32; ++element) {
      sums.absorb(rows[element / 2 % halves], kAllLanes);
      sums.absorb(columns[element % 2], kAllLanes);
    }
    for_lanes(sums.lanes, [&](int l) { sums.origins[l].history = Origin::kComputed, sums.origins[l].bits = kAllBits; });
    slot_to_write(issue, kFirstGeneralSlot + result.index + word) = sums;
  }
}

// Adds what one register gives to the result, and returns the lanes in which it gives anything.
Mask Poison::add_source(const Issue& issue, const sass::Access& read, int word, bool alone, Taint& result) const {
  const Taint& source = slots_[first_slot(read) + word];
  const Mask used = source.lanes == 0 ? 0 : source.lanes & lanes_that_use(issue, read);
  if (used == 0) return 0;
  const bool is_data = read.file == sass::RegisterFile::kGeneral;
  const Words bits =
      is_data ? bits_decided(issue, read, read.first + word, source, used, alone) : each([](int) { return kAllBits; });
  const Mask lanes = used & ~lanes_equal_to(bits, 0U);
  // A byte of padding may share its register for a while with whatever was left there.
  const bool gathers_bytes = is_data && issue.opcode() == Opcode::kPRMT;
  for_lanes(lanes, [&](int l) {
    const Origin::History history = is_data ? history_after(issue, source.origins[l], bits[l]) : Origin::kComputed;
    Origin& origin = result.origins[l];
    if (!has_lane(result.lanes, l)) {
      result.add(l, source.origins[l]);
      origin.bits = 0;
      origin.history = history;
    }
    origin.bits |= bits[l];
    origin.history = gathers_bytes ? std::min(origin.history, history) : std::max(origin.history, history);
  });
  return lanes;
}

Taint Poison::of_sources(const Issue& issue, Mask& bad_addresses) const {
  int tainted = 0;
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    for (const Taint& source : std::span{slots_}.subspan(first_slot(read), read.count)) {
      tainted += (source.lanes & issue.lanes) != 0 ? 1 : 0;
    }
  }
  Taint result;
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    if (is_passed_on(issue, read)) continue;
    const bool is_address =
        read.operand != sass::Access::kGuard && issue.decoded.instruction.operands[read.operand].is(Kind::kAddress);
    for (int word = 0; word < read.count; ++word) {
      const Mask lanes = add_source(issue, read, word, tainted == 1, result);
      if (is_address) bad_addresses |= lanes;
    }
  }
  return result;
}

Mask Poison::follow(const Issue& issue) {
  const DecodedWord& decoded = issue.decoded;
  carries_ = false;
  if ((decoded.touched & tainted_).none()) {
    any_ = tainted_.any();
    return 0;
  }
  Mask bad_addresses = 0;
  const Taint result = of_sources(issue, bad_addresses);
  if (result.lanes != 0 && !stays_in_lane(decoded)) {
    for_lanes(result.lanes, [&](int lane) { report_undefined(issue, lane, result.origins[lane]); });
    if (decoded.instruction.find(Kind::kAddress) == nullptr) issue.faults().note_astray(issue.block.cluster().index());
  }
  if (decoded.matrix) {
    follow_product(issue);
    return 0;
  }
  if (carried_source(issue) >= 0) carry(issue);
  for (const sass::Access& write : decoded.footprint.writes()) {
    for (int slot = first_slot(write); slot < first_slot(write) + write.count; ++slot) {
      slots_[slot].lanes &= ~issue.lanes;
      slots_[slot].absorb(result, kAllLanes);
      tainted_.set(slot, slots_[slot].lanes != 0);
    }
  }
  return bad_addresses;
}

}  // namespace warpsmith::emulator
