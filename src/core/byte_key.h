// The bytes by which an LruCache finds a value. Unlike a string's, its `append` is inline, and a few stores.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "core/lru_cache.h"

namespace warpsmith {

class ByteKey {
 public:
  ByteKey() = default;
  ByteKey(const ByteKey&) = delete;
  ByteKey& operator=(const ByteKey&) = delete;

  void append(const char* bytes, std::size_t count) {
    if (size_ + count > capacity_) grow(2 * (size_ + count));
    std::memcpy(first_ + size_, bytes, count);
    size_ += count;
  }

  // None of them has padding.
  template <typename... Values>
  void add(const Values&... values) {
    append_bytes(*this, values...);
  }

  void clear() { size_ = 0; }
  std::string_view bytes() const { return {first_, size_}; }

 private:
  [[gnu::noinline]] void grow(std::size_t capacity) {
    if (long_.empty()) long_.assign(first_, first_ + size_);
    long_.resize(capacity);
    first_ = long_.data();
    capacity_ = capacity;
  }

  char short_[512];
  std::vector<char> long_;
  char* first_ = short_;
  std::size_t size_ = 0;
  std::size_t capacity_ = sizeof short_;
};

}  // namespace warpsmith
