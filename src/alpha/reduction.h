// The Alpha block reductions: a butterfly in each warp, an exchange through shared memory, and a second butterfly.
//
// They are fragments, to be spliced into a kernel. Before one, the block is one-dimensional and whole, `thread` holds
// the thread's index and `accumulator` its value, and nothing is still pending on those registers. After it,
// `accumulator` holds the result in every thread. It overwrites its other registers, P0 and shared bytes 0 to 127, and
// uses block barrier 0 and scoreboards 2, 4 and 5.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "alpha/image.h"
#include "sass/isa/kernel.h"

namespace warpsmith::alpha {

inline constexpr std::uint32_t kReductionSharedBytes = 128;
inline constexpr std::uint32_t kNegativeInfinityBits = 0xff80'0000;

// Those that a fragment uses must differ.
struct FragmentRegisters {
  int thread = 0;
  int accumulator = 1;
  int scratch = 2;
  int identity = 3;  // Only identity_reduction uses it.
};

// Makes the one fixed-latency instruction that joins two values.
using Combine = std::function<sass::Instruction(int destination, int left, int right)>;
sass::Instruction sum_combine(int destination, int left, int right);
sass::Instruction maximum_combine(int destination, int left, int right);

// For a block of exactly that many warps. Lanes beyond them take zero instead of reading shared memory.
Program legacy_warp_sum(const FragmentRegisters& registers, std::uint32_t warp_count_minus_one);

// For 1,024 threads, which fill every shared word.
Program warp_sum_1024(const FragmentRegisters& registers);

// For any number of whole warps. The shared words are first filled with the identity.
Program identity_reduction(const Combine& combine, const FragmentRegisters& registers, std::uint32_t identity_bits);

// Those three, with the default registers.
enum class Reduction : std::uint8_t { kSum64, kSum256, kSum1024, kMax256 };
inline constexpr std::array kReductions{Reduction::kSum64, Reduction::kSum256, Reduction::kSum1024, Reduction::kMax256};

// Such as "sum64".
std::string_view name_of(Reduction reduction);
std::uint32_t threads_of(Reduction reduction);

struct ReductionTelemetry {
  Reduction primitive = Reduction::kSum64;
  std::uint64_t expected_instructions = 0;
  std::uint64_t instructions = 0;
  std::uint32_t registers = 0;  // That the fragment names. A kernel must declare two more than it names.
  std::uint32_t shared_bytes = 0;
  std::uint32_t required_threads = 0;
};

struct ReductionImage {
  Image image;
  ReductionTelemetry telemetry;
};

Program reduction_program(Reduction reduction);
ReductionImage build_reduction(Reduction reduction);
ReductionImage build_reduction(Reduction reduction, const Program& program, const Hasher& hasher = sha256_hex);

// A kernel of (float* out, const float* in) around a fragment. Block x reduces row x of `in`, one value to a thread,
// and every thread writes the result to its own place in `out`, which has the same shape.
sass::Kernel reduction_kernel(Reduction reduction);
sass::Kernel reduction_kernel(std::string name, const Program& fragment, const FragmentRegisters& registers,
                              std::uint32_t threads);

}  // namespace warpsmith::alpha
