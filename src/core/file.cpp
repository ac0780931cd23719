#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/errors.h"
#include "core/fail.h"
#include "core/interrupts.h"
#include "core/text.h"

namespace warpsmith {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_{number} {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void cannot_read(const std::string& path) {
  fail(errors::kCannotRead, "cannot read {}: {}", path, std::strerror(errno));
}

[[noreturn]] void cannot_write(const std::string& path, int cause) {
  fail(errors::kCannotWrite, "cannot write {}: {}", path, std::strerror(cause));
}

FileContents read_to_end(const Descriptor& file, const std::string& path) {
  auto bytes = std::make_shared<Bytes>();
  std::array<std::byte, 65536> chunk;
  while (const ssize_t count = ::read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) cannot_read(path);
    if (count > 0) bytes->insert(bytes->end(), chunk.begin(), chunk.begin() + count);
  }
  return {*bytes, bytes};
}

bool write_pieces(const Descriptor& file, std::span<const std::span<const std::byte>> pieces) {
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count = ::write(file.number(), rest.data(), rest.size());
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) rest = rest.subspan(count);
    }
  }
  return true;
}

// Linking the descriptor itself would need a privilege.
bool give_name(const Descriptor& file, const std::string& name) {
  const std::string source = strf("/proc/self/fd/{}", file.number());
  return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// The number of our own descriptor that a link such as /dev/fd/1 stands for, or -1.
int descriptor_at(const std::filesystem::path& link) {
  std::error_code missing;
  const bool is_ours = std::filesystem::equivalent(link.parent_path(), "/proc/self/fd", missing);
  return is_ours ? std::atoi(link.filename().c_str()) : -1;
}

// Renaming over a symbolic link would replace the link and not the file that it names, which need not exist yet.
std::filesystem::path follow_links(const std::string& path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::filesystem::path followed = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(followed, not_a_link);
    if (not_a_link || descriptor_at(followed) >= 0) return followed;
    followed = followed.parent_path() / target;
  }
  cannot_write(path, ELOOP);
}

}  // namespace

FileContents read_file(const std::string& path) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status {};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) cannot_read(path);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || size == 0) return read_to_end(file, path);
  void* mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.number(), 0);
  if (mapped == MAP_FAILED) return read_to_end(file, path);
  return {{static_cast<std::byte*>(mapped), size},
          std::shared_ptr<void>{mapped, [size](void* start) { ::munmap(start, size); }}};
}

std::string read_text_file(const std::string& path) { return decode_text(as_text(read_file(path).bytes), path); }

void write_file(const std::string& path, std::span<const std::span<const std::byte>> pieces) {
  struct stat existing {};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    const Descriptor stream{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
    if (!stream.is_open() || !write_pieces(stream, pieces)) cannot_write(path, errno);
    return;
  }
  const std::string destination = follow_links(path);
  // With `-o /dev/stdout >> log`, the shell has opened the file, and what is already in it must stay.
  if (const int number = exists ? descriptor_at(destination) : -1; number >= 0) {
    const Descriptor stream{::fcntl(number, F_DUPFD_CLOEXEC, 0)};
    if (!stream.is_open() || !write_pieces(stream, pieces)) cannot_write(path, errno);
    return;
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) cannot_write(path, errno);

  const std::string folder = destination.substr(0, destination.rfind('/') + 1);
  const auto fill = [&](const Descriptor& file) {
    if (exists) ::fchmod(file.number(), existing.st_mode & 0777);
    return write_pieces(file, pieces);
  };

  // A file with no name vanishes however the process ends. Only a name can be renamed over the destination.
  const Descriptor unnamed{::open((folder + ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666)};
  if (unnamed.is_open() && !fill(unnamed)) cannot_write(path, errno);
  if (unnamed.is_open() && !exists && give_name(unnamed, destination)) return;

  const InterruptsDeferred deferred;
  const std::string draft = strf("{}.warpsmith-{}", folder, ::syscall(SYS_gettid));
  const auto write_draft = [&] {  // Some file systems, such as NFS, have no unnamed files.
    const Descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666)};
    return file.is_open() && fill(file);
  };
  const bool has_draft = (unnamed.is_open() && give_name(unnamed, draft)) || write_draft();
  if (!has_draft || ::rename(draft.c_str(), destination.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    cannot_write(path, cause);
  }
}

void write_file(const std::string& path, std::span<const std::byte> bytes) { write_file(path, std::span{&bytes, 1}); }

void write_file(const std::string& path, std::string_view text) { write_file(path, std::as_bytes(std::span{text})); }

}  // namespace warpsmith
