// What the file formats share. Private to this folder and npz.
#pragma once

#include <string>

#include "core/file.h"
#include "core/tensor.h"

namespace warpsmith::io {

enum class ByteOrder { kLittle, kBig };

// The row-major tensor in `bytes`, which lie in `file` and are of the right length. It is a view unless the
// elements are misaligned, big-endian, or bools other than 0 and 1.
Tensor stored_tensor(const FileContents& file, std::span<std::byte> bytes, DType dtype, Shape shape,
                     ByteOrder order = ByteOrder::kLittle);

// The tensor in the contents of an npy file.
Tensor parse_npy(const FileContents& file);

// Suggests one of the file's `names`, or lists the first few.
[[noreturn]] void refuse_missing_tensor(const std::string& path, std::string_view wanted,
                                        const std::vector<std::string>& names);

// What a file of the wrong format seems to be and what to do with it, or nothing if we cannot tell.
std::string mistaken_format(std::string_view contents);

std::uint64_t read_little_endian(std::span<const std::byte> bytes);
std::string little_endian(std::uint64_t value, std::size_t bytes);

// Both formats pad their headers with spaces. At this alignment a mapped tensor starts a cache line.
inline constexpr std::size_t kDataAlignment = 64;

}  // namespace warpsmith::io
