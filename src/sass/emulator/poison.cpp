#include "sass/emulator/poison.h"

#include <algorithm>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

bool is_one_of(Opcode opcode, std::initializer_list<Opcode> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

bool is_comparison(Opcode opcode) { return is_one_of(opcode, {Opcode::kISETP, Opcode::kFSETP, Opcode::kDSETP}); }

bool stores_to_shared(const DecodedWord& decoded) {
  return is_one_of(decoded.instruction.opcode, {Opcode::kSTS, Opcode::kSTSM});
}

// The source that a product adds to. Its factors come before it.
int addend_of(const Issue& issue) { return issue.source(0).is(Kind::kMatrixDescriptors) ? 1 : 2; }

// Whether the read is of data that a store to shared memory, or a product, only passes on.
bool is_passed_on(const Issue& issue, const sass::Access& read) {
  if (read.file != sass::RegisterFile::kGeneral) return false;
  return issue.decoded.matrix ? read.operand <= 1 + addend_of(issue)
                              : stores_to_shared(issue.decoded) && read.operand == 1;
}

}  // namespace

void Poison::Slot::absorb(const Slot& other, Mask among) {
  for_lanes(other.lanes & among & ~lanes, [&](int lane) { origins[lane] = other.origins[lane]; });
  lanes |= other.lanes & among;
}

void Poison::add(int slot, int lane, const Origin& origin) {
  slots_.resize(SlotSet{}.size());
  if (!has_lane(slots_[slot].lanes, lane)) slots_[slot].origins[lane] = origin;
  slots_[slot].lanes |= kLaneBit[lane];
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
  if (read.operand == sass::Access::kGuard) return issue.warp.flow.active();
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

const Poison::Slot& Poison::slot_of(const Operand& operand, int word) const {
  static constexpr Slot kClean{};
  const bool is_register = operand.is(Kind::kRegister) && operand.index != sass::kZeroRegister;
  return is_register ? slots_[kFirstGeneralSlot + operand.index + word] : kClean;
}

// In stmatrix, eight lanes have the addresses of a register's rows. Four lanes hold a row, or two that are transposed.
void Poison::follow_store(const Issue& issue) {
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    for (int word = 0; is_passed_on(issue, read) && word < read.count; ++word) {
      const Mask lanes = slot_of(issue.source(1), word).lanes;
      if (issue.opcode() == Opcode::kSTS) {
        stored_ |= lanes;
      } else {
        for_lanes(lanes, [&](int l) { stored_ |= (issue.has(Mod::kM88) ? 1U << l / 4 : 3U << l % 4 * 2) << 8 * word; });
      }
    }
  }
}

void Poison::follow_product(const Issue& issue) {
  const sass::MatrixForm& form = issue.decoded.matrix;
  const Operand& result = issue.decoded.result;
  if (issue.lanes == 0 || result.index == sass::kZeroRegister) return;
  const int halves = form.rows / 8;
  const int words = form.a == sass::Element::kF64 ? 2 : 1;
  const auto spread = [](const Slot& from, int lane, Mask lanes, Slot& to) {
    for_lanes(lanes & ~to.lanes, [&](int l) { to.origins[l] = from.origins[lane]; });
    to.lanes |= lanes;
  };
  std::array<Slot, 2> rows;     // The sums that are spoiled of the upper eight rows, and of the lower.
  std::array<Slot, 2> columns;  // Of the even columns, and of the odd.
  for (int word = 0; word < form.a_registers(); ++word) {
    const Slot& a = slot_of(issue.source(0), word);
    for_lanes(a.lanes, [&](int l) { spread(a, l, 0xFU << l / 4 * 4, rows[word / words % halves]); });
  }
  for (int word = 0; issue.decoded.footprint.queue != sass::Queue::kWarpgroup && word < form.b_registers(); ++word) {
    const Slot& b = slot_of(issue.source(1), word);
    for_lanes(b.lanes, [&](int l) { spread(b, l, 0x1111'1111U << l / 8, columns[l / 4 % 2]); });
  }
  const bool adds = issue.predicate(0, kAllLanes) != 0;
  const int bits = sass::bits_of(form.sum);
  for (int word = 0; word < form.sum_registers(); ++word) {
    Slot sums = slot_of(adds ? issue.source(addend_of(issue)) : sass::kRZ, word);
    for (int element = word * 32 / bits; element * bits < (word + 1) * 32; ++element) {
      sums.absorb(rows[element / 2 % halves], kAllLanes);
      sums.absorb(columns[element % 2], kAllLanes);
    }
    slots_[kFirstGeneralSlot + result.index + word] = sums;
  }
}

void Poison::follow(const Issue& issue) {
  stored_ = 0;
  if (issue.decoded.touched.none()) return;
  Slot result;
  for (const sass::Access& read : issue.decoded.footprint.reads()) {
    if (is_passed_on(issue, read)) continue;
    for (const Slot& source : std::span{slots_}.subspan(first_slot(read), read.count)) {
      if (source.lanes != 0) result.absorb(source, lanes_that_use(issue, read));
    }
  }
  if (result.lanes != 0 && !stays_in_lane(issue.decoded)) {
    const Origin& origin = result.origins[first_lane(result.lanes)];
    fault(errors::kUnwrittenShared, first_lane(result.lanes),
          "depends on what {} read from byte {} of shared memory, which the block had not written; write it first, "
          "with a "
          "barrier between if by another warp",
          issue.block.program().describe(origin.index), origin.byte);
  }
  if (issue.decoded.matrix) return follow_product(issue);
  if (stores_to_shared(issue.decoded)) return follow_store(issue);
  for (const sass::Access& write : issue.decoded.footprint.writes()) {
    for (Slot& slot : std::span{slots_}.subspan(first_slot(write), write.count)) {
      slot.lanes &= ~issue.lanes;
      slot.absorb(result, kAllLanes);
    }
  }
}

}  // namespace warpsmith::emulator
