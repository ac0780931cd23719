#include "cpu/jit/builder.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"

namespace warpsmith::cpu::jit {
namespace {

// The last of the stride's vectors whose columns this part has.
int last_vector_of(int part, int count) { return ((part + 1) * kVectorsPerStride - 1) / count; }

}  // namespace

Lanes Lanes::repeat(int value, int count, bool wide) {
  Lanes lanes{.count = count, .wide = wide};
  lanes.parts.fill(value);
  return lanes;
}

Lanes Lanes::alternate(const Lanes& even, const Lanes& odd, bool wide) {
  Lanes lanes = repeat(kNoValue, 2 * even.count, wide);
  for (int i = 0; i < lanes.count; ++i) lanes.parts[i] = (i % 2 == 0 ? even : odd).parts[i / 2];
  return lanes;
}

Lanes Lanes::every_other(int first) const {
  Lanes lanes = repeat(kNoValue, count / 2, false);
  for (int i = 0; i < lanes.count; ++i) lanes.parts[i] = parts[2 * i + first];
  return lanes;
}

int Builder::add(Instruction instruction) {
  for (const int operand : instruction.operands) {
    if (operand == kNoValue) continue;
    instruction.vector = std::max(instruction.vector, routine_.values[operand].vector % kVectorsPerStride);
  }
  instruction.vector += kVectorsPerStride * static_cast<int>(routine_.rare_paths.size());
  const int id = static_cast<int>(routine_.values.size());
  routine_.values.push_back(instruction);
  if (instruction.opcode != Opcode::kResident) routine_.sections[section_].push_back(id);
  return id;
}

Lanes Builder::constant(std::uint64_t bits, const Lanes& like) {
  VectorBits words;
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = bits >> (like.wide && i % 2 == 1 ? 32 : 0);
  Lanes lanes = constant(words, like);
  lanes.literal = bits;
  lanes.fits_bf16 = !like.wide && bits % 0x10000 == 0;
  return lanes;
}

Lanes Builder::constant(const VectorBits& words, const Lanes& like) {
  const int index = static_cast<int>(std::ranges::find(routine_.constants, words) - routine_.constants.begin());
  if (index == std::ssize(routine_.constants)) {
    routine_.constants.push_back(words);
    constant_values_.push_back(add({.place = {.space = Space::kConstants, .offset = index * vectors().bytes}}));
  }
  return Lanes::repeat(constant_values_[index], like.count, like.wide);
}

Lanes Builder::resident(Place place, const Lanes& like) {
  return Lanes::repeat(add({.place = place}), like.count, like.wide);
}

Lanes Builder::in_memory(Place first, int count, int pitch) {
  Lanes lanes = lanes_of_size(count);
  for (int i = 0; i < count; ++i, first.offset += pitch) {
    lanes.parts[i] = add({.vector = last_vector_of(i, count), .place = first});
  }
  return lanes;
}

Lanes Builder::for_each_part(Instruction instruction, const Lanes& a, const Lanes& b, const Lanes& c) {
  Lanes result = Lanes::repeat(kNoValue, a.count, a.wide);
  instruction.wide = a.wide;
  for (int i = 0; i < a.count; ++i) {
    const std::array operands{a.parts[i], b.count > 0 ? b.parts[i] : kNoValue, c.count > 0 ? c.parts[i] : kNoValue};
    const bool is_repeat = operands == instruction.operands;
    instruction.operands = operands;
    result.parts[i] = is_repeat ? result.parts[i - 1] : add(instruction);
  }
  return result;
}

Lanes Builder::apply(Opcode opcode, const Lanes& a, const Lanes& b, const Lanes& c) {
  return for_each_part({.opcode = opcode}, a, b, c);
}

Lanes Builder::apply(Opcode opcode, const Lanes& a, int immediate) {
  return for_each_part({.opcode = opcode, .immediate = static_cast<std::uint8_t>(immediate)}, a, {}, {});
}

Lanes Builder::apply_narrow(Opcode opcode, int size, const Lanes& a, const Lanes& b) {
  return for_each_part({.opcode = opcode, .immediate = static_cast<std::uint8_t>(size)}, a, b, {});
}

Lanes Builder::compare(Predicate predicate, const Lanes& a, const Lanes& b) {
  return for_each_part({.opcode = Opcode::kCompare, .immediate = static_cast<std::uint8_t>(predicate)}, a, b, {});
}

Lanes Builder::split(Opcode opcode, const Lanes& x) {
  const Lanes low = apply(opcode, x);
  return Lanes::alternate(low, apply(opcode, apply(Opcode::kHighHalf, x)), true);
}

std::optional<Lanes> Builder::before_split(Opcode opcode, const Lanes& x) const {
  Lanes whole = x.every_other(0);
  for (int& part : std::span(whole.parts).first(whole.count)) {
    if (routine_.values[part].opcode != opcode) return std::nullopt;
    part = routine_.values[part].operands[0];
  }
  return whole;
}

Lanes Builder::merge(Opcode opcode, const Lanes& x) { return apply(opcode, x.every_other(0), x.every_other(1)); }

void Builder::assign(const Lanes& resident, const Lanes& value) {
  const Opcode opcode = routine_.values[value.parts[0]].opcode;
  const bool needs_copy = opcode == Opcode::kResident || overwrites_an_operand(opcode, vectors());
  const int maker = (needs_copy ? apply(Opcode::kCopy, value) : value).parts[0];
  routine_.values[maker].into = resident.parts[0];
}

// A store waits for its own columns even if its value does not, since they may be read first.
void Builder::store(Opcode opcode, const Lanes& x, Place first) {
  const int pieces = opcode == Opcode::kStreamBlock ? vectors().bytes / kBlockBytes : 1;
  for (int i = 0; i < x.count; ++i) {
    for (int piece = 0; piece < pieces; ++piece, first.offset += vectors().bytes / pieces) {
      const int value = piece == 0 ? x.parts[i] : apply(Opcode::kBlock, x.part(i), piece).parts[0];
      add({.opcode = opcode,
           .vector = last_vector_of(i, x.count),
           .operands = {value, kNoValue, kNoValue},
           .place = first});
    }
  }
}

void Builder::prefetch(Place place) { add({.opcode = Opcode::kPrefetch, .place = place}); }

Lanes Builder::unless_rare(const Lanes& usual, const Lanes& rare, Map map, std::span<const Lanes> operands) {
  WS_CHECK(operands.size() <= RarePath::kMostOperands);
  const int bytes = usual.count * vectors().bytes;
  const Place exchange{Space::kExchange, static_cast<int>(routine_.rare_paths.size()),
                       routine_.reserve((1 + RarePath::kMostOperands) * bytes).offset};
  store(Opcode::kStore, usual, exchange);
  Place next = exchange;
  for (const Lanes& operand : operands) {
    next.offset += bytes;
    store(Opcode::kStore, operand, next);
  }
  add({.opcode = Opcode::kCallIfAny,
       .vector = kVectorsPerStride - 1,
       .operands = {rare.parts[0], kNoValue, kNoValue},
       .place = exchange});
  routine_.rare_paths.push_back({map, usual.count});
  return in_memory(exchange, usual.count, vectors().bytes);
}

Lanes with_bits(Builder& b, Opcode opcode, const Lanes& x, std::uint64_t bits) {
  return b.apply(opcode, x, b.constant(bits, x));
}

Lanes real(Builder& b, double value, const Lanes& like) {
  return b.constant(
      like.wide ? std::bit_cast<std::uint64_t>(value) : std::bit_cast<std::uint32_t>(static_cast<float>(value)), like);
}

Lanes high_words(Builder& b, const Lanes& x) {
  return x.literal ? b.constant(*x.literal >> 32, x) : b.apply(Opcode::kShiftRight, x, 32);
}

}  // namespace warpsmith::cpu::jit
