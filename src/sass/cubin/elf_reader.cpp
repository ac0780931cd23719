#include "sass/cubin/elf_reader.h"

#include "core/fail.h"
#include "sass/cubin/errors.h"

namespace warpsmith::sass::container {

ByteSpan slice(ByteSpan bytes, std::uint64_t offset, std::uint64_t size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail(errors::kDamagedCubin, "{} takes {} bytes from offset {}, but only {} are there; the file is cut or damaged",
         what, size, offset, bytes.size());
  }
  return bytes.subspan(offset, size);
}

bool is_elf(ByteSpan file) { return as_text(file).starts_with(ELFMAG); }

ElfReader::ElfReader(ByteSpan file) : file_(file), header_(load<Elf64_Ehdr>(file, 0, "the ELF header")) {
  if (!is_elf(file) || header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    fail(errors::kNotCubin, "the file is not 64-bit little-endian ELF, as cubins and their host objects are");
  }
  if (header_.e_shoff == 0 || header_.e_shentsize != sizeof(Elf64_Shdr)) {
    fail(errors::kDamagedCubin, "the ELF file has no table of 64-byte section headers");
  }
  // Counts that do not fit the ELF header are kept in section 0.
  const auto first = load<Elf64_Shdr>(file, header_.e_shoff, "the section table");
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<std::uint32_t>(first.sh_size);
  const ByteSpan table = slice(file, header_.e_shoff, count * sizeof(Elf64_Shdr), "the section table");
  slice(file, header_.e_phoff, std::uint64_t{header_.e_phnum} * header_.e_phentsize, "the segment table");
  sections_.resize(count);
  if (count != 0) std::memcpy(sections_.data(), table.data(), table.size());
  const Elf64_Shdr& names = section(header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx);
  names_ = slice(file, names.sh_offset, names.sh_size, "the table of section names");
}

const Elf64_Shdr& ElfReader::section(std::uint64_t index) const {
  if (index >= sections_.size()) {
    fail(errors::kDamagedCubin, "the file refers to section {}, but has only {}", index, sections_.size());
  }
  return sections_[index];
}

std::string_view ElfReader::string_at(ByteSpan table, std::uint32_t offset) const {
  const std::string_view strings = as_text(table);
  const std::size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) {
    fail(errors::kDamagedCubin, "the name at offset {} runs past its table of {} bytes", offset, table.size());
  }
  charge(end - offset);
  return strings.substr(offset, end - offset);
}

ByteSpan ElfReader::contents(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_NOBITS) return {};
  const ByteSpan bytes = slice(file_, section.sh_offset, section.sh_size, name(section));
  charge(bytes.size());
  return bytes;
}

std::vector<Elf64_Rela> ElfReader::relocations(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_RELA) return entries<Elf64_Rela>(section);
  std::vector<Elf64_Rela> all;
  for (const Elf64_Rel& entry : entries<Elf64_Rel>(section)) all.push_back({entry.r_offset, entry.r_info, 0});
  return all;
}

void ElfReader::charge(std::uint64_t bytes) const {
  constexpr std::uint64_t kMostReadsOfEachByte = 64;
  charged_ += bytes;
  if (charged_ > kMostReadsOfEachByte * file_.size()) {
    fail(errors::kDamagedCubin, "the sections and symbols describe far more than the file's {} bytes", file_.size());
  }
}

void ElfReader::require_multiple(const Elf64_Shdr& section, std::size_t entry_size) const {
  if (section.sh_size % entry_size == 0) return;
  fail(errors::kDamagedCubin, "{} has {} bytes, which is not a multiple of its {}-byte entries", name(section),
       section.sh_size, entry_size);
}

}  // namespace warpsmith::sass::container
