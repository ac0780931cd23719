#include "sass/isa/demangle.h"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

namespace warpsmith::sass {
namespace {

// Each back-reference, such as S1_ or T_, can multiply a name's length, so a crafted one could take forever.
bool is_safe_to_demangle(std::string_view mangled) {
  constexpr int kMostBackReferences = 28;
  int references = 0;
  for (std::size_t i = 1; i < mangled.size(); ++i) {
    const char before = mangled[i - 1];
    references += mangled[i] == '_' && ((before >= '0' && before <= '9') || (before >= 'A' && before <= 'Z')) ? 1 : 0;
  }
  return mangled.size() <= 1024 && references <= kMostBackReferences;
}

// The identifiers at the front of a mangled name, each of which is its length and then its letters.
std::string outline_of(std::string_view mangled) {
  std::string_view rest = mangled.substr(2);
  const bool is_nested = rest.starts_with('N');
  rest.remove_prefix(is_nested ? 1 : 0);
  std::string outline;
  do {
    if (rest.starts_with('L')) rest.remove_prefix(1);  // It has internal linkage.
    std::size_t length = 0;
    const auto [after, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    rest.remove_prefix(after - rest.data());
    if (error != std::errc{} || length > rest.size()) break;
    outline += outline.empty() ? "" : "::";
    outline += rest.starts_with("_GLOBAL__N") ? "(anonymous namespace)" : rest.substr(0, length);
    rest.remove_prefix(length);
  } while (is_nested);
  if (outline.empty()) return std::string{mangled};
  return rest.starts_with('I') ? outline + "<...>" : outline;
}

// The text without the bracketed group that ends it, if one does.
std::string_view without_last_group(std::string_view text, char open, char close) {
  std::string_view kept = text;
  for (int depth = 0; kept.ends_with(close) || (depth > 0 && !kept.empty());) {
    depth += kept.back() == close ? 1 : kept.back() == open ? -1 : 0;
    kept.remove_suffix(1);
    if (depth == 0) return kept;
  }
  return text;
}

}  // namespace

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z")) return std::string{name};
  const std::unique_ptr<char, decltype(&std::free)> whole{
      is_safe_to_demangle(name) ? abi::__cxa_demangle(std::string{name}.c_str(), nullptr, nullptr, nullptr) : nullptr,
      &std::free};
  std::string text = whole == nullptr ? outline_of(name) : whole.get();
  if (text.starts_with("void ")) text.erase(0, 5);
  // nvcc puts a file's static functions in a namespace of its own making.
  if (text.starts_with("_INTERNAL_") && text.find("::") < text.find('(')) text.erase(0, text.find("::") + 2);
  return text;
}

std::string plain_name(std::string_view name) { return std::string{without_last_group(demangle(name), '(', ')')}; }

std::string brief_name(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  std::string plain = plain_name(name);
  if (plain.size() <= kLongest || !plain.ends_with('>')) return plain;
  return plain.substr(0, plain.find('<')) + "<...>";
}

std::string both_names(std::string_view name) {
  std::string text = demangle(name);
  if (text != name) text.append(" [").append(name).append("]");
  return text;
}

}  // namespace warpsmith::sass
