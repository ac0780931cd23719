#include "npz/zip.h"

#include <zip.h>

#include <algorithm>

#include "core/fail.h"
#include "core/tensor.h"
#include "io/errors.h"
#include "io/stored.h"

namespace warpsmith::io {
namespace {

constexpr std::uint64_t kBestDeflateRatio = 1032;  // 258 bytes from two bits.

[[noreturn]] void refuse_damaged_zip(zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc{};
  fail(errors::kBadNpz, "it is damaged: {}", zip_error_strerror(error));
}

[[noreturn]] void refuse_other_than_zip(std::string_view contents) {
  if (contents.starts_with("PK\x03\x04"))
    fail(errors::kBadNpz, "it is cut short or damaged: there is no zip directory at its end");
  const std::string guess = mistaken_format(contents);
  fail(errors::kBadNpz, "not an npz file: {}",
       guess.empty() ? "it is not a zip archive, as numpy.savez writes" : guess);
}

// libzip reads the whole directory again for each record near the end that might point to it, which can take minutes.
void require_few_end_records(std::string_view contents) {
  using namespace std::string_view_literals;
  constexpr std::size_t kBytesSearched = 66'000;  // An end record and a zip64 locator before the longest comment.
  constexpr int kMostRecords = 16;
  const std::string_view tail = contents.substr(contents.size() - std::min(contents.size(), kBytesSearched));
  int records = 0;
  for (const std::string_view start : {"PK\x05\x06\0\0\0\0"sv, "PK\x06\x07"sv}) {
    for (std::size_t at = tail.find(start); at != std::string_view::npos; at = tail.find(start, at + 1)) ++records;
  }
  if (records > kMostRecords) {
    fail(errors::kBadNpz,
         "it ends in {} records that each claim to end the archive, and the limit is {}; save it again with "
         "numpy.savez_compressed",
         records, kMostRecords);
  }
}

zip_t* open_zip(std::span<const std::byte> bytes) {
  if (bytes.empty()) refuse_other_than_zip("");  // libzip would take it for a new archive.
  require_few_end_records(as_text(bytes));
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> finish{&error, zip_error_fini};
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (zip_t* const archive = zip_open_from_source(source, ZIP_RDONLY, &error)) return archive;
  zip_source_free(source);
  if (zip_error_code_zip(&error) == ZIP_ER_NOZIP) refuse_other_than_zip(as_text(bytes));
  refuse_damaged_zip(&error);
}

// No memory is taken for a size that the file could not unpack to.
void require_unpackable(const zip_stat_t& member, std::size_t file_bytes) {
  const bool is_encrypted = member.encryption_method != ZIP_EM_NONE;
  const bool is_stored = member.comp_method == ZIP_CM_STORE;
  if (is_encrypted || (!is_stored && member.comp_method != ZIP_CM_DEFLATE)) {
    fail(errors::kBadNpz, "it is {}; save it again with numpy.savez or numpy.savez_compressed",
         is_encrypted ? "encrypted" : strf("packed by zip method {}, which is not deflate", member.comp_method));
  }
  if (member.comp_size > file_bytes) fail(errors::kBadNpz, "it is damaged: a member of the archive runs past its end");
  if (member.size / (is_stored ? 1 : kBestDeflateRatio) > member.comp_size) {
    fail(errors::kBadNpz, "it is damaged: its {} bytes cannot unpack to the {} that the directory says",
         member.comp_size, member.size);
  }
}

}  // namespace

ZipArchive::ZipArchive(FileContents file) : file_{std::move(file)}, archive_{open_zip(file_.bytes), zip_discard} {}

std::vector<std::string_view> ZipArchive::names() const {
  const std::lock_guard lock{mutex_};
  std::vector<std::string_view> names(zip_get_num_entries(archive_.get(), 0));
  for (std::size_t index = 0; index < names.size(); ++index) {
    const char* const name = zip_get_name(archive_.get(), index, ZIP_FL_ENC_RAW);
    if (name == nullptr) refuse_damaged_zip(zip_get_error(archive_.get()));
    names[index] = name;
  }
  return names;
}

FileContents ZipArchive::unpack(std::size_t index) const {
  const std::lock_guard lock{mutex_};
  zip_stat_t member;
  if (zip_stat_index(archive_.get(), index, 0, &member) != 0) refuse_damaged_zip(zip_get_error(archive_.get()));
  require_unpackable(member, file_.bytes.size());
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream{zip_fopen_index(archive_.get(), index, 0),
                                                                  zip_fclose};
  if (stream == nullptr) refuse_damaged_zip(zip_get_error(archive_.get()));
  const auto read = [&](std::span<std::byte> into) {
    const zip_int64_t count = zip_fread(stream.get(), into.data(), into.size());
    if (count < 0) refuse_damaged_zip(zip_file_get_error(stream.get()));
    return static_cast<std::size_t>(count);
  };

  const auto contents =
      std::make_shared<const Tensor>(Tensor::uninitialized(DType::kU8, {static_cast<std::int64_t>(member.size)}));
  std::span<std::byte> rest = contents->bytes();
  while (const std::size_t count = read(rest)) rest = rest.subspan(count);
  // libzip compares the checksum only when a read meets the end.
  std::byte beyond{};
  if (!rest.empty() || read({&beyond, 1}) != 0) {
    fail(errors::kBadNpz, "it is damaged: it does not unpack to the {} bytes that the directory says", member.size);
  }
  return {contents->bytes(), contents};
}

}  // namespace warpsmith::io
