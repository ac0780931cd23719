// Where the loader found the private library. What ships with it lies beside it, in a build, a prefix or a wheel alike.
#pragma once

#include <filesystem>

namespace warpsmith {

std::filesystem::path private_library_folder();

// Whether the private library holds this address.
bool is_in_private_library(const void* address);

}  // namespace warpsmith
