// wgmma. Each of a warpgroup's four warps computes 16 of the 64 rows, as it issues.
//
// To a GPU the product is one operation, and a wait by any of the four is enough to free its shared memory. So here the
// four meet each time that they commit a group, though that orders none of their other accesses.
#include <algorithm>
#include <array>
#include <span>

#include "sass/emulator/semantics/async_operation.h"
#include "sass/emulator/semantics/products.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t kCoreRowBytes = 16;
constexpr int kCoreRows = 8;

struct CorePlace {
  std::uint32_t group;  // Of eight rows of A, or columns of B.
  std::uint32_t chunk;  // Of the depth.
};

// A matrix in shared memory, as its descriptor lays it out in core matrices of eight rows of 16 bytes.
class SharedMatrix {
 public:
  SharedMatrix(const Issue& issue, int first_register, bool transposed) : transposed_(transposed) {
    const std::uint32_t low = issue.uniform(first_register);
    const std::uint32_t high = issue.uniform(first_register + 1);
    const auto bytes_at = [](std::uint32_t field) { return (field & 0x3FFF) * kCoreRowBytes; };
    start_ = bytes_at(low);
    leading_ = bytes_at(low >> 16);
    stride_ = bytes_at(high);
    base_offset_ = high >> 17 & 7;
    pieces_ = high >> 30 == 0 ? 1 : 16 >> (high >> 30);
  }

  // Whether a row has room for so many core matrices along the depth.
  bool holds(int chunks) const { return transposed_ || pieces_ == 1 || chunks <= static_cast<int>(pieces_); }

  // Loads core matrices as ldmatrix would, four at a time.
  template <typename PlaceOf>
  void load(const AsyncOperation& operation, std::span<Words> fragments, const PlaceOf& place_of) const {
    for (std::size_t first = 0; first < fragments.size(); first += 4) {
      std::array<std::uint32_t, 4> starts;
      for (std::size_t i = 0; i < starts.size(); ++i)
        starts[i] = start_of(place_of(static_cast<std::uint32_t>(first + i)));
      Words addresses;
      for (int i = 0; i < 4; ++i) {
        for (int row = 0; row < kCoreRows; ++row)
          addresses[i * kCoreRows + row] = swizzled(starts[i] + row * pieces_ * kCoreRowBytes);
      }
      const auto count = static_cast<int>(std::min<std::size_t>(4, fragments.size() - first));
      operation.gather_shared(addresses, count * kCoreRows, reinterpret_cast<std::byte*>(&fragments[first]));
    }
    if (!transposed_) return;
    for (Words& fragment : fragments) fragment = transposed_8x8(fragment);
  }

 private:
  std::uint32_t start_of(CorePlace core) const {
    if (pieces_ == 1) return start_ + core.group * stride_ + core.chunk * leading_;
    if (!transposed_) return start_ + core.group * stride_ + core.chunk * kCoreRowBytes;
    return start_ + core.group % pieces_ * kCoreRowBytes + core.group / pieces_ * leading_ + core.chunk * stride_;
  }

  std::uint32_t swizzled(std::uint32_t address) const {
    return address ^ (((address >> 7) - base_offset_) & (pieces_ - 1)) * kCoreRowBytes;
  }

  bool transposed_;
  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t base_offset_;
  std::uint32_t pieces_;  // The rows of 16 bytes that the swizzle exchanges: 1 for none, 2, 4 or 8.
};

