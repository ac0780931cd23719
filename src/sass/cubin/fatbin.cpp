// Finds the cubins in a file: itself, the entries of a fatbin, or the fatbins of a host object.
// The layout is read from the output of nvcc and fatbinary.
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <set>

#include "core/fail.h"
#include "sass/cubin/container.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/errors.h"

namespace warpsmith::sass {
namespace container {
namespace {

struct FatbinHeader {
  std::uint32_t magic = kFatbinMagic;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t body_size = 0;
};

struct FatbinEntry {
  static constexpr std::uint16_t kPtx = 1;
  static constexpr std::uint16_t kCubin = 2;
  static constexpr std::uint64_t kLinux64 = 0x11;
  static constexpr std::uint64_t kLz4 = 0x2000;
  static constexpr std::uint64_t kZstd = 0x8000;
  static constexpr std::uint64_t kArchitectureSpecific = 0x10'0000;
  static constexpr std::uint64_t kFamilySpecific = 0x20'0000;  // The cubin itself has no such mark.

  std::uint16_t kind = kCubin;
  std::uint16_t version = 0x101;
  std::uint32_t header_size = 64;
  std::uint64_t payload_size = 0;  // With its padding.
  std::uint32_t compressed_size = 0;
  std::uint32_t options_offset = 0;
  std::uint16_t code_minor_version = 7;  // For a cubin, its ABI.
  std::uint16_t code_major_version = 1;
  std::uint32_t sm = 0;
  std::uint32_t name_offset = 0;
  std::uint32_t name_size = 0;
  std::uint64_t flags = kLinux64;
  std::uint64_t reserved = 0;
  std::uint64_t uncompressed_size = 0;
};
static_assert(sizeof(FatbinHeader) == 16 && sizeof(FatbinEntry) == 64);

bool is_fatbin(ByteSpan bytes) { return bytes.size() >= 4 && load<std::uint32_t>(bytes, 0, "") == kFatbinMagic; }

class CubinFinder {
 public:
  // With `listed`, it only notes each target there.
  CubinFinder(ByteSpan file, const Target* wanted, std::vector<const Target*>* listed = nullptr)
      : wanted_(wanted), listed_(listed), room_to_unpack_((256 << 20) + 64 * file.size()) {
    if (is_fatbin(file)) {
      read_fatbins(file);
    } else if (!is_elf(file)) {
      fail(errors::kNotCubin, "the file does not begin as a cubin, a fatbin or a host object does{}",
           as_text(file).find(".target") != std::string_view::npos ? "; assemble PTX with ptxas, and a listing with asm"
                                                                   : "");
    } else if (const ElfReader elf{file}; elf.header().e_machine == kMachine) {
      read_cubin(elf);
    } else {
      read_host_object(elf);
    }
  }

  FoundModules found() && {
    if (!modules_.empty()) return {std::move(modules_), {passed_over_.begin(), passed_over_.end()}};
    const std::string wanted = wanted_ != nullptr
                                   ? std::string{wanted_->name}
                                   : join(all_targets(), ", ", [](const Target& target) { return target.name; });
    fail(errors::kNoCodeForTarget, "the file holds {}, but no machine code for {}; compile it with -arch={}",
         passed_over_.empty() ? "no code" : join(passed_over_), wanted,
         (wanted_ != nullptr ? *wanted_ : default_target()).name);
  }

 private:
  const Target* accept(int sm) {
    const Target* target = find_target(sm);
    if (listed_ == nullptr && target != nullptr && (wanted_ == nullptr || wanted_ == target)) return target;
    if (listed_ != nullptr && target != nullptr && std::ranges::count(*listed_, target) == 0)
      listed_->push_back(target);
    passed_over_.insert(strf("sm_{}", sm));
    return nullptr;
  }

  void read_cubin(const ElfReader& elf) {
    if (const Target* target = accept(compute_capability(elf))) modules_.push_back(read_module(elf, *target));
  }

  void read_host_object(const ElfReader& elf) {
    bool relocatable = false;
    for (const Elf64_Shdr& section : elf.sections()) {
      const std::string_view name = elf.name(section);
      if (name == ".nv_fatbin") return read_fatbins(elf.contents(section));
      relocatable |= name == "__nv_relfatbin";
    }
    if (relocatable) {
      fail(errors::kUnreadableCubin, "the object's device code is not linked; link it with nvcc -dlink, or drop -rdc");
    }
    fail(errors::kNotCubin, "the file is ELF for a host, with no .nv_fatbin section and so no GPU code");
  }

  // A linker puts one fatbin after another, with zeros between them.
  void read_fatbins(ByteSpan bytes) {
    while (!bytes.empty()) {
      const auto header = load<FatbinHeader>(bytes, 0, "a fatbin's header");
      if (header.magic != kFatbinMagic || header.header_size < sizeof header) {
        fail(errors::kDamagedCubin, "the {} bytes that should be another fatbin do not begin as one", bytes.size());
      }
      read_entries(slice(bytes, header.header_size, header.body_size, "a fatbin"));
      bytes = bytes.subspan(header.header_size + header.body_size);
      while (!bytes.empty() && bytes.front() == std::byte{0}) bytes = bytes.subspan(1);
    }
  }

