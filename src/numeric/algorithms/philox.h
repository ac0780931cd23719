// A stream of random words. The two operands, the seed and the draw, are u64 with a core length of 1, and the result
// is u32. docs/reference/numerics.md says which counter gives each word.
#pragma once

#include <string_view>
#include <tuple>

namespace warpsmith::numeric {

struct Philox {
  static constexpr int kWordsPerCounter = 4;

  std::string_view name() const { return "philox"; }
  auto settings() const { return std::tuple{}; }
  bool operator==(const Philox&) const = default;
};

}  // namespace warpsmith::numeric
