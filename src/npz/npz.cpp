#include "npz/npz.h"

#include "core/fail.h"
#include "io/errors.h"
#include "io/stored.h"
#include "npz/zip.h"

namespace warpsmith::io {

struct Npz::Archive {
  explicit Archive(FileContents file) : zip{std::move(file)} {
    constexpr std::string_view kSuffix = ".npy";
    const std::vector<std::string_view> names = zip.names();
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string_view name = names[index];
      // Of two members with one name, NumPy too takes the later.
      if (name.ends_with(kSuffix)) arrays[name.substr(0, name.size() - kSuffix.size())] = index;
    }
    if (arrays.empty() && !names.empty()) {
      fail(errors::kBadNpz, "it is a zip archive with no npy file in it; save the arrays with numpy.savez");
    }
  }

  ZipArchive zip;
  std::map<std::string_view, std::size_t> arrays;  // The index of each one's member.
};

Npz::Npz(std::string path) : path_{std::move(path)} {
  FileContents file = read_file(path_);
  try {
    archive_ = std::make_shared<const Archive>(std::move(file));
  } catch (const Error& error) {
    throw error.at(path_);
  }
}

std::vector<std::string> Npz::names() const {
  std::vector<std::string> names;
  names.reserve(archive_->arrays.size());
  for (const auto& array : archive_->arrays) names.emplace_back(array.first);
  return names;
}

bool Npz::contains(std::string_view name) const { return archive_->arrays.contains(name); }

Tensor Npz::tensor(std::string_view name) const {
  const auto found = archive_->arrays.find(name);
  if (found == archive_->arrays.end()) refuse_missing_tensor(path_, name, names());
  try {
    return parse_npy(archive_->zip.unpack(found->second));
  } catch (const Error& error) {
    throw error.at(strf("{}: array '{}'", path_, name));
  }
}

}  // namespace warpsmith::io
