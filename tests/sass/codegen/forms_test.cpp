#include <gtest/gtest.h>

#include "build_program.h"
#include "core/error.h"
#include "ptxas_forms.h"
#include "run_kernel.h"

namespace warpsmith::test {
namespace {

using codegen::F32;
using codegen::Rounding;

// What the random programs leave out, since the host has no one answer for it or no plain way to compute it.
sass::Kernel remaining_operations(const sass::Target& target) {
  codegen::Builder b{target, "rest", {32, 2, 2}};
  auto out = b.param<codegen::Ptr<codegen::U64>>("out") + b.block_index(codegen::Axis::kY);
  const auto keep = [&](const codegen::AnyValue& value) {
    b.store(out.address, bits_of(value.type()) / 8, {&value, 1});
  };
  const auto fresh = [&](Type type) {
    codegen::AnyValue value;
    b.load(out.address, bits_of(type) / 8, type, {&value, 1});
    return value;
  };
  const std::array numbers{Type::kF32, Type::kI32, Type::kU32, Type::kF64, Type::kI64, Type::kU64};
  for (const Rounding rounding : {Rounding::kNearest, Rounding::kDown, Rounding::kUp, Rounding::kZero}) {
    for (const Type to : numbers) {
      for (const Type from : numbers) keep(codegen::untyped::convert(to, fresh(from), rounding));
      if (!is_float(to)) continue;
      for (const codegen::AnyValue& other :
           {fresh(to), b.param(to, "number"), b.constant(to, 1ULL << (bits_of(to) - 2))}) {
        keep(codegen::untyped::fma(fresh(to), other, fresh(to), rounding));
        keep(codegen::untyped::fma(fresh(to), fresh(to), other, rounding));
      }
    }
  }
  for (int i = 0; i < 8; ++i) keep(approximate(static_cast<codegen::Approximation>(i), F32{fresh(Type::kF32)}));
  for (const codegen::Half half : {codegen::Half::kBF16, codegen::Half::kF16}) {
    const codegen::U32 pair = pack_halves(half, F32{fresh(Type::kF32)}, 0);
    keep(widen_half(half, pair, 0) + widen_half(half, pair, 1));
  }
  const codegen::Address read_only = b.param<codegen::Ptr<const F32>>("in").address;
  for (const codegen::Address& at : {out.address, read_only, b.shared<F32>(4).address}) {
    for (const int bytes : {1, 2, 4, 8, 16}) {
      std::vector<codegen::AnyValue> words((bytes + 3) / 4);
      b.load(at, bytes, Type::kU32, words);
      b.store(at.space == codegen::Space::kReadOnly ? out.address : at, bytes, words);
    }
  }
  b.atomic_max(out, codegen::convert<codegen::U64>(b.grid_size() + b.thread_index(codegen::Axis::kZ)));
  return std::move(b).finish();
}

using Forms = OnEveryTarget;

TEST_P(Forms, AreThoseOfPtxasAndReadTheSameInNvdisasm) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  FormCheck forms{target()};
  forms.add(remaining_operations(target()));
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    try {
      forms.add(ProgramBuilder{random_program(seed), target()}.build());
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), "WS-CODEGEN-001") << error.what();
    }
  }
  EXPECT_TRUE(forms.are_all_emitted_by_ptxas());
  EXPECT_TRUE(forms.read_the_same_in_nvdisasm());
}

INSTANTIATE_ON_EVERY_TARGET(Forms);

}  // namespace
}  // namespace warpsmith::test