void multiply_rows(const Issue& issue, const Operand& descriptors) {
  constexpr int kMostRegistersOfB = 256 / 8 * 4;
  const sass::Instruction& instruction = issue.decoded.instruction;
  const sass::MatrixForm& form = issue.decoded.matrix;
  const bool a_is_shared = &descriptors == &issue.source(0);
  const int after = a_is_shared ? 1 : 2;
  const AsyncOperation operation{issue, Stream::kProducts};

  std::array<Words, 4> a;
  if (a_is_shared) {
    const SharedMatrix matrix{issue, descriptors.index, issue.has(Mod::kTnspA)};
    const std::uint32_t first_group = issue.warp.index % kWarpgroupWarps * 2;
    matrix.load(operation, a, [&](std::uint32_t i) { return CorePlace{first_group + i % 2, i / 2}; });
  }
  std::array<Words, kMostRegistersOfB> b;
  const SharedMatrix matrix{issue, descriptors.index + 2, issue.has(Mod::kTnspB)};
  const int chunks = form.b_registers() / form.tiles();
  if (!matrix.holds(chunks)) {
    issue.fail(errors::kNotEmulated,
               "the emulator lacks a sparse product whose B has a swizzle of 32 bytes; use a wider one");
  }
  matrix.load(operation, std::span{b}.first(form.b_registers()), [&](std::uint32_t i) {
    return CorePlace{i / chunks, i % chunks};
  });

  const Operand& c = issue.source(after);
  const bool accumulates = c.index != sass::kZeroRegister && issue.predicate(0, kAllLanes) != 0;
  const Operand& metadata = issue.source(after + (is_predicate(issue.source(after + 1)) ? 2 : 1));
  const Operand* selector = instruction.find(Kind::kImmediate);
  multiply({.form = form,
            .cores = issue.target().tensor_cores,
            .a = a_is_shared ? a.data() : fragment_of(issue, issue.source(0)),
            .b = b.data(),
            .c = accumulates ? fragment_of(issue, c) : nullptr,
            .d = &issue.warp.registers[issue.decoded.result.index],
            .negated = (issue.has(Mod::kNegA) || issue.source(0).negated()) != issue.has(Mod::kNegB),
            .saturates = issue.has(Mod::kSAT),
            .metadata = form.sparse ? fragment_of(issue, metadata) : nullptr,
            .selector = selector != nullptr ? selector->offset() : 0});
}

std::span<Warp> warpgroup_of(const Issue& issue) {
  require_whole_warp(issue);
  const std::span<Warp> warps = issue.block.warps();
  const auto first = static_cast<std::size_t>(issue.warp.index) / kWarpgroupWarps * kWarpgroupWarps;
  if (first + kWarpgroupWarps > warps.size()) {
    issue.fail(errors::kIllegalInstruction,
               "it needs a whole warpgroup, but the block has {} warps; launch a multiple of 128 threads",
               warps.size());
  }
  return warps.subspan(first, kWarpgroupWarps);
}

void commit_products(const Issue& issue, std::span<Warp> warpgroup) {
  ProductGroups& own = issue.warp.products;
  own.commit();
  if (std::ranges::any_of(warpgroup, [&](const Warp& warp) { return warp.products.committed() < own.committed(); })) {
    return issue.warp.flow.wait(issue.lanes, Convergence::Wait::kBarrier, kWarpgroupBarrier);
  }
  Races* races = issue.block.races();
  for (Warp& warp : warpgroup) {
    if (races != nullptr) warp.products.close(races->ordering().now());
    warp.flow.release_from_barrier(kWarpgroupBarrier);
  }
}

void wgmma(const Issue& issue) {
  const std::span<Warp> warpgroup = warpgroup_of(issue);
  const Operand& descriptors = *issue.decoded.instruction.find(Kind::kMatrixDescriptors);
  if (issue.decoded.result.index != sass::kZeroRegister) {
    if (descriptors.index == sass::kZeroUniform)
      issue.fail(errors::kIllegalInstruction, "its descriptors are URZ; give it registers");
    multiply_rows(issue, descriptors);
  }
  if (sass::commits_group(issue.decoded.instruction)) commit_products(issue, warpgroup);
}

void arrive_or_wait(const Issue& issue) {
  require_whole_warp(issue);
  if (issue.has(Mod::kARRIVE)) return issue.warp.products.fence();
  finish_async(issue, Stream::kProducts, issue.warp.products.wait(issue.source(1).value));
}

}  // namespace

std::span<const Meaning> warpgroup_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  const Modifiers& forms = sass::matrix_modifiers();
  static const Meaning meanings[] = {
      {kHGMMA, kQGMMA, vectorised<wgmma>(), forms | Modifiers{Mod::kNegA, Mod::kNegB, Mod::kTnspA, Mod::kTnspB}},
      {kIGMMA, kBGMMA, vectorised<wgmma>(), forms | Modifiers{Mod::kSAT, Mod::kAND}},
      {kWARPGROUP, kWARPGROUP, arrive_or_wait, {Mod::kARRIVE, Mod::kDEPBAR, Mod::kLE}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
