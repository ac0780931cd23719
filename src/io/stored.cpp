#include "io/stored.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/fail.h"
#include "core/text.h"
#include "io/errors.h"

namespace warpsmith::io {

static_assert(std::endian::native == std::endian::little);

Tensor stored_tensor(const FileContents& file, std::span<std::byte> bytes, DType dtype, Shape shape, ByteOrder order) {
  const int size = size_of(dtype);
  const auto is_odd_bool = [](std::byte value) { return value > std::byte{1}; };
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % size == 0;
  const bool swapped = order == ByteOrder::kBig && size > 1;
  const bool odd_bools = dtype == DType::kBool && std::any_of(bytes.begin(), bytes.end(), is_odd_bool);
  if (aligned && !swapped && !odd_bools) return Tensor::view(bytes.data(), dtype, std::move(shape), {}, file.owner);

  Tensor copy = Tensor::from_bytes(dtype, std::move(shape), bytes);
  const std::span<std::byte> data = copy.bytes();
  if (odd_bools) std::replace_if(data.begin(), data.end(), is_odd_bool, std::byte{1});
  for (auto element = data.begin(); swapped && element != data.end(); element += size) {
    std::reverse(element, element + size);
  }
  return copy;
}

void refuse_missing_tensor(const std::string& path, std::string_view wanted, const std::vector<std::string>& names) {
  constexpr std::size_t kNamesToList = 8;
  std::vector<std::string_view> views{names.begin(), names.end()};
  std::string advice = names.empty() ? "; it has none at all" : suggestion(wanted, views);
  if (advice.empty()) {
    views.resize(std::min(views.size(), kNamesToList));
    advice = strf("; it has {}{}", join(views),
                  names.size() > views.size() ? strf(" and {} more", names.size() - views.size()) : "");
  }
  fail(errors::kNoSuchTensor, "{} has no tensor called '{}'{}", path, wanted, advice);
}

std::string mistaken_format(std::string_view contents) {
  if (contents.empty()) return "it is empty";
  if (contents.starts_with("\x93NUMPY")) return "it is an npy file, so give it a name that ends in .npy";
  if (contents.starts_with("PK\x03\x04")) {
    return "it is a zip archive; give an npz file a name that ends in .npz, and save the tensors of PyTorch's .pt file "
           "with save_file from the safetensors package";
  }
  if (contents.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; `git lfs pull` fetches the data";
  if (contents.starts_with("GGUF")) return "it is a GGUF file; use the model's safetensors weights";
  return {};
}

std::uint64_t read_little_endian(std::span<const std::byte> bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::string little_endian(std::uint64_t value, std::size_t bytes) {
  return std::string{as_text(std::as_bytes(std::span{&value, 1}).first(bytes))};
}

}  // namespace warpsmith::io
