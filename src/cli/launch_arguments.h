// The arguments of `launch`: buffers and numbers, one for each of a kernel's parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/tensor_files.h"
#include "core/file.h"
#include "core/tensor.h"
#include "sass/isa/kernel.h"

namespace warpsmith::cli {

// An argument, or a member of one that is a struct.
struct KernelArgument {
  std::string name;        // Empty for a value.
  Tensor tensor;           // Row-major: a buffer's contents, or the numbers that make up a value.
  std::size_t offset = 0;  // Among the parameters.

  bool is_buffer() const { return !name.empty(); }
  std::size_t size() const { return is_buffer() ? sizeof(std::uint64_t) : tensor.size_bytes(); }
};

// Each text is `name=FILE` as for TensorFiles::read, `name=f32[64]`, `i32:5`, a vector such as `f32:1,2,3`, or a struct
// of any of these in braces. Throws unless they fit the kernel's parameters in count and size.
std::vector<KernelArgument> parse_kernel_arguments(const sass::Kernel& kernel, std::span<const std::string> texts,
                                                   TensorFiles& files);

// Each argument at its offset: a value's bytes, or the address of a buffer.
Bytes pack_parameters(const sass::Kernel& kernel, std::span<const KernelArgument> arguments);

}  // namespace warpsmith::cli
