// Reads untrusted ELF64. Every access is checked, and a failure is a WS-CUBIN error that names what was being read.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::sass::container {

using ByteSpan = std::span<const std::byte>;

ByteSpan slice(ByteSpan bytes, std::uint64_t offset, std::uint64_t size, std::string_view what);

template <typename T>
T load(ByteSpan bytes, std::uint64_t offset, std::string_view what) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof(T), what).data(), sizeof(T));
  return value;
}

bool is_elf(ByteSpan file);

class ElfReader {
 public:
  explicit ElfReader(ByteSpan file);

  const Elf64_Ehdr& header() const { return header_; }
  std::span<const Elf64_Shdr> sections() const { return sections_; }
  const Elf64_Shdr& section(std::uint64_t index) const;
  std::string_view name(const Elf64_Shdr& section) const { return string_at(names_, section.sh_name); }
  std::string_view string_at(ByteSpan table, std::uint32_t offset) const;

  // Empty for a section that takes no room in the file.
  ByteSpan contents(const Elf64_Shdr& section) const;

  template <typename T>
  std::vector<T> entries(const Elf64_Shdr& section) const {
    const ByteSpan bytes = contents(section);
    require_multiple(section, sizeof(T));
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty()) std::memcpy(static_cast<void*>(all.data()), bytes.data(), bytes.size());
    return all;
  }

  // The entries of a REL or a RELA section. Those of the first kind are given an addend of 0.
  std::vector<Elf64_Rela> relocations(const Elf64_Shdr& section) const;

  // Many headers can point at the same bytes, so a small file could ask for vast work. Whatever is read is charged
  // here, and this throws once that is out of all proportion to the file.
  void charge(std::uint64_t bytes) const;

 private:
  void require_multiple(const Elf64_Shdr& section, std::size_t entry_size) const;

  ByteSpan file_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  ByteSpan names_;
  mutable std::uint64_t charged_ = 0;
};

}  // namespace warpsmith::sass::container
