#include "io/npz.h"

#include "core/fail.h"
#include "io/errors.h"
#include "io/stored.h"
#include "io/zip.h"

namespace warpsmith::io {

struct Npz::Archive {
  FileContents file;
  std::map<std::string_view, ZipMember> arrays;
};

Npz::Npz(std::string path) : path_{std::move(path)} {
  constexpr std::string_view kSuffix = ".npy";
  Archive archive{read_file(path_)};
  try {
    const std::vector<ZipMember> members = zip_members(archive.file.bytes);
    for (const ZipMember& member : members) {
      // Of two members with one name, NumPy too takes the later.
      if (member.name.ends_with(kSuffix))
        archive.arrays[member.name.substr(0, member.name.size() - kSuffix.size())] = member;
    }
    if (archive.arrays.empty() && !members.empty()) {
      fail(errors::kBadNpz, "it is a zip archive with no npy file in it; save the arrays with numpy.savez");
    }
  } catch (const Error& error) {
    throw error.at(path_);
  }
  archive_ = std::make_shared<const Archive>(std::move(archive));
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
    return parse_npy(unzip(found->second));
  } catch (const Error& error) {
    throw error.at(strf("{}: array '{}'", path_, name));
  }
}

}  // namespace warpsmith::io
