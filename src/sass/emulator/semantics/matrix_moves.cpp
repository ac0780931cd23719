// ldmatrix, stmatrix and movmatrix. Each row in shared memory has 16 bytes, and a lane of its own gives its address.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/numbers.h"
#include "sass/emulator/semantics/products.h"

namespace warpsmith::emulator {
namespace {

// Eight rows make one register's worth.
using MatrixRows = std::array<Words, 4>;

int registers_moved(const Issue& issue) {
  return (issue.has(Mod::kCount4) ? 4 : issue.has(Mod::kCount2) ? 2 : 1) * (issue.has(Mod::kMT1616) ? 2 : 1);
}

Places places_of_rows(const Issue& issue, Use use) {
  require_whole_warp(issue);
  const auto lanes = static_cast<Mask>(low_bits(8 * registers_moved(issue)));
  return {issue, Space::kShared, addresses_of(issue, issue.source(0), Space::kShared), lanes, sizeof(Quad), use};
}

// The four lowest fields of this width, each at the bottom of a byte.
constexpr std::uint32_t spread_to_bytes(std::uint64_t packed, int width) {
  std::uint32_t bytes = 0;
  for (int i = 0; i < 4; ++i) bytes |= static_cast<std::uint32_t>(packed >> i * width & low_bits(width)) << 8 * i;
  return bytes;
}

// Each row has 16 fields of this width, and then padding.
Words rows_as_bytes(const Words& rows, int width) {
  return each([&](int l) {
    const int bit = l % 4 * 4 * width;
    const int word = l / 4 * 4 + bit / 32;
    return spread_to_bytes((std::uint64_t{rows[word + 1]} << 32 | rows[word]) >> bit % 32, width);
  });
}

// Of a 16 x 16 matrix of bytes. A lane gets four neighbours in a row of its transpose, and four of the row eight below.
void transpose_bytes(Words& upper, Words& lower) {
  const std::array rows{upper, lower};
  const auto column = [&](int l, int byte) {
    std::uint32_t word = 0;
    for (int i = 0; i < 4; ++i) {
      const int row = l % 4 * 4 + i;
      word |= (rows[row / 8][row % 8 * 4 + byte / 4] >> byte % 4 * 8 & 0xFF) << 8 * i;
    }
    return word;
  };
  upper = each([&](int l) { return column(l, l / 4); });
  lower = each([&](int l) { return column(l, l / 4 + 8); });
}

void rows_to_fragments(const Issue& issue, MatrixRows& matrices) {
  const int count = registers_moved(issue);
  const int width = issue.has(Mod::kU4x16P64TO8) ? 4 : issue.has(Mod::kU6x16P32TO8) ? 6 : 0;
  for (int n = 0; n < count; ++n) {
    if (width != 0) matrices[n] = rows_as_bytes(matrices[n], width);
    if (issue.has(Mod::kMT88)) matrices[n] = transposed_8x8(matrices[n]);
    if (issue.has(Mod::kMT1616) && n % 2 == 1) transpose_bytes(matrices[n - 1], matrices[n]);
  }
}

// Marks of the unwritten bytes, moved as the data is, show which registers they reach.
[[gnu::noinline]] void poison_fragments(const Issue& issue, const Places& rows, Mask unwritten) {
  Races& races = *issue.block.races();
  MatrixRows marks{};
  std::optional<Origin> origin;
  for_lanes(unwritten, [&](int row) {
    const Mask bytes = races.unwritten_bytes(rows.probe(row));
    for_lanes(bytes, [&](int byte) { marks[row / 8][row % 8 * 4 + byte / 4] |= 0xFFU << byte % 4 * 8; });
    if (origin || bytes == 0) return;
    const Taint first = rows.taints_of(kLaneBit[row])[first_lane(bytes) / 4];
    if (first.lanes != 0) origin = first.origins[row], origin->history = Origin::kComputed, origin->bits = kAllBits;
  });
  rows_to_fragments(issue, marks);
  for (int n = 0; origin && n < registers_moved(issue); ++n) {
    const Taint taint{~lanes_equal_to(marks[n], 0U), each([&](int) { return *origin; })};
    races.poison(issue.warp.id).add(issue, issue.decoded.result.index + n, taint);
  }
}

void ldsm(const Issue& issue) {
  const Places rows = places_of_rows(issue, Use::kRead);
  const Mask unwritten = rows.watch();
  if (issue.decoded.result.index == sass::kZeroRegister) return;
  if (unwritten != 0) poison_fragments(issue, rows, unwritten);
  MatrixRows matrices;
  const int count = registers_moved(issue);
  for (int row = 0; row < 8 * count; ++row) std::memcpy(&matrices[row / 8][row % 8 * 4], rows[row], sizeof(Quad));
  rows_to_fragments(issue, matrices);
  std::copy_n(matrices.begin(), count, issue.warp.registers.begin() + issue.decoded.result.index);
}

// A lane has two neighbours in a row of a 16 x 8 matrix of bytes, and two of the row eight below. Its columns are
// stored.
Words columns_of_bytes(const Words& matrix) {
  return each([&](int l) {
    std::uint32_t word = 0;
    for (int i = 0; i < 4; ++i) {
      const int row = l % 4 * 4 + i;
      word |= (matrix[row % 8 * 4 + l / 8] >> (row / 8 * 2 + l / 4 % 2) * 8 & 0xFF) << 8 * i;
    }
    return word;
  });
}

void stsm(const Issue& issue) {
  const Places rows = places_of_rows(issue, Use::kWrite);
  Lanes<Quad> data{};
  for (int n = 0; n < registers_moved(issue); ++n) {
    Words matrix = issue.words(1, n);
    if (issue.has(Mod::kMT88)) matrix = transposed_8x8(matrix);
    if (issue.has(Mod::kMT168)) matrix = columns_of_bytes(matrix);
    for (int row = 0; row < 8; ++row) std::memcpy(&data[n * 8 + row], &matrix[row * 4], sizeof(Quad));
  }
  rows.store(data, carried_taints(issue));
}

// .U4TO8 gives each of a row's 32 nibbles a byte. ptxas uses it only on both factors of a product, where any order of
// the bytes would do, so this order is that of the other fragments and is unconfirmed.
void movm(const Issue& issue) {
  require_whole_warp(issue);
  const Words matrix = issue.words(0);
  if (!issue.has(Mod::kU4TO8)) return issue.set(transposed_8x8(matrix));
  for (int half = 0; half < 2; ++half) {
    issue.set(each([&](int l) { return spread_to_bytes(matrix[l / 4 * 4 + half * 2 + l % 4 / 2] >> l % 2 * 16, 4); }),
              half);
  }
}

}  // namespace

std::span<const Meaning> matrix_move_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kEither{Mod::kM88, Mod::kMT88, Mod::kCount2, Mod::kCount4, Mod::kElement8};
  static const Meaning meanings[] = {
      {kLDSM, kLDSM, vectorised<ldsm>(),
       kEither | Modifiers{Mod::kM816, Mod::kMT1616, Mod::kU4x16P64TO8, Mod::kU6x16P32TO8}},
      {kSTSM, kSTSM, stsm, kEither | Modifiers{Mod::kMT168}},
      {kMOVM, kMOVM, movm, {Mod::kMT88, Mod::kU4TO8, Mod::kM832}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
