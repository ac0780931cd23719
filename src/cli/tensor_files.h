// The tensors that a command's arguments name. A file's extension gives its format.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "io/npz.h"
#include "io/safetensors.h"

namespace warpsmith::cli {

bool path_exists(const std::string& path);

// In any case of letters.
bool has_extension(std::string path, std::string_view extension);

// Whether the path ends in .npz or .safetensors.
bool has_archive_extension(const std::string& path);

// A file of named tensors: npz if it ends in .npz, and otherwise safetensors.
class TensorArchive {
 public:
  explicit TensorArchive(const std::string& path);

  const std::string& path() const;
  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;
  Tensor tensor(std::string_view name) const;

 private:
  using File = std::variant<io::Npz, io::Safetensors>;
  File file_;
};

// The tensor of `name=source`. The source is FILE.npy, ARCHIVE:tensor, or an archive that has one tensor or has `name`.
// `other_form` is what else the command would have taken, for the error if the source is no file.
Tensor read_named_tensor(std::string_view name, const std::string& source, std::string_view other_form);

// Refuses an output that would be safetensors under a name that NumPy's files have.
void require_safetensors_name(const std::string& path);

}  // namespace warpsmith::cli
