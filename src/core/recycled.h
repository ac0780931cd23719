// A vector that starts empty, but with the storage of one that the same thread has finished with.
//
// Left to itself, the C library hands a compilation's few hundred kilobytes back to the system at its end, and faulting
// them in again takes as long as compiling. It is slow to find even a kilobyte, beside a run on a small tensor.
// Use it for locals, never for what may outlive its thread's own variables.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace warpsmith {

template <typename T>
class Recycled : public std::vector<T> {
 public:
  explicit Recycled(std::size_t count) : Recycled{} { this->resize(count); }

  Recycled() {
    Spares& all = spares();
    if (all.count > 0) this->swap(all.vectors[--all.count]);
  }

  Recycled(const Recycled&) = delete;
  Recycled& operator=(const Recycled&) = delete;
  Recycled(Recycled&&) noexcept = default;
  Recycled& operator=(Recycled&&) noexcept = default;

  ~Recycled() {
    // Large storage is kept only while its users need it, so the next small one gives it back.
    if (this->capacity() == 0 || this->capacity() > std::clamp(8 * this->size(), kMegabyte, 16 * kMegabyte)) return;
    this->clear();
    Spares& all = spares();
    if (all.count < all.vectors.size()) this->swap(all.vectors[all.count++]);
  }

 private:
  static constexpr std::size_t kMegabyte = (std::size_t{1} << 20) / sizeof(std::array<T, 1>);  // In elements.

  struct Spares {
    std::array<std::vector<T>, 2> vectors;
    std::size_t count = 0;
  };

  static Spares& spares() {
    thread_local Spares all;
    return all;
  }
};

}  // namespace warpsmith
