// Lays out an ELF64 file as ptxas does: the header, the sections' contents, the section table, the segment table.
// Sections 1 to 3 are the two string tables and the symbol table.
#pragma once

#include <elf.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::sass::container {

class ElfWriter {
 public:
  static constexpr std::uint32_t kSymbolTable = 3;

  // A LOAD segment over the sections from `first` up to `end`, left out if there are none.
  struct Segment {
    static constexpr std::uint32_t kSegmentTable = 0;  // As `first`: the segment covers the segment table instead.

    std::uint32_t first = kSegmentTable;
    std::uint32_t end = 0;
    std::uint32_t flags = 0;
  };

  ElfWriter();

  // The name is the pieces, joined. Gives the section's index.
  std::uint32_t add_section(std::initializer_list<std::string_view> name, const Elf64_Shdr& header);
  std::uint32_t section_count() const { return sections_.size(); }
  Elf64_Shdr& header(std::uint32_t section) { return sections_[section].header; }

  // The bytes must outlive this. A section with a size and no contents is all zeros.
  void set_contents(std::uint32_t section, std::span<const std::byte> bytes);

  // Appends a copy to the section. All of one section's appends come together, with no other section's between.
  void append(std::uint32_t section, std::span<const std::byte> bytes);
  void append(std::uint32_t section, std::initializer_list<std::uint32_t> words) {
    append(section, std::as_bytes(std::span{words}));
  }

  std::uint32_t add_symbol(std::string_view name, Elf64_Sym symbol);
  std::uint32_t add_section_symbol(std::uint32_t section);
  void end_local_symbols() { header(kSymbolTable).sh_info = symbols_.size(); }

  // `header` has what is particular to the machine. The table's own PHDR entry comes first, with `table_flags`.
  Bytes finish(Elf64_Ehdr header, std::uint32_t table_flags, std::span<const Segment> segments) &&;

 private:
  struct Section {
    Elf64_Shdr header{};
    const std::byte* borrowed = nullptr;
    std::size_t appended_at = kNotAppended;
  };
  static constexpr std::size_t kNotAppended = -1;

  std::uint64_t place_sections();
  Elf64_Phdr segment_over(const Segment& segment) const;

  std::vector<Section> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::string section_names_;
  std::string symbol_names_;
  Bytes appended_;
};

}  // namespace warpsmith::sass::container
