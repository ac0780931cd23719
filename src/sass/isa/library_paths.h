// Tells the source files of a toolkit or an installed package from a user's own, which a line table does not.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace warpsmith::sass {

inline bool is_library_path(std::string_view path) {
  // The first three are how nvcc spells its own folders.
  // clang-format off
  constexpr auto kFolders = std::to_array<std::string_view>({
      "/bin/../include/", "/bin/..//include/", "/bin/../targets/", "/usr/include/", "/usr/lib/", "/usr/local/cuda",
      "/opt/cuda/", "/site-packages/", "/dist-packages/", "/include/c++/", "/include/cccl/", "/include/cub/",
      "/cub/cub/", "/include/thrust/", "/thrust/thrust/", "/libcudacxx/", "/include/cuda/", "/include/crt/",
      "/include/cuda_runtime.h", "/include/cooperative_groups", "/include/cutlass/", "/include/cute/",
      "/triton/language/"});
  // clang-format on
  return std::ranges::any_of(kFolders, [&](std::string_view folder) { return path.find(folder) != path.npos; });
}

}  // namespace warpsmith::sass
