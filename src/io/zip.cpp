// Records and their fields are as in section 4.3 of PKWARE's APPNOTE.TXT.
#include "io/zip.h"

#include <dlfcn.h>
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "core/fail.h"
#include "core/tensor.h"
#include "io/errors.h"
#include "io/stored.h"

namespace warpsmith::io {
namespace {

constexpr std::string_view kLocalHeader = "PK\x03\x04";
constexpr std::string_view kDirectoryEntry = "PK\x01\x02";
constexpr std::string_view kDirectoryEnd = "PK\x05\x06";
constexpr std::string_view kZip64End = "PK\x06\x06";
constexpr std::string_view kZip64Locator = "PK\x06\x07";
constexpr std::size_t kDirectoryEndBytes = 22;
constexpr std::size_t kZip64LocatorBytes = 20;
constexpr std::size_t kLongestComment = 0xffff;
constexpr std::uint64_t kZip64Tag = 1;
constexpr std::uint64_t kSeeZip64 = 0xffff'ffff;
constexpr int kStoredMethod = 0;
constexpr int kDeflatedMethod = 8;
constexpr std::uint64_t kBestDeflateRatio = 1032;  // 258 bytes from two bits.

// Takes fields in order, and refuses to pass the end.
class ZipCursor {
 public:
  explicit ZipCursor(std::span<std::byte> bytes, std::uint64_t start = 0) : rest_{bytes} { take(start); }

  bool at_end() const { return rest_.empty(); }
  bool accept(std::string_view signature) { return as_text(take(signature.size())) == signature; }
  std::uint64_t number(std::size_t bytes) { return read_little_endian(take(bytes)); }

  std::span<std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) fail(errors::kBadNpz, "it is damaged: a record of the zip archive runs past its end");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  void expect(std::string_view signature) {
    if (!accept(signature))
      fail(errors::kBadNpz, "it is damaged: a record of the zip archive is not where it should be");
  }

