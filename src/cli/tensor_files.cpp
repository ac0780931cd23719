#include "cli/tensor_files.h"

#include <unistd.h>

#include <algorithm>

#include "cli/errors.h"
#include "core/fail.h"
#include "io/npy.h"

namespace warpsmith::cli {

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool has_extension(std::string path, std::string_view extension) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return path.ends_with(extension);
}

bool has_archive_extension(const std::string& path) {
  return has_extension(path, ".npz") || has_extension(path, ".safetensors");
}

TensorArchive::TensorArchive(const std::string& path)
    : file_{has_extension(path, ".npz") ? File{io::Npz{path}} : File{io::Safetensors{path}}} {}

const std::string& TensorArchive::path() const {
  return std::visit([](const auto& file) -> const std::string& { return file.path(); }, file_);
}

std::vector<std::string> TensorArchive::names() const {
  return std::visit([](const auto& file) { return file.names(); }, file_);
}

bool TensorArchive::contains(std::string_view name) const {
  return std::visit([&](const auto& file) { return file.contains(name); }, file_);
}

Tensor TensorArchive::tensor(std::string_view name) const {
  return std::visit([&](const auto& file) { return file.tensor(name); }, file_);
}

Tensor read_named_tensor(std::string_view name, const std::string& source, std::string_view other_form) {
  // A path and a tensor's name may both have colons in them.
  for (std::size_t colon = source.find(':'); colon != std::string::npos && !path_exists(source);
       colon = source.find(':', colon + 1)) {
    const std::string file = source.substr(0, colon);
    if (path_exists(file) || has_archive_extension(file)) return TensorArchive{file}.tensor(source.substr(colon + 1));
  }
  if (has_archive_extension(source)) {
    const TensorArchive archive{source};
    const std::vector<std::string> names = archive.names();
    return archive.tensor(names.size() == 1 ? names[0] : name);
  }
  if (!has_extension(source, ".npy") && !path_exists(source)) {
    fail(errors::kUsage,
         "{0}={1} names no file; write {0}={2}, {0}=FILE.npy, {0}=FILE.npz:array or {0}=FILE.safetensors:tensor", name,
         source, other_form);
  }
  return io::read_npy(source);
}

void require_safetensors_name(const std::string& path) {
  if (!has_extension(path, ".npz") && !has_extension(path, ".npy")) return;
  fail(errors::kUsage, "{} would be in safetensors format; give it a name that ends in .safetensors", path);
}

}  // namespace warpsmith::cli
