#include "sass/isa/source.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/unicode.h"
#include "sass/isa/library_paths.h"

namespace warpsmith::sass {
namespace {

constexpr std::uint64_t kLargestSourceFile = 64 << 20;
constexpr std::size_t kLongestQuote = 200;

// A cubin can name any path, so this opens no device or pipe.
FileContents read_source(const SourceFile& file) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(file.path, error);
  if (error || size == 0 || size > kLargestSourceFile || (file.size != 0 && size != file.size)) return {};
  try {
    return read_file(file.path);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

SourceFile SourceFile::at(std::string_view path, std::uint64_t size) {
  return {std::filesystem::path{path}.lexically_normal().string(), size, is_library_path(path)};
}

std::string SourceLine::brief() const {
  return strf("{}:{}", printable(std::string_view{file->path}.substr(file->path.rfind('/') + 1)), number);
}

std::string SourceLine::full() const { return strf("{}:{}", printable(file->path), number); }

std::optional<SourceLine> own_line(const InlineStack& stack) {
  for (const SourceLine& line : stack) {
    if (!line.file->is_library || line.file->path == stack.back().file->path) return line;
  }
  return std::nullopt;
}

SourceMap SourceMap::left_out() {
  SourceMap map;
  map.left_out_ = true;
  return map;
}

void SourceMap::add(std::uint32_t base, const SourceMap& other) {
  left_out_ = left_out_ || other.left_out_;
  for (const Part& part : other.parts_) parts_.push_back({base + part.base, part.bytes, part.lookup});
}

InlineStack SourceMap::stack_at(std::uint32_t offset) const {
  for (const Part& part : parts_) {
    if (offset >= part.base && offset - part.base < part.bytes) return part.lookup(offset - part.base);
  }
  return {};
}

std::string SourceMap::suffix_at(std::uint32_t offset) const {
  const std::optional<SourceLine> line = line_at(offset);
  return line ? strf(" ({})", line->brief()) : "";
}

std::string SourceReader::text(const SourceLine& line) {
  const auto [entry, is_new] = files_.try_emplace(line.file->path);
  Lines& file = entry->second;
  if (is_new) {
    file.contents = read_source(*line.file);
    for (std::string_view rest = as_text(file.contents.bytes); !rest.empty();) {
      file.lines.push_back(rest.substr(0, rest.find('\n')));
      rest.remove_prefix(std::min(file.lines.back().size() + 1, rest.size()));
    }
  }
  if (line.number == 0 || line.number > file.lines.size()) return {};
  constexpr std::string_view kBlanks = " \t\r";
  std::string_view whole = file.lines[line.number - 1];
  whole.remove_prefix(std::min(whole.find_first_not_of(kBlanks), whole.size()));
  whole = whole.substr(0, whole.find_last_not_of(kBlanks) + 1);
  std::string shown{whole.substr(0, kLongestQuote)};
  std::ranges::replace(shown, '\t', ' ');
  return printable(shown) + (shown.size() < whole.size() ? "..." : "");
}

std::string SourceReader::quote(std::string place, const SourceLine& line) {
  if (const std::string quoted = text(line); !quoted.empty()) place.append(": ").append(quoted);
  return place;
}

std::string SourceHeadings::at(std::uint32_t offset) {
  const std::optional<SourceLine> line = map_.line_at(offset);
  if (std::exchange(last_, line) == line) return {};
  return line ? reader_.quote(line->brief(), *line) : "no source line";
}

}  // namespace warpsmith::sass
