// Every field of a cubin as text, read without the library, so that two files can be compared field by field.
// Indices become names and file offsets become section names, since those move when a section is left out.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "core/sha256.h"

namespace warpsmith::test {

// For files that are known to be sound: it checks nothing.
class ElfFields {
 public:
  explicit ElfFields(std::span<const std::byte> file) : file_(file), header_(at<Elf64_Ehdr>(0)) {
    sections_ = table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
    symbols_ = entries<Elf64_Sym>(sections_[3]);
  }

  std::string header() const {
    const Elf64_Ehdr& h = header_;
    return strf("ident {} type {} machine {} version {} entry {} flags {:#x} sizes {} {} {} names {}",
                join(h.e_ident, " "), h.e_type, h.e_machine, h.e_version, h.e_entry, h.e_flags, h.e_ehsize,
                h.e_phentsize, h.e_shentsize, h.e_shstrndx);
  }

  // Each with its contents.
  std::vector<std::string> sections() const {
    std::vector<std::string> lines;
    for (const Elf64_Shdr& s : sections_) {
      if (is_left_out(s)) continue;
      lines.push_back(strf("{} type {:#x} flags {:#x} address {} link {} info {} align {} entry {}: {}", name(s),
                           s.sh_type, s.sh_flags, s.sh_addr, name(sections_[s.sh_link]), info(s), s.sh_addralign,
                           s.sh_entsize, contents(s)));
    }
    return lines;
  }

  std::vector<std::string> symbols() const {
    std::vector<std::string> lines;
    for (const Elf64_Sym& s : symbols_) {
      if (is_left_out(sections_[s.st_shndx])) continue;
      lines.push_back(strf("{} info {:#x} other {:#x} in {} value {} size {}", name(s), s.st_info, s.st_other,
                           name(sections_[s.st_shndx]), s.st_value, s.st_size));
    }
    return lines;
  }

  std::vector<std::string> segments() const {
    std::vector<std::string> lines;
    for (const auto& p : table<Elf64_Phdr>(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr))) {
      std::string covered = p.p_offset == header_.e_phoff ? " the table" : "";
      for (const Elf64_Shdr& s : sections_) {
        const bool inside = s.sh_offset >= p.p_offset && s.sh_offset + s.sh_size <= p.p_offset + p.p_filesz;
        if (inside && s.sh_type == SHT_PROGBITS) covered += " " + name(s);
      }
      lines.push_back(strf("type {} flags {} addresses {} {} align {} zeros {} over{}", p.p_type, p.p_flags, p.p_vaddr,
                           p.p_paddr, p.p_align, p.p_memsz - p.p_filesz, covered));
    }
    return lines;
  }

  // The records of one section, or nothing if there is no such section.
  std::vector<std::string> records(std::string_view section_name) const {
    std::vector<std::string> lines;
    for (const Elf64_Shdr& section : sections_) {
      if (name(section) != section_name) continue;
      const auto words = entries<std::uint32_t>(section);
      for (std::size_t i = 0; i < words.size();) {
        const std::uint32_t head = words[i++];
        const std::uint32_t code = head >> 8 & 0xff;
        const bool names_symbol = section.sh_type == SHT_LOPROC &&
                                  (code == 0x0a || code == 0x0f || code == 0x11 || code == 0x12 || code == 0x2f);
        std::string line = strf("{:08x}", head);
        for (std::size_t n = 0; (head & 0xff) == 4 && n < (head >> 16) / 4; ++n, ++i) {
          line += names_symbol && (n == 0 || code == 0x0f) ? " " + name(symbols_[words[i]]) : strf(" {:x}", words[i]);
        }
        lines.push_back(line);
      }
    }
    return lines;
  }

  // From every relocation section, sorted.
  std::vector<std::string> relocations() const {
    std::vector<std::string> lines;
    for (const Elf64_Shdr& s : sections_) {
      if ((s.sh_type != SHT_REL && s.sh_type != SHT_RELA) || is_left_out(s)) continue;
      for (std::uint64_t offset = s.sh_offset; offset < s.sh_offset + s.sh_size; offset += s.sh_entsize) {
        const auto entry = at<Elf64_Rel>(offset);
        lines.push_back(strf("{} of {} at {} type {} {}+{}", name(s), info(s), entry.r_offset,
                             ELF64_R_TYPE(entry.r_info), name(symbols_[ELF64_R_SYM(entry.r_info)]),
                             s.sh_type == SHT_RELA ? at<Elf64_Rela>(offset).r_addend : 0));
      }
    }
    std::sort(lines.begin(), lines.end());
    return lines;
  }

 private:
  template <typename T>
  T at(std::uint64_t offset) const {
    T value;
    std::memcpy(&value, file_.data() + offset, sizeof value);
    return value;
  }

  template <typename T>
  std::vector<T> table(std::uint64_t offset, std::uint64_t bytes) const {
    std::vector<T> all;
    for (std::uint64_t i = 0; i < bytes; i += sizeof(T)) all.push_back(at<T>(offset + i));
    return all;
  }

  template <typename T>
  std::vector<T> entries(const Elf64_Shdr& section) const {
    return table<T>(section.sh_offset, section.sh_size);
  }

  std::string name(const Elf64_Shdr& s) const { return as_text(file_).data() + sections_[1].sh_offset + s.sh_name; }
  std::string name(const Elf64_Sym& s) const { return as_text(file_).data() + sections_[2].sh_offset + s.st_name; }

  // What we never write: call frames for debuggers, the linker's actions, Mercury's second form of the code, and
  // empty relocation sections.
  bool is_left_out(const Elf64_Shdr& s) const {
    return name(s).ends_with(".debug_frame") || name(s) == ".nv.rel.action" || name(s).starts_with(".nv.merc.") ||
           name(s).starts_with(".nv.capmerc.") || (s.sh_type == SHT_RELA && s.sh_size == 0);
  }

  std::string info(const Elf64_Shdr& s) const {
    if (s.sh_type == SHT_SYMTAB) return s.sh_info == symbols_.size() ? "none" : name(symbols_[s.sh_info]);
    if ((s.sh_flags & SHF_EXECINSTR) != 0) return strf("{} {}", s.sh_info >> 24, name(symbols_[s.sh_info & 0xffffff]));
    return name(sections_[s.sh_info]);
  }

  std::string contents(const Elf64_Shdr& s) const {
    if (s.sh_type == SHT_STRTAB || s.sh_type == SHT_SYMTAB) return "";
    if (s.sh_type == SHT_NOBITS) return strf("{} zeros", s.sh_size);
    if (s.sh_type == SHT_LOPROC || name(s) == ".nv.compat") return join(records(name(s)));
    return strf("{} bytes {}", s.sh_size, to_hex(sha256(file_.subspan(s.sh_offset, s.sh_size))));
  }

  std::span<const std::byte> file_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
};

}  // namespace warpsmith::test
