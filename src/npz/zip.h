// Zip archives whose members are stored or deflated, read by libzip. Private to this folder.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/file.h"

struct zip;

namespace warpsmith::io {

class ZipArchive {
 public:
  // Reads the directory, and no member's contents.
  explicit ZipArchive(FileContents file);

  // In the directory's order. They live as long as the archive.
  std::vector<std::string_view> names() const;

  // A copy of a member's contents, which agree with their checksum.
  FileContents unpack(std::size_t index) const;

 private:
  FileContents file_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  mutable std::mutex mutex_;  // libzip's members share one position in the file.
};

}  // namespace warpsmith::io
