#include "alpha/reduction.h"

#include <algorithm>

#include "alpha/build.h"
#include "alpha/errors.h"
#include "core/fail.h"
#include "sass/isa/resources.h"

namespace warpsmith::alpha {
namespace {

constexpr int kLastRegister = sass::kMaxRegisters - sass::kReservedRegisters - 1;
constexpr std::uint32_t kWarp = 32;

// The control of a store whose registers are overwritten after the barrier that follows it.
constexpr sass::Control kRead4{.stall = 7, .yield = false, .read_barrier = 4};

// Repaired: the source stalls 1, but the next instruction waits on scoreboard 4, which takes two cycles to be set.
constexpr sass::Control kWait2Set4{.stall = sass::kScoreboardSetup, .yield = false, .write_barrier = 4, .wait = 1 << 2};

struct Figures {
  std::string_view name;
  std::uint32_t threads = 0;
  std::uint32_t instructions = 0;
  std::uint32_t registers = 0;
  ErrorCode wrong_count;
};

const Figures& figures_of(Reduction reduction) {
  static constexpr std::array<Figures, kReductions.size()> kFigures{
      {{"sum64", 64, 32, 3, errors::kAlphaSum64Count},
       {"sum256", 256, 34, 4, errors::kAlphaSum256Count},
       {"sum1024", 1024, 30, 3, errors::kAlphaSum1024Count},
       {"max256", 256, 34, 4, errors::kAlphaMax256Count}}};
  return kFigures.at(static_cast<std::size_t>(reduction));
}

void require_distinct(const FragmentRegisters& r, bool uses_identity) {
  const std::array<std::pair<std::string_view, int>, 4> roles{
      {{"thread", r.thread}, {"accumulator", r.accumulator}, {"scratch", r.scratch}, {"identity", r.identity}}};
  for (std::size_t i = 0; i < roles.size() - (uses_identity ? 0 : 1); ++i) {
    const auto& [role, number] = roles[i];
    if (number < 0 || number > kLastRegister) {
      fail(errors::kAlphaRegisters, "the {} register is R{}, but must be from R0 to R{}", role, number, kLastRegister);
    }
    for (std::size_t j = 0; j < i; ++j) {
      if (roles[j].second != number) continue;
      fail(errors::kAlphaRegisters, "R{} is both the {} and the {} register, which must differ", number, roles[j].first,
           role);
    }
  }
}

// The parts from which all three forms are made.
class FragmentWriter {
 public:
  FragmentWriter(Combine combine, const FragmentRegisters& registers) : combine_(std::move(combine)), r_(registers) {
    barrier();
    butterfly(set_barrier(4));
    lane_to_scratch(kSafe);
  }

  ProgramWriter& writer() { return w_; }

  void barrier() { w_.add(kSafe, "BAR.SYNC.DEFER_BLOCKING 0x0"); }

  void exceeds(int value, std::uint32_t limit) {
    w_.add(kSafe, "ISETP.GT.U32.AND P0, PT, R{}, {:#x}, PT", value, limit);
  }

  // Lane 0 stores its warp's result at the warp's number, which goes in `address`. Then the lane is in scratch again.
  void share_warp_results(int address, const sass::Control& on_address) {
    exceeds(r_.scratch, 0);
    w_.add(on_address, "SHF.R.U32.HI R{}, RZ, 0x5, R{}", address, r_.thread);
    w_.add(kRead4, "@!P0 STS [R{}.X4], R{}", address, r_.accumulator);
    barrier();
    lane_to_scratch(wait_barrier(4));
  }

  // Lane n takes the result of warp n, and the lanes combine those.
  Program finish(std::string_view guard) && {
    w_.add(set_barrier(2), "{}LDS R{}, [R{}.X4]", guard, r_.accumulator, r_.scratch);
    butterfly(kWait2Set4);
    return std::move(w_).finish();
  }

 private:
  void lane_to_scratch(const sass::Control& first) {
    w_.add(first, "MOV R{}, 0x1f", r_.scratch);
    w_.add(kSafe, "LOP3.LUT R{0}, R{1}, R{0}, RZ, 0xc0, !PT", r_.scratch, r_.thread);
  }

  // The steps take scoreboards 4 and 5 in turn.
  void butterfly(const sass::Control& first) {
    for (int step = 0; step < 5; ++step) {
      const std::uint8_t scoreboard = 4 + step % 2;
      w_.add(step == 0 ? first : set_barrier(scoreboard), "SHFL.BFLY PT, R{}, R{}, {:#x}, 0x1f", r_.scratch,
             r_.accumulator, 16 >> step);
      w_.add(wait_barrier(scoreboard), combine_(r_.accumulator, r_.accumulator, r_.scratch));
    }
  }

