#include "sass/cubin/elf_writer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "sass/cubin/container.h"
#include "sass/cubin/errors.h"

namespace warpsmith::sass::container {
namespace {

constexpr std::uint32_t kSectionNames = 1;
constexpr std::uint32_t kSymbolNames = 2;
constexpr std::uint64_t kTableAlignment = 8;

}  // namespace

ElfWriter::ElfWriter() {
  // Enough for one kernel, so that the compile path allocates each of these once.
  sections_.reserve(16);
  symbols_.reserve(12);
  section_names_.reserve(400);
  symbol_names_.reserve(300);
  appended_.reserve(900);
  add_section({""}, {});
  add_section({".shstrtab"}, {.sh_type = SHT_STRTAB, .sh_addralign = 1});
  add_section({".strtab"}, {.sh_type = SHT_STRTAB, .sh_addralign = 1});
  add_section({".symtab"},
              {.sh_type = SHT_SYMTAB, .sh_link = kSymbolNames, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)});
  add_symbol("", {});
}

std::uint32_t ElfWriter::add_section(std::initializer_list<std::string_view> name, const Elf64_Shdr& header) {
  if (sections_.size() + 1 >= SHN_LORESERVE) {
    fail(errors::kUnwritableCubin, "the cubin needs over {} sections; split its kernels", sections_.size());
  }
  sections_.push_back({header});
  sections_.back().header.sh_name = section_names_.size();
  for (const std::string_view piece : name) section_names_.append(piece);
  section_names_.push_back('\0');
  return sections_.size() - 1;
}

void ElfWriter::set_contents(std::uint32_t section, std::span<const std::byte> bytes) {
  sections_[section].borrowed = bytes.data();
  header(section).sh_size = bytes.size();
}

void ElfWriter::append(std::uint32_t section, std::span<const std::byte> bytes) {
  Section& growing = sections_[section];
  if (growing.appended_at == kNotAppended) growing.appended_at = appended_.size();
  WS_CHECK(growing.appended_at + growing.header.sh_size == appended_.size());
  appended_.insert(appended_.end(), bytes.begin(), bytes.end());
  growing.header.sh_size += bytes.size();
}

std::uint32_t ElfWriter::add_symbol(std::string_view name, Elf64_Sym symbol) {
  symbol.st_name = name.empty() ? 0 : symbol_names_.size();
  if (!name.empty() || symbols_.empty()) symbol_names_.append(name).push_back('\0');
  symbols_.push_back(symbol);
  return symbols_.size() - 1;
}

std::uint32_t ElfWriter::add_section_symbol(std::uint32_t section) {
  return add_symbol(&section_names_[header(section).sh_name], {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                                               .st_shndx = static_cast<Elf64_Section>(section)});
}

std::uint64_t ElfWriter::place_sections() {
  std::uint64_t end = sizeof(Elf64_Ehdr);
  for (Section& section : std::span{sections_}.subspan(1)) {
    end = round_up(end, section.header.sh_addralign);
    section.header.sh_offset = end;
    if (section.header.sh_type != SHT_NOBITS) end += section.header.sh_size;
  }
  return round_up(end, kTableAlignment);
}

Elf64_Phdr ElfWriter::segment_over(const Segment& segment) const {
  Elf64_Phdr load{.p_type = PT_LOAD,
                  .p_flags = segment.flags,
                  .p_offset = sections_[segment.first].header.sh_offset,
                  .p_align = kTableAlignment};
  for (std::uint32_t index = segment.first; index < segment.end; ++index) {
    const Elf64_Shdr& section = sections_[index].header;
    const std::uint64_t start = section.sh_offset - load.p_offset;
    if (section.sh_type == SHT_NOBITS) {
      load.p_memsz = round_up(std::max(load.p_memsz, start), section.sh_addralign) + section.sh_size;
      load.p_filesz = start;
    } else {
      load.p_memsz = load.p_filesz = start + section.sh_size;
    }
  }
  return load;
}

Bytes ElfWriter::finish(Elf64_Ehdr header, std::uint32_t table_flags, std::span<const Segment> segments) && {
  set_contents(kSectionNames, std::as_bytes(std::span{section_names_}));
  set_contents(kSymbolNames, std::as_bytes(std::span{symbol_names_}));
  set_contents(kSymbolTable, std::as_bytes(std::span{symbols_}));
  const auto is_present = [](const Segment& s) { return s.first == Segment::kSegmentTable || s.first < s.end; };

  header.e_shoff = place_sections();
  header.e_shnum = sections_.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shstrndx = kSectionNames;
  header.e_phoff = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  header.e_phnum = 1 + std::count_if(segments.begin(), segments.end(), is_present);
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_ehsize = sizeof header;

  const std::uint64_t table_bytes = header.e_phnum * sizeof(Elf64_Phdr);
  Bytes file(header.e_phoff + table_bytes);
  std::memcpy(file.data(), &header, sizeof header);
  std::byte* tables = file.data() + header.e_shoff;
  const auto put = [&](const auto& entry) {
    std::memcpy(tables, &entry, sizeof entry);
    tables += sizeof entry;
  };
  for (const Section& section : sections_) {
    const std::byte* contents =
        section.appended_at == kNotAppended ? section.borrowed : appended_.data() + section.appended_at;
    if (contents != nullptr) std::memcpy(file.data() + section.header.sh_offset, contents, section.header.sh_size);
    put(section.header);
  }
  Elf64_Phdr table{PT_PHDR, table_flags, header.e_phoff, 0, 0, table_bytes, table_bytes, kTableAlignment};
  put(table);
  table.p_type = PT_LOAD;
  for (const Segment& segment : segments) {
    if (is_present(segment)) put(segment.first == Segment::kSegmentTable ? table : segment_over(segment));
  }
  return file;
}

}  // namespace warpsmith::sass::container
