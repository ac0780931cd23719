// The tensors that a command's arguments name. A file's extension gives its format.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/safetensors.h"
#include "npz/npz.h"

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

// The files of one command. It remembers what it has read, so that writing the results loses none of it.
class TensorFiles {
 public:
  // `format` is the output's: "npy" or "safetensors".
  TensorFiles(std::string output, std::string_view format) : output_{std::move(output)}, writes_npy_{format == "npy"} {}

  TensorArchive open(const std::string& path);

  // The tensor of `name=source`. The source is FILE.npy, ARCHIVE:tensor, or an archive that has one tensor or has
  // `name`. `other_form` is what else the command would have taken, for the error if the source is no file.
  Tensor read(std::string_view name, const std::string& source, std::string_view other_form);

  // Refuses to put the output of this name in an npy file that holds another input.
  void require_room_for(const std::string& name) const;

  // If the output was read as an input, only the tensors of these names are replaced.
  void write(const Tensors& tensors) const;

 private:
  Tensor read_npy(std::string_view name, const std::string& path);

  std::string output_;
  bool writes_npy_;
  bool updates_ = false;
  std::vector<std::string> names_in_npy_;  // The inputs that were read from the output.
};

}  // namespace warpsmith::cli
