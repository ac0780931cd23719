// Kernels to and from the files that NVIDIA's tools write and its driver loads. module.h has the whole of a file.
//
// We write ELF ABI 7, shaped and stamped like ptxas 12.4, which drivers from r525 on accept. Blackwell has only ABI 8,
// which we write like ptxas 13.0, for drivers from r580 on. We read both, fatbins (plain, LZ4, zstd), and the fatbins
// inside a host object, library or program.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "sass/isa/kernel.h"

namespace warpsmith::sass {

// Resources are written as declared. Closing padding is added where it is missing, and the offsets of exits are
// found in the code. Kernels in one file have one target and different names, and agree on any data that they share.
Bytes write_cubin(const Kernel& kernel);
Bytes write_cubin(std::span<const Kernel> kernels);

// Every kernel for `target`, or for any of our targets if that is null. Each has its own copy of the file's data, and
// of the functions that it can reach.
// Throws a WS-CUBIN error for a file that is damaged or has no such code.
std::vector<Kernel> read_kernels(std::span<const std::byte> file, const Target* target = nullptr);

// The first kernel whose name, mangled or not, is or contains this one. Throws, naming the kernels that there are.
Kernel read_kernel(std::span<const std::byte> file, std::string_view name, const Target* target = nullptr);

// All that has to be checked before a file, or one kernel of it, can be called clean.
struct FileCode {
  // The kernels, and the device functions that have code of their own, as after `nvcc -rdc`. A GPU gives a function
  // only the registers and barriers of the kernel that calls it, so it has the fewest of any such kernel.
  std::vector<Kernel> functions;
  std::vector<std::string> skipped;  // The parts of a fatbin that were not read, such as "sm_75" and "compute_80 PTX".
};

// With a name, that kernel for each target that has it, and every function that it can reach. Throws as those above do.
FileCode read_code(std::span<const std::byte> file, std::string_view kernel = {}, const Target* target = nullptr);

// The length of the cubin or fatbin at `image`, from its own headers, which are trusted: the driver's interface
// passes no length. Zero if it is neither.
std::size_t image_size(const void* image);

}  // namespace warpsmith::sass
