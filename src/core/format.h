// Text formatting with {fmt}, which is compiled once, in format.cpp, and not in every file that uses it.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace warpsmith {
namespace detail {
std::string format_values(fmt::string_view pattern, fmt::format_args values);

template <typename Pattern>
fmt::string_view text_of(Pattern pattern) {
#if FMT_VERSION >= 100000
  return pattern.get();
#else
  return pattern;
#endif
}
}  // namespace detail

// Not called `format`, which argument-dependent lookup would confuse with std::format.
template <typename... Values>
std::string strf(fmt::format_string<Values...> pattern, Values&&... values) {
  return detail::format_values(detail::text_of(pattern), fmt::make_format_args(values...));
}

// "a, b, c", where `text` gives the text of one item.
template <typename Items, typename Text>
std::string join(const Items& items, std::string_view separator, Text text) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(text(item));
    before = separator;
  }
  return joined;
}

template <typename Items>
std::string join(const Items& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return strf("{}", item); });
}

}  // namespace warpsmith
