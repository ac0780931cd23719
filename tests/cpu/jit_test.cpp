// The JIT against the interpreter, and what it does to the process's memory.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "cpu/each_width.h"
#include "cpu/jit/pages.h"
#include "runtime/random_program.h"

namespace warpsmith {
namespace {

class Jit : public test::EachWidth {
 protected:
  void SetUp() override {
    if (!cpu::has_jit(GetParam())) GTEST_SKIP() << "this width has no JIT";
  }

  static testing::AssertionResult agrees_with_interpreter(const std::string& text, const Inputs& inputs,
                                                          const RunOptions& options = {.device = device()}) {
    const Program program{text};
    const Tensors expected = program.run(inputs, {.device = device(JitUse::kNever)});
    for (const auto& [name, tensor] : program.run(inputs, options)) {
      testing::AssertionResult same = test::has_bits_of(tensor, expected.at(name));
      if (!same) return same << strf(", in {} of `{}`", name, text);
    }
    return testing::AssertionSuccess();
  }

  // Fills the device's cache with kernels that outlive their eviction, so that new code shows as more pages.
  std::vector<Program> keep_kernels(int count = 1024) {
    const Inputs inputs{{"x", ordinary({40})}};
    std::vector<Program> kept;
    kept.reserve(count);
    for (int i = 0; i < count; ++i) kept.emplace_back(strf("y = x + {}.5", i)).run(inputs, {.device = device()});
    return kept;
  }

