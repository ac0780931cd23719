#include "corpus/corpus.h"

#include <gmock/gmock.h>

#include "core/format.h"
#include "corpus/cases/case_list.h"
#include "support/tools.h"

namespace warpsmith::corpus {
namespace {

TEST(Corpus, EveryKernelHasACaseWithItsParameterSizes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<std::string> in_ptx;
  for (const std::string& cubin : cubin_paths("sm_80")) {
    const std::string ptx = read_text_file(cubin.substr(0, cubin.rfind(".sm_80")) + ".ptx");
    for (std::size_t at = ptx.find(".entry "); at != std::string::npos; at = ptx.find(".entry ", at + 1)) {
      std::string signature = ptx.substr(at + 7, ptx.find('(', at) - at - 7);
      for (std::size_t p = ptx.find(".param .", at); p < ptx.find(')', at); p = ptx.find(".param .", p + 1)) {
        signature += strf(" {}", std::stoi(ptx.substr(p + 9, 2)) / 8);
      }
      in_ptx.push_back(signature);
    }
  }
  std::vector<std::string> in_cases;
  for (const Case& each : cases()) {
    const auto size = [](const Tensor& argument) {
      return strf("{}", argument.rank() == 0 ? argument.size_bytes() : 8);
    };
    in_cases.push_back(each.kernel + " " + join(each.initial, " ", size));
  }
  EXPECT_THAT(in_cases, testing::UnorderedElementsAreArray(in_ptx));
}

TEST(Corpus, NoCasePassesUnlessItsKernelDoesSomething) {
  for (const Case& each : cases()) {
    const Arguments arguments = each.arguments();
    EXPECT_NE(each.mismatch(arguments), "") << each.kernel;
    each.reference(arguments);
    EXPECT_EQ(each.mismatch(arguments), "");
  }
}

TEST(Corpus, RoundsToHalfAndBf16AsIeeeDoes) {
  EXPECT_EQ(to_16_bits(DType::kF16, 65519), 0x7bff);
  EXPECT_EQ(to_16_bits(DType::kF16, 65520), 0x7c00);
  EXPECT_EQ(to_16_bits(DType::kF16, -0x1.8p-24), 0x8002);
  EXPECT_EQ(to_16_bits(DType::kBF16, 0x1.01p0), 0x3f80);
  EXPECT_EQ(to_16_bits(DType::kBF16, 0x1.03p0), 0x3f82);
  for (const DType type : {DType::kF16, DType::kBF16}) {
    for (int bits = 0; bits < 65536; ++bits) {
      const double value = from_16_bits(type, bits);
      ASSERT_EQ(to_16_bits(type, value), std::isnan(value) ? 0x7fff : bits);
    }
  }
}

}  // namespace
}  // namespace warpsmith::corpus
