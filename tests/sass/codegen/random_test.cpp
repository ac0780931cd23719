#include <gtest/gtest.h>

#include <cstdlib>

#include "build_program.h"
#include "core/error.h"
#include "host_model.h"
#include "run_kernel.h"
#include "sass/codegen/errors.h"

namespace warpsmith::test {
namespace {

// Each word suits some type, or two of 32 bits.
Cells awkward_words(std::mt19937_64& random, std::size_t count) {
  Cells words(count);
  for (std::uint64_t& word : words) {
    const auto type = static_cast<Type>(1 + random() % 6);
    word = awkward_bits(random, type);
    if (!codegen::is_wide(type)) word |= awkward_bits(random, type) << 32;
  }
  return words;
}

void expect_host_result(const RandomProgram& program, const sass::Kernel& kernel, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  Cells inputs = awkward_words(random, std::size_t{2} * kProgramInputs * kProgramThreads);
  const Cells parameters = awkward_words(random, kProgramParameters);
  const Cells expected = HostModel{program, inputs, parameters}.run();
  Cells actual(expected.size());
  run_kernel(kernel, {bytes_of(actual), bytes_of(inputs)}, parameters);
  const auto at =
      static_cast<std::size_t>(std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin());
  ASSERT_EQ(at, actual.size()) << "cell " << at / 2 / kProgramThreads << " of thread " << at / 2 % kProgramThreads
                               << " is " << std::hex << actual[at] << ", not " << expected[at] << "\n"
                               << listing_of(kernel);
}

using RandomPrograms = OnEveryTarget;

// WARPSMITH_SEEDS asks for a longer run.
TEST_P(RandomPrograms, PassTheCheckerAndGiveTheHostsBits) {
  const char* asked = std::getenv("WARPSMITH_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t count = asked != nullptr ? std::stoull(asked) : 500;
  const std::uint64_t first = std::uint64_t{1'000'000} * target().sm;
  std::uint64_t refused = 0;
  for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const RandomProgram program = random_program(seed);
    try {
      expect_host_result(program, ProgramBuilder{program, target()}.build(), seed);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), errors::kTooManyLiveValues.id) << error.what();
      ++refused;
    }
  }
  EXPECT_LT(refused, count / 10);
}

INSTANTIATE_ON_EVERY_TARGET(RandomPrograms);

}  // namespace
}  // namespace warpsmith::test
