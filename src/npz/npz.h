// NumPy's .npz files, as numpy.savez and numpy.savez_compressed write them: zip archives of npy files.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace warpsmith::io {

// A mapped file whose directory has been read. An array is unpacked and checked only when it is asked for.
class Npz {
 public:
  explicit Npz(std::string path);

  const std::string& path() const { return path_; }
  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;

  // A copy, which is column-major if the array was saved in Fortran order.
  Tensor tensor(std::string_view name) const;

 private:
  struct Archive;

  std::string path_;
  std::shared_ptr<const Archive> archive_;
};

}  // namespace warpsmith::io