  Combine combine_;
  FragmentRegisters r_;
  ProgramWriter w_;
};

// The lowest aligned pair of registers that a fragment leaves alone.
int free_pair(const FragmentRegisters& r) {
  const std::array used{r.thread, r.accumulator, r.scratch, r.identity};
  int pair = 0;
  while (std::any_of(used.begin(), used.end(), [&](int number) { return number / 2 == pair / 2; })) pair += 2;
  return pair;
}

}  // namespace

sass::Instruction sum_combine(int destination, int left, int right) {
  return {sass::Opcode::kFADD, {}, {sass::reg(destination)}, {sass::reg(left), sass::reg(right)}};
}

sass::Instruction maximum_combine(int destination, int left, int right) {
  return {sass::Opcode::kFMNMX, {}, {sass::reg(destination)}, {sass::reg(left), sass::reg(right), !sass::kPT}};
}

Program legacy_warp_sum(const FragmentRegisters& registers, std::uint32_t warp_count_minus_one) {
  require_distinct(registers, /*uses_identity=*/false);
  if (warp_count_minus_one >= kWarp) {
    fail(errors::kAlphaParameter, "the warp count less one is {}, but a block has at most 32 warps",
         warp_count_minus_one);
  }
  FragmentWriter fragment{sum_combine, registers};
  fragment.share_warp_results(registers.scratch, kSafe);
  fragment.writer().add(kSafe, "MOV R{}, 0x0", registers.accumulator);
  fragment.exceeds(registers.scratch, warp_count_minus_one);
  return std::move(fragment).finish("@!P0 ");
}

Program warp_sum_1024(const FragmentRegisters& registers) {
  require_distinct(registers, /*uses_identity=*/false);
  FragmentWriter fragment{sum_combine, registers};
  fragment.share_warp_results(registers.scratch, kSafe);
  return std::move(fragment).finish("");
}

Program identity_reduction(const Combine& combine, const FragmentRegisters& registers, std::uint32_t identity_bits) {
  require_distinct(registers, /*uses_identity=*/true);
  if (!combine) fail(errors::kAlphaParameter, "there is no combining instruction; give sum_combine or maximum_combine");
  FragmentWriter fragment{combine, registers};
  fragment.writer().add(kSafe, "MOV R{}, {:#x}", registers.identity, identity_bits);
  fragment.exceeds(registers.thread, kWarp - 1);
  // Repaired: the source gives this store no read barrier, though the warp's number then overwrites its data.
  sass::Control store = kSafe;
  store.read_barrier = 4;
  fragment.writer().add(store, "@!P0 STS [R{}.X4], R{}", registers.scratch, registers.identity);
  fragment.barrier();
  fragment.share_warp_results(registers.identity, wait_barrier(4));
  return std::move(fragment).finish("");
}

std::string_view name_of(Reduction reduction) { return figures_of(reduction).name; }

std::uint32_t threads_of(Reduction reduction) { return figures_of(reduction).threads; }

Program reduction_program(Reduction reduction) {
  switch (reduction) {
    case Reduction::kSum64:
      return legacy_warp_sum({}, 1);
    case Reduction::kSum256:
      return identity_reduction(sum_combine, {}, 0);
    case Reduction::kSum1024:
      return warp_sum_1024({});
    case Reduction::kMax256:
      return identity_reduction(maximum_combine, {}, kNegativeInfinityBits);
  }
  WS_UNREACHABLE();
}

ReductionImage build_reduction(Reduction reduction) { return build_reduction(reduction, reduction_program(reduction)); }

ReductionImage build_reduction(Reduction reduction, const Program& program, const Hasher& hasher) {
  const Figures& figures = figures_of(reduction);
  const Contract contract{.name = figures.name,
                          .instructions = figures.instructions,
                          .wrong_count = figures.wrong_count,
                          .encoding_failed = errors::kAlphaReductionEncoding,
                          .hashing_failed = errors::kAlphaReductionHash,
                          .identity_invalid = errors::kAlphaReductionIdentity};
  return {build_image(program, contract, hasher),
          {reduction, figures.instructions, program.size(), figures.registers, kReductionSharedBytes, figures.threads}};
}

sass::Kernel reduction_kernel(Reduction reduction) {
  return reduction_kernel(strf("alpha_{}", name_of(reduction)), reduction_program(reduction), {},
                          threads_of(reduction));
}

sass::Kernel reduction_kernel(std::string name, const Program& fragment, const FragmentRegisters& registers,
                              std::uint32_t threads) {
  require_distinct(registers, /*uses_identity=*/false);
  if (threads == 0 || threads > kWarp * kWarp || threads % kWarp != 0) {
    fail(errors::kAlphaParameter, "the block has {} threads, but must have from 1 to 32 whole warps", threads);
  }
  const int address = free_pair(registers);
  ProgramWriter w;
  const auto point_at_own_element = [&](std::uint32_t pointer) {
    w.add(set_barrier(1), "S2R R{}, SR_CTAID.X", registers.scratch);
    w.add(wait_barrier(1), "IMAD R{0}, R{0}, {1:#x}, R{2}", registers.scratch, threads, registers.thread);
    w.add(kSafe, "MOV R{}, 0x4", address);
    w.add(kSafe, "IMAD.WIDE.U32 R{0}, R{1}, R{0}, c[0x0][{2:#x}]", address, registers.scratch, pointer);
  };
  w.add(set_barrier(1), "S2R R{}, SR_TID.X", registers.thread);
  point_at_own_element(target().parameter_base + 8);
  w.add(set_barrier(0), "LDG.E R{}, [R{}]", registers.accumulator, address);
  w.add(wait_barrier(0), "NOP");
  w.splice(fragment);
  point_at_own_element(target().parameter_base);
  w.add(kSafe, "STG.E [R{}], R{}", address, registers.accumulator);
  w.add(kSafe, "EXIT");
  return runnable(std::move(name), std::move(w).finish(), 2, threads, kReductionSharedBytes);
}

}  // namespace warpsmith::alpha
