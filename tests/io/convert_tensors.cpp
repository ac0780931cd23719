// convert_tensors IN OUT reads one file and writes its tensors to another. An npy file's one tensor is called "x".
#include <cstdio>

#include "core/error.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "npz/npz.h"

namespace warpsmith::io {
namespace {

template <typename Archive>
Tensors every_tensor(const Archive& file) {
  Tensors tensors;
  for (const std::string& name : file.names()) tensors[name] = file.tensor(name);
  return tensors;
}

void convert(const std::string& from, const std::string& to) {
  Tensors tensors;
  if (from.ends_with(".npy")) {
    tensors["x"] = read_npy(from);
  } else {
    tensors = from.ends_with(".npz") ? every_tensor(Npz{from}) : every_tensor(Safetensors{from});
  }
  if (to.ends_with(".npy")) {
    write_npy(to, tensors.at("x"));
  } else {
    write_safetensors(to, tensors);
  }
}

}  // namespace
}  // namespace warpsmith::io

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  warpsmith::io::convert(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
