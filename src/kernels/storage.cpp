#include "kernels/storage.h"

#include <algorithm>
#include <array>

namespace warpsmith::kernels {
namespace {

using Words = std::array<AnyValue, kMaxVectorWidth>;

codegen::Half half_format(DType dtype) { return dtype == DType::kBF16 ? codegen::Half::kBF16 : codegen::Half::kF16; }

std::size_t parts_per_word(DType dtype) { return std::max(4 / size_of(dtype), 1); }

// Calls `access` with the address, size and words of each load or store that a run needs. A word is one element, or
// a U32 of narrow ones.
template <typename Access>
void for_each_access(Address address, DType dtype, std::size_t count, std::span<AnyValue> words, Access access) {
  const int total = static_cast<int>(count) * size_of(dtype);
  const int bytes = std::min(total, kVectorBytes);
  const auto words_each = static_cast<std::size_t>(divide_up(bytes, std::max(size_of(dtype), 4)));
  for (int done = 0; done < total; done += bytes) {
    access(address, bytes, words.first(words_each));
    words = words.subspan(words_each);
    address.offset += bytes;
  }
}

void store_words(Builder& b, const Address& to, DType dtype, std::size_t count, Words& words, const Pred& guard) {
  for_each_access(to, dtype, count, words,
                  [&](const Address& at, int bytes, std::span<AnyValue> some) { b.store(at, bytes, some, guard); });
}

// Puts narrow elements side by side. Any bytes above them are left as they come.
U32 join_parts(std::span<const RawElement> parts, int part_bytes) {
  constexpr int kUnchanged = 0x3210;
  U32 word{parts[0].word};
  for (int i = 0; i < std::ssize(parts); ++i) {
    if (parts[i].part == i && parts[i].word.same_as(word)) continue;
    int selector = kUnchanged;
    for (int byte = 0; byte < part_bytes; ++byte) {
      const int shift = 4 * (i * part_bytes + byte);
      selector = (selector & ~(0xF << shift)) | (4 + parts[i].part * part_bytes + byte) << shift;
    }
    word = permute_bytes(word, U32{parts[i].word}, static_cast<std::uint16_t>(selector));
  }
  return word;
}

}  // namespace

void load_run(Builder& b, const Address& from, DType dtype, std::span<RawElement> run, const Pred& guard) {
  const Type type = size_of(dtype) < 4 ? Type::kU32 : value_type(dtype);
  Words words;
  for_each_access(from, dtype, run.size(), words, [&](const Address& at, int bytes, std::span<AnyValue> some) {
    b.load(at, bytes, type, some, guard, codegen::Otherwise::kAnything);
  });
  const std::size_t parts = parts_per_word(dtype);
  for (std::size_t i = 0; i < run.size(); ++i) run[i] = {words[i / parts], static_cast<int>(i % parts)};
}

AnyValue widen(DType dtype, const RawElement& element) {
  if (is_half(dtype)) return widen_half(half_format(dtype), U32{element.word}, element.part);
  if (dtype == DType::kBool) return (U32{element.word} & (0xFFU << (8 * element.part))) != 0;
  return element.word;
}

void store_run(Builder& b, const Address& to, DType dtype, std::span<const AnyValue> run, const Pred& guard) {
  Words words;
  if (is_half(dtype)) {
    for (std::size_t i = 0; i < run.size(); i += 2) {
      words[i / 2] = pack_halves(half_format(dtype), F32{run[i]}, i + 1 < run.size() ? F32{run[i + 1]} : F32{0});
    }
  } else if (dtype == DType::kBool) {
    for (std::size_t i = 0; i < run.size(); ++i) {
      const U32 byte = select(Pred{run[i]}, U32{1U << (8 * (i % 4))}, U32{0});
      words[i / 4] = i % 4 == 0 ? byte : U32{words[i / 4]} | byte;
    }
  } else {
    std::copy(run.begin(), run.end(), words.begin());
  }
  store_words(b, to, dtype, run.size(), words, guard);
}

void store_raw_run(Builder& b, const Address& to, DType dtype, std::span<const RawElement> run, const Pred& guard) {
  Words words;
  const std::size_t parts = parts_per_word(dtype);
  for (std::size_t i = 0; i < run.size(); i += parts) {
    words[i / parts] =
        parts == 1 ? run[i].word : join_parts(run.subspan(i, std::min(parts, run.size())), size_of(dtype));
  }
  store_words(b, to, dtype, run.size(), words, guard);
}

}  // namespace warpsmith::kernels
