// A word that is written in part may be taken apart in any way that leaves its unwritten bits out.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"

namespace warpsmith::test {
namespace {

// It writes the bytes of a shared word that are set in Y[0], reads the word to `a`, and gives (a >> Y[1] & Y[2]) + 1.
sass::Kernel takes_a_field() {
  std::string body = "ld.global.u32 b, [Y]; ld.global.u32 c, [Y+4]; ld.global.u32 d, [Y+8];";
  for (int byte = 0; byte < 4; ++byte) {
    body += strf("and.b32 e, b, {}; setp.ne.u32 p, e, 0; @p st.volatile.shared.u8 [s+{}], c;", 1 << byte, byte);
  }
  return ptx_kernel(body +
                    "ld.volatile.shared.u32 a, [s]; shr.u32 a, a, c; and.b32 a, a, d; add.u32 a, a, 1; "
                    "st.global.u32 [X], a;");
}

TEST(UndefinedBits, AreReportedJustWhenAFieldHasOne) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = takes_a_field();
  std::mt19937 random{19};
  std::array<int, 2> verdicts{};
  for (int trial = 0; trial < 400; ++trial) {
    const auto written = static_cast<int>(random() % 16);
    const auto shift = static_cast<int>(random() % 32);
    const auto mask = static_cast<int>((1U << random() % 12) - 1);
    std::uint32_t undefined = 0;
    for (int byte = 0; byte < 4; ++byte) undefined |= (written >> byte & 1) != 0 ? 0 : 0xFFU << 8 * byte;
    std::string code;
    try {
      emulate(kernel, {}, {Tensor::zeros(DType::kI32, {1}), Tensor::from<int>({3}, {written, shift, mask})});
    } catch (const Error& error) {
      code = error.code();
    }
    const bool has_one = (undefined >> shift & mask) != 0;
    ASSERT_EQ(code, has_one ? "WS-EMU-012" : "") << written << ", " << shift << ", " << mask;
    ++verdicts[has_one];
  }
  EXPECT_GT(std::ranges::min(verdicts), 100);
}

}  // namespace
}  // namespace warpsmith::test