 private:
  std::span<std::byte> rest_;
};

std::size_t find_directory_end(std::string_view archive) {
  const std::size_t start = archive.size() - std::min(archive.size(), kDirectoryEndBytes + kLongestComment);
  const std::size_t found =
      archive.size() < kDirectoryEndBytes
          ? std::string_view::npos
          : archive.substr(start).rfind(kDirectoryEnd, archive.size() - start - kDirectoryEndBytes);
  if (found != std::string_view::npos) return start + found;
  if (archive.starts_with(kLocalHeader))
    fail(errors::kBadNpz, "it is cut short: the zip directory is missing from its end");
  const std::string guess = mistaken_format(archive);
  fail(errors::kBadNpz, "not an npz file: {}",
       guess.empty() ? "it is not a zip archive, as numpy.savez writes" : guess);
}

std::span<std::byte> zip_directory(std::span<std::byte> archive) {
  const std::size_t end = find_directory_end(as_text(archive));
  ZipCursor record{archive, end + 12};  // Past the signature, the disk numbers and the counts of members.
  std::size_t field_bytes = 4;
  if (ZipCursor locator{archive, end - std::min(end, kZip64LocatorBytes)}; locator.accept(kZip64Locator)) {
    locator.take(4);  // A disk number.
    record = ZipCursor{archive, locator.number(8)};
    record.expect(kZip64End);
    record.take(36);  // Its size, versions, disk numbers and counts of members.
    field_bytes = 8;
  }
  const std::uint64_t size = record.number(field_bytes);
  return ZipCursor{archive, record.number(field_bytes)}.take(size);
}

std::span<std::byte> zip64_values(ZipCursor extra_fields) {
  while (true) {
    const std::uint64_t tag = extra_fields.number(2);
    const std::span<std::byte> values = extra_fields.take(extra_fields.number(2));
    if (tag == kZip64Tag) return values;
  }
}

// The sizes in a local header are not used, since a writer that cannot seek leaves them as zeros.
std::span<std::byte> packed_bytes(ZipCursor local, std::uint64_t size) {
  local.expect(kLocalHeader);
  local.take(22);  // What the directory also says.
  const std::uint64_t name_bytes = local.number(2);
  local.take(name_bytes + local.number(2));
  return local.take(size);
}

ZipMember next_member(ZipCursor& directory, std::span<std::byte> archive) {
  ZipMember member;
  directory.expect(kDirectoryEntry);
  directory.take(4);  // Versions.
  member.is_encrypted = (directory.number(2) & 1) != 0;
  member.method = static_cast<int>(directory.number(2));
  directory.take(4);  // Time and date.
  member.checksum = directory.number(4);
  std::uint64_t packed_size = directory.number(4);
  member.size = directory.number(4);
  const std::uint64_t name_bytes = directory.number(2);
  const std::uint64_t extra_bytes = directory.number(2);
  const std::uint64_t comment_bytes = directory.number(2);
  directory.take(8);  // A disk number and attributes.
  std::uint64_t offset = directory.number(4);
  member.name = as_text(directory.take(name_bytes));
  const ZipCursor extra_fields{directory.take(extra_bytes)};
  directory.take(comment_bytes);
  if (member.size == kSeeZip64 || packed_size == kSeeZip64 || offset == kSeeZip64) {
    ZipCursor values{zip64_values(extra_fields)};
    for (std::uint64_t* field : {&member.size, &packed_size, &offset}) {
      if (*field == kSeeZip64) *field = values.number(8);
    }
  }
  member.packed = packed_bytes(ZipCursor{archive, offset}, packed_size);
  return member;
}

// Debian's libz.a is not position-independent, so it cannot go into a shared library. The system's is opened instead.
template <typename Function>
Function& zlib_function(const char* name) {
  static void* const library = ::dlopen("libz.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const address = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (address == nullptr) fail(errors::kNoZlib, "npz needs libz.so.1, from zlib 1.2.9 or later; install zlib1g");
  return *reinterpret_cast<Function*>(address);
}
#define WS_ZLIB(name) zlib_function<decltype(::name)>(#name)

// False unless the stream ends just as `contents` is full.
bool inflate_exactly(std::span<std::byte> packed, std::span<std::byte> contents) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .next_out = reinterpret_cast<Bytef*>(contents.data())};
  if (WS_ZLIB(inflateInit2_)(&stream, -MAX_WBITS, ZLIB_VERSION, sizeof stream) != Z_OK) throw std::bad_alloc{};
  int status = Z_OK;
  while (status == Z_OK) {  // zlib counts what is available in 32 bits.
    stream.avail_in = std::min<std::size_t>(packed.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<std::size_t>(contents.size() - stream.total_out, UINT_MAX);
    status = WS_ZLIB(inflate)(&stream, Z_NO_FLUSH);
  }
  WS_ZLIB(inflateEnd)(&stream);
  return status == Z_STREAM_END && stream.total_out == contents.size();
}

// A stored member is copied too: that aligns it, and lets the caller write to it without spoiling its checksum.
Tensor unpacked(const ZipMember& member) {
  if (member.method == kStoredMethod) return Tensor::from_bytes(DType::kU8, {std::ssize(member.packed)}, member.packed);
  if (member.size / kBestDeflateRatio <= member.packed.size()) {
    Tensor contents = Tensor::uninitialized(DType::kU8, {static_cast<std::int64_t>(member.size)});
    if (inflate_exactly(member.packed, contents.bytes())) return contents;
  }
  fail(errors::kBadNpz, "it is damaged: its {} bytes do not unpack to the {} that the directory says",
       member.packed.size(), member.size);
}

}  // namespace

std::vector<ZipMember> zip_members(std::span<std::byte> archive) {
  std::vector<ZipMember> members;
  for (ZipCursor directory{zip_directory(archive)}; !directory.at_end();) {
    members.push_back(next_member(directory, archive));
  }
  return members;
}

FileContents unzip(const ZipMember& member) {
  if (member.is_encrypted || (member.method != kStoredMethod && member.method != kDeflatedMethod)) {
    fail(errors::kBadNpz, "it is {}; save it again with numpy.savez or numpy.savez_compressed",
         member.is_encrypted ? "encrypted" : strf("packed by zip method {}, which is not deflate", member.method));
  }
  const auto contents = std::make_shared<const Tensor>(unpacked(member));
  if (WS_ZLIB(crc32_z)(0, reinterpret_cast<const Bytef*>(contents->data()), contents->size_bytes()) !=
      member.checksum) {
    fail(errors::kBadNpz, "it is damaged: its bytes do not match their checksum");
  }
  return {contents->bytes(), contents};
}

}  // namespace warpsmith::io