  void read_entries(ByteSpan body) {
    while (!body.empty()) {
      const auto entry = load<FatbinEntry>(body, 0, "a fatbin entry's header");
      if (entry.header_size < sizeof entry) {
        fail(errors::kDamagedCubin, "a fatbin entry has a header of {} bytes, where 64 is least", entry.header_size);
      }
      const ByteSpan payload = slice(body, entry.header_size, entry.payload_size, "a fatbin entry");
      if (entry.kind != FatbinEntry::kCubin) {
        passed_over_.insert(
            strf("compute_{} {}", entry.sm, entry.kind == FatbinEntry::kPtx ? "PTX" : "intermediate code"));
      } else if (accept(static_cast<int>(entry.sm)) != nullptr) {
        const std::size_t earlier = modules_.size();
        read_entry(entry, payload);
        if ((entry.flags & FatbinEntry::kFamilySpecific) != 0 && modules_.size() > earlier)
          modules_.back().variant = Variant::kFamily;
      }
      body = body.subspan(entry.header_size + entry.payload_size);
    }
  }

  void read_entry(const FatbinEntry& entry, ByteSpan payload) {
    if ((entry.flags & (FatbinEntry::kLz4 | FatbinEntry::kZstd)) == 0) return read_cubin(ElfReader{payload});
    const std::string_view packed = as_text(slice(payload, 0, entry.compressed_size, "a compressed cubin"));
    const std::uint64_t size = entry.uncompressed_size;
    if (size > std::min<std::uint64_t>(room_to_unpack_, INT_MAX) || packed.size() > INT_MAX) {
      fail(errors::kDamagedCubin, "a cubin of {} compressed bytes claims to have {}", packed.size(), size);
    }
    room_to_unpack_ -= size;
    const auto unpacked = std::make_unique_for_overwrite<char[]>(size);
    const std::uint64_t written = (entry.flags & FatbinEntry::kZstd) != 0
                                      ? ZSTD_decompress(unpacked.get(), size, packed.data(), packed.size())
                                      : LZ4_decompress_safe(packed.data(), unpacked.get(),
                                                            static_cast<int>(packed.size()), static_cast<int>(size));
    if (written != size) fail(errors::kDamagedCubin, "a compressed cubin does not unpack to its {} bytes", size);
    read_cubin(ElfReader{std::as_bytes(std::span{unpacked.get(), size})});
  }

  const Target* wanted_;
  std::vector<const Target*>* listed_;
  std::uint64_t room_to_unpack_;
  std::vector<Module> modules_;
  std::set<std::string> passed_over_;
};

template <typename Header>
void append_header(Bytes& file, const Header& header) {
  const auto bytes = std::as_bytes(std::span{&header, 1});
  file.insert(file.end(), bytes.begin(), bytes.end());
}

}  // namespace

FoundModules find_modules(std::span<const std::byte> file, const Target* target) {
  return CubinFinder{file, target}.found();
}

}  // namespace container

std::vector<Module> read_modules(std::span<const std::byte> file, const Target* target) {
  return container::find_modules(file, target).modules;
}

std::vector<const Target*> targets_in(std::span<const std::byte> file) {
  std::vector<const Target*> targets;
  const container::CubinFinder finder{file, nullptr, &targets};
  return targets;
}

Bytes write_fatbin(std::span<const Module> modules) {
  using container::FatbinEntry;
  Bytes file(sizeof(container::FatbinHeader));
  for (const Module& module : modules) {
    const Bytes cubin = write_cubin(module);  // A multiple of 8 bytes, so it needs no padding.
    FatbinEntry entry{.payload_size = cubin.size(), .sm = static_cast<std::uint32_t>(module.target->sm)};
    if (module.variant == Variant::kArchitecture) entry.flags |= FatbinEntry::kArchitectureSpecific;
    if (module.variant == Variant::kFamily) entry.flags |= FatbinEntry::kFamilySpecific;
    if (module.target->abi8_container) entry.code_minor_version = 8;
    container::append_header(file, entry);
    file.insert(file.end(), cubin.begin(), cubin.end());
  }
  const container::FatbinHeader header{.body_size = file.size() - sizeof header};
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

std::size_t image_size(const void* image) {
  const auto* bytes = static_cast<const std::byte*>(image);
  if (container::is_fatbin({bytes, 4})) {
    const auto header = container::load<container::FatbinHeader>({bytes, sizeof(container::FatbinHeader)}, 0, "");
    return header.header_size + header.body_size;
  }
  if (!container::is_elf({bytes, 4})) return 0;
  // The tables come after the sections' contents.
  const auto header = container::load<Elf64_Ehdr>({bytes, sizeof(Elf64_Ehdr)}, 0, "");
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

}  // namespace warpsmith::sass
