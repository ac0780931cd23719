// Zip archives, with zip64, whose members are stored or deflated. Private to this folder.
#pragma once

#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::io {

// It points into the archive.
struct ZipMember {
  std::string_view name;
  std::span<std::byte> packed;
  std::uint64_t size = 0;  // When unpacked.
  std::uint32_t checksum = 0;
  int method = 0;
  bool is_encrypted = false;
};

// Reads the directory, and no member's contents.
std::vector<ZipMember> zip_members(std::span<std::byte> archive);

// A copy of the member's contents, which agree with their checksum.
FileContents unzip(const ZipMember& member);

}  // namespace warpsmith::io
