// Where a kernel's instructions came from in its source, for reports. Nothing is decoded until a line is asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::sass {

struct SourceFile {
  std::string path;
  std::uint64_t size = 0;   // When it was compiled, or 0 if that is not known.
  bool is_library = false;  // It belongs to a toolkit or an installed package, such as CUB or triton.language.

  // Takes the path as the compiler wrote it.
  static SourceFile at(std::string_view path, std::uint64_t size);
};

// Valid for as long as any copy of the SourceMap that gave it.
struct SourceLine {
  const SourceFile* file = nullptr;
  std::uint32_t number = 0;

  // "scale.cu:12", and the same with the whole path. Both are printable.
  std::string brief() const;
  std::string full() const;

  bool operator==(const SourceLine& other) const { return number == other.number && file->path == other.file->path; }
};

// An instruction's line, then the call that this was inlined at, and so on outwards. Empty if it has no line.
using InlineStack = std::vector<SourceLine>;

// The line that a user would look at: the innermost that is not a library's, or that is in the function's own file.
std::optional<SourceLine> own_line(const InlineStack& stack);

// Offsets count bytes of code. Copies share what has been decoded, and several threads may ask at once.
class SourceMap {
 public:
  using Lookup = std::function<InlineStack(std::uint32_t offset)>;

  SourceMap() = default;
  SourceMap(std::uint32_t code_bytes, Lookup lookup) : parts_{{0, code_bytes, std::move(lookup)}} {}

  // For code from a compiler that could have recorded lines, and was not asked to.
  static SourceMap left_out();

  // Takes in the lines of code that has been placed at `base`, as when functions are linked.
  void add(std::uint32_t base, const SourceMap& other);

  bool empty() const { return parts_.empty(); }
  bool was_left_out() const { return left_out_ && empty(); }

  InlineStack stack_at(std::uint32_t offset) const;
  std::optional<SourceLine> line_at(std::uint32_t offset) const { return own_line(stack_at(offset)); }

  // " (scale.cu:12)", to follow an instruction's text, or nothing.
  std::string suffix_at(std::uint32_t offset) const;

 private:
  struct Part {
    std::uint32_t base = 0;
    std::uint32_t bytes = 0;
    Lookup lookup;
  };

  std::vector<Part> parts_;
  bool left_out_ = false;
};

// Reads lines from source files, and each file only once.
class SourceReader {
 public:
  // The line's text, trimmed and printable. Empty if the file cannot be read, or has changed in size since it was
  // compiled, when the line may be another.
  std::string text(const SourceLine& line);

  // `place`, followed by ": " and the text if there is any.
  std::string quote(std::string place, const SourceLine& line);

 private:
  struct Lines {
    FileContents contents;
    std::vector<std::string_view> lines;
  };

  std::map<std::string, Lines> files_;
};

// The headings that show, in a list of instructions, where each run of them comes from.
class SourceHeadings {
 public:
  SourceHeadings(const SourceMap& map, SourceReader& reader) : map_(map), reader_(reader) {}

  // Such as "scan.cu:12: atomicAdd(n, 1);", or "no source line". Empty if the last one given still holds.
  std::string at(std::uint32_t offset);

 private:
  const SourceMap& map_;
  SourceReader& reader_;
  std::optional<SourceLine> last_;
};

}  // namespace warpsmith::sass
