// The code is not only right but good: each test pins what one pass is for.
#include <gtest/gtest.h>

#include <algorithm>

#include "run_kernel.h"
#include "sass/codegen/builder/builder.h"
#include "sass/isa/cautions.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::codegen {
namespace {

using sass::Opcode;

// A kernel with an output and an input, each already advanced to this thread's 16 bytes.
class Quality : public test::OnEveryTarget {
 protected:
  void finish() {
    kernel = std::move(b).finish();
    code = test::instructions_of(kernel);
    for (const sass::Finding& finding : sass::check(kernel)) ADD_FAILURE() << sass::describe(finding);
  }

  void TearDown() override {
    if (HasFailure()) ADD_FAILURE() << test::listing_of(kernel);
  }

  auto count(Opcode opcode) const { return std::ranges::count(code, opcode, &sass::Instruction::opcode); }
  auto first(Opcode opcode) const { return std::ranges::find(code, opcode, &sass::Instruction::opcode); }

  auto register_moves() const {
    return std::ranges::count_if(code, [](const sass::Instruction& instruction) {
      return instruction.opcode == Opcode::kMOV && instruction.source(0).is(sass::OperandKind::kRegister) &&
             instruction.source(0) != sass::kRZ;
    });
  }

  Builder b{target(), "quality", Threads{128}};
  Ptr<F32> y = b.param<Ptr<F32>>("y") + b.thread_index() * 4;
  Ptr<const F32> x = b.param<Ptr<const F32>>("x") + b.thread_index() * 4;
  sass::Kernel kernel;
  std::vector<sass::Instruction> code;
};

TEST_P(Quality, QuadsAreMadeInPlaceAndModifiersCostNothing) {
  std::array<F32, 4> values = b.load_vector<4>(x);
  for (F32& value : values) value = -abs(value) * 3;
  b.store_vector(y, values);
  b.load(x + 9);
  finish();
  EXPECT_EQ(register_moves(), 0);
  EXPECT_EQ(count(Opcode::kFMUL), 4);
  EXPECT_EQ(count(Opcode::kFADD), 0);
  EXPECT_EQ(count(Opcode::kLDG), 1);
  EXPECT_LE(kernel.registers, 16);
}

TEST_P(Quality, IntegerIdiomsTakeOneInstructionEach) {
  const auto [p, q, r, s] = b.load_vector<4>(x.as<const U32>());
  b.store(y.as<U32>(), p + q - r, ((p | q) & 15) == 0);
  b.store(y.as<U32>() + 1, s - r * 768);
  b.store(y.as<U32>() + 2, (p >> 23) + s);
  b.store(y.as<U64>() + 2, b.load(x.as<const U64>(), p < q));
  finish();
  EXPECT_EQ(count(Opcode::kIADD3), 1);
  EXPECT_EQ(count(Opcode::kLOP3), 1);
  EXPECT_EQ(count(Opcode::kISETP), 1);
  EXPECT_EQ(count(Opcode::kLEA), 1);
  EXPECT_EQ(count(Opcode::kCS2R), 1);
}

TEST_P(Quality, A64BitSumOrComparisonTakesOneInstructionWherePtxassDoes) {
  const auto [p, q] = b.load_vector<2>(x.as<const I64>());
  b.store(y.as<I64>(), p - q, p < -5);
  finish();
  const bool in_one = target().sm >= 120;
  EXPECT_EQ(count(in_one ? Opcode::kIADD : Opcode::kIADD3), in_one ? 1 : 2);
  EXPECT_EQ(count(Opcode::kISETP), in_one ? 1 : 2);
}

TEST_P(Quality, AProductAndASumAreNeverFused) {
  const F32 value = b.load(x);
  b.store(y, value * value + value);
  finish();
  EXPECT_EQ(count(Opcode::kFFMA), 0);
}

TEST_P(Quality, VariablesAreUpdatedInPlace) {
  const Variable<F64> sum = b.variable(F64{0});
  const Variable<U64> address = b.variable(x.bits());
  b.for_range(U32{0}, b.param<U32>("n"), 1, [&](const U32& /*i*/) {
    sum.set(sum.get() + b.load(Ptr<F64>{{address.get()}}));
    address.set(address.get() + 4096);
  });
  b.store(y.as<F64>(), sum.get());
  finish();
  EXPECT_EQ(register_moves(), 0);
  EXPECT_EQ(count(Opcode::kBSSY), 0);
}

TEST_P(Quality, LoadsAllStartBeforeTheFirstIsWaitedFor) {
  for (int i = 0; i < 8; ++i) b.store(y + 1024 * i, b.load(x + 1024 * i) + 1);
  finish();
  EXPECT_EQ(std::ranges::count(code.cbegin(), first(Opcode::kFADD), Opcode::kLDG, &sass::Instruction::opcode), 8);
}

TEST_P(Quality, HoistingStopsShortOfCostingOccupancy) {
  for (int i = 0; i < 200; ++i) b.store(y + 1024 * i, b.load(x + 1024 * i) + 1);
  finish();
  EXPECT_EQ(sass::occupancy(target(), {.threads = 128, .registers = kernel.registers}).share(), 1);
}

TEST_P(Quality, DependentArithmeticStallsForFourCyclesAsInPtxassCodeOrFiveAsInNaksForRtxCards) {
  const F32 value = b.load(x);
  b.store(y, (value * value + 1) + 2);
  finish();
  EXPECT_EQ(first(Opcode::kFMUL)->control.stall, target().sm < 120 ? 4 : 5);
}

TEST_P(Quality, AnOuterProductReadsAtMostOneRegisterFromEachBank) {
  if (sass::cautions_of(target().family).always_yields) return;  // Such a target gets no reuse flags.
  std::vector<Variable<F32>> sums;
  sums.reserve(16);
  for (int i = 0; i < 16; ++i) sums.push_back(b.variable(F32{0}));
  b.for_range(U32{0}, b.param<U32>("n"), 8, [&](const U32& k) {
    const std::array<F32, 4> rows = b.load_vector<4>(x + k);
    const std::array<F32, 4> columns = b.load_vector<4>(x + k + 4);
    for (int i = 0; i < 16; ++i)
      sums[i].set(fma(rows[i / 4], columns[i / 4 % 2 == 0 ? i % 4 : 3 - i % 4], sums[i].get()));
  });
  for (int i = 0; i < 16; ++i) b.store(y + 1024 * i, sums[i].get());
  finish();
  int unhindered = 0;
  for (auto product = first(Opcode::kFFMA) + 1; product != code.end(); ++product) {
    if (product->opcode != Opcode::kFFMA) continue;
    std::array<int, 2> reads{};
    for (int port = 0; port < 3; ++port) {
      const bool kept =
          (product[-1].control.reuse >> port & 1) != 0 && product[-1].source(port) == product->source(port);
      if (!kept) ++reads[product->source(port).index % 2];
    }
    if (reads == std::array{1, 1}) ++unhindered;
  }
  EXPECT_GE(unhindered, 13);  // The first has nothing to reuse, and the loop's counting may come between others.
}

TEST_P(Quality, AVariableTakesNoRegisterUntilItIsSet) {
  std::vector<Variable<F32>> values;
  values.reserve(24);
  for (int i = 0; i < 24; ++i) values.push_back(b.unset_variable<F32>());
  std::array<F32, 24> loaded;
  for (int i = 0; i < 24; ++i) loaded[i] = b.load(y + i);
  for (int i = 0; i < 24; ++i) b.store(y + i, loaded[23 - i]);
  const auto set_all = [&](int from) {
    for (int i = 0; i < 24; ++i) values[i].set(b.load(y + from + i));
  };
  b.if_else(
      b.thread_index() < 5, [&] { set_all(0); }, [&] { set_all(100); });
  for (int i = 0; i < 24; ++i) b.store(y + i, values[i].get());
  finish();
  EXPECT_LE(kernel.registers, 40);
}

TEST_P(Quality, TwoInstructionsOfOneHalfRatePipeAreTwoCyclesApartAsInPtxassCode) {
  const std::array<F32, 4> values = b.load_vector<4>(x);
  b.store_vector(
      y, std::array{minimum(values[0], 1), minimum(values[1], 1), minimum(values[2], 1), minimum(values[3], 1)});
  finish();
  const auto one = first(Opcode::kFMNMX);
  EXPECT_EQ(one[1].opcode == Opcode::kFMNMX ? one->control.stall : one->control.stall + one[1].control.stall,
            target().sm < 120 ? 2 : 1);  // On sm_120, FMNMX goes to either pipe.
}

TEST_P(Quality, OneLaneThatLivesOnDoesNotKeepItsQuad) {
  std::vector<F32> kept;
  for (int i = 0; i < 100; ++i) {
    const std::array<F32, 4> values = b.load_vector<4>(y + 1024 * i);
    b.store(y + 1024 * i, values[0] + values[1] + values[3]);
    kept.push_back(values[2]);
  }
  for (int i = 0; i < 100; ++i) b.store(y + 1024 * i + 1, kept[i]);
  finish();
  EXPECT_LE(kernel.registers, 128);
}

TEST_P(Quality, AThreadsNumberIsReadAgainWhereKeepingItWouldCostOccupancy) {
  constexpr int kKept = 35;  // With an address and the stack pointer, they fill the step of 40.
  std::vector<F32> kept;
  kept.reserve(kKept);
  for (int i = 0; i < kKept; ++i) kept.push_back(b.load(y + 1024 * i));
  for (int i = 0; i < kKept; ++i) b.store(y + 1024 * i + 1, kept[i]);
  b.store(y.as<U32>(), b.thread_index());
  finish();
  EXPECT_EQ(kernel.registers, 40);
  EXPECT_EQ(count(Opcode::kS2R), 2);
}

TEST_P(Quality, AShortBranchBecomesGuards) {
  const Variable<F32> value = b.unset_variable<F32>();
  b.if_else(
      b.thread_index() < 5, [&] { value.set(b.load(x)); }, [&] { value.set(1); });
  b.store(y, value.get());
  finish();
  EXPECT_EQ(count(Opcode::kBRA), 0);
  EXPECT_TRUE(first(Opcode::kLDG)->is_guarded());
}

TEST_P(Quality, AWarpIsJoinedAfterItPartsAndSynchronisedWhileItMayBeParted) {
  const Variable<F32> value = b.variable(b.load(x));
  b.if_then(b.thread_index() < 32, [&] { value.set(b.shuffle(Shuffle::kXor, value.get(), 1)); });
  b.store(y, b.shuffle(Shuffle::kXor, value.get(), 2));
  finish();
  EXPECT_EQ(count(Opcode::kBSYNC), 1);
  EXPECT_EQ(count(Opcode::kWARPSYNC), 1);
  EXPECT_LT(first(Opcode::kBSSY), first(Opcode::kWARPSYNC));
  EXPECT_LT(first(Opcode::kWARPSYNC), first(Opcode::kBSYNC));
}

TEST_P(Quality, AVariableThatComesToVaryLaterInALoopPartsTheWarp) {
  const Variable<U32> choice = b.variable(U32{0});
  b.for_range(U32{0}, 4, 1, [&](const U32& /*i*/) {
    b.if_then(choice.get() == 0, [&] {
      for (int i = 0; i < 16; ++i) b.store(y + i, 0);
    });
    choice.set(b.thread_index());
  });
  finish();
  EXPECT_EQ(count(Opcode::kBSSY), 1);
}

TEST_P(Quality, AVariableSetInAnInnerLoopThatThreadsLeaveApartPartsTheWarpInTheOuterOne) {
  const Variable<U32> turns = b.variable(U32{0});
  b.for_range(U32{0}, 4, 1, [&](const U32& /*i*/) {
    b.if_then(turns.get() == 3, [&] {
      for (int i = 0; i < 16; ++i) b.store(y + i, 0);
    });
    b.barrier();
    b.loop([&] {
      turns.set(turns.get() + 1);
      b.break_if(b.load(y) > 0);
    });
  });
  finish();
  EXPECT_EQ(count(Opcode::kBSSY), 2);
}

TEST_P(Quality, AVariableThatOnlySomeThreadsSetPartsTheWarp) {
  const Variable<U32> choice = b.variable(U32{0});
  b.if_then(b.thread_index() < 5, [&] { choice.set(1); });
  b.if_then(choice.get() == 0, [&] {
    for (int i = 0; i < 16; ++i) b.store(y + i, 0);
  });
  b.barrier();
  finish();
  EXPECT_EQ(count(Opcode::kBSSY), 1);
}

TEST_P(Quality, PredicatesBeyondTheSevenAreSpilled) {
  std::vector<Pred> tests(20);
  for (int i = 0; i < 20; ++i) tests[i] = b.load(x + i) > 0;
  b.for_range(U32{0}, 2, 1, [&](const U32& turn) {
    for (int i = 0; i < 20; ++i) b.store(y + turn + 2 * i, 1, tests[i]);
  });
  finish();
  EXPECT_EQ(count(Opcode::kFSETP), 20);
  EXPECT_GE(count(Opcode::kSEL), 20 - 7);
}

INSTANTIATE_ON_EVERY_TARGET(Quality);

}  // namespace
}  // namespace warpsmith::codegen