  // A program that no test has compiled yet.
  static std::string new_program() {
    static std::atomic<int> count = 0;
    return strf("y = tanh(x) * {} + sum(x)", ++count);
  }
};
INSTANTIATE_TEST_SUITE_P(, Jit, test::every_width(), test::width_name);

struct CodeMappings {
  std::size_t pages = 0;  // Executable, and of no file.
  int writable = 0;
};

CodeMappings code_mappings() {
  CodeMappings found;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields{line};
    std::size_t first = 0, last = 0;
    char dash = 0;
    std::string permissions, offset, device, inode, file;
    fields >> std::hex >> first >> dash >> last >> permissions >> offset >> device >> inode >> file;
    if (permissions[2] != 'x') continue;
    if (file.empty()) found.pages += (last - first) / getpagesize();
    if (permissions[1] == 'w') ++found.writable;
  }
  return found;
}

// Makes mmap and mprotect fail wherever they are asked for all of `protections`.
bool refuse_protections(std::uint32_t protections, std::uint32_t outcome) {
  std::array<sock_filter, 8> filter{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
       BPF_STMT(BPF_ALU | BPF_AND | BPF_K, protections), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, protections, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, outcome), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

template <typename Check>
bool holds_in_a_child(Check check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST_P(Jit, RandomProgramsHaveTheInterpretersBits) {
  const Shape widths{1, 3, 17, 32, 33, 47, 63, 64, 65, 100, 127, 128, 200, 1025, 4100};
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const std::int64_t width = widths[seed % widths.size()];
    const Shape shape = seed % 7 == 0 ? Shape{2, 3, width} : Shape{width < 100 ? 9 : 2, width};
    const test::Features features{.all_types = seed % 4 != 0,
                                  .rows = seed % 2 == 0,
                                  .views = seed % 11 == 0,
                                  .products = seed % 13 == 0 && width < 1000};
    const test::RandomProgram made{seed, shape, features, features.products ? 2 : 4};
    ASSERT_TRUE(agrees_with_interpreter(made.text, made.inputs)) << "seed " << seed;
  }
}

// These are large enough for prefetching, and for one block's last pass to run beside the next block's others.
TEST_P(Jit, LargeRandomProgramsHaveTheInterpretersBits) {
  const Shape widths{40, 128, 1000, 5003, 33'000};
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const std::int64_t width = widths[seed % widths.size()];
    const test::RandomProgram made{seed, {(1 << 18) / width + 2, width}, {.all_types = seed % 3 == 0, .rows = true}, 2};
    const RunOptions options{.device = device(), .threads = seed % 2 == 0 ? 1 : 3};
    ASSERT_TRUE(agrees_with_interpreter(made.text, made.inputs, options)) << "seed " << seed;
  }
}

TEST_P(Jit, RowsAreNormalisedInPlaceWhileOthersAreRead) {
  const std::string text = "let d = x - sum(x) / 9; top = max(d); x = d * rsqrt(sum(d * d) + top * top) * w";
  for (const DType type : {DType::kF32, DType::kBF16}) {
    for (const std::int64_t width : {77, 9000}) {
      const Tensor x = ordinary({(1 << 18) / width + 2, width}, type);
      const Inputs inputs{{"x", x}, {"w", ordinary({width}, type)}};
      const Tensors expected = Program{text}.run(inputs, {.device = device(JitUse::kNever)});
      const Tensors outputs = Program{text}.run(inputs, {.device = device(), .out = {{"x", x}}, .threads = 2});
      for (const auto& [name, tensor] : outputs) EXPECT_TRUE(test::has_bits_of(tensor, expected.at(name))) << name;
    }
  }
}

TEST_P(Jit, ArgmaxTakesTheFirstNanOrElseTheFirstOfTheLargest) {
  for (const std::int64_t width : {5, 32, 33, 64, 65, 100, 1031}) {
    for (const std::int64_t rows : {1, 60}) {
      const Inputs inputs{{"x", ordinary({rows, width})}, {"h", awkward({rows, width}, DType::kBF16)}};
      EXPECT_TRUE(
          agrees("plain = argmax(x); ties = argmax(f32(i32(x))); zeros = argmax(x * 0); odd = argmax(h);"
                 "lowest = argmax(x - inf); both = argmax(x * inf); rare = argmax(sqrt(x + 3.9))",
                 inputs, {1}));
    }
  }
}

TEST_P(Jit, KnownOperandsChangeNoBit) {
  for (const DType type : {DType::kF32, DType::kBF16, DType::kF64}) {
    const Inputs inputs{{"x", awkward({3000}, type)}, {"z", awkward({3000}, type)}};
    for (const char* number : {"0", "-0", "1", "2", "-2", "0.5", "3", "1024", "1e-40", "inf", "-inf", "nan"}) {
      EXPECT_TRUE(agrees(strf("a = minimum(x, {0}); b = maximum({0}, x); c = x / {0}; d = round_bf16(x * {0});"
                              "e: bf16 = where(x < z, maximum(-x, {0}), gate(z, abs(x)) * {0})",
                              number),
                         inputs, {1}));
    }
  }
}

// The interpreter uses the processor's own casts, one value at a time.
TEST_P(Jit, CastsOfWideIntegersRoundAndSaturateAroundEveryPowerOfTwo) {
  std::vector<double> reals{std::nan(""), HUGE_VAL, -HUGE_VAL};
  std::vector<std::uint64_t> integers;
  for (int exponent = 0; exponent < 66; ++exponent) {
    const double power = std::ldexp(1, exponent);
    for (const double near : {power, std::nextafter(power, 0), power - 1, power - 0.5, power + 0.5, power * 1.37})
      reals.insert(reals.end(), {near, -near});
    for (const int step : {-1025, -513, -512, -1, 0, 1, 3, 1024, 1536}) {
      const std::uint64_t near = (std::uint64_t{1} << exponent % 64) + step;
      integers.insert(integers.end(), {near, -near});
    }
    // Halfway between two f32, and as little as can be to either side.
    const std::uint64_t tie = (std::uint64_t{1} << exponent % 64) / (1 << 24) * ((1 << 24) + 1);
    integers.insert(integers.end(), {tie - 1, tie, tie + 1, -tie - 1, -tie, -tie + 1});
  }
  const Tensor x = Tensor::from_bytes(DType::kF64, {std::ssize(reals)}, std::as_bytes(std::span{reals}));
  const Tensor n = Tensor::from_bytes(DType::kI64, {std::ssize(integers)}, std::as_bytes(std::span{integers}));
  EXPECT_TRUE(
      agrees_with_interpreter("a = i64(x); b = i32(x); c = i64(f32(x)); d = f64(n); e = f32(n)", {{"x", x}, {"n", n}}));
}

TEST_P(Jit, AnF64IsRoundedOnlyOnceOnItsWayTo16Bits) {
  std::vector<double> reals{std::bit_cast<double>(0x7FF0'0000'0000'0001), HUGE_VAL, 1e300, 5e-324};
  for (int exponent = -152; exponent < 130; ++exponent) {
    for (const double fraction : {0.0, 0x1p-11, 0x3p-11, 0x1p-8, 0x3p-8, 0.25, 0.5, 1 - 0x1p-11, 1 - 0x1p-8}) {
      const double tie = std::ldexp(1 + fraction, exponent);
      reals.insert(reals.end(), {tie, -tie, std::nextafter(tie, 0), -std::nextafter(tie, HUGE_VAL)});
    }
  }
  const Tensor x = Tensor::from_bytes(DType::kF64, {std::ssize(reals)}, std::as_bytes(std::span{reals}));
  EXPECT_TRUE(agrees("h: f16 = x; b: bf16 = x; r = round_bf16(x)", {{"x", x}}, {1}));
}

TEST_P(Jit, ABoolForAWholeRowMeetsBytesInTheirOwnLanes) {
  const Shape shape{9, 150};
  const Inputs inputs{{"p", awkward(shape, DType::kBool)},
                      {"r", awkward({9, 1}, DType::kBool)},
                      {"u", awkward(shape, DType::kU8)},
                      {"f", ordinary({9, 1})}};
  EXPECT_TRUE(
      agrees("a = logical_xor(p, r); b = where(f > 0, u, u + 1); c = logical_and(p, f < 0); d = u + u8(r);"
             "e = where(p, r, logical_not(p))",
             inputs, {1}));
}

// The values around the call are in registers, and so are a reduction's accumulators.
TEST_P(Jit, ARarePathMendsItsOwnStrideAndDisturbsNothingElse) {
  constexpr std::int64_t kWidth = 141;
  const Tensor x = ordinary({kWidth, kWidth}), n = ordinary(x.shape(), DType::kI64);
  for (std::int64_t i = 0; i < kWidth; ++i) {
    x.values<float>()[i * kWidth + i] = std::ldexp(1.37F, static_cast<int>(i) - 15);
    n.values<std::int64_t>()[i * kWidth + i] = (std::int64_t{1} << (i % 16 + 47)) - i / 16;
  }
  const Inputs inputs{{"x", x}, {"n", n}, {"w", ordinary({kWidth})}, {"m", ordinary({kWidth}, DType::kI64)}};
  EXPECT_TRUE(
      agrees("let t = x * w; y = sin(t) * t + cos(x) - w; hi = max(tan(f64(x)) + t); r = x % w + x // w;"
             "q = n // m + n % m + m // n; p = i32(n) // i32(m)",
             inputs, {1}));
}

TEST_P(Jit, ALoneNanIsMadeCanonicalInAnyColumn) {
  constexpr std::int64_t kWidth = 77;  // Whole strides and a tail.
  const Tensor x = ordinary({kWidth, kWidth});
  for (std::int64_t i = 0; i < kWidth; ++i) reinterpret_cast<std::uint32_t*>(x.data())[i * kWidth + i] = 0xFFC12345;
  for (const char* text : {"y = x + 1", "y = x * w; z = x - w", "y = x * w; top = max(w + x)"}) {
    EXPECT_TRUE(agrees_with_interpreter(text, {{"x", x}, {"w", ordinary({kWidth})}}));
  }
}

TEST_P(Jit, ColumnsKeepTheirPlacesWhenEveryOperandIsBf16) {
  for (const std::int64_t width : {32, 95, 3000}) {
    const Inputs inputs{{"x", awkward({3, width}, DType::kBF16)},
                        {"dy", awkward({width}, DType::kBF16)},
                        {"r", ordinary({3, 1}, DType::kF64)}};
    EXPECT_TRUE(
        agrees("y: bf16 = relu2_backward(x, dy); copy: bf16 = x; z: bf16 = f32(f64(x) * r) + f32(x < dy)", inputs));
  }
}

TEST_P(Jit, EveryLengthOfTailStaysWithinItsBuffers) {
  for (std::int64_t width = 32; width <= 130; ++width) {
    const Shape shape{3, width};
    const Inputs inputs{{"x", awkward(shape)},
                        {"h", awkward({width}, DType::kBF16)},
                        {"p", awkward(shape, DType::kBool)},
                        {"d", ordinary(shape, DType::kF64)}};
    EXPECT_TRUE(agrees("y = where(p, x, h); z: f16 = f32(i32(d * 99)); q = d < max(d); e = d - sum(d); lo = min(y)",
                       inputs, {1}));
  }
}

TEST_P(Jit, MoreValuesAndOperandsThanRegistersAreSpilled) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kI64}) {
    for (const int count : {3, 6, 12, 40, 300}) {
      Inputs inputs;
      std::string text, forwards = "v0", backwards = "v0";
      for (int i = 0; i < count; ++i) {
        inputs.emplace(strf("x{}", i), ordinary({3, i % 3 == 2 ? 1 : 77}, type));
        text += strf("let v{0} = x{0} * x0 + {0}\n", i);
        forwards += strf(" + v{}", i);
        backwards += strf(" - v{} * t", count - 1 - i);
      }
      text += strf("let t = {}\ny = {}\na = max(t); b = min(t); c = max(v1); d = min(v1)", forwards, backwards);
      EXPECT_TRUE(agrees_with_interpreter(text, inputs));
    }
  }
}

TEST_P(Jit, ASwapThroughCastsReadsBothBeforeItWrites) {
  const Tensor a = awkward({5000}, DType::kI32);
  const Tensor b = awkward({5000}, DType::kI32);
  const Tensor old_a = a.clone();
  const Tensor old_b = b.clone();
  Program{"let t = i32(a); a = i32(b); b = t"}.run({{"a", a}, {"b", b}},
                                                   {.device = device(), .out = {{"a", a}, {"b", b}}});
  EXPECT_TRUE(test::has_bits_of(a, old_b));
  EXPECT_TRUE(test::has_bits_of(b, old_a));
}

TEST_P(Jit, LargeOutputsAreWrittenWholeAtAnyAlignment) {
  const Tensor memory = Tensor::zeros(DType::kF32, {4200 * 1024});
  for (const std::int64_t width : {1024, 1004, 1001}) {
    const Shape shape{4199, width};
    const Tensor x = ordinary({4199 + width}).restrided(shape, {1, 1});
    for (const std::int64_t offset : {0, 1, 4}) {
      const Tensor y = memory.restrided(shape, row_major_strides(shape), offset);
      const std::string text = strf("y = {} + {}", offset == 1 ? "x" : "x - max(x)", offset);
      EXPECT_TRUE(agrees_with_interpreter(text, {{"x", x}}, {.device = device(), .out = {{"y", y}}})) << width;
    }
  }
}

TEST_P(Jit, CodeIsMadeOnlyWhenAskedForOrWorthIt) {
  const std::vector<Program> kept = keep_kernels();
  const auto makes_code = [&](JitUse jit, std::int64_t length, int runs) {
    const Program program{new_program()};
    const Inputs inputs{{"x", ordinary({length})}};
    const std::size_t before = code_mappings().pages;
    for (int run = 0; run < runs; ++run) program.run(inputs, {.device = device(jit)});
    return code_mappings().pages > before;
  };
  EXPECT_TRUE(makes_code(JitUse::kAlways, 100, 1));
  EXPECT_FALSE(makes_code(JitUse::kNever, 300'000, 1));
  EXPECT_FALSE(makes_code(JitUse::kAuto, 100, 10));
  EXPECT_TRUE(makes_code(JitUse::kAuto, 100, 1000));
  EXPECT_TRUE(makes_code(JitUse::kAuto, 300'000, 1));
}

TEST_P(Jit, TheEnvironmentCanTurnItOff) {
  EXPECT_TRUE(holds_in_a_child([&] {
    const auto chosen_by = [](const char* setting) {
      setenv("WARPSMITH_JIT", setting, 1);
      return &Device::cpu(name_of(GetParam())).backend();
    };
    return chosen_by("never") == &device(JitUse::kNever).backend() &&
           chosen_by("always") == &device(JitUse::kAlways).backend() &&
           chosen_by("") == &device(JitUse::kAuto).backend() &&
           test::fails_with([&] { chosen_by("0"); }, "WS-RUN-001", {"WARPSMITH_JIT", "never"});
  }));
}

TEST_P(Jit, NoPageIsEverBothWritableAndExecutable) {
  const std::vector<Program> kept = keep_kernels();
  const Inputs inputs{{"x", ordinary({100})}};
  EXPECT_TRUE(holds_in_a_child([&] {
    const std::size_t before = code_mappings().pages;
    return refuse_protections(PROT_WRITE | PROT_EXEC, SECCOMP_RET_KILL_PROCESS) &&
           agrees_with_interpreter(new_program(), inputs) && code_mappings().pages > before &&
           code_mappings().writable == 0;
  }));
}

TEST_P(Jit, TheInterpreterRunsWhereExecutablePagesAreRefused) {
  const Inputs inputs{{"x", ordinary({100})}};
  EXPECT_TRUE(holds_in_a_child([&] {
    const std::size_t before = code_mappings().pages;
    return refuse_protections(PROT_EXEC, SECCOMP_RET_ERRNO | EACCES) &&
           agrees_with_interpreter(new_program(), inputs) && agrees_with_interpreter(new_program(), inputs) &&
           code_mappings().pages <= before;
  }));
}

TEST_P(Jit, CodeIsFreedWithItsKernelAndBoundedWhileKernelsAreKept) {
  const Inputs inputs{{"x", ordinary({40})}};
  EXPECT_TRUE(holds_in_a_child([&] {
    const std::size_t before = code_mappings().pages;
    std::vector<Program> kept = keep_kernels(cpu::jit::kMostMappings + 100);
    const bool is_bounded = !cpu::jit::may_map_code() && code_mappings().pages <= before + cpu::jit::kMostMappings &&
                            agrees_with_interpreter(new_program(), inputs);
    kept.clear();
    return is_bounded && cpu::jit::may_map_code() && code_mappings().pages <= before + 1024;  // The device's cache.
  }));
}

TEST_P(Jit, ThreadsMayCompileOneKernelAtOnceWhileAnotherForks) {
  const Inputs inputs{{"x", ordinary({3, 100})}};
  for (int round = 0; round < 10; ++round) {
    const std::string text = new_program();
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) threads.emplace_back([&] { EXPECT_TRUE(agrees_with_interpreter(text, inputs)); });
    EXPECT_TRUE(holds_in_a_child(
        [&] { return agrees_with_interpreter(text, inputs) && agrees_with_interpreter(new_program(), inputs); }));
  }
}

}  // namespace
}  // namespace warpsmith
