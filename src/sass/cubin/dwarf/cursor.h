// Reads the encodings of DWARF from one untrusted section. Reading past its end throws a WS-CUBIN error.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::sass::dwarf {

// Each function of a cubin has a section of its own and starts at 0, so only a relocation tells whose an address is.
struct CodeAddress {
  std::uint32_t section = 0;  // 0 if there was no relocation, as for a function that the linker has dropped.
  std::uint64_t offset = 0;

  friend bool operator<(const CodeAddress& a, const CodeAddress& b) {
    return a.section != b.section ? a.section < b.section : a.offset < b.offset;
  }
};

struct Fixup {
  std::uint64_t place = 0;
  CodeAddress target;
  bool adds_to_bytes = false;  // A REL entry keeps its addend in the bytes that it patches.
};

struct Section {
  Bytes bytes;
  std::vector<Fixup> fixups;  // A Cursor needs them in order of place.
};

class Cursor {
 public:
  explicit Cursor(const Section& section) : section_(&section), end_(section.bytes.size()) {}

  std::uint64_t position() const { return position_; }
  bool done() const { return position_ == end_; }

  // The next `size` bytes, which this cursor then leaves behind.
  Cursor take(std::uint64_t size);

  std::uint64_t fixed(std::uint64_t size);  // Of at most 8 bytes.
  std::uint64_t unsigned_leb();
  std::int64_t signed_leb();
  std::string_view string();

  // A fixed number, with any relocation applied.
  CodeAddress relocated(std::uint64_t size);

 private:
  std::uint64_t leb(bool is_signed);

  const Section* section_;
  std::uint64_t position_ = 0;
  std::uint64_t end_;
};

[[noreturn]] void damaged(std::string_view what);

}  // namespace warpsmith::sass::dwarf
